//! What the analysis knows of the libraries of Java.

pub const FILES: &[(&str, &str)] = embed!["core"];
