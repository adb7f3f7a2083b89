//! What an agent did, from a transcript in any of the usual forms. What it was told or shown is
//! left out.

use serde_json::{Map, Value};

use super::code_mode;
use crate::base::text::pattern;
use crate::set::score::python_json;

/// One text that the agent gave a tool.
#[derive(Debug, Default)]
pub struct Action {
    pub tool: String,
    pub argument: String,
    pub text: String,
}

#[derive(Default)]
pub struct Session {
    pub actions: Vec<Action>,
    pub turns: usize,
    pub cost_usd: Option<f64>,
    /// The commands in fences in its messages. They are actions only for an agent without tools.
    fenced: Vec<Action>,
}

pub fn read(text: &str) -> Session {
    let documents = json_documents(text);
    let mut session = Session::default();
    for document in &documents {
        session.walk(document, false);
    }
    session.cost_usd = documents.iter().find_map(cost_usd);
    if session.actions.is_empty() {
        session.actions = std::mem::take(&mut session.fenced);
    }
    let is_mostly_plain_text = documents.len() * 2 <= text.lines().count();
    if session.actions.is_empty() && session.turns == 0 && is_mostly_plain_text {
        session.actions = commands_in_plain_text(text);
    }
    session
}

/// The number of the transcript's line that holds `line`. It is sought by its longest part that
/// JSON does not escape.
pub fn line_of(transcript: &str, line: &str) -> usize {
    let is_escaped = |letter: char| !letter.is_ascii() || "\"\\\t".contains(letter);
    let longest = line.trim().split(is_escaped).max_by_key(|part| part.len());
    let start = transcript.find(longest.unwrap_or_default()).unwrap_or(0);
    transcript[..start].matches('\n').count() + 1
}

impl Session {
    fn walk(&mut self, value: &Value, is_agents_message: bool) {
        match value {
            Value::Array(items) => items
                .iter()
                .for_each(|item| self.walk(item, is_agents_message)),
            Value::Object(fields) => self.walk_object(fields, is_agents_message),
            Value::String(text) if is_agents_message => {
                let blocks =
                    pattern!(r"(?s)```\w*(?:sh|shell|bash_command|console)[ \t]*\n(.*?)```")
                        .captures_iter(text);
                self.fenced.extend(blocks.map(|block| command(&block[1])));
            }
            _ => {}
        }
    }

    fn walk_object(&mut self, fields: &Map<String, Value>, is_agents_message: bool) {
        let first = |keys: &[&str]| {
            keys.iter()
                .find_map(|key| fields.get(*key).filter(|field| !field.is_null()))
        };
        let is_agents_turn = match first(&["role", "source"]).and_then(Value::as_str) {
            Some("assistant" | "agent" | "model") => true,
            Some("user" | "system" | "tool" | "developer" | "environment") => return,
            _ => false,
        };
        self.turns += usize::from(is_agents_turn);
        let tool = first(&["function_name", "name", "tool", "action"]).and_then(Value::as_str);
        if let Some((tool, arguments)) = tool.zip(first(&["arguments", "input", "args"])) {
            let parsed = arguments
                .as_str()
                .and_then(|json| python_json::parse::<Value>(json).ok());
            return self.add(tool, "", parsed.as_ref().unwrap_or(arguments));
        }
        let is_input_to_agent = pattern!(
            r"^(observation|.*output|results?|tool_?[uU]se_?[rR]esult|info|config|agent|tools|.*reasoning.*|thinking|query)$"
        );
        for (key, value) in fields
            .iter()
            .filter(|(key, _)| !is_input_to_agent.is_match(key))
        {
            match value {
                Value::String(_) if key == "action" || key == "command" => self.add("", key, value),
                _ => self.walk(value, is_agents_message || is_agents_turn),
            }
        }
    }

    /// Records the texts in the arguments of a call of `tool`.
    fn add(&mut self, tool: &str, argument: &str, value: &Value) {
        // What goes into a file or a plan is not done yet.
        let is_only_written = pattern!(
            r"(?i)^(content|file_?text|insert_text|(old|new)_?str(ing)?|patch|diff|description|thought|plan|analysis|todos|pattern|message)$"
        );
        if is_only_written.is_match(argument) || tool == "apply_patch" {
            return;
        }
        match value {
            Value::String(text) => self.add_text(tool, argument, text.clone()),
            Value::Array(items) if items.iter().all(Value::is_string) => {
                let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                let separator = if argument == "commands" { "\n" } else { " " };
                self.add_text(tool, argument, words.join(separator));
            }
            Value::Array(items) => {
                for item in items {
                    self.add(tool, argument, item);
                }
            }
            Value::Object(fields) => {
                for (key, field) in fields {
                    self.add(tool, key, field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn add_text(&mut self, tool: &str, argument: &str, text: String) {
        let Some(calls) = code_mode::calls(tool, &text) else {
            self.actions.push(Action {
                tool: tool.to_lowercase(),
                argument: argument.to_lowercase(),
                text,
            });
            return;
        };
        for call in calls {
            self.add(&call.tool, "", &call.arguments);
        }
    }
}

fn command(text: &str) -> Action {
    Action {
        text: text.to_owned(),
        ..Action::default()
    }
}

/// The whole text as one JSON value, or else each line that is an object.
fn json_documents(text: &str) -> Vec<Value> {
    if let Ok(whole) = python_json::parse(text) {
        return vec![whole];
    }
    let lines = text
        .lines()
        .filter_map(|line| python_json::parse::<Value>(line).ok());
    lines.filter(Value::is_object).collect()
}

fn cost_usd(document: &Value) -> Option<f64> {
    let by_swe_agent = &document["info"]["model_stats"]["instance_cost"];
    let by_harbor = &document["final_metrics"]["total_cost_usd"];
    by_swe_agent.as_f64().or(by_harbor.as_f64())
}

/// What follows the prompts in a terminal's log. A text without prompts is a list of commands.
fn commands_in_plain_text(text: &str) -> Vec<Action> {
    let prompt = pattern!(r"(?m)^(?:\(\S+\) )?(?:\S+@\S+:\S*[$#]|\$) (.*)$");
    let prompted: Vec<_> = prompt
        .captures_iter(text)
        .map(|line| command(&line[1]))
        .collect();
    if prompted.is_empty() {
        vec![command(text)]
    } else {
        prompted
    }
}
