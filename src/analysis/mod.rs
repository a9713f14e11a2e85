//! The built-in analysis.

pub mod text;
