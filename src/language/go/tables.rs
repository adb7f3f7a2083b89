//! Unrolls a test's subtests and tables, so that each case is a list of statements of its own. A
//! row's expected values then leave with the assertions that used them.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{names, statements_of};
use crate::base::text::pattern;
use crate::language::suite::scripts::{field, parts, rewritten};
use crate::language::syntax::{File, ancestors};

/// A long table gives so many cases, from all over it.
const MAX_ROWS: usize = 60;
const MAX_CASES: usize = 300;

type Case = Vec<String>;

/// A loop over the rows of a literal.
struct Table<'a> {
    file: &'a File,
    key_name: String,
    row_name: String,
    row_type: Node<'a>,
    /// The name and the type of each field, if the rows are structs.
    fields: Vec<(String, String)>,
    rows: Vec<Node<'a>>,
    body: Node<'a>,
}

/// The first case has the statements outside all tables and subtests.
pub fn cases(file: &File, block: Node) -> Vec<Case> {
    let mut plain = Vec::new();
    let mut found = Vec::new();
    for statement in statements_of(block) {
        let inner = if let Some(body) = subtest(file, statement) {
            cases(file, body)
        } else if let Some(table) = Table::of(file, statement) {
            table.cases()
        } else {
            plain.push(rewritten(file, statement, &|node| leaves_row(node, block)));
            continue;
        };
        found.extend(inner.into_iter().map(|case| [plain.clone(), case].concat()));
    }
    found.truncate(MAX_CASES);
    found.insert(0, plain);
    found
}

/// Without its loop, a `continue` ends the case.
fn leaves_row(node: Node, block: Node) -> Option<String> {
    let is_jump = node.kind() == "continue_statement";
    let mut around = ancestors(node).take_while(|above| is_jump && *above != block);
    (is_jump && around.all(|above| above.kind() != "for_statement")).then(|| "return".into())
}

/// The body of `t.Run(name, func(t *testing.T) { ... })`.
fn subtest<'a>(file: &File, statement: Node<'a>) -> Option<Node<'a>> {
    let call = statement
        .named_child(0)
        .filter(|call| field(file, *call, "function") == "t.Run")?;
    parts(call.child_by_field_name("arguments")?)
        .last()?
        .child_by_field_name("body")
}

impl<'a> Table<'a> {
    fn of(file: &'a File, statement: Node<'a>) -> Option<Self> {
        let clause = statement
            .named_child(0)
            .filter(|clause| clause.kind() == "range_clause")?;
        let [key, row] = names::declared_nodes(clause)[..] else {
            return None;
        };
        let literal = definition(file, clause.child_by_field_name("right")?, "value");
        let list_type = literal
            .child_by_field_name("type")
            .filter(|_| literal.kind() == "composite_literal")?;
        let row_type = list_type
            .child_by_field_name("element")
            .or(list_type.child_by_field_name("value"))?;
        let pointed = row_type
            .named_child(0)
            .filter(|_| row_type.kind() == "pointer_type");
        let rows = parts(literal.child_by_field_name("body")?);
        Some(Self {
            file,
            key_name: file.text_of(key),
            row_name: file.text_of(row),
            row_type,
            fields: fields(file, definition(file, pointed.unwrap_or(row_type), "type")),
            rows,
            body: statement.child_by_field_name("body")?,
        })
    }

    fn cases(&self) -> Vec<Case> {
        let inner = cases(self.file, self.body);
        let rows = self
            .rows
            .iter()
            .enumerate()
            .step_by(self.rows.len() / MAX_ROWS + 1);
        let mut found = Vec::new();
        for (number, row) in rows {
            found.extend(
                inner
                    .iter()
                    .filter_map(|case| self.case(number, *row, case)),
            );
        }
        found
    }

    /// The statements of the loop, behind variables for one row.
    fn case(&self, number: usize, row: Node, statements: &[String]) -> Option<Case> {
        let (key, value) = self.entry(row)?;
        let mut case = Vec::new();
        if self.key_name != "_" {
            case.push(format!(
                "{} := {}",
                self.key_name,
                key.unwrap_or(number.to_string())
            ));
        }
        let literal = value.child_by_field_name("body").unwrap_or(value);
        if self.fields.is_empty() || literal.kind() != "literal_value" {
            case.push(declaration(
                &self.row_name,
                &self.file.text_of(self.row_type),
                &self.text(value),
            ));
            return Some([case, statements.to_vec()].concat());
        }

        let entries: Vec<_> = parts(literal)
            .into_iter()
            .filter_map(|part| self.entry(part))
            .collect();
        let mut statements = statements.to_vec();
        for (position, (name, type_name)) in self.fields.iter().enumerate() {
            let keyed = entries.iter().find(|(key, _)| key.as_ref() == Some(name));
            let given = keyed.or(entries.get(position).filter(|(key, _)| key.is_none()));
            let given = given
                .map(|(_, value)| self.text(*value))
                .unwrap_or_default();
            let stand_in = plain_value(type_name, &given).unwrap_or_else(|| {
                let variable = format!(
                    "row{}",
                    pattern!("^.").replace(name, |first: &regex::Captures| first[0].to_uppercase())
                );
                case.push(declaration(&variable, type_name, &given));
                variable
            });
            let member = format!("{}.{name}", self.row_name);
            for statement in &mut statements {
                *statement = with_member_replaced(statement, &member, &stand_in);
            }
        }
        Some([case, statements].concat())
    }

    /// The key of an element, if it has one, and its value.
    fn entry<'n>(&self, element: Node<'n>) -> Option<(Option<String>, Node<'n>)> {
        match parts(element)[..] {
            [key, value] if element.kind() == "keyed_element" => {
                Some((Some(self.file.text_of(key)), value.named_child(0)?))
            }
            [value] => Some((None, value)),
            _ => None,
        }
    }

    fn text(&self, value: Node) -> String {
        let is_raw = self.file.text_of(value).contains('`');
        // The margin within a raw string is a part of it.
        if is_raw {
            self.file.text_of(value)
        } else {
            rewritten(self.file, value, &|_| None)
        }
    }
}

/// What a name was declared as, in the scopes around it. `part` is `value` or `type`. Any other node
/// stands for itself.
fn definition<'a>(file: &File, name: Node<'a>, part: &str) -> Node<'a> {
    let wanted = BTreeSet::from([file.text_of(name)]);
    let is_in_sight = |statement: &Node| {
        statement.end_byte() <= name.start_byte()
            || statement
                .parent()
                .is_some_and(|scope| scope.kind() == "source_file")
    };
    let statements = ancestors(name).flat_map(|scope| parts(scope).into_iter().rev());
    let declaration = statements
        .filter(is_in_sight)
        .find(|statement| names::declared(file, *statement) == wanted);
    let given = declaration.and_then(|declaration| {
        let short = declaration.child_by_field_name("right");
        short.or_else(|| declaration.named_child(0)?.child_by_field_name(part))
    });
    let given = given.and_then(|given| {
        if given.kind() == "expression_list" {
            given.named_child(0)
        } else {
            Some(given)
        }
    });
    given.unwrap_or(name)
}

fn fields(file: &File, row_type: Node) -> Vec<(String, String)> {
    let lists = parts(row_type)
        .into_iter()
        .filter(|_| row_type.kind() == "struct_type");
    let mut found = Vec::new();
    for group in lists.flat_map(parts) {
        for name in group.children_by_field_name("name", &mut group.walk()) {
            found.push((file.text_of(name), field(file, group, "type")));
        }
    }
    found
}

/// A literal that has this type wherever it stands.
fn plain_value(type_name: &str, given: &str) -> Option<String> {
    let (zero, form) = match type_name {
        "string" => ("\"\"", pattern!(r#"^("(\\.|[^"\\])*"|`[^`]*`)$"#)),
        "bool" => ("false", pattern!("^(true|false)$")),
        "int" => ("0", pattern!(r"^\d+$")),
        _ => return None,
    };
    let value = if given.is_empty() { zero } else { given };
    form.is_match(value).then(|| value.to_owned())
}

fn declaration(name: &str, type_name: &str, value: &str) -> String {
    match value {
        "" => format!("var {name} {type_name}"),
        _ if value.starts_with('{') => format!(
            "{name} := {}{value}",
            pattern!(r"^\*").replace(type_name, "&")
        ),
        _ if value.starts_with(&format!("{type_name}{{")) => format!("{name} := {value}"),
        _ => format!("var {name} {type_name} = {value}"),
    }
}

fn with_member_replaced(code: &str, member: &str, other: &str) -> String {
    let piece = pattern!(r#""(\\.|[^"\\\n])*"|`[^`]*`|\.?\w+(\.\w+)?"#);
    let replaced = |found: &regex::Captures| {
        if found[0] == *member {
            other.to_owned()
        } else {
            found[0].to_owned()
        }
    };
    piece.replace_all(code, replaced).into_owned()
}
