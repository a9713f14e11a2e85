//! The pipeline: change, analysis, scope, agent, evidence, report.

mod prepare;

use anyhow::Result;
pub use prepare::{Request, Review};

use crate::progress::Observer;
use crate::report::Report;

/// What a run would send, without sending it.
pub struct Estimate {
    pub conversations: usize,
    /// Tokens in the first requests. Further turns and the verifier add to it.
    pub prompt_tokens: u64,
}

impl Review {
    /// Fails only before any token is spent. Later trouble makes the report incomplete.
    pub fn run(&self, _progress: &Observer) -> Result<Report> {
        anyhow::bail!("the pipeline is not connected")
    }

    pub fn estimate(&self) -> Result<Estimate> {
        anyhow::bail!("the pipeline is not connected")
    }
}
