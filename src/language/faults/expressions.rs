//! Slips within one expression.

use tree_sitter::Node;

use super::{Edit, Site, WRONG_VARIABLE, is_declaration};
use crate::base::text::{self, pattern};
use crate::language::syntax::ancestors;

/// A slip's kind, and two operators that are taken for each other. Both bind equally, so that a
/// formatter would space them alike.
const OPERATORS: [(&str, &str, &str); 15] = [
    ("boundary", "<", "<="),
    ("boundary", ">", ">="),
    ("comparison", "<", ">"),
    ("comparison", "<=", ">="),
    ("comparison", "==", "!="),
    ("comparison", "===", "!=="),
    ("comparison", "is", "is not"),
    ("comparison", "in", "not in"),
    ("logic", "and", "or"),
    ("logic", "&&", "||"),
    ("arithmetic", "+", "-"),
    ("arithmetic", "+=", "-="),
    ("arithmetic", "*", "/"),
    ("arithmetic", "//", "%"),
    ("arithmetic", "<<", ">>"),
];
/// Pairs of functions that are taken for each other.
const COUNTERPARTS: &str = "min max, Min Max, any all, some every, floor ceil, Floor Ceil, first last, \
    startswith endswith, startsWith endsWith, starts_with ends_with, HasPrefix HasSuffix, lstrip rstrip, \
    trimStart trimEnd, trim_start trim_end, TrimLeft TrimRight, TrimPrefix TrimSuffix, find rfind, \
    split rsplit, partition rpartition, ljust rjust, padStart padEnd, indexOf lastIndexOf, Index LastIndex, \
    lower upper, toLowerCase toUpperCase, ToLower ToUpper, to_lowercase to_uppercase, keys values, \
    append extend, push unshift, is_some is_none, checked_add checked_sub";
/// A call of these gives nearly what it was given, so it is easily forgotten.
const COPYING: &str = "list dict set tuple copy deepcopy clone slice";
const ADJUSTING: &str = "sorted reversed abs round int str float strip lstrip rstrip lower upper casefold \
    trim rev reverse toLowerCase toUpperCase floor ceil Abs TrimSpace ToLower ToUpper escape";
const LARGEST_COUNT: u32 = 16;

pub(super) fn edits(site: &Site, node: Node) -> Vec<Edit> {
    let text = || site.file.text_of(node);
    match node.kind() {
        "binary_expression"
        | "binary_operator"
        | "boolean_operator"
        | "comparison_operator"
        | "augmented_assignment"
        | "augmented_assignment_expression"
        | "compound_assignment_expr"
        | "assignment_statement"
        | "assignment_expression" => of_operation(site, node).unwrap_or_default(),
        "not_operator" | "unary_expression" => {
            let negated = pattern!(r"(?s)^(?:not |!|-)([\w$].*)")
                .captures(&text())
                .map(|found| found[1].to_owned());
            Vec::from_iter(negated.map(|rest| Edit::new("lost negation", node, rest)))
        }
        "call" | "call_expression" | "method_invocation" => of_call(site, node).unwrap_or_default(),
        "conditional_expression" | "ternary_expression" => {
            let last = node.named_child(2);
            let first = node
                .child_by_field_name("consequence")
                .or(node.named_child(0));
            Vec::from_iter(
                first
                    .zip(last)
                    .and_then(|(one, other)| swapped(site, "wrong order", one, other)),
            )
        }
        "integer" | "number" | "int_literal" | "integer_literal" | "decimal_integer_literal" => {
            let Some(number) = text()
                .parse::<u32>()
                .ok()
                .filter(|&number| number <= LARGEST_COUNT && is_value(node))
            else {
                return Vec::new();
            };
            let is_negated = node
                .parent()
                .is_some_and(|parent| parent.kind().starts_with("unary"));
            // `x + 0` and `-0` would stand out.
            let is_operand = node
                .parent()
                .is_some_and(|parent| is_arithmetic(site, parent));
            let lower = number
                .checked_sub(1)
                .filter(|&lower| lower > 1 || !(is_operand || is_negated));
            let others = lower.into_iter().chain([number + 1]);
            others
                .map(|other| Edit::new("off by one", node, other.to_string()))
                .collect()
        }
        "true" | "false" | "boolean_literal" if is_value(node) => {
            let truths = ["True", "False", "true", "false"];
            let place = truths.iter().position(|truth| *truth == text());
            Vec::from_iter(place.map(|place| Edit::new("wrong flag", node, truths[place ^ 1])))
        }
        "if_statement" | "elif_clause" | "if_expression" => Vec::from_iter(inverted(site, node)),
        "attribute"
        | "member_expression"
        | "selector_expression"
        | "field_expression"
        | "field_access" => Vec::from_iter(other_member(site, node)),
        "identifier" => Vec::from_iter(other_variable(site, node)),
        _ => Vec::new(),
    }
}

fn of_operation(site: &Site, node: Node) -> Option<Vec<Edit>> {
    let file = site.file;
    let operator = node
        .child_by_field_name("operator")
        .or(node.child_by_field_name("operators"))?;
    let (left, right) = (
        operator.prev_named_sibling()?,
        operator.next_named_sibling()?,
    );
    let sign = file.text_of(operator);
    // Texts are joined and formatted with these too, and another operator would only crash.
    let has_text = [left, right]
        .iter()
        .any(|side| pattern!("string|^(list|tuple)$").is_match(side.kind()));
    let mut edits = Vec::new();
    for (kind, one, other) in OPERATORS {
        let partner = [(one, other), (other, one)]
            .into_iter()
            .find(|(old, _)| *old == sign);
        let fits = |new: &str| match kind {
            "arithmetic" => !has_text && (new != "//" || file.syntax.name == "python"),
            _ => new != "not in" || file.syntax.name == "python",
        };
        edits.extend(
            partner
                .filter(|(_, new)| fits(new))
                .map(|(_, new)| Edit::new(kind, operator, new)),
        );
    }
    let is_one_line = node.start_position().row == node.end_position().row;
    let without = |kind, lost: Node, kept: Node| {
        // Brackets around what is left would be idle.
        let is_bracketed = [Some(kept), node.parent()]
            .into_iter()
            .flatten()
            .any(|each| {
                each.kind() == "parenthesized_expression"
                    && each
                        .parent()
                        .is_some_and(|above| !above.kind().ends_with("_statement"))
            });
        (is_one_line && !is_bracketed && !site.holds_secret(lost))
            .then(|| Edit::new(kind, node, file.text_of(kept)))
    };
    match &*sign {
        "and" | "or" | "&&" | "||" => {
            edits.extend(without("lost condition", right, left));
            edits.extend(without("lost condition", left, right));
        }
        "+" | "-" if file.text_of(right) == "1" => edits.extend(without("off by one", right, left)),
        "+" | "-" | "/" | "//"
            if is_simple(left) && is_simple(right) && (sign != "+" || has_text) =>
        {
            edits.extend(swapped(site, "wrong order", left, right));
        }
        "+=" => edits.push(Edit::new("lost state", operator, "=")),
        _ => {}
    }
    Some(edits)
}

fn of_call(site: &Site, node: Node) -> Option<Vec<Edit>> {
    let file = site.file;
    let list = node
        .child_by_field_name("arguments")
        .filter(|list| list.kind().starts_with("argument"))?;
    let arguments = Vec::from_iter(list.named_children(&mut list.walk()));
    let callee = file.text(&(node.start_byte()..list.start_byte()));
    let name = pattern!(r"[\w$]+$").find(&callee)?;
    let receiver = callee[..name.start()].strip_suffix('.');
    let mut edits = Vec::new();

    let pairs = COUNTERPARTS
        .split(", ")
        .filter_map(|pair| pair.split_once(' '));
    let counterpart = pairs
        .flat_map(|(one, other)| [(one, other), (other, one)])
        .find(|(old, _)| *old == name.as_str());
    edits.extend(counterpart.map(|(_, new)| Edit {
        kind: "wrong function",
        span: node.start_byte() + name.start()..list.start_byte(),
        text: new.into(),
    }));

    let is_among = |names: &str| names.split(' ').any(|known| known == name.as_str());
    let is_of_module =
        receiver.is_none_or(|module| ["Math", "math", "strings", "copy"].contains(&module));
    let rest = match arguments[..] {
        [] => receiver
            .filter(|receiver| !receiver.contains('\n'))
            .map(str::to_owned),
        [only] if is_of_module && is_simple(only) => Some(file.text_of(only)),
        _ => None,
    };
    let is_used = node
        .parent()
        .is_some_and(|parent| parent.kind() != "expression_statement");
    for (kind, names) in [("missing copy", COPYING), ("lost step", ADJUSTING)] {
        edits.extend(
            rest.clone()
                .filter(|_| is_used && is_among(names))
                .map(|rest| Edit::new(kind, node, rest)),
        );
    }

    for pair in arguments.windows(2) {
        let (one, other) = (pair[0], pair[1]);
        if is_simple(one)
            && is_simple(other)
            && !pattern!("^(isinstance|issubclass|[gsh][ea][ts]attr|cast|super)$")
                .is_match(name.as_str())
        {
            let is_literal =
                |node: Node| pattern!("string|literal|integer|number").is_match(node.kind());
            let is_plausible = is_literal(one) == is_literal(other) && file.text_of(one) != "self";
            edits.extend(swapped(site, "swapped arguments", one, other).filter(|_| is_plausible));
        }
        let is_one_line = one.end_position().row == other.end_position().row;
        if other.kind() == "keyword_argument" && is_one_line && !site.holds_secret(other) {
            edits.push(Edit {
                kind: "lost argument",
                span: one.end_byte()..other.end_byte(),
                text: String::new(),
            });
        }
    }
    Some(edits)
}

/// The variable with the most similar name, of those that have a value by then.
fn other_variable(site: &Site, node: Node) -> Option<Edit> {
    let file = site.file;
    let word = file.text_of(node);
    let parent = node.parent()?;
    let is_read = pattern!(
        "^(argument_list|arguments|return_statement|binary_\\w+|comparison_operator|slice)$"
    )
    .is_match(parent.kind())
        || ["index", "subscript", "right"]
            .iter()
            .any(|field| parent.child_by_field_name(field) == Some(node))
        || parent.kind() == "keyword_argument" && parent.child_by_field_name("value") == Some(node);
    let row = node.start_position().row;
    let is_in_scope = |name: &Node| {
        let scope = ancestors(*name).find(|above| {
            pattern!("block$|^for_|function|method|lambda|closure").is_match(above.kind())
        });
        scope.is_some_and(|scope| scope.byte_range().contains(&node.start_byte()))
    };
    if !is_read || is_declaration(node) {
        return None;
    }
    let declared = site.names.iter().filter(|name| {
        name.start_position().row < row && is_declaration(**name) && is_in_scope(name)
    });
    let mut variables = Vec::from_iter(declared.map(|name| file.text_of(*name)));
    variables.retain(|name| !["self", "cls", "_"].contains(&name.as_str()));
    let beside = text::words(&file.text_of(parent));
    let other = variables
        .iter()
        .filter(|other| !beside.contains(*other))
        .max_by_key(|other| likeness(other, &word))?;
    variables
        .contains(&word)
        .then(|| Edit::new(WRONG_VARIABLE, node, other))
}

/// Another field of the same object, which the function reads too.
fn other_member(site: &Site, node: Node) -> Option<Edit> {
    let file = site.file;
    let (object, member) = object_and_field(node)?;
    let word = file.text_of(member);
    let others = site
        .names
        .iter()
        .filter_map(|name| object_and_field(name.parent()?));
    let others = others.filter(|(other, _)| file.text_of(*other) == file.text_of(object));
    let beside = text::words(file.text_of(node.parent()?).lines().next()?);
    let others = others
        .map(|(_, other)| file.text_of(other))
        .filter(|other| !beside.contains(other));
    let other = others.max_by_key(|other| likeness(other, &word))?;
    Some(Edit::new(WRONG_VARIABLE, member, other))
}

/// The two names of `object.field`, unless it is called or has more behind it.
fn object_and_field(node: Node) -> Option<(Node, Node)> {
    let parent = node.parent()?;
    let is_member = pattern!("^(attribute|(member|selector|field)_expression|field_access)$");
    let is_head = ["function", "object", "operand", "left"]
        .iter()
        .any(|field| parent.child_by_field_name(field) == Some(node));
    let is_plain =
        is_member.is_match(node.kind()) && (!is_head || parent.kind().contains("binary"));
    node.named_child(0)
        .zip(node.named_child(1))
        .filter(|(object, _)| is_plain && object.child_count() == 0)
}

fn likeness(one: &str, other: &str) -> u32 {
    (strsim::jaro_winkler(one, other) * 1000.0) as u32
}

/// The negation of a condition that has no operator to get wrong.
fn inverted(site: &Site, statement: Node) -> Option<Edit> {
    let mut condition = statement.child_by_field_name("condition")?;
    if condition.kind() == "parenthesized_expression" {
        condition = condition.named_child(0)?;
    }
    let negation = if site.file.syntax.name == "python" {
        "not "
    } else {
        "!"
    };
    let is_one_line = condition.start_position().row == condition.end_position().row;
    let text = negation.to_owned() + &site.file.text_of(condition);
    (is_simple(condition) && is_one_line).then(|| Edit::new("logic", condition, text))
}

fn swapped(site: &Site, kind: &'static str, one: Node, other: Node) -> Option<Edit> {
    let file = site.file;
    let between = file.text(&(one.end_byte()..other.start_byte()));
    let is_one_line = one.start_position().row == other.end_position().row;
    let is_nested = [one, other]
        .iter()
        .any(|side| pattern!("conditional|ternary|lambda").is_match(side.kind()));
    (is_one_line && !is_nested).then(|| Edit {
        kind,
        span: one.start_byte()..other.end_byte(),
        text: file.text_of(other) + &between + &file.text_of(one),
    })
}

/// Whether it can stand anywhere without brackets.
fn is_simple(node: Node) -> bool {
    pattern!(r"^(identifier|attribute|subscript|call|string|integer|number|\w+_literal|field_access|method_invocation|(member|selector|field|call|index|subscript)_expression)$")
        .is_match(node.kind())
}

fn is_arithmetic(site: &Site, node: Node) -> bool {
    let operator = node.child_by_field_name("operator");
    operator
        .is_some_and(|sign| pattern!(r"^([-+*/%]+|<<|>>)=?$").is_match(&site.file.text_of(sign)))
}

/// Whether a literal is one that the code works with, and not a key, a case or `while True`.
fn is_value(node: Node) -> bool {
    node.parent().is_some_and(|parent| {
        let is_key = parent.child_by_field_name("key") == Some(node);
        !is_key && !pattern!("while|case|parenthesized|^field_expression$").is_match(parent.kind())
    })
}
