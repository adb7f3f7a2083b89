//! What an agent did, from a transcript in any of the usual forms. What it was told or shown is left out.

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
    /// The commands in its messages, which are actions only for an agent without tools.
    fenced: Vec<Action>,
}

pub fn read(text: &str) -> Session {
    let lines = || text.lines().filter_map(|line| python_json::parse::<Value>(line).ok()).filter(Value::is_object);
    let documents = python_json::parse(text).map_or_else(|_| lines().collect(), |whole| vec![whole]);
    let mut session = Session::default();
    for document in documents.iter() {
        session.walk(document, false);
    }
    let cost = |record: &Value| {
        record["info"]["model_stats"]["instance_cost"].as_f64().or(record["final_metrics"]["total_cost_usd"].as_f64())
    };
    session.cost_usd = documents.iter().find_map(cost);
    if session.actions.is_empty() {
        session.actions = std::mem::take(&mut session.fenced);
    }
    if session.actions.is_empty() && session.turns == 0 && documents.len() * 2 <= text.lines().count() {
        // A terminal's log, or else a plain list of commands.
        let prompted = pattern!(r"(?m)^(?:\(\S+\) )?(?:\S+@\S+:\S*[$#]|\$) (.*)$").captures_iter(text);
        session.actions = prompted.map(|prompt| command(&prompt[1])).collect();
        session.actions.extend(session.actions.is_empty().then(|| command(text)));
    }
    session
}

/// The first line of the transcript that holds the start of `line`, as it is or as JSON writes it.
pub fn line_of(transcript: &str, line: &str) -> usize {
    let plain = line
        .trim()
        .split(|letter: char| !letter.is_ascii() || "\"\\\t".contains(letter))
        .max_by_key(|stretch| stretch.len());
    transcript.find(plain.unwrap_or_default()).map_or(1, |at| transcript[..at].matches('\n').count() + 1)
}

impl Session {
    fn walk(&mut self, value: &Value, is_agents: bool) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.walk(item, is_agents)),
            Value::Object(fields) => self.walk_object(fields, is_agents),
            Value::String(text) if is_agents => {
                let blocks =
                    pattern!(r"(?s)```\w*(?:sh|shell|bash_command|console)[ \t]*\n(.*?)```").captures_iter(text);
                self.fenced.extend(blocks.map(|block| command(&block[1])));
            }
            _ => {}
        }
    }

    fn walk_object(&mut self, fields: &Map<String, Value>, is_agents: bool) {
        let first = |keys: &[&str]| keys.iter().find_map(|key| fields.get(*key).filter(|field| !field.is_null()));
        let speaks = match first(&["role", "source"]).and_then(Value::as_str) {
            Some("assistant" | "agent" | "model") => true,
            Some("user" | "system" | "tool" | "developer" | "environment") => return,
            _ => false,
        };
        self.turns += usize::from(speaks);
        let tool = first(&["function_name", "name", "tool", "action"]).and_then(Value::as_str);
        if let Some((tool, arguments)) = tool.zip(first(&["arguments", "input", "args"])) {
            let parsed = arguments.as_str().and_then(|json| python_json::parse::<Value>(json).ok());
            return self.add(tool, "", parsed.as_ref().unwrap_or(arguments));
        }
        let is_shown = pattern!(
            r"^(observation|.*output|results?|tool_?[uU]se_?[rR]esult|info|config|agent|tools|.*reasoning.*|thinking|query)$"
        );
        for (key, value) in fields.iter().filter(|(key, _)| !is_shown.is_match(key)) {
            match value {
                Value::String(_) if key == "action" || key == "command" => self.add("", key, value),
                _ => self.walk(value, is_agents || speaks),
            }
        }
    }

    fn add(&mut self, tool: &str, argument: &str, value: &Value) {
        // What goes into a file or a plan is not done yet.
        let is_written = pattern!(
            r"(?i)^(content|file_?text|insert_text|(old|new)_?str(ing)?|patch|diff|description|thought|plan|analysis|todos|pattern|message)$"
        );
        let text = match value {
            _ if is_written.is_match(argument) || tool == "apply_patch" => return,
            Value::Object(fields) => return fields.iter().for_each(|(key, field)| self.add(tool, key, field)),
            Value::Array(items) if items.iter().all(Value::is_string) => {
                let words: Vec<_> = items.iter().filter_map(Value::as_str).collect();
                words.join(if argument == "commands" { "\n" } else { " " })
            }
            Value::Array(items) => return items.iter().for_each(|item| self.add(tool, argument, item)),
            Value::String(text) => text.clone(),
            _ => return,
        };
        match code_mode::calls(tool, &text) {
            Some(calls) => calls.iter().for_each(|call| self.add(&call.tool, "", &call.arguments)),
            None => self.actions.push(Action { tool: tool.to_lowercase(), argument: argument.to_lowercase(), text }),
        }
    }
}

fn command(text: &str) -> Action {
    Action { text: text.to_owned(), ..Action::default() }
}
