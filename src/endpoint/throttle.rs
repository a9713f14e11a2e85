//! How many requests may be in flight: halved by a rate limit, and won back one at a time.

use std::cell::Cell;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::Instant;

/// Answers in a row, for each request allowed at once, that earn one more.
const ANSWERS_TO_WIDEN: usize = 4;

pub(super) struct Throttle {
    most: usize,
    allowed: Cell<usize>,
    in_flight: Cell<usize>,
    answers_in_a_row: Cell<usize>,
    paused_until: Cell<Instant>,
    freed: Notify,
}

pub(super) struct Slot<'a> {
    throttle: &'a Throttle,
    /// How many were in flight when this one left, itself included.
    crowd: usize,
}

impl Throttle {
    pub fn new(most: usize) -> Self {
        Self {
            most,
            allowed: Cell::new(most),
            in_flight: Cell::new(0),
            answers_in_a_row: Cell::new(0),
            paused_until: Cell::new(Instant::now()),
            freed: Notify::new(),
        }
    }

    pub async fn enter(&self) -> Slot<'_> {
        loop {
            if Instant::now() < self.paused_until.get() {
                tokio::time::sleep_until(self.paused_until.get()).await;
            } else if self.in_flight.get() >= self.allowed.get() {
                self.freed.notified().await;
            } else {
                self.in_flight.update(|count| count + 1);
                let crowd = self.in_flight.get();
                return Slot {
                    throttle: self,
                    crowd,
                };
            }
        }
    }
}

impl Slot<'_> {
    pub fn answered(&self) {
        let throttle = self.throttle;
        throttle.answers_in_a_row.update(|count| count + 1);
        if throttle.answers_in_a_row.get() >= ANSWERS_TO_WIDEN * throttle.allowed.get() {
            throttle.answers_in_a_row.set(0);
            throttle
                .allowed
                .update(|allowed| throttle.most.min(allowed + 1));
        }
    }

    /// Whether other requests may be what ran into a rate limit.
    pub fn was_crowded(&self) -> bool {
        self.crowd > 1
    }

    /// Holds back every request for `wait`, and allows fewer at once after it.
    pub fn rate_limited(&self, wait: Duration) {
        let throttle = self.throttle;
        let now = Instant::now();
        // Requests that left together are refused together, which is one signal.
        if now >= throttle.paused_until.get() {
            let crowd = self.crowd.max(throttle.in_flight.get());
            throttle
                .allowed
                .update(|allowed| (allowed.min(crowd) / 2).max(1));
        }
        throttle.answers_in_a_row.set(0);
        throttle.paused_until.update(|until| until.max(now + wait));
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.throttle.in_flight.update(|count| count - 1);
        self.throttle.freed.notify_waiters();
    }
}
