//! One request to a server that speaks OpenAI's chat completions.

use std::time::Duration;

use anyhow::Result;
use async_openai::Client;
use async_openai::config::OpenAIConfig;
use async_openai::error::OpenAIError;
use serde_json::{Value, json};
use url::Url;

use crate::config;
use crate::fault::fail;
use crate::interrupt;
use crate::text;

pub const ANSWER_TOKENS: u64 = 4000;
const OPENAI: &str = "https://api.openai.com/v1";

pub struct Server {
    client: Client<OpenAIConfig>,
    runtime: tokio::runtime::Runtime,
    key: String,
    patience: Duration,
    pub address: String,
}

pub struct Reply {
    pub text: String,
    /// As the server counts them, if it does.
    pub tokens: Option<u64>,
}

impl Server {
    pub fn open(settings: &config::Model) -> Result<Self> {
        let variable = |name| std::env::var(name).ok().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty());
        let own = settings.url.given().cloned();
        // The key for one server must not reach another.
        let key = variable("TASKMINE_MODEL_KEY").or_else(|| variable("OPENAI_API_KEY").filter(|_| own.is_none()));
        let address = own.or_else(|| variable("OPENAI_BASE_URL")).unwrap_or_else(|| OPENAI.into());
        let is_plain = |url: &Url| url.scheme().starts_with("http") && url.authority().find('@').is_none();
        let Some(url) = Url::parse(&address).ok().filter(is_plain) else {
            fail!(Usage, "[model] url must be an address such as http://localhost:8080/v1, with no password in it");
        };
        let key = key.unwrap_or_default();
        if !key.bytes().all(|byte| byte.is_ascii_graphic()) {
            fail!(Usage, "the model's key holds a space or another character that no key has; correct it");
        }
        let address = url.as_str().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
        let config = OpenAIConfig::new().with_api_base(&address).with_api_key(&key).with_org_id("").with_project_id("");
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let client = Client::build(reqwest::Client::builder().build()?, config);
        Ok(Self { client, runtime, key, patience: Duration::from_secs(settings.seconds.into()), address })
    }

    /// The inner error says why there is no reply.
    pub fn chat(&self, model: &str, messages: &Value, schema: &Value) -> Result<Result<Reply, String>> {
        let format =
            json!({"type": "json_schema", "json_schema": {"name": "answer", "strict": true, "schema": schema}});
        let full = json!({"model": model, "messages": messages, "max_completion_tokens": ANSWER_TOKENS, "response_format": format});
        let plain = json!({"model": model, "messages": messages, "max_tokens": ANSWER_TOKENS});
        let exchange = async {
            match self.client.chat().create_byot::<_, Value>(full).await {
                // Not every server knows the newer fields.
                Err(OpenAIError::ApiError(refusal)) if [400, 422].contains(&refusal.status_code.as_u16()) => {
                    self.client.chat().create_byot(plain).await
                }
                Err(OpenAIError::JSONDeserialize(..)) => self.client.chat().create_byot(plain).await,
                other => other,
            }
        };
        let in_time = async { tokio::time::timeout(self.patience, exchange).await };
        Ok(match interrupt::block_on(&self.runtime, in_time)? {
            Err(_) => Err(format!("it does not answer within {} s", self.patience.as_secs())),
            Ok(Err(error)) => {
                Err(text::last_lines(&self.redact(&anyhow::Error::from(error).root_cause().to_string()), 1))
            }
            Ok(Ok(reply)) => Ok(Reply {
                text: self.redact(reply["choices"][0]["message"]["content"].as_str().unwrap_or_default()),
                tokens: reply["usage"]["total_tokens"].as_u64(),
            }),
        })
    }

    /// Gives the server's status and answer for a request as it is, or the reason why there is none.
    pub fn forward(&self, request: Value) -> Result<(u16, Value), String> {
        let in_time = async { tokio::time::timeout(self.patience, self.client.chat().create_byot(request)).await };
        match interrupt::block_on(&self.runtime, in_time).map_err(|error| error.to_string())? {
            Err(_) => Err(format!("it does not answer within {} s", self.patience.as_secs())),
            Ok(Ok(answer)) => Ok((200, answer)),
            Ok(Err(OpenAIError::ApiError(refusal))) => {
                Ok((refusal.status_code.as_u16(), json!({"error": {"message": self.redact(&refusal.to_string())}})))
            }
            Ok(Err(error)) => Err(self.redact(&anyhow::Error::from(error).root_cause().to_string())),
        }
    }

    fn redact(&self, text: &str) -> String {
        // Local servers are given words such as "none" for a key.
        if self.key.len() < 8 { text.to_owned() } else { text.replace(&self.key, "***") }
    }
}
