//! The optional language model. It only proposes: without a good answer, every caller goes on with
//! what it has.

mod client;
mod relay;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use self::client::{SHORT_ANSWER_TOKENS, Server};
pub use self::relay::relay;
use crate::base::cache::Cache;
use crate::base::digest::Digest;
use crate::base::sync::Hold as _;
use crate::config;
use crate::config::{Settings, Template, Use};

/// After this many failures in a row, the server is asked no more.
const MAX_FAILURES: usize = 3;
/// Low, so that the estimate of a prompt errs on the high side.
const BYTES_PER_TOKEN: usize = 3;

pub struct Model {
    settings: config::Model,
    server: Server,
    cache: Arc<Cache>,
    system: Template,
    templates: BTreeMap<Use, Template>,
    usage: Mutex<Usage>,
}

#[derive(Clone, Default, Serialize, serde::Deserialize)]
pub struct Usage {
    pub name: String,
    pub calls: usize,
    pub cached: usize,
    pub tokens: u64,
    /// Why a question got no answer that could be used, and how often.
    pub unused: BTreeMap<String, usize>,
    #[serde(skip)]
    failures: usize,
    /// The tokens that calls under way may still take.
    #[serde(skip)]
    reserved: u64,
    #[serde(skip)]
    told: BTreeSet<String>,
}

impl Usage {
    pub fn add(&mut self, other: Self) {
        self.name = other.name;
        self.calls += other.calls;
        self.cached += other.cached;
        self.tokens = self.tokens.saturating_add(other.tokens);
        for (reason, times) in other.unused {
            *self.unused.entry(reason).or_default() += times;
        }
    }
}

impl Model {
    /// Returns `None` unless the settings name a model.
    pub fn open(settings: &Settings, cache: &Arc<Cache>) -> Result<Option<Self>> {
        let model = &settings.model;
        let folder = &settings.statement.prompts;
        if model.name.is_empty() {
            return Ok(None);
        }
        let template = |&purpose: &Use| {
            Ok((
                purpose,
                Template::load(folder, &format!("{purpose:?}").to_lowercase())?,
            ))
        };
        Ok(Some(Self {
            server: Server::open(model)?,
            cache: Arc::clone(cache),
            system: Template::load(folder, "system")?,
            templates: model.uses.iter().map(template).collect::<Result<_>>()?,
            usage: Mutex::new(Usage {
                name: model.name.clone(),
                ..Usage::default()
            }),
            settings: model.clone(),
        }))
    }

    pub fn name(&self) -> &str {
        &self.settings.name
    }

    /// A hash of all about the model that can change a task.
    pub fn digest(&self) -> String {
        let texts: Vec<_> = self
            .templates
            .values()
            .chain([&self.system])
            .map(|template| &template.text)
            .collect();
        Digest::default().with(self.name()).with_json(&texts).hex()
    }

    /// What `accept` makes of the answer. Only an answer that it accepts is cached.
    pub fn ask<A: JsonSchema + Serialize + DeserializeOwned, T>(
        &self,
        purpose: Use,
        values: &Value,
        accept: impl Fn(&A) -> Result<T, String>,
    ) -> Result<Option<T>> {
        let Some(template) = self.templates.get(&purpose) else {
            return Ok(None);
        };
        let settings = SchemaSettings::draft07()
            .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None));
        let schema = settings
            .into_generator()
            .into_root_schema_for::<A>()
            .to_value();
        let messages = json!([
            {"role": "system", "content": self.system.render(&json!({"schema": schema.to_string()}))?},
            {"role": "user", "content": template.render(values)?},
        ]);
        let key = Digest::default()
            .with(self.name())
            .with(&self.server.address)
            .with_json(&messages)
            .hex();
        if let Some(accepted) = self
            .cache
            .stored("answers", &key)
            .and_then(|answer| accept(&answer).ok())
        {
            self.tally().cached += 1;
            return Ok(Some(accepted));
        }
        let parsed = self
            .call(&messages, &schema)?
            .and_then(|text| parse::<A>(&text));
        match parsed.and_then(|answer| Ok((accept(&answer)?, answer))) {
            Ok((accepted, answer)) => self
                .cache
                .value("answers", &key, || Ok(answer))
                .map(|_| Some(accepted)),
            Err(reason) => {
                self.discard(purpose, &reason);
                Ok(None)
            }
        }
    }

    pub fn discard(&self, purpose: Use, reason: &str) {
        *self
            .tally()
            .unused
            .entry(format!(
                "{}: {reason}",
                format!("{purpose:?}").to_lowercase()
            ))
            .or_default() += 1;
    }

    /// The reasons in `unused` that have not been asked for before.
    pub fn news(&self) -> Vec<String> {
        let Usage { unused, told, .. } = &mut *self.tally();
        unused
            .keys()
            .filter(|reason| told.insert((*reason).clone()))
            .cloned()
            .collect()
    }

    pub fn usage(&self) -> Usage {
        self.tally().clone()
    }

    fn call(&self, messages: &Value, schema: &Value) -> Result<client::Answer<String>> {
        let asked = (messages.to_string().len() / BYTES_PER_TOKEN) as u64;
        let mut usage = self.tally();
        if usage.failures >= MAX_FAILURES {
            return Ok(Err(format!(
                "not asked after {MAX_FAILURES} failures in a row"
            )));
        }
        let taken = usage
            .tokens
            .saturating_add(usage.reserved)
            .saturating_add(asked);
        let limit = self
            .settings
            .answer_tokens
            .min(self.settings.max_tokens.saturating_sub(taken));
        if limit < self.settings.answer_tokens.min(SHORT_ANSWER_TOKENS) {
            return Ok(Err("not asked, to stay within [model] max_tokens".into()));
        }
        usage.reserved += asked + limit;
        drop(usage);

        let reply = self.server.chat(self.name(), messages, schema, limit)?;
        let mut usage = self.tally();
        usage.reserved -= asked + limit;
        usage.calls += 1;
        if let Ok(reply) = &reply {
            let estimate = asked
                + reply
                    .cut_off_at
                    .unwrap_or((reply.text.len() / BYTES_PER_TOKEN) as u64);
            usage.tokens = usage
                .tokens
                .saturating_add(reply.tokens.unwrap_or(estimate));
        }
        let answer = reply.and_then(|reply| match reply.cut_off_at {
            Some(limit) => Err(format!(
                "its answer broke off at {limit} tokens, which count its thinking too; \
                 raise [model] answer_tokens"
            )),
            None => Ok(reply.text),
        });
        usage.failures = if answer.is_ok() {
            0
        } else {
            usage.failures + 1
        };
        Ok(answer)
    }

    fn tally(&self) -> MutexGuard<'_, Usage> {
        self.usage.hold()
    }
}

/// Keeps a prompt within bounds.
pub fn start_of(text: &str, characters: usize) -> String {
    text.chars().take(characters).collect()
}

/// Models think aloud, and wrap their JSON in prose or a fence.
fn parse<A: DeserializeOwned>(text: &str) -> Result<A, String> {
    let text = text.rsplit("</think>").next().unwrap_or(text);
    let object = text
        .find('{')
        .zip(text.rfind('}'))
        .and_then(|(start, end)| text.get(start..=end));
    object
        .and_then(|json| serde_json::from_str(json).ok())
        .ok_or_else(|| "the answer does not fit the schema".into())
}
