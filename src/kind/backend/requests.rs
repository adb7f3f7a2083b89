//! Asks the model for requests to the routes that took none. The service itself then shows which of
//! them work.

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::base::text::pattern;
use crate::config::Use;
use crate::grading::scenarios::probe::{Route, Survey};
use crate::kind::backend::infer::Repository;
use crate::model;
use crate::model::Model;

const MAX_ROUTES: usize = 20;
const HANDLER_CHARACTERS: usize = 1500;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Requests {
    /// Each is a method, a path and any JSON body, such as: POST /orders {"size": "large"}
    requests: Vec<String>,
}

pub fn ask(model: &Model, project: &Repository, survey: &Survey) -> Result<Vec<String>> {
    let described = |route: &Route| {
        let text = |&function: &usize| {
            project
                .code
                .file_of(function)
                .text(&project.code.functions[function].whole)
        };
        json!({"endpoint": route.endpoint, "code": model::start_of(&route.handlers.first().map(text).unwrap_or_default(), HANDLER_CHARACTERS)})
    };
    let routes: Vec<_> = survey
        .routes
        .iter()
        .filter(|route| !route.is_answered)
        .take(MAX_ROUTES)
        .map(described)
        .collect();
    if routes.is_empty() {
        return Ok(Vec::new());
    }
    let accept = |answer: &Requests| {
        let is_request =
            |line: &&String| pattern!(r"^(GET|POST|PUT|PATCH|DELETE) /").is_match(line);
        let lines: Vec<_> = answer
            .requests
            .iter()
            .filter(is_request)
            .take(3 * MAX_ROUTES)
            .cloned()
            .collect();
        if lines.is_empty() {
            Err("it holds no request".to_owned())
        } else {
            Ok(lines)
        }
    };
    Ok(model
        .ask(Use::Requests, &json!({"routes": routes}), accept)?
        .unwrap_or_default())
}
