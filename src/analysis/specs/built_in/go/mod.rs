//! What the analysis knows of the libraries of Go.

pub const FILES: &[(&str, &str)] = embed!["go":
    "core",
    "encoding",
    "files",
    "crypto",
    "http",
    "routers",
    "gin",
    "echo",
    "fiber",
    "beego",
    "frameworks",
    "sql",
    "orm",
    "directories",
    "views",
    "messages",
];
