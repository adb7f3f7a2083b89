//! Passes the requests of an `agent` task's gateway and customers to the user's model server. The
//! key stays here.

use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use serde_json::{Value, json};

use super::BYTES_PER_TOKEN;
use super::client::Server;
use crate::config;
use crate::sandbox::Relay;

const UNAVAILABLE: u16 = 503;

/// Returns `None` unless the user has named a model, since a task can come from anybody.
pub fn relay(settings: &config::Model) -> Result<Option<Relay>> {
    if settings.name.is_empty() {
        return Ok(None);
    }
    let server = Server::open(settings)?;
    let settings = settings.clone();
    let spent = AtomicU64::new(0);
    Ok(Some(Box::new(move |mut request: Value| {
        if spent.load(Ordering::Relaxed) >= settings.max_tokens || !request.is_object() {
            return json!([UNAVAILABLE, "[model] max_tokens is spent; raise it"]);
        }
        if request["model"] == "" {
            request["model"] = json!(settings.name);
        }
        let sent = request.to_string().len();
        let (status, body) = server
            .forward(&request)
            .unwrap_or_else(|reason| (UNAVAILABLE, json!(reason)));
        let estimate = (sent + body.to_string().len()) / BYTES_PER_TOKEN;
        spent.fetch_add(
            body["usage"]["total_tokens"]
                .as_u64()
                .unwrap_or(estimate as u64),
            Ordering::Relaxed,
        );
        json!([status, body])
    })))
}
