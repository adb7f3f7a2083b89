//! Codex's code mode, in which an action is a script in JavaScript that calls the real tools.

use serde_json::{Map, Value, json};
use tree_sitter::{Node, Parser};

use crate::base::text::pattern;
use crate::language::syntax::descendants;

/// The keys under which the tools take a command.
const COMMAND_KEYS: [&str; 3] = ["cmd", "command", "chars"];

pub struct Call {
    pub tool: String,
    /// The arguments, as far as the script spells them out.
    pub arguments: Value,
}

/// The calls of tools in `script`. Returns `None` if it is no such script.
pub fn calls(tool: &str, script: &str) -> Option<Vec<Call>> {
    if tool.rsplit('.').next() != Some("exec") || !pattern!(r"\btools\.\w+\(").is_match(script) {
        return None;
    }
    let mut parser = Parser::new();
    parser
        .set_language(&tree_sitter_javascript::LANGUAGE.into())
        .ok()?;
    let tree = parser.parse(script, None)?;
    let root = tree.root_node();
    let mut calls: Vec<_> = descendants(root)
        .into_iter()
        .filter_map(|node| call(node, script))
        .collect();
    if calls.is_empty() || root.has_error() {
        return None;
    }
    // A command that is passed in a variable stands somewhere else, so any string outside the calls
    // may be one.
    let is_indirect = |call: &Call| {
        call.arguments.is_null()
            || COMMAND_KEYS
                .iter()
                .any(|key| call.arguments.get(key) == Some(&Value::Null))
    };
    if calls
        .iter()
        .any(|call| call.tool != "apply_patch" && is_indirect(call))
    {
        let loose = loose_strings(root, script)
            .into_iter()
            .filter(|text| !text.contains("*** Begin Patch"));
        calls.extend(loose.map(|text| Call {
            tool: String::new(),
            arguments: json!({"cmd": text}),
        }));
    }
    calls.retain(|call| call.tool != "update_plan");
    Some(calls)
}

fn call(node: Node, script: &str) -> Option<Call> {
    let tool = tool_name(node, script)?.to_owned();
    let first = node.child_by_field_name("arguments")?.named_child(0);
    Some(Call {
        tool,
        arguments: first.map_or_else(|| json!({}), |argument| literal(argument, script, 0)),
    })
}

fn tool_name<'a>(node: Node, script: &'a str) -> Option<&'a str> {
    let name = script[node.child_by_field_name("function")?.byte_range()].strip_prefix("tools.")?;
    name.chars()
        .all(|letter| letter.is_alphanumeric() || letter == '_')
        .then_some(name)
}

/// The value of a literal. It is null for what is only known when the script runs.
fn literal(node: Node, script: &str, depth: usize) -> Value {
    const MAX_DEPTH: usize = 16;
    let mut cursor = node.walk();
    let children = node.named_children(&mut cursor);
    match node.kind() {
        "string" | "template_string" => Value::String(string(node, script)),
        "array" if depth < MAX_DEPTH => children
            .map(|child| literal(child, script, depth + 1))
            .collect(),
        "object" if depth < MAX_DEPTH => {
            let mut fields = Map::new();
            for child in children {
                let key = &script[child
                    .child_by_field_name("key")
                    .unwrap_or(child)
                    .byte_range()];
                let value = child
                    .child_by_field_name("value")
                    .map(|value| literal(value, script, depth + 1));
                fields.insert(
                    key.trim_matches(['"', '\'']).to_owned(),
                    value.unwrap_or_default(),
                );
            }
            Value::Object(fields)
        }
        _ => Value::Null,
    }
}

fn loose_strings(root: Node, script: &str) -> Vec<String> {
    let mut found = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if matches!(node.kind(), "string" | "template_string") {
            found.push(string(node, script));
        } else if !matches!(tool_name(node, script), Some("apply_patch" | "update_plan")) {
            pending.extend(node.named_children(&mut node.walk()));
        }
    }
    found
}

/// The text of a string or a template, whose substitutions stay as they are written.
fn string(node: Node, script: &str) -> String {
    let mut text = String::new();
    for part in node.named_children(&mut node.walk()) {
        let written = &script[part.byte_range()];
        if part.kind() == "escape_sequence" {
            // JSON has most of JavaScript's escapes, and the others stand for their own character.
            let decoded = serde_json::from_str::<String>(&format!("\"{written}\""));
            text.push_str(decoded.as_deref().unwrap_or(&written[1..]));
        } else {
            text.push_str(written);
        }
    }
    text
}
