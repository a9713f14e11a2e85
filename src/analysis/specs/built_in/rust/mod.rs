//! What the analysis knows of the libraries of Rust.

pub const FILES: &[(&str, &str)] = embed!["rust":
    "core", "text", "system", "databases", "clients", "crypto", "http", "axum", "actix", "rocket", "views",
    "messages",
];
