//! The arguments that JUnit 5 gives a parameterised test, and how arguments take the place of a
//! method's parameters.

use tree_sitter::Node;

use super::assertions;
use crate::base::text::pattern;
use crate::language::suite::scripts::{field, parts, substituted};
use crate::language::syntax::{File, descendants};

/// A long table gives so many rows, from all over it.
const MAX_ROWS: usize = 40;

pub struct Parameter {
    pub name: String,
    type_name: String,
    is_spread: bool,
}

pub fn of(file: &File, method: Node) -> Vec<Parameter> {
    let parameter = |node: Node| {
        let own = parts(node);
        let type_name = own.iter().find(|part| part.kind() != "modifiers")?;
        let text = file.text_of(node);
        Some(Parameter {
            name: pattern!(r"(\w+)[\[\]]*$").captures(&text)?[1].to_owned(),
            type_name: file.text_of(*type_name),
            is_spread: node.kind() == "spread_parameter",
        })
    };
    let list = method.child_by_field_name("parameters").map(parts);
    list.into_iter().flatten().filter_map(parameter).collect()
}

pub fn can_take(parameters: &[Parameter], count: usize) -> bool {
    let is_spread = parameters.last().is_some_and(|last| last.is_spread);
    count == parameters.len() || is_spread && count + 1 >= parameters.len()
}

/// The statements with these arguments. One that they use several times gets a variable before them.
pub fn bound(parameters: &[Parameter], arguments: &[String], statements: &[String]) -> Vec<String> {
    let mut declarations = Vec::new();
    let mut values = Vec::new();
    let marked = |name: &str| {
        substituted(&statements.join("\n"), &|word| {
            (word == name).then(|| "\0".into())
        })
    };
    for (
        position,
        Parameter {
            name,
            type_name,
            is_spread,
        },
    ) in parameters.iter().enumerate()
    {
        let (type_name, value) = match arguments.get(position) {
            _ if *is_spread => {
                let rest = arguments.get(position..).unwrap_or_default().join(", ");
                (
                    format!("{type_name}[]"),
                    format!("new {type_name}[] {{{rest}}}"),
                )
            }
            Some(value) => (type_name.clone(), value.clone()),
            None => continue,
        };
        let uses = marked(name).matches('\0').count();
        let is_plain = pattern!(r#"^("(\\.|[^"\\])*"|[A-Za-z_][\w.]*)$"#).is_match(&value)
            && value != "null"
            || type_name == "int" && value.parse::<u32>().is_ok();
        let is_call = pattern!(r"(?s)^(new )?[\w.<>]+\(.*\)$").is_match(&value);
        if is_plain || uses == 0 || uses == 1 && is_call {
            values.push((name, value));
        } else {
            declarations.push(format!("{type_name} {name}Given = {value};"));
            values.push((name, format!("{name}Given")));
        }
    }
    let value_of = |word: &str| {
        values
            .iter()
            .find(|(name, _)| *name == word)
            .map(|(_, value)| value.clone())
    };
    declarations.extend(
        statements
            .iter()
            .map(|statement| substituted(statement, &value_of)),
    );
    declarations
}

/// The arguments of each invocation of a test, as far as its file spells them out.
pub fn rows(file: &File, test: Node) -> Vec<Vec<String>> {
    let parameters = of(file, test);
    if parameters.is_empty() {
        return vec![Vec::new()];
    }
    let mut rows = Vec::new();
    for annotation in test.named_child(0).map(parts).unwrap_or_default() {
        let values = values(annotation)
            .into_iter()
            .map(|value| file.text_of(value));
        match &*field(file, annotation, "name") {
            "ValueSource" => rows.extend(values.map(|value| vec![value])),
            "CsvSource" => {
                let text = file.text_of(annotation);
                let delimiter =
                    pattern!(r#"delimiter(?:String)? *= *['"]([^'"]+)"#).captures(&text);
                let delimiter = delimiter.as_ref().map_or(",", |found| &found[1]);
                rows.extend(values.map(|line| cells(&line, delimiter, &parameters)));
            }
            "MethodSource" => {
                let name = values.map(|name| name.replace('"', "")).next();
                rows.extend(provided(
                    file,
                    &name.unwrap_or_else(|| field(file, test, "name")),
                ));
            }
            _ => {}
        }
    }
    rows.retain(|row| row.len() >= parameters.len());
    let step = rows.len() / MAX_ROWS + 1;
    rows.into_iter().step_by(step).collect()
}

/// The elements of an annotation's list, or its one unnamed value.
fn values(annotation: Node) -> Vec<Node> {
    let mut inner = descendants(annotation).into_iter();
    let list = inner.find(|node| node.kind() == "element_value_array_initializer");
    let mut values = list
        .or(annotation.child_by_field_name("arguments"))
        .map(parts)
        .unwrap_or_default();
    values.retain(|value| value.kind() != "element_value_pair");
    values
}

/// `line` is a string literal. Its escapes stay as they are written.
fn cells(line: &str, delimiter: &str, parameters: &[Parameter]) -> Vec<String> {
    let Some(mut rest) = pattern!(r#"^"((\\.|[^"\\])*)"$"#)
        .captures(line)
        .and_then(|found| found.get(1))
        .map(|text| text.as_str())
    else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for parameter in parameters {
        rest = rest.trim_start();
        let quoted = pattern!("^'([^']|'')*'")
            .find(rest)
            .map_or(0, |quoted| quoted.end());
        let end = rest[quoted..]
            .find(delimiter)
            .map_or(rest.len(), |at| quoted + at);
        let text = if quoted > 0 {
            rest[1..quoted - 1].replace("''", "'")
        } else {
            rest[..end].trim().to_owned()
        };
        rest = rest.get(end + delimiter.len()..).unwrap_or_default();
        found.push(match &*parameter.type_name {
            _ if text.is_empty() && quoted == 0 => "null".into(),
            "String" => format!("\"{text}\""),
            "char" => format!("'{text}'"),
            "long" | "Long" => text + "L",
            "float" | "Float" => text + "f",
            "int" | "Integer" | "double" | "Double" | "boolean" | "Boolean" | "byte" | "short" => {
                text
            }
            name if pattern!("^[A-Z][A-Z_0-9]*$").is_match(&text) => format!("{name}.{text}"),
            name => format!("new {name}(\"{text}\")"),
        });
    }
    found
}

/// The calls of `Arguments.of` in a method.
fn provided(file: &File, name: &str) -> Vec<Vec<String>> {
    let providers = super::methods(file)
        .into_iter()
        .filter(|method| field(file, *method, "name") == name);
    let is_row = |node: &Node| {
        node.kind() == "method_invocation"
            && pattern!(r"^(Arguments\.of|(Arguments\.)?arguments)\(")
                .is_match(&file.text_of(*node))
    };
    let calls = providers.flat_map(descendants).filter(is_row);
    calls
        .filter_map(|call| Some(assertions::chain(file, call).pop()?.arguments))
        .collect()
}
