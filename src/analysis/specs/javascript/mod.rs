//! What the analysis knows of the libraries of JavaScript and TypeScript.

pub const FILES: &[(&str, &str)] = embed!["core"];
