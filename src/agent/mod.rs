//! The model's part of a review. It chooses what to look at; this module decides what it is shown,
//! checks what it claims, and records what was covered.
//!
//! `plan` groups the diff into batches, `briefing` writes each one's first message, and `dialogue`
//! is the loop. A seat (`reviewer` or `verifier`) answers the model's calls, and `recall` replays a
//! remembered conversation in place of the model.

mod action;
mod briefing;
mod claim;
mod dialogue;
mod outlines;
mod page;
mod plan;
mod portion;
mod reading;
mod recall;
mod review;
mod reviewer;
mod room;
mod similar;
mod surroundings;
mod tools;
mod verifier;
mod verify;

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::time::Instant;

use futures_util::StreamExt;
pub use plan::{Plan, Preview};
pub use review::Reviewed;
pub use verifier::Judgement;

use self::page::Page;
use self::reading::Reader;
use self::room::Room;
use crate::config::ModelSettings;
use crate::digest::digest;
use crate::endpoint::{Endpoint, Role, estimate_tokens};
use crate::interrupt;
use crate::memory::Memory;
use crate::progress::{Event, Observer};
use crate::report::{Denial, Usage};

pub struct Agent<'a> {
    plan: &'a Plan<'a>,
    model: &'a ModelSettings,
    endpoint: &'a Endpoint,
    memory: &'a Memory,
    progress: &'a Observer,
    deadline: Instant,
    context: Cell<u64>,
    remembered: Cell<u64>,
    denied: RefCell<Vec<Denial>>,
}

impl<'a> Agent<'a> {
    pub fn new(
        plan: &'a Plan<'a>,
        model: &'a ModelSettings,
        endpoint: &'a Endpoint,
        memory: &'a Memory,
        progress: &'a Observer,
        deadline: Instant,
    ) -> Self {
        Self {
            plan,
            model,
            endpoint,
            memory,
            progress,
            deadline,
            context: Cell::new(Plan::usual_context(Some(model), memory)),
            remembered: Cell::default(),
            denied: RefCell::default(),
        }
    }

    /// What the run cost, and what the model was refused.
    pub fn close(self) -> (Usage, Vec<Denial>) {
        (self.progress)(Event::Finished);
        let usage = Usage {
            remembered: self.remembered.get(),
            ..self.endpoint.usage()
        };
        (usage, self.denied.into_inner())
    }

    fn room(&self) -> Room {
        self.plan.room(self.context.get())
    }

    fn reader(&self, page_bytes: usize) -> Reader<'a> {
        Reader {
            scope: self.plan.scope,
            outlines: &self.plan.outlines,
            page_bytes,
            denied: Vec::new(),
            sent: HashSet::new(),
        }
    }

    /// Everything that shapes a conversation before its first tool answer.
    fn memory_key(&self, model: &str, prompt: &Prompt, briefing: &Page) -> String {
        let effort = self.model.reasoning_effort.as_deref().unwrap_or_default();
        let scope = format!("{:?}", self.plan.scope.kind());
        digest([model, effort, &scope, &prompt.digest, &briefing.digest()])
    }

    /// Runs `--jobs` of these at a time, and returns their results in the order given.
    async fn side_by_side<T>(&self, jobs: Vec<impl Future<Output = T>>) -> Vec<T> {
        (self.progress)(Event::Planned(jobs.len()));
        let numbered = jobs.into_iter().enumerate().map(async |(index, job)| {
            let result = job.await;
            (self.progress)(Event::ConversationEnded);
            (index, result)
        });
        let running = futures_util::stream::iter(numbered).buffer_unordered(self.model.jobs);
        let mut results: Vec<(usize, T)> = running.collect().await;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    /// `work`, or why the run ended first.
    async fn unless_stopped<T>(&self, work: impl Future<Output = T>) -> Result<T, String> {
        const TOO_LATE: &str = "the time budget ran out at the deadline; raise --deadline";
        if Instant::now() >= self.deadline {
            return Err(TOO_LATE.to_owned());
        }
        tokio::select! {
            biased;
            () = interrupt::wait() => Err("the review was interrupted; run it again to go on".into()),
            () = tokio::time::sleep_until(self.deadline.into()) => Err(TOO_LATE.to_owned()),
            result = work => Ok(result),
        }
    }

    fn detail(&self, text: String) {
        (self.progress)(Event::Detail(text));
    }
}

/// A role with its size and its hash.
struct Prompt {
    role: Role,
    tokens: u64,
    digest: String,
}

impl Prompt {
    fn new(role: Role) -> Self {
        let text = format!("{}\n{}", role.instructions, role.tools_as_text());
        Self {
            role,
            tokens: estimate_tokens(&text),
            digest: digest([text.as_str()]),
        }
    }
}
