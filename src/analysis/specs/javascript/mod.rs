//! What the analysis knows of the libraries of JavaScript and TypeScript.

pub const FILES: &[(&str, &str)] = embed![
    "browser",
    "clients",
    "core",
    "crypto",
    "express",
    "fastify",
    "http",
    "koa",
    "lodash",
    "mongo",
    "nest",
    "next",
    "node",
    "orm",
    "parsers",
    "servers",
    "sql",
    "templates",
    "uploads",
    "validators",
];
