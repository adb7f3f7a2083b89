//! Requests to a server that speaks OpenAI's chat completions.

use std::time::Duration;

use anyhow::Result;
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use serde_json::{Value, json};
use url::Url;

use crate::base::fault::fail;
use crate::base::{interrupt, text};
use crate::config;

/// Enough for any answer without thinking, and within the context of a small local model.
pub const SHORT_ANSWER_TOKENS: u64 = 4000;
const OPENAI: &str = "https://api.openai.com/v1";
/// The pause before each further try at a server that is busy, unless it names its own.
const PAUSES: [Duration; 3] = [
    Duration::from_millis(500),
    Duration::from_secs(1),
    Duration::from_secs(3),
];

/// What the server gave, or the reason why it gave nothing usable. Such a failure does not end the
/// run.
pub type Answer<T> = Result<T, String>;

pub struct Server {
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
    key: String,
    patience: Duration,
    pub address: String,
}

pub struct Reply {
    pub text: String,
    /// The tokens of request and answer, if the server counts them.
    pub tokens: Option<u64>,
    /// The limit in tokens at which the answer broke off, if it did.
    pub cut_off_at: Option<u64>,
}

/// What a server sent, whatever its status.
struct Response {
    status: u16,
    retry_after: Option<Duration>,
    /// A body that is not JSON is kept as a string.
    body: Value,
}

impl Server {
    pub fn open(settings: &config::Model) -> Result<Self> {
        let variable = |name| {
            std::env::var(name)
                .ok()
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let own = settings.url.given().cloned();
        // The key for one server must not reach another.
        let key = variable("TASKMINE_MODEL_KEY")
            .or_else(|| variable("OPENAI_API_KEY").filter(|_| own.is_none()));
        let address = own
            .or_else(|| variable("OPENAI_BASE_URL"))
            .unwrap_or_else(|| OPENAI.into());
        let is_plain =
            |url: &Url| url.scheme().starts_with("http") && url.authority().find('@').is_none();
        let Some(url) = Url::parse(&address).ok().filter(is_plain) else {
            fail!(
                Usage,
                "[model] url must be an address such as http://localhost:8080/v1, with no \
                 password in it"
            );
        };
        let key = key.unwrap_or_default();
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            fail!(
                Usage,
                "the model's key holds a space or another character that no key has; correct it"
            );
        }
        let address = url
            .as_str()
            .trim_end_matches('/')
            .trim_end_matches("/chat/completions")
            .to_owned();
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()?;
        let patience = Duration::from_secs(settings.seconds.into());
        let client = reqwest::Client::builder().timeout(patience).build()?;
        Ok(Self {
            client,
            runtime,
            key,
            patience,
            address,
        })
    }

    /// Asks for an answer of at most `limit` tokens.
    pub fn chat(
        &self,
        model: &str,
        messages: &Value,
        schema: &Value,
        limit: u64,
    ) -> Result<Answer<Reply>> {
        let format = json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
        let full = |limit| {
            json!({
                "model": model,
                "messages": messages,
                "max_completion_tokens": limit,
                "response_format": format,
            })
        };
        let plain = |limit| json!({"model": model, "messages": messages, "max_tokens": limit});
        // Not every server knows the newer fields, and some refuse a limit that their context has
        // no room for.
        let mut requests = vec![(full(limit), limit), (plain(limit), limit)];
        if limit > SHORT_ANSWER_TOKENS {
            requests.extend(
                [full(SHORT_ANSWER_TOKENS), plain(SHORT_ANSWER_TOKENS)]
                    .map(|body| (body, SHORT_ANSWER_TOKENS)),
            );
        }
        let mut refusal = String::new();
        for (request, limit) in requests {
            match self.post(&request)? {
                Ok(response) if [400, 422].contains(&response.status) => {
                    refusal = self.complaint(&response)
                }
                outcome => return Ok(outcome.and_then(|response| self.reply(&response, limit))),
            }
        }
        Ok(Err(refusal))
    }

    /// Gives the server's status and answer for a request as it is, or the reason why there is
    /// none.
    pub fn forward(&self, request: &Value) -> Result<(u16, Value), String> {
        let response = self.post(request).map_err(|error| error.to_string())??;
        match response.status {
            200 if response.is_completion() => Ok((200, response.body)),
            200 => Err(self.complaint(&response)),
            status => Ok((
                status,
                json!({"error": {"message": self.redact(&response.message())}}),
            )),
        }
    }

    /// Tries again while the server is busy or cannot be reached.
    fn post(&self, request: &Value) -> Result<Answer<Response>> {
        let mut pauses = PAUSES.into_iter();
        loop {
            let outcome = interrupt::block_on(&self.runtime, self.post_once(request))?;
            let pause = match &outcome {
                Ok(response) if response.is_busy() => {
                    pauses.next().map(|own| response.retry_after.unwrap_or(own))
                }
                Err(error) if !error.is_timeout() => pauses.next(),
                _ => None,
            };
            match pause.filter(|pause| *pause <= self.patience) {
                Some(pause) => interrupt::sleep(pause)?,
                None => return Ok(outcome.map_err(|error| self.cause(error))),
            }
        }
    }

    async fn post_once(&self, request: &Value) -> reqwest::Result<Response> {
        let mut post = self
            .client
            .post(format!("{}/chat/completions", self.address));
        if !self.key.is_empty() {
            post = post.bearer_auth(&self.key);
        }
        let response = post
            .header(CONTENT_TYPE, "application/json")
            .body(request.to_string())
            .send()
            .await?;
        let status = response.status().as_u16();
        let seconds = response
            .headers()
            .get(RETRY_AFTER)
            .and_then(|header| header.to_str().ok()?.trim().parse().ok());
        let bytes = response.bytes().await?;
        let body = serde_json::from_slice(&bytes)
            .unwrap_or_else(|_| json!(String::from_utf8_lossy(&bytes)));
        Ok(Response {
            status,
            retry_after: seconds.map(Duration::from_secs),
            body,
        })
    }

    fn reply(&self, response: &Response, limit: u64) -> Answer<Reply> {
        if !response.is_completion() {
            return Err(self.complaint(response));
        }
        let choice = &response.body["choices"][0];
        Ok(Reply {
            text: self.redact(choice["message"]["content"].as_str().unwrap_or_default()),
            tokens: response.body["usage"]["total_tokens"].as_u64(),
            cut_off_at: (choice["finish_reason"] == "length").then_some(limit),
        })
    }

    fn complaint(&self, response: &Response) -> String {
        let message = text::last_lines(&self.redact(&response.message()), 1);
        match response.status {
            200 => format!("its answer is no chat completion ({message}); check [model] url"),
            status => format!("it answers {status}: {message}"),
        }
    }

    fn cause(&self, error: reqwest::Error) -> String {
        if error.is_timeout() {
            return format!(
                "it does not answer within {} s; raise [model] seconds",
                self.patience.as_secs()
            );
        }
        text::last_lines(
            &self.redact(&anyhow::Error::from(error).root_cause().to_string()),
            1,
        )
    }

    fn redact(&self, text: &str) -> String {
        // Local servers are given words such as "none" for a key.
        if self.key.len() < 8 {
            text.to_owned()
        } else {
            text.replace(&self.key, "***")
        }
    }
}

impl Response {
    fn is_completion(&self) -> bool {
        self.status == 200 && self.body["choices"].is_array()
    }

    fn is_busy(&self) -> bool {
        // OpenAI answers 429 also to an account that has no credit left.
        let is_spent = self.body["error"]["type"] == "insufficient_quota";
        matches!(self.status, 408 | 429 | 500..) && !is_spent
    }

    /// Servers differ in where they put the reason for a refusal.
    fn message(&self) -> String {
        let places = ["/error/message", "/error", "/message", "/detail", ""];
        let found = places
            .iter()
            .find_map(|place| self.body.pointer(place)?.as_str());
        found.map_or_else(|| self.body.to_string(), Into::into)
    }
}
