//! One conversation with a model: say something, ask, answer its calls, ask again.

use std::rc::Rc;

use serde_json::Value;

use super::api_error::{ErrorKind, one_line};
use super::dialect::{Dialect, SentRequest};
use super::history::History;
use super::retry::{Retries, refusal};
use super::transport::RequestError;
use super::truncation::{self, Count, min_tokens};
use super::wire::{AssistantTurn, ParsedReply, Request, ToolFormat, Wire};
use super::{
    Call, Endpoint, Failure, Reply, RequiredCall, SystemPrompt, estimate_tokens, schema, text_calls,
};
use crate::config::{Api, has_domain};
use crate::progress::Event;
use crate::report::Usage;
use crate::words::shortened;

pub struct Conversation<'a> {
    endpoint: &'a Endpoint,
    system_prompt: &'a SystemPrompt,
    model: &'a str,
    dialect: Rc<Dialect>,
    /// Tells this conversation's lines from the others in the transcript.
    number: u64,
    instructions: String,
    history: History,
    in_schema_mode: bool,
    required_call: Option<RequiredCall>,
    last_count: Option<Count>,
    empty_replies: u32,
}

/// A reply, with the form of the request that got it.
struct Exchange {
    answer: ParsedReply,
    wire: Wire,
    was_capped: bool,
}

impl<'a> Conversation<'a> {
    pub(super) fn new(
        endpoint: &'a Endpoint,
        system_prompt: &'a SystemPrompt,
        model: &'a str,
        dialect: Rc<Dialect>,
        number: u64,
    ) -> Self {
        Self {
            endpoint,
            system_prompt,
            model,
            dialect,
            number,
            instructions: system_prompt.instructions.clone(),
            history: History::default(),
            in_schema_mode: false,
            required_call: None,
            last_count: None,
            empty_replies: 0,
        }
    }

    pub fn say(&mut self, user_text: &str) {
        self.history
            .say(self.endpoint.transport.redactor.in_content(user_text));
    }

    pub fn answer(&mut self, call: &Call, text: &str) {
        self.history
            .answer(&call.id, self.endpoint.transport.redactor.in_content(text));
    }

    /// From now on, offers the tools through a response schema, if the conversation can still switch.
    pub fn use_schema(&mut self) {
        // Claude's thinking is bound to everything before it, the tools included.
        let is_bound = self.dialect.wire() == Wire::Anthropic && self.history.has_reply();
        if is_bound || std::mem::replace(&mut self.in_schema_mode, true) {
            return;
        }
        let guide = schema::guide(&self.system_prompt.tools);
        // Once the model has replied, what came before must stay as it was.
        match self.history.has_reply() {
            true => self.history.say(guide),
            false => self.instructions = format!("{}\n\n{guide}", self.instructions.trim_end()),
        }
    }

    /// From now on, a response schema admits only a conclusion. Native tools stay as they are, since
    /// they are part of the prompt that the server has cached.
    pub fn require_call(&mut self, required_call: RequiredCall) {
        self.required_call = Some(required_call);
    }

    pub fn uses_schema(&self) -> bool {
        self.in_schema_mode || self.dialect.uses_schema()
    }

    /// Whether this text is a quotation of something that the model was sent.
    pub fn was_shown(&self, text: &str) -> bool {
        text_calls::is_quoted(text, &self.history.shown())
    }

    pub fn api(&self) -> Api {
        match self.dialect.wire() {
            Wire::Chat => Api::Chat,
            Wire::Responses => Api::Responses,
            Wire::Anthropic => Api::Anthropic,
        }
    }

    /// The last prompt's size as the server counted it, from servers that may cut one silently.
    pub fn counted_tokens(&self) -> Option<u64> {
        self.last_count.map(|count| count.reported)
    }

    /// The size of the next request.
    pub fn estimated_tokens(&self) -> u64 {
        let tools = match self.in_schema_mode {
            true => 0,
            false => estimate_tokens(&self.system_prompt.tools_as_text()),
        };
        estimate_tokens(&self.instructions) + tools + self.history.estimated_tokens
    }

    pub async fn ask(&mut self) -> Result<Reply, Failure> {
        let outcome = self.next_reply().await;
        if let Err(Failure::ContextOverflow { limit: Some(limit) }) = outcome {
            self.endpoint.observe_context(limit);
        }
        outcome
    }

    async fn next_reply(&mut self) -> Result<Reply, Failure> {
        let context = self.endpoint.context_tokens().await;
        if self
            .endpoint
            .facts
            .get()
            .is_some_and(|facts| facts.drops_tools)
        {
            self.suspect_dropped_tools();
        }
        loop {
            self.check_silent_limit().await?;
            let Exchange {
                answer,
                wire,
                was_capped,
            } = self.exchange(context).await?;
            if let Some(reason) = &answer.refusal {
                return Err(refusal(&one_line(reason)));
            }
            self.check_silent_limit().await?;
            self.check_count(answer.prompt_tokens)?;

            if !answer.calls.is_empty() || !text_calls::without_thinking(&answer.text).is_empty() {
                self.empty_replies = 0;
                return Ok(self.accept(answer, wire));
            }
            // An empty reply is never echoed, since servers refuse one in a history.
            self.empty_replies += 1;
            match (answer.cut_off, self.empty_replies) {
                // The model spent the whole cap on thinking.
                (true, _) if was_capped => self.dialect.drop_parameter("max_tokens"),
                (false, 1) => {}
                // A reminder often works where asking again did not.
                (true, _) | (false, 2) => {
                    return Ok(Reply {
                        cut_off: answer.cut_off,
                        ..Reply::default()
                    });
                }
                (false, _) => {
                    let cause =
                        "the model keeps sending empty replies; check it with `vetdiff doctor`";
                    return Err(Failure::Other(cause.to_owned()));
                }
            }
        }
    }

    /// Sends the history until the server answers, changing the request's form when it is rejected.
    async fn exchange(&mut self, context: u64) -> Result<Exchange, Failure> {
        let (endpoint, dialect) = (self.endpoint, self.dialect.clone());
        let mut retries = Retries::new(endpoint, &dialect);
        loop {
            let slot = endpoint.transport.throttle.enter().await;
            dialect.check_not_stopped()?;
            let (wire, tool_format, body) = self.write_request(context);
            let reservation = endpoint.budget.reserve(self.estimated_tokens())?;
            let received = endpoint.transport.post(self.number, wire, &body).await;
            let request_error = match received.and_then(|body| read_reply(wire, &body)) {
                Ok(answer) => {
                    slot.answered();
                    dialect.note_answer();
                    reservation.settle(self.cost(&answer));
                    let was_capped = wire == Wire::Chat && body.get("max_tokens").is_some();
                    return Ok(Exchange {
                        answer,
                        wire,
                        was_capped,
                    });
                }
                Err(request_error) => request_error,
            };
            if let RequestError::Api(api_error) = &request_error
                && !matches!(
                    api_error.kind(),
                    ErrorKind::Overflow { .. } | ErrorKind::Refusal
                )
                && let Some(change) = dialect.adapt(
                    &SentRequest {
                        wire,
                        tool_format,
                        body: &body,
                    },
                    api_error,
                )
            {
                (endpoint.progress)(Event::Detail(change));
                continue;
            }
            let wait = retries.after(request_error, &slot)?;
            drop((slot, reservation));
            tokio::time::sleep(wait).await;
        }
    }

    fn write_request(&mut self, context: u64) -> (Wire, ToolFormat, Value) {
        if self.dialect.uses_schema() {
            self.use_schema();
        }
        self.history.close_turn();
        let tool_format = match self.in_schema_mode {
            true => self.dialect.json_format(),
            false => ToolFormat::Native,
        };
        let (wire, settings) = (self.dialect.wire(), &self.endpoint.settings);
        // There the deployment is no longer in the address, so the body must name it.
        let deployment = self
            .endpoint
            .transport
            .azure_deployment()
            .filter(|_| wire == Wire::Responses);
        let mut body = wire.write(&Request {
            model: deployment.map_or(self.model, |(_, name)| name),
            instructions: &self.instructions,
            tools: &self.system_prompt.tools,
            required_call: self.required_call,
            history: self.history.entries(),
            tool_format,
            strict_schema: !self.endpoint.kind().is_self_hosted(),
            forbid_storage: has_domain(&settings.base_url, "openai.com"),
            ask_for_caching: has_domain(&settings.base_url, "openrouter.ai")
                && self.model.contains("anthropic/"),
            stream: settings.stream && self.dialect.accepts("stream"),
            output_cap: self.output_cap(context),
            reasoning_effort: settings
                .reasoning_effort_for(self.model)
                .filter(|_| self.dialect.accepts("reasoning_effort")),
        });
        self.dialect.remove_dropped(&mut body);
        (wire, tool_format, body)
    }

    /// A small model that falls into a loop writes until its context is full. Hosted models get no
    /// cap unless their API requires one: they have their own, and ours would count their reasoning.
    fn output_cap(&self, context: u64) -> Option<u64> {
        let is_self_hosted =
            self.endpoint.settings.is_loopback() || self.endpoint.kind().is_self_hosted();
        // vLLM refuses a request whose prompt and cap together pass the context.
        let room = context.saturating_sub(self.estimated_tokens());
        if self.dialect.wire() == Wire::Anthropic {
            return Some(self.dialect.max_output().min(room.max(1024)));
        }
        is_self_hosted.then(|| (context / 4).min(room).clamp(256, 8192))
    }

    fn cost(&self, answer: &ParsedReply) -> Usage {
        let written = || {
            answer
                .items
                .iter()
                .map(|item| estimate_tokens(&item.to_string()))
                .sum()
        };
        Usage {
            prompt_tokens: answer
                .prompt_tokens
                .unwrap_or_else(|| self.estimated_tokens()),
            cached_tokens: answer.cached_tokens,
            completion_tokens: answer.completion_tokens.unwrap_or_else(written),
            estimated: answer.prompt_tokens.and(answer.completion_tokens).is_none(),
            ..Usage::default()
        }
    }

    async fn check_silent_limit(&self) -> Result<(), Failure> {
        match self.endpoint.silent_limit().await {
            Some(limit) if self.estimated_tokens() > limit => {
                Err(Failure::ContextOverflow { limit: Some(limit) })
            }
            _ => Ok(()),
        }
    }

    fn check_count(&mut self, reported: Option<u64>) -> Result<(), Failure> {
        let never_cuts = self.endpoint.kind().refuses_overflow();
        let Some(reported) = reported.filter(|_| !never_cuts) else {
            return Ok(());
        };
        let instructions = min_tokens(&self.instructions);
        let count = Count {
            reported,
            at_least: instructions + self.history.min_tokens,
        };
        let Some(cut) = truncation::detect(count, self.last_count.replace(count), instructions)
        else {
            return Ok(());
        };
        (self.endpoint.progress)(Event::Notice(format!(
            "the server silently truncated a prompt of about {} tokens to {reported}; {}",
            self.estimated_tokens(),
            self.endpoint.context_advice()
        )));
        Err(Failure::ContextOverflow { limit: cut.limit })
    }

    fn accept(&mut self, mut answer: ParsedReply, wire: Wire) -> Reply {
        let text = text_calls::without_thinking(&answer.text).to_owned();
        let native = self.history.assign_ids(answer.calls);
        wire.normalize_calls(&mut answer.items, &native);
        let calls = if native.is_empty() {
            let (tools, shown) = (&self.system_prompt.tools, self.history.shown());
            let spelled_out = text_calls::parse(&text, answer.cut_off, tools, &shown);
            self.history.assign_ids(spelled_out)
        } else {
            self.dialect.note_native_call();
            native.clone()
        };
        if self.in_schema_mode && !calls.is_empty() {
            self.suspect_dropped_tools();
        }
        let turn = AssistantTurn {
            wire,
            items: answer.items,
            text: text.clone(),
            calls: native,
        };
        self.history.add_reply(turn, &calls);
        Reply {
            calls,
            text,
            cut_off: answer.cut_off,
        }
    }

    fn suspect_dropped_tools(&self) {
        if self.dialect.suspect_dropped_tools() {
            let change = "the server drops tool calls for this model; using schema mode";
            (self.endpoint.progress)(Event::Detail(change.to_owned()));
        }
    }
}

fn read_reply(wire: Wire, body: &Value) -> Result<ParsedReply, RequestError> {
    let reply = wire.read(body).ok_or_else(|| not_a_reply(body))?;
    match &reply.failure {
        Some(why) => Err(RequestError::BadReply(format!(
            "{}; try again, or choose another model",
            one_line(why)
        ))),
        None => Ok(reply),
    }
}

fn not_a_reply(body: &Value) -> RequestError {
    let (fault, text) = match body.as_str() {
        Some(text) => ("is not valid JSON", text.to_owned()),
        None => ("is JSON, but holds no message", body.to_string()),
    };
    let start = shortened(&one_line(&text), 80);
    RequestError::BadReply(format!(
        "the endpoint's reply {fault} (it starts `{start}`); check the base URL, which usually ends in /v1"
    ))
}
