//! What the analysis knows of the libraries of Ruby.

pub const FILES: &[(&str, &str)] = embed!["ruby":
    "core", "collections", "text", "system", "clients", "parsers", "crypto", "rack", "rails", "views",
    "active-record", "databases", "sinatra", "messages",
];
