//! Finds every mention of a name in a file, and every exception that it raises or catches.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;
use tree_sitter::Node;

use super::{Mention, MentionKind, Outline, Raise};
use crate::base::text::pattern;
use crate::language::python::syntax::{children, descendants};

static WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b[A-Za-z_]\w*").expect("the pattern is valid"));

/// Where a node stands, as far as that bears on the names in it.
#[derive(Clone, Copy, Default)]
struct Place {
    /// Whether the code here runs later than the import.
    is_deferred: bool,
    is_called: bool,
    is_bound: bool,
}

pub fn collect(module: Node, outline: &mut Outline) {
    let mut pending = vec![(module, Place::default())];
    while let Some((node, place)) = pending.pop() {
        let field = |name| node.child_by_field_name(name);
        let mut add = |name: Node, how, qualifier: Option<Node>| {
            let qualifier = qualifier.map_or(0..0, |node| node.byte_range());
            let is_import_call = place.is_called && !place.is_deferred;
            let is_bound = place.is_bound && how == MentionKind::Name;
            outline.mentions.push(Mention {
                span: name.byte_range(),
                how,
                qualifier,
                is_import_call,
                is_bound,
            });
        };
        let mut below = Place {
            is_called: false,
            ..place
        };
        let mut skipped = None;
        match node.kind() {
            "identifier" => add(node, MentionKind::Name, None),
            "attribute" => {
                skipped = field("attribute");
                let object = field("object")
                    .map(|object| object.child_by_field_name("attribute").unwrap_or(object));
                if let Some(name) = skipped {
                    add(name, MentionKind::Attribute, object);
                }
            }
            "function_definition" | "class_definition" => {
                skipped = field("name");
                if let Some(name) = skipped {
                    add(name, MentionKind::Defined, None);
                }
                below.is_deferred |= node.kind() == "function_definition";
            }
            "keyword_argument" => skipped = field("name"),
            "import_statement" | "import_from_statement" => {
                let module = field("module_name").into_iter().flat_map(descendants);
                let last_part = module.filter(|part| part.kind() == "identifier").last();
                let names = descendants(node)
                    .filter(|part| matches!(part.kind(), "identifier" | "wildcard_import"));
                for name in names {
                    add(name, MentionKind::Imported, last_part);
                }
                continue;
            }
            "lambda" => below.is_deferred = true,
            "if_statement" => {
                let condition = field("condition").map_or(0..0, |condition| condition.byte_range());
                below.is_deferred |= outline.source[condition].starts_with(b"__name__");
            }
            "raise_statement" => outline.raises.extend(raise(node, outline)),
            "except_clause" => outline
                .catches
                .extend(catches(node, outline).unwrap_or_default()),
            "string_content" | "comment" => {
                add_words_of_prose(node.byte_range(), node.kind() == "comment", outline)
            }
            _ => {}
        }
        let called = if node.kind() == "decorator" {
            node.named_child(0)
        } else {
            field("function")
        };
        for child in node
            .named_children(&mut node.walk())
            .filter(|child| Some(*child) != skipped)
        {
            pending.push((
                child,
                Place {
                    is_called: Some(child) == called,
                    is_bound: binds(node, child),
                    ..below
                },
            ));
        }
    }
    outline.mentions.sort_by_key(|mention| mention.span.start);
    outline.prose.sort_by_key(|(range, _)| range.start);
    outline.raises.sort_by_key(|raise| raise.at);
}

/// Whether a name in the place of `child` is given a value there.
fn binds(parent: Node, child: Node) -> bool {
    let is_field = |name| parent.child_by_field_name(name) == Some(child);
    match parent.kind() {
        "parameters" | "lambda_parameters" | "typed_parameter" | "as_pattern_target" => true,
        "pattern_list"
        | "tuple_pattern"
        | "list_pattern"
        | "list_splat_pattern"
        | "dictionary_splat_pattern" => true,
        "default_parameter" | "typed_default_parameter" | "named_expression" => is_field("name"),
        "assignment" | "for_statement" | "for_in_clause" => is_field("left"),
        _ => false,
    }
}

/// Records the words of a string or comment that may refer to code. In plain prose only private
/// names count; in doctests, annotations and dotted paths all do.
fn add_words_of_prose(range: Range<usize>, is_comment: bool, outline: &mut Outline) {
    outline.prose.push((range.clone(), is_comment));
    let text = &outline.source[range.clone()];
    let is_code = !is_comment
        && !text.contains(&b'\n')
        && (!text.contains(&b' ') || text.iter().any(|byte| b"[|(".contains(byte)));
    let mut start = range.start;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        let is_code = is_code
            || [&b">>>"[..], b"...", b"# type:"]
                .iter()
                .any(|start| line.trim_ascii().starts_with(start));
        for word in WORD
            .find_iter(line)
            .filter(|word| is_code || word.as_bytes().starts_with(b"_"))
        {
            let span = start + word.start()..start + word.end();
            outline.mentions.push(Mention {
                span,
                how: MentionKind::Text,
                qualifier: 0..0,
                is_import_call: false,
                is_bound: false,
            });
        }
        start += line.len();
    }
}

fn raise(statement: Node, outline: &Outline) -> Option<Raise> {
    let raised = *children(statement).first()?;
    let exception = outline.text(
        &raised
            .child_by_field_name("function")
            .unwrap_or(raised)
            .byte_range(),
    );
    let argument = raised
        .child_by_field_name("arguments")
        .and_then(|list| children(list).first().copied());
    let message = argument.and_then(|argument| message_template(argument, outline));
    let is_class = pattern!(r"^(\w+\.)*_?[A-Z]\w*$").is_match(&exception);
    let hides_context = statement
        .child_by_field_name("cause")
        .is_some_and(|cause| cause.kind() == "none");
    is_class.then(|| Raise {
        at: statement.start_byte(),
        exception,
        message,
        hides_context,
    })
}

/// The exceptions that a handler stops, each with the body of its `try`. Returns `None` if it may
/// pass them on.
fn catches(handler: Node, outline: &Outline) -> Option<Vec<(Range<usize>, String)>> {
    let body = handler.parent()?.child_by_field_name("body")?;
    let parts = children(handler);
    let block = *parts.iter().find(|part| part.kind() == "block")?;
    if descendants(block)
        .any(|inner| inner.kind() == "raise_statement" && raise(inner, outline).is_none())
    {
        return None;
    }
    let is_bare = parts[0] == block;
    let caught = if is_bare {
        "Exception".into()
    } else {
        outline.text(&parts[0].byte_range())
    };
    let names = pattern!(r"\b_?[A-Z]\w*").find_iter(&caught);
    Some(
        names
            .map(|name| (body.byte_range(), name.as_str().to_owned()))
            .collect(),
    )
}

/// The text of a message with its placeholders, also when it is formatted or translated on the
/// spot.
fn message_template(mut node: Node, outline: &Outline) -> Option<String> {
    loop {
        let field = |name| node.child_by_field_name(name);
        node = match node.kind() {
            "string" | "concatenated_string" => break,
            "parenthesized_expression" => *children(node).first()?,
            "binary_operator" if field("operator")?.kind() == "%" => field("left")?,
            "call" => match outline.text(&field("function")?.byte_range()) {
                name if name.ends_with(".format") => {
                    field("function")?.child_by_field_name("object")?
                }
                name if name == "_" => *children(field("arguments")?).first()?,
                _ => return None,
            },
            _ => return None,
        };
    }
    let strings = if node.kind() == "string" {
        vec![node]
    } else {
        children(node)
    };
    let show = |part: Node| match (part.kind(), outline.text(&part.byte_range())) {
        ("string_content", text) => text,
        ("interpolation", text) if pattern!(r"^\{[\w.]+(![rsa])?(:[^{}]*)?\}$").is_match(&text) => {
            text
        }
        ("interpolation", _) => "{...}".to_owned(),
        _ => String::new(),
    };
    Some(strings.into_iter().flat_map(children).map(show).collect())
}
