//! A scripted model that makes whichever of its claims it is shown the code for.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::project::Job;
use crate::support::endpoint::{FakeModel, Scripted};

/// A flaw on its fifth line that only a model can see.
pub const DROP: &str = "\n\n@app.route('/drop/<name>')\ndef drop(name):\n    accounts.pop(name)\n";

pub struct Reviewer {
    pub model: FakeModel,
    /// None while the endpoint is down.
    claims: Arc<Mutex<Option<Vec<Value>>>>,
}

pub fn claim(quote: &str, title: &str) -> Value {
    json!({
        "path": "app.py", "line": 1, "quote": quote, "cwe": 862, "severity": "high",
        "title": title, "explanation": "Nothing checks who is asking.",
    })
}

pub fn drop_claim() -> Value {
    claim("accounts.pop(name)", "Anyone can drop an account")
}

impl Reviewer {
    pub fn claiming(claims: Vec<Value>) -> Self {
        let claims = Arc::new(Mutex::new(Some(claims)));
        let shared = claims.clone();
        let model = FakeModel::start(move |request| {
            let Some(mut claims) = shared.lock().unwrap().clone() else {
                return Scripted::error(503, "overloaded", "Try again later.");
            };
            let briefing = request.briefing();
            claims.retain(|claim| briefing.contains(claim["quote"].as_str().unwrap()));
            if request.is_verifier() {
                Scripted::confirm()
            } else if request.turn() > 1 || claims.is_empty() {
                Scripted::finish()
            } else {
                Scripted::calls(claims.into_iter().map(|c| ("report_finding", c)).collect())
            }
        });
        Self { model, claims }
    }

    pub fn now_claims(&self, claims: Vec<Value>) {
        *self.claims.lock().unwrap() = Some(claims);
    }

    pub fn goes_down(&self) {
        *self.claims.lock().unwrap() = None;
    }

    pub fn joins(&self, job: Job) -> Job {
        job.with("MODEL", "scripted")
            .with("OPENAI_BASE_URL", &self.model.url())
            .with("OPENAI_API_KEY", "key-of-the-model")
    }
}
