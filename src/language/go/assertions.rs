//! Turns Go's assertions into calls of `show`: an `if` that fails the test, a call of an assertion
//! library, and what an example prints.

use tree_sitter::Node;

use super::statements_of;
use crate::base::text::pattern;
use crate::language::suite::scripts::{actual_by_form, field, parts, spliced};
use crate::language::syntax::File;

/// What takes the place of a statement, if it asserts or only talks to the test runner.
pub fn shown(file: &File, node: Node) -> Option<String> {
    let text = || file.text_of(node);
    match node.kind() {
        "if_statement" => shown_condition(file, node),
        "expression_statement" if fails(&text()) || only_talks(&text()) => Some(String::new()),
        "expression_statement" => shown_call(file, node.named_child(0)?),
        "short_var_declaration" => {
            let is_copy = field(file, node, "left") == field(file, node, "right");
            let is_asserter = pattern!(r"^\w+ := (assert|require|is|qt)\.New\(").is_match(&text());
            (is_copy || is_asserter).then(String::new)
        }
        _ => None,
    }
}

fn fails(statement: &str) -> bool {
    pattern!(r"^(t|tb|tt|b|f|log|s\.T\(\))\.(Error|Fatal|Fail)(f|ln|Now)?\(").is_match(statement)
}

fn only_talks(statement: &str) -> bool {
    pattern!(r"^(t|tb)\.(Logf?|Helper|Parallel|Skip\w*)\(").is_match(statement)
}

fn shown_condition(file: &File, statement: Node) -> Option<String> {
    let is_failing = |block: &Node| {
        block.kind() == "block"
            && statements_of(*block)
                .iter()
                .any(|inner| fails(&file.text_of(*inner)))
    };
    let branches = ["consequence", "alternative"].map(|name| statement.child_by_field_name(name));
    branches
        .iter()
        .flatten()
        .find(|branch| is_failing(branch))?;

    let mut values = observed(file, statement.child_by_field_name("condition")?);
    let mut lines = Vec::new();
    let initializer = statement.child_by_field_name("initializer");
    if let Some(initializer) = initializer {
        let goes_on = branches.iter().flatten().any(|branch| !is_failing(branch));
        match inlined(file, initializer, &values).filter(|_| !goes_on) {
            Some(inlined) => values = inlined,
            None => lines.push(file.text_of(initializer)),
        }
    }
    let has_declaration = !lines.is_empty();
    for value in values {
        lines.push(format!("show({value})"));
    }
    for branch in branches
        .into_iter()
        .flatten()
        .filter(|branch| !is_failing(branch))
    {
        lines.push(spliced(file, branch, &|inner| shown(file, inner)));
    }
    lines.retain(|line| !line.is_empty());
    lines.dedup();
    let lines = lines.join("; ");
    // What follows an `else` has to be a block.
    let is_alternative = statement.parent()?.kind() == "if_statement";
    let is_in_kept_chain = is_alternative && !is_replaced(file, statement.parent()?);
    Some(if has_declaration || is_in_kept_chain {
        format!("{{ {lines} }}")
    } else {
        lines
    })
}

fn is_replaced(file: &File, statement: Node) -> bool {
    let inner = statement
        .child_by_field_name("consequence")
        .map(statements_of);
    inner
        .into_iter()
        .flatten()
        .any(|inner| fails(&file.text_of(inner)))
}

/// The values with what `got := f()` gives them, if each is such a name.
fn inlined(file: &File, initializer: Node, values: &[String]) -> Option<Vec<String>> {
    let names = parts(initializer.child_by_field_name("left")?);
    let given = parts(initializer.child_by_field_name("right")?);
    if names.len() != given.len() || initializer.kind() != "short_var_declaration" {
        return None;
    }
    let value_of = |value: &String| {
        let at = names
            .iter()
            .position(|name| file.text_of(*name) == *value)?;
        Some(compared(file, given[at]).unwrap_or_else(|| file.text_of(given[at])))
    };
    values.iter().map(value_of).collect()
}

/// The values of the code that a condition is about.
fn observed(file: &File, condition: Node) -> Vec<String> {
    let operator = field(file, condition, "operator");
    let operands = parts(condition);
    let value = match (condition.kind(), &*operator) {
        ("parenthesized_expression", _) | ("unary_expression", "!") | (_, "&&" | "||") => {
            return operands
                .into_iter()
                .flat_map(|operand| observed(file, operand))
                .collect();
        }
        (_, "==" | "!=") => equated(file, &operands),
        _ => compared(file, condition).or_else(|| Some(file.text_of(condition))),
    };
    // What is left of a table's row is no value of the code.
    let is_given = pattern!(r#"^(true|false|nil|row[A-Z]\w*( [!=]= nil)?|\d+|"[^"]*")$"#);
    Vec::from_iter(value.filter(|value| !is_given.is_match(value)))
}

fn equated(file: &File, operands: &[Node]) -> Option<String> {
    let sides = Vec::from_iter(operands.iter().map(|side| file.text_of(*side)));
    let value = actual_by_form(sides.iter().cloned())?;
    let other = sides.iter().find(|side| **side != value)?;
    let is_error = pattern!(r"^(e|err\w*|\w+Err)$").is_match(&value);
    // An error is shown without its message, and a pointer without what it leads to.
    if is_error != (other == "nil") {
        return Some(format!("{value} == {other}"));
    }
    let node = operands.iter().find(|side| file.text_of(**side) == value)?;
    compared(file, *node).or(Some(value))
}

/// The side that the code gave, in a call such as `reflect.DeepEqual(got, want)`.
fn compared(file: &File, call: Node) -> Option<String> {
    let comparison =
        pattern!(r"^(reflect|bytes|slices|maps|cmp|deep)\.(DeepEqual|Equal|Diff|Compare)$");
    comparison.find(&field(file, call, "function"))?;
    let arguments = parts(call.child_by_field_name("arguments")?);
    let sides = arguments.iter().map(|side| file.text_of(*side));
    actual_by_form(sides).filter(|_| arguments.len() == 2)
}

fn shown_call(file: &File, call: Node) -> Option<String> {
    let function = field(file, call, "function");
    let (receiver, name) = function.rsplit_once('.')?;
    let arguments = parts(call.child_by_field_name("arguments")?);
    let mut arguments = Vec::from_iter(arguments.iter().map(|argument| file.text_of(*argument)));
    if receiver == "fmt" && name.starts_with("Print") {
        let list = arguments.join(", ");
        return Some(if name == "Printf" {
            format!("show(fmt.Sprintf({list}))")
        } else {
            format!("show({list})")
        });
    }
    let takes_test = arguments.first().is_some_and(|first| first == "t");
    let is_library = pattern!(r"^(assert|require|is|must|should)$|^\w+\.(Require|Assert)\(\)$")
        .is_match(receiver);
    let is_assertion = is_library || takes_test && pattern!("Equal|^Assert$|^Match").is_match(name);
    if !is_assertion {
        return None;
    }
    arguments.drain(..usize::from(takes_test));
    Some(shown_assertion(name.trim_end_matches('f'), &arguments).unwrap_or_default())
}

/// The names are testify's, which the other libraries mostly share.
fn shown_assertion(name: &str, arguments: &[String]) -> Option<String> {
    let first = arguments.first()?;
    let value = match name {
        "True" | "False" | "Nil" | "Empty" | "Zero" | "Error" | "NoError" | "NoErr"
        | "NilError" | "Assert" => first.clone(),
        "NotNil" => format!("{first} != nil"),
        "Len" => format!("len({first})"),
        "EqualError" => format!("{first}.Error()"),
        "ErrorIs" => format!("errors.Is({first}, {})", arguments.get(1)?),
        "NotPanics" | "Panics" => return Some(format!("showError({first})")),
        "PanicsWithValue" | "PanicsWithError" => {
            return Some(format!("showError({})", arguments.get(1)?));
        }
        // The expected value comes first there.
        _ if pattern!("^(Deep|Require)?Equal(Values)?$|^(Exactly|InDelta|InEpsilon)$")
            .is_match(name) =>
        {
            actual_by_form(arguments.iter().take(2).rev().cloned())?
        }
        _ => return None,
    };
    Some(format!("show({value})"))
}
