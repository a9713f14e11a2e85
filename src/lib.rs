//! vetdiff reviews a commit or pull request for security flaws.
//!
//! The command line is the supported interface. This library exists for the binary, the tests and
//! the benchmarks, and may change in any release. `docs/architecture.md` is the map.

pub mod analysis;
pub mod change;
pub mod cli;
pub mod config;
pub mod doctor;
pub mod endpoint;
pub mod eval;
pub mod github;
pub mod hook;
pub mod interrupt;
pub mod output;
pub mod progress;
pub mod report;
pub mod review;
pub mod secrets;
