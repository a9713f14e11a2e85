//! What the analysis knows of the libraries of Python.

pub const FILES: &[(&str, &str)] = embed!["core"];
