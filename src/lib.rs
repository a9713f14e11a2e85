//! vetdiff reviews a commit or pull request for security flaws.
//!
//! The command line is the supported interface. This library exists for the binary, the tests and
//! the benchmarks, and may change in any release. `docs/architecture.md` is the map.

mod agent;
pub mod analysis;
pub mod change;
pub mod cli;
mod config;
mod digest;
mod doctor;
pub mod endpoint;
mod eval;
mod evidence;
pub mod github;
mod gitlab;
pub mod hook;
mod init;
mod interrupt;
mod memory;
pub mod output;
mod progress;
mod pruning;
pub mod report;
mod review;
mod scope;
pub mod secrets;
mod syntax;
mod test_paths;
mod threads;
mod words;
