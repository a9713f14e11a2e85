//! What the analysis knows of the libraries of Kotlin, besides those of Java.

pub const FILES: &[(&str, &str)] = embed!["kotlin":
    "core",
    "collections",
    "files",
    "ktor",
    "http4k",
    "frameworks",
    "android",
];
