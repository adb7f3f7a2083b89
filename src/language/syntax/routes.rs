//! The routes that the code declares. They are candidates: the running service decides which exist, and where.
//!
//! A framework's query captures `@path`, `@method`, and `@handler`, `@before_handler` or a `@chain` of methods and
//! handlers. `@resource` stands for the six usual routes. A `@base` or `@nest` is put before the paths in its
//! `@scope`, and a `@prefix` may stand before any path.

use std::collections::BTreeSet;

use serde::Serialize;
use tree_sitter::Node;

use super::Code;
use super::framework::Framework;
use super::outline::{File, Span, descendants, is_name, matches, unquoted};
use crate::base::text::pattern;

const MAX_NAMESAKES: usize = 12;
const RESOURCE: [(&str, &str); 6] =
    [("GET", ""), ("POST", ""), ("GET", "/{id}"), ("PUT", "/{id}"), ("PATCH", "/{id}"), ("DELETE", "/{id}")];

#[derive(Default, Serialize)]
pub struct Declared {
    pub routes: BTreeSet<Route>,
    pub prefixes: BTreeSet<String>,
    /// Every string that looks like a path, for a router of the project's own.
    pub literals: BTreeSet<String>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Route {
    pub path: String,
    /// Empty when it is not known.
    pub method: String,
    /// The functions that may serve it.
    pub handlers: Vec<usize>,
}

type Match<'a> = Vec<(&'a str, Node<'a>)>;

pub fn declared(code: &Code, frameworks: &[&Framework]) -> Declared {
    let mut declared = Declared::default();
    for framework in frameworks {
        for language in &framework.languages {
            let files = || code.files.iter().enumerate().filter(|(_, file)| file.syntax.name == *language);
            let Some(query) = files().next().map(|(_, file)| file.syntax.compile(&framework.query)) else { continue };
            for (number, file) in files() {
                let found = matches(&query, file.parsed.root_node(), &file.bytes);
                let reader = Reader { code, number, file, framework, found: &found };
                declared.routes.extend(found.iter().flat_map(|one| reader.routes(one)));
                declared.prefixes.extend(found.iter().filter_map(|one| reader.literal(one, "prefix")));
            }
        }
    }
    let strings = code.files.iter().flat_map(|file| file.spans("string").map(|span| unquoted(&file.text(&span))));
    declared.literals = strings.filter(|it| it.len() < 200 && pattern!(r"^\^?/[\w(*{<:-]\S*$").is_match(it)).collect();
    declared
}

struct Reader<'a> {
    code: &'a Code,
    number: usize,
    file: &'a File,
    framework: &'a Framework,
    found: &'a [Match<'a>],
}

impl Reader<'_> {
    fn routes(&self, one: &Match) -> Vec<Route> {
        let node = |name| one.iter().find(|it| it.0 == name).map(|it| it.1);
        let Some(anchor) = ["path", "resource", "handler", "before_handler"].into_iter().find_map(node) else {
            return Vec::new();
        };
        let written = self.literal(one, "path").or(self.literal(one, "resource")).unwrap_or_default();
        let (stated, own) =
            pattern!(r"^([A-Z]+) +(/.*)").captures(&written).map_or(("", &*written), |it| it.extract::<2>().1.into());
        let path = self.based(anchor.start_byte(), own);
        let route = |method: &str, tail: &str, handlers| Route {
            path: format!("{path}{tail}"),
            method: method.to_uppercase(),
            handlers,
        };
        if node("resource").is_some() {
            let actions = RESOURCE.iter().zip(&self.framework.actions);
            return actions.map(|((method, tail), action)| route(method, tail, self.named(action, false))).collect();
        }
        if let Some(chain) = node("chain") {
            let text = self.file.text(&chain.byte_range());
            let links =
                pattern!(r"\b(get|post|put|patch|delete)\((?:\)\s*\.to\()?\s*(?:\w+::)*(\w*)").captures_iter(&text);
            let handlers = |name| {
                Some(self.named(name, true))
                    .filter(|it| !it.is_empty())
                    .unwrap_or_else(|| self.inside(&chain.byte_range()))
            };
            return links
                .map(|link| link.extract::<2>().1)
                .map(|[method, name]| route(method, "", handlers(name)))
                .collect();
        }
        let next =
            |before: Node| self.inside(&(before.end_byte()..self.file.bytes.len())).into_iter().take(1).collect();
        let handlers =
            node("handler").map(|it| self.handlers(it)).or(node("before_handler").map(next)).unwrap_or_default();
        let mut methods: BTreeSet<_> =
            one.iter().filter(|it| it.0 == "method").flat_map(|it| self.methods(it.1)).collect();
        methods.extend(methods.is_empty().then(|| stated.to_owned()));
        methods.iter().map(|method| route(method, "", handlers.clone())).collect()
    }

    fn methods(&self, node: Node) -> Vec<String> {
        let sign = match is_name(node) || node.kind() == "scoped_identifier" {
            true => pattern!("(?i)get|post|put|patch|delete"),
            false => pattern!(r"\b(GET|POST|PUT|PATCH|DELETE)\b"),
        };
        sign.find_iter(&self.file.text(&node.byte_range())).map(|it| it.as_str().to_uppercase()).collect()
    }

    /// With the bases of the scopes around it.
    fn based(&self, at: usize, path: &str) -> String {
        let mut bases = Vec::new();
        for one in self.found {
            let Some((_, scope)) = one.iter().find(|it| it.0 == "scope" && it.1.byte_range().contains(&at)) else {
                continue;
            };
            let nest = self.literal(one, "nest").map(|it| format!("{it}/{{{}_id}}", it.trim_end_matches('s')));
            let class = one.iter().find(|it| it.0 == "controller").map(|it| self.file.text(&it.1.byte_range()));
            let name = class.unwrap_or_default().trim_end_matches("Controller").to_lowercase();
            bases.extend(
                self.literal(one, "base").or(nest).map(|it| (scope.start_byte(), it.replace("[controller]", &name))),
            );
        }
        bases.sort();
        let parts = bases.iter().map(|(_, base)| base.trim_matches('/')).chain([path.trim_start_matches(['/', '^'])]);
        format!("/{}", parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/"))
    }

    /// The first string in a capture.
    fn literal(&self, one: &Match, capture: &str) -> Option<String> {
        let inside = descendants(one.iter().find(|it| it.0 == capture)?.1);
        let is_literal = |node: &Node| pattern!("string(_literal)?$|^simple_symbol$").is_match(node.kind());
        inside.into_iter().find(is_literal).map(|node| unquoted(&self.file.text(&node.byte_range())))
    }

    fn handlers(&self, node: Node) -> Vec<usize> {
        let inside = self.inside(&node.byte_range());
        if !inside.is_empty() {
            return inside[..1].to_vec();
        }
        let text = self.file.text(&node.byte_range());
        let words: Vec<_> = pattern!(r"\w+").find_iter(&text).collect();
        let is_bare = words.len() == 1;
        words.iter().rev().map(|word| self.named(word.as_str(), is_bare)).find(|it| !it.is_empty()).unwrap_or_default()
    }

    fn inside(&self, span: &Span) -> Vec<usize> {
        let functions = self.code.functions.iter().enumerate();
        functions.filter(|(_, it)| it.file == self.number && span.contains(&it.body.start)).map(|(n, _)| n).collect()
    }

    /// A bare name means the function of this file, if there is one.
    fn named(&self, name: &str, is_bare: bool) -> Vec<usize> {
        let functions = &self.code.functions;
        let all: Vec<_> = (0..functions.len()).filter(|&it| !name.is_empty() && functions[it].name == name).collect();
        let own: Vec<_> = all.iter().copied().filter(|&it| is_bare && functions[it].file == self.number).collect();
        (if own.is_empty() { all } else { own }).into_iter().take(MAX_NAMESAKES).collect()
    }
}
