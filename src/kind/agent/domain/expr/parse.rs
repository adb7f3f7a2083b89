//! Reads an expression with Python's grammar, and refuses all that a pack may not use.

use tree_sitter::{Node, Parser};

use super::{Expr, Value};
use crate::base::text::pattern;

const MAX_CHARACTERS: usize = 400;
const SIGNS: [&str; 12] = ["+", "-", "*", "//", "<", "<=", ">", ">=", "==", "!=", "and", "or"];

impl TryFrom<String> for Expr {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.len() > MAX_CHARACTERS {
            return Err(format!("an expression has at most {MAX_CHARACTERS} characters"));
        }
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_python::LANGUAGE.into()).map_err(|error| error.to_string())?;
        let tree = parser.parse(&text, None).filter(|tree| !tree.root_node().has_error());
        match tree.as_ref().and_then(|tree| only(tree.root_node())) {
            Some(statement) => read(statement, &text),
            None => Err(format!("`{text}` is not an expression")),
        }
    }
}

fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

fn only(node: Node) -> Option<Node> {
    node.named_child(0).filter(|_| node.named_child_count() == 1)
}

fn read(node: Node, source: &str) -> Result<Expr, String> {
    let text = |node: Node| &source[node.byte_range()];
    let of = |node| read(node, source).map(Box::new);
    let refused = || format!("`{}` cannot be used in a pack", text(node));
    let is_name = |word| pattern!("^[a-z][a-z0-9_]*$").is_match(word);
    Ok(match (node.kind(), &parts(node)[..]) {
        ("expression_statement" | "parenthesized_expression", &[inner]) => *of(inner)?,
        ("integer", _) => Expr::Literal(Value::Number(text(node).replace('_', "").parse().map_err(|_| refused())?)),
        ("string", _) if pattern!(r#"^['"][a-z0-9_]+['"]$"#).is_match(text(node)) => {
            Expr::Literal(Value::Word(text(node).trim_matches(['\'', '"']).into()))
        }
        ("identifier", _) => match text(node) {
            "it" => Expr::Item,
            word @ ("true" | "false") => Expr::Literal(Value::Truth(word == "true")),
            name => Expr::Name(name.into()),
        },
        ("attribute", &[row, field]) if is_name(text(field)) => Expr::Field(of(row)?, text(field).into()),
        ("not_operator", &[inner]) => Expr::Not(of(inner)?),
        ("unary_operator", &[inner]) if text(node).starts_with('-') => {
            Expr::Binary(Expr::Literal(Value::Number(0)).into(), "-", of(inner)?)
        }
        ("binary_operator" | "boolean_operator" | "comparison_operator", &[left, right]) => {
            match source[left.end_byte()..right.start_byte()].trim() {
                sign @ ("in" | "not in") if matches!(right.kind(), "tuple" | "list") => {
                    let equal = |option| Ok(Expr::Binary(of(left)?, "==", of(option)?));
                    let all = parts(right).into_iter().map(equal).collect::<Result<Vec<_>, String>>()?;
                    let any = all.into_iter().reduce(|a, b| Expr::Binary(a.into(), "or", b.into()));
                    let any = any.filter(|_| !text(left).contains('(')).ok_or_else(refused)?;
                    if sign == "in" { any } else { Expr::Not(any.into()) }
                }
                sign => {
                    Expr::Binary(of(left)?, SIGNS.iter().find(|known| **known == sign).ok_or_else(refused)?, of(right)?)
                }
            }
        }
        ("call", &[function, given]) => match (text(function), given.kind(), &parts(given)[..]) {
            ("min", "argument_list", &[left, right]) => Expr::Binary(of(left)?, "min", of(right)?),
            ("max", "argument_list", &[left, right]) => Expr::Binary(of(left)?, "max", of(right)?),
            ("sum", "generator_expression", &[term, over, ref filters @ ..]) if filters.len() < 2 => {
                let &[item, rows] = &parts(over)[..] else { return Err(refused()) };
                if text(item) != "it" {
                    return Err(format!("a sum calls its row `it`, and not `{}`", text(item)));
                }
                let filter = match filters {
                    [clause] => of(only(*clause).ok_or_else(refused)?)?,
                    _ => Box::default(),
                };
                Expr::Sum { term: of(term)?, rows: of(rows)?, filter }
            }
            _ => return Err(refused()),
        },
        _ => return Err(refused()),
    })
}
