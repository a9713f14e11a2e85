//! The embedded specs: a folder for each language, and a TOML file for each library.

/// The named TOML files beside the calling module, each with its name.
macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$((concat!($name, ".toml"), include_str!(concat!($name, ".toml")))),*]
    };
}

pub mod go;
pub mod java;
pub mod javascript;
pub mod php;
pub mod python;
