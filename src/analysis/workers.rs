//! The threads that the analysis runs on. A stack overflow cannot be caught, so their stacks are
//! large enough for the deepest code that the limits let through.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

const STACK_BYTES: usize = 48 << 20;
const MOST_THREADS: usize = 8;

static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(MOST_THREADS);
    ThreadPoolBuilder::new()
        .num_threads(threads)
        .stack_size(STACK_BYTES)
        .build()
        .ok()
});

/// Runs `work`, and the parallel iterators in it, on the workers.
pub fn run<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    match &*POOL {
        Some(pool) => pool.install(work),
        None => work(),
    }
}

/// `None` if `work` panics: a fault in the analysis costs one file, not the run.
pub fn contain<T>(work: impl FnOnce() -> T) -> Option<T> {
    catch_unwind(AssertUnwindSafe(work)).ok()
}

/// When to give up parsing a file of this size. Real code takes a hundredth of the time; only
/// error recovery in hostile text comes near it.
pub fn backstop(bytes: usize) -> Instant {
    Instant::now() + Duration::from_secs(10) + Duration::from_micros(10) * bytes as u32
}
