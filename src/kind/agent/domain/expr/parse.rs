//! Reads an expression with Python's grammar, and refuses all that a pack may not use.

use tree_sitter::{Node, Parser};

use super::{Expr, Value};
use crate::base::text::pattern;

const MAX_CHARACTERS: usize = 400;
const OPERATORS: [&str; 12] = [
    "+", "-", "*", "//", "<", "<=", ">", ">=", "==", "!=", "and", "or",
];

impl TryFrom<String> for Expr {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > MAX_CHARACTERS {
            return Err(format!(
                "an expression has at most {MAX_CHARACTERS} characters"
            ));
        }
        let text = text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_lowercase();
        let mut parser = Parser::new();
        parser
            .set_language(&tree_sitter_python::LANGUAGE.into())
            .map_err(|error| error.to_string())?;
        let tree = parser
            .parse(&text, None)
            .filter(|tree| !tree.root_node().has_error());
        match tree.as_ref().and_then(|tree| only_child(tree.root_node())) {
            Some(statement) => read(statement, &text),
            None => Err(format!("`{text}` is not an expression")),
        }
    }
}

fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn only_child(node: Node) -> Option<Node> {
    node.named_child(0)
        .filter(|_| node.named_child_count() == 1)
}

fn read(node: Node, source: &str) -> Result<Expr, String> {
    let text = |node: Node| &source[node.byte_range()];
    let read_child = |node| read(node, source).map(Box::new);
    let refused = || format!("`{}` cannot be used in a pack", text(node));
    let is_name = |word| pattern!("^[a-z][a-z0-9_]*$").is_match(word);
    Ok(match (node.kind(), &children(node)[..]) {
        ("expression_statement" | "parenthesized_expression", &[inner]) => *read_child(inner)?,
        ("integer", _) => Expr::Literal(Value::Number(
            text(node).replace('_', "").parse().map_err(|_| refused())?,
        )),
        ("string", _) if pattern!(r#"^['"][a-z0-9_]+['"]$"#).is_match(text(node)) => {
            Expr::Literal(Value::Word(text(node).trim_matches(['\'', '"']).into()))
        }
        ("identifier", _) => match text(node) {
            "it" => Expr::Item,
            word @ ("true" | "false") => Expr::Literal(Value::Truth(word == "true")),
            name => Expr::Name(name.into()),
        },
        ("attribute", &[row, field]) if is_name(text(field)) => {
            Expr::Field(read_child(row)?, text(field).into())
        }
        ("not_operator", &[inner]) => Expr::Not(read_child(inner)?),
        ("unary_operator", &[inner]) if text(node).starts_with('-') => Expr::Binary(
            Expr::Literal(Value::Number(0)).into(),
            "-",
            read_child(inner)?,
        ),
        ("binary_operator" | "boolean_operator" | "comparison_operator", &[left, right]) => {
            match source[left.end_byte()..right.start_byte()].trim() {
                operator @ ("in" | "not in") if matches!(right.kind(), "tuple" | "list") => {
                    let any = read_membership(left, right, source)?;
                    // The left side is repeated, so nesting in it would grow without bound.
                    let any = any
                        .filter(|_| !text(left).contains('('))
                        .ok_or_else(refused)?;
                    if operator == "in" {
                        any
                    } else {
                        Expr::Not(any.into())
                    }
                }
                operator => Expr::Binary(
                    read_child(left)?,
                    OPERATORS
                        .iter()
                        .find(|known| **known == operator)
                        .ok_or_else(refused)?,
                    read_child(right)?,
                ),
            }
        }
        ("call", &[function, given]) => {
            match (text(function), given.kind(), &children(given)[..]) {
                ("min", "argument_list", &[left, right]) => {
                    Expr::Binary(read_child(left)?, "min", read_child(right)?)
                }
                ("max", "argument_list", &[left, right]) => {
                    Expr::Binary(read_child(left)?, "max", read_child(right)?)
                }
                ("sum", "generator_expression", &[term, over, ref filters @ ..])
                    if filters.len() < 2 =>
                {
                    let &[item, rows] = &children(over)[..] else {
                        return Err(refused());
                    };
                    if text(item) != "it" {
                        return Err(format!(
                            "a sum calls its row `it`, and not `{}`",
                            text(item)
                        ));
                    }
                    let filter = match filters {
                        [clause] => read_child(only_child(*clause).ok_or_else(refused)?)?,
                        _ => Box::default(),
                    };
                    Expr::Sum {
                        term: read_child(term)?,
                        rows: read_child(rows)?,
                        filter,
                    }
                }
                _ => return Err(refused()),
            }
        }
        _ => return Err(refused()),
    })
}

/// `left in (a, b)` becomes `left == a or left == b`.
fn read_membership(left: Node, options: Node, source: &str) -> Result<Option<Expr>, String> {
    let mut comparisons = Vec::new();
    for option in children(options) {
        comparisons.push(Expr::Binary(
            read(left, source)?.into(),
            "==",
            read(option, source)?.into(),
        ));
    }
    Ok(comparisons
        .into_iter()
        .reduce(|one, other| Expr::Binary(one.into(), "or", other.into())))
}
