//! Finds the calls that declare tests. All six runners spell them nearly alike.

use tree_sitter::Node;

use crate::ecosystem::Site;
use crate::language::dialect::{File, descendants};
use crate::text::pattern;

/// Stands for a part of a title that is known only when the test runs.
const ANY: &str = "\0";

pub fn of(file: &File) -> Vec<Site> {
    let mut found: Vec<(Site, String)> = Vec::new();
    for call in descendants(file.syntax.root_node()).into_iter().filter(|it| it.kind() == "call_expression") {
        let Some((mut site, title)) = declared(file, call) else { continue };
        let above = found.iter().rev().find(|(outer, _)| outer.holds(&site));
        let path = above.map_or_else(|| title.clone(), |(_, path)| format!("{path} > {title}"));
        site.id_parts = [format!("{}::", file.path)].into_iter().chain(path.split(ANY).map(String::from)).collect();
        found.push((site, path));
    }
    found.into_iter().map(|it| it.0).collect()
}

fn declared(file: &File, call: Node) -> Option<(Site, String)> {
    let text = |node: Node| file.text(&node.byte_range());
    let callee = text(call.child_by_field_name("function")?);
    let form = pattern!(
        r"^(?:\w+\.)?(it|test|specify|describe|suite|context)(\.(only|concurrent|sequential))*(\.(each|for|skipIf|runIf)\b(?s:.*))?$"
    );
    let found = form.captures(&callee)?;
    let given = call.child_by_field_name("arguments")?;
    let given: Vec<_> = given.named_children(&mut given.walk()).collect();
    let body = given.iter().skip(1).find(|it| it.kind().contains("function"))?.child_by_field_name("body")?;
    let title = match (given[0].kind(), text(given[0])) {
        ("string" | "template_string", quoted) => {
            let unknown = if found.get(4).is_some() {
                pattern!(r"\\.|\$\{[^}]*\}|%\S|\$[\w.#]+")
            } else {
                pattern!(r"\\.|\$\{[^}]*\}")
            };
            unknown.replace_all(&quoted[1..quoted.len() - 1], ANY).into_owned()
        }
        _ => ANY.into(),
    };
    let statement = std::iter::successors(call.parent(), Node::parent).find(|it| it.kind() != "await_expression")?;
    let is_alone = statement.kind() == "expression_statement"
        && statement.parent().is_some_and(|it| matches!(it.kind(), "program" | "statement_block"));
    let is_group = !matches!(&found[1], "it" | "test" | "specify");
    let entry = (body.kind() == "statement_block").then(|| body.start_byte() + 1);
    is_alone.then(|| (Site { span: statement.byte_range(), entry, is_group, id_parts: Vec::new() }, title))
}
