//! Turns the assertions of JUnit, TestNG, AssertJ, Truth and Hamcrest into calls of `show`.

use tree_sitter::Node;

use crate::base::text::pattern;
use crate::language::suite::scripts::{actual_by_form, field, parts, rewritten};
use crate::language::syntax::File;

/// One link of a chain of calls.
pub struct Call {
    pub name: String,
    pub arguments: Vec<String>,
}

/// What takes the place of a statement that asserts. It is empty if the statement tells of no value.
pub fn shown(file: &File, statement: Node) -> Option<String> {
    let expression = match statement.kind() {
        "try_statement" => return shown_attempt(file, statement),
        "expression_statement" => statement.named_child(0)?,
        // The exception is kept for a look at its message.
        "local_variable_declaration" => {
            let value = statement
                .child_by_field_name("declarator")?
                .child_by_field_name("value")?;
            Some(value).filter(|value| {
                pattern!("^(assert|expect)Throws").is_match(&field(file, *value, "name"))
            })?
        }
        _ => return None,
    };
    let chain = chain(file, expression);
    let (first, rest) = chain.split_first()?;
    let is_thrown = pattern!(
        r"^(assert|expect)Throws|^assertDoesNotThrow$|^assertThat(ThrownBy|Code|\w*Exception\w*)$"
    );
    if is_thrown.is_match(&first.name) {
        let mut arguments = chain.iter().flat_map(|call| &call.arguments);
        let action =
            arguments.find(|argument| pattern!(r"^\(\) *->|^[\w.]+::\w+$").is_match(argument));
        return Some(
            action
                .map(|action| format!("showError({action});"))
                .unwrap_or_default(),
        );
    }
    let value = match &*first.name {
        "assertThat" | "assertWithMessage" if !rest.is_empty() => subject(file, &chain),
        "assertThat" => first.arguments.iter().rev().nth(1).cloned(),
        "assertEquals"
        | "assertArrayEquals"
        | "assertIterableEquals"
        | "assertNotEquals"
        | "assertSame"
        | "assertNotSame" => compared(file, first),
        "assertTrue" | "assertFalse" | "assertNull" => only_value(file, first),
        "assertNotNull" => only_value(file, first).map(|value| format!("({value}) != null")),
        "assertInstanceOf" | "fail" | "verify" | "verifyNoMoreInteractions" => None,
        _ => return None,
    };
    Some(
        value
            .map(|value| format!("show({value});"))
            .unwrap_or_default(),
    )
}

/// The calls of an expression, the first first.
pub fn chain(file: &File, expression: Node) -> Vec<Call> {
    let links = std::iter::successors(Some(expression), |call| call.child_by_field_name("object"));
    let call = |node: Node| {
        let arguments = node
            .child_by_field_name("arguments")
            .map(parts)
            .unwrap_or_default();
        Call {
            name: field(file, node, "name"),
            arguments: arguments
                .into_iter()
                .map(|argument| file.text_of(argument))
                .collect(),
        }
    };
    let mut calls: Vec<_> = links
        .take_while(|link| link.kind() == "method_invocation")
        .map(call)
        .collect();
    calls.reverse();
    calls
}

/// `try { act(); fail(); } catch ...`
fn shown_attempt(file: &File, statement: Node) -> Option<String> {
    let mut inner = parts(statement.child_by_field_name("body")?);
    inner
        .pop()
        .filter(|last| pattern!(r"^(\w+\.)?fail\(").is_match(&file.text_of(*last)))?;
    let texts = inner
        .into_iter()
        .map(|node| rewritten(file, node, &|node| shown(file, node)));
    Some(format!(
        "showError(() -> {{ {} }});",
        Vec::from_iter(texts).join(" ")
    ))
}

fn imports(file: &File, package: &str) -> bool {
    let mut imports = file.imports.keys();
    imports.any(|&(start, end)| file.text(&(start..end)).contains(package))
}

/// JUnit 4 takes a message first, and the others last.
fn without_message<'a>(file: &File, call: &'a Call, count: usize) -> &'a [String] {
    let arguments = &call.arguments[..];
    let is_last = imports(file, "jupiter") || imports(file, "testng");
    let is_tolerance =
        |last: &String| pattern!(r"(?i)^[\d.e-]+[df]?$|delta|epsilon").is_match(last);
    let has_tolerance = count == 2
        && arguments.len() == 3
        && !arguments[0].contains('"')
        && is_tolerance(&arguments[2]);
    let start = usize::from(arguments.len() > count && !is_last && !has_tolerance);
    arguments.get(start..start + count).unwrap_or_default()
}

fn only_value(file: &File, call: &Call) -> Option<String> {
    without_message(file, call, 1).first().cloned()
}

fn compared(file: &File, call: &Call) -> Option<String> {
    let [one, other] = without_message(file, call, 2) else {
        return None;
    };
    if call.name.ends_with("Same") {
        return Some(format!("({one}) == ({other})"));
    }
    if call.name == "assertNotEquals" {
        return Some(format!("java.util.Objects.equals({one}, {other})"));
    }
    let in_order = if imports(file, "testng") {
        [one, other]
    } else {
        [other, one]
    };
    actual_by_form(in_order.into_iter().cloned())
}

/// What a chain such as `assertThat(value).isEqualTo(1)` demands of its value.
fn subject(file: &File, chain: &[Call]) -> Option<String> {
    let is_remark = |call: &&Call| {
        pattern!("^(assertWithMessage|as|describedAs|withFailMessage)$").is_match(&call.name)
    };
    let mut calls = chain.iter().filter(|call| !is_remark(call));
    let value = calls.next()?.arguments.first()?;
    let demand = calls.next()?;
    let operand = if pattern!(r"^[\w.]+(\(.*\))?$").is_match(value) {
        value.clone()
    } else {
        format!("({value})")
    };
    // Truth leaves the order open, unless it is asked not to.
    let is_ordered =
        !imports(file, "truth") || calls.next().is_some() || demand.arguments.len() < 2;
    match (&*demand.name, &demand.arguments[..]) {
        (
            "isEqualTo" | "isTrue" | "isFalse" | "isNull" | "isEmpty" | "isZero" | "isNaN"
            | "isWithin" | "isCloseTo" | "hasValue",
            _,
        ) => Some(value.clone()),
        ("containsExactly", _) if is_ordered => Some(value.clone()),
        ("isEqualByComparingTo", _) => Some(format!("{operand}.doubleValue()")),
        ("hasToString", _) => Some(format!("{operand}.toString()")),
        ("hasSize", _) => Some(format!("{operand}.size()")),
        ("isNotNull", _) => Some(format!("{operand} != null")),
        ("isSameAs" | "isSameInstanceAs", [other]) => Some(format!("{operand} == {other}")),
        (name @ ("contains" | "startsWith" | "endsWith"), [part]) => {
            Some(format!("{operand}.{name}({part})"))
        }
        _ => None,
    }
}
