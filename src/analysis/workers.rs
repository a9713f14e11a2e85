//! Keeping one file's trouble from spreading: a fault, or a parse that would never end.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

/// `None` if `work` panics: a fault in the analysis costs one file, not the run.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// When to give up parsing a file of this size. Real code takes a hundredth of the time; only
/// error recovery in hostile text comes near it.
pub fn backstop(bytes: usize) -> Instant {
    Instant::now() + Duration::from_secs(10) + Duration::from_micros(10) * bytes as u32
}
