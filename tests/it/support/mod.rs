//! What the tests share: scratch repositories, and stand-ins for a model and for GitHub.

pub mod endpoint;
pub mod github;
pub mod http;
mod repo;

pub use repo::{Run, TestRepo, project_path};
