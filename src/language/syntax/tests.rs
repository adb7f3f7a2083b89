use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::*;
use crate::base::tree::Tree;

/// Each framework's fixture begins with the routes and prefixes that it declares. Only its handlers
/// say `secret`.
#[test]
fn every_framework_has_a_fixture_whose_routes_are_found_masked_and_traced() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let list = |folder| {
        std::fs::read_dir(root.join(folder))
            .unwrap()
            .map(|entry| entry.unwrap().path())
    };
    let stems = |folder| {
        list(folder)
            .map(|path| path.file_stem().unwrap().to_owned())
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(
        stems("tests/fixtures/routes"),
        stems("src/language/syntax/frameworks")
    );
    assert!(framework::FRAMEWORKS.len() >= 19);
    for fixture in list("tests/fixtures/routes") {
        let name = fixture.file_name().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(&fixture).unwrap();
        let tree = Tree::of(&[(name, &text)]);
        let code = Code::read(&tree);
        let declared = routes::declared(&code, &framework::used(&code));
        let line = |route: &routes::Route| {
            let names = route
                .handlers
                .iter()
                .map(|&function| &*code.functions[function].name);
            let names: String = names
                .map(|name| format!(" {}", if name.is_empty() { "unnamed" } else { name }))
                .collect();
            format!(
                "route {} {} ->{names}",
                if route.method.is_empty() {
                    "ANY"
                } else {
                    &route.method
                },
                route.path
            )
        };
        let found: BTreeSet<_> = declared
            .routes
            .iter()
            .map(line)
            .chain(
                declared
                    .prefixes
                    .iter()
                    .map(|prefix| format!("prefix {prefix}")),
            )
            .collect();
        let stated = pattern!(r"(?m)^(?:#|//) ((?:route|prefix) .*)")
            .captures_iter(&text)
            .map(|found| found[1].to_owned());
        assert_eq!(found, stated.collect(), "{name}");

        let handlers: BTreeMap<_, _> = declared
            .routes
            .iter()
            .flat_map(|route| &route.handlers)
            .map(|&function| (function, false))
            .collect();
        let masked = mask::mask(&tree, &code, &handlers).unwrap();
        assert!(!masked.text(name).unwrap().contains("secret"), "{name}");
        let after = Code::read(&masked);
        assert_eq!(
            routes::declared(&after, &framework::used(&after))
                .routes
                .len(),
            declared.routes.len(),
            "{name}"
        );

        let mutants = handlers
            .keys()
            .flat_map(|&function| instrument::mutants(&code, function));
        let mutants: Vec<_> = mutants
            .enumerate()
            .map(|(number, mutant)| mutant.numbered(&code, number))
            .collect();
        let traced = instrument::instrument(&tree, &code, 100, &mutants);
        assert!(
            Code::read(&traced)
                .files
                .iter()
                .any(|file| file.path == name),
            "{}",
            traced.text(name).unwrap()
        );
        assert!(
            handlers.keys().all(|handler| pattern!(r#"["'](\d+) ["']"#)
                .captures_iter(&traced.text(name).unwrap())
                .any(|mark| mark[1] == handler.to_string())),
            "{name}"
        );
    }
}

/// Masks `show`, and lets `helper` vanish.
fn masked(name: &str, text: &str) -> String {
    let tree = Tree::of(&[(name, text)]);
    let code = Code::read(&tree);
    let chosen = code
        .functions
        .iter()
        .enumerate()
        .filter(|(_, function)| ["show", "helper"].contains(&&*function.name));
    let tree = mask::mask(
        &tree,
        &code,
        &chosen
            .map(|(number, function)| (number, function.name == "helper"))
            .collect(),
    )
    .unwrap();
    String::from_utf8(tree.bytes(name).unwrap().to_vec()).unwrap()
}

#[test]
fn helpers_their_comments_and_their_imports_vanish() {
    let python = "import os\nfrom a import b, c, d\n\n\n# Why.\n\
                  def helper():\n    return os.x(c, d)\n\n\n\
                  def show():\n    \"\"\"Shows.\"\"\"\n\n    # How.\n    return helper()\n\n\n\
                  b()\n";
    assert_eq!(
        masked("a.py", python),
        "from a import b\n\n\ndef show():\n    \"\"\"Shows.\"\"\"\n    raise \
         NotImplementedError\n\n\nb()\n"
    );
    let go = "package a\n\nimport (\n\t\"net/url\"\n\t\"os\"\n)\n\n// helper helps.\n\
              func helper() {\n\turl.Parse(\"\")\n}\n\nfunc show() {\n\thelper()\n}\n\n\
              var x = os.Args.url\n";
    assert_eq!(
        masked("a.go", go),
        "package a\n\nimport (\n\t\"os\"\n)\n\nfunc show() {\n\tpanic(\"not implemented\")\n}\n\n\
         var x = os.Args.url\n"
    );
}

#[test]
fn a_stub_does_not_show_the_size_of_what_it_replaces() {
    for (name, start, line, end) in [
        (
            "a.py",
            "def show():\n",
            "    # Note.\n    work()\n\n",
            "    done()\n\nrest = 1\n",
        ),
        ("a.rb", "def show\n", "  # Note.\n  work\n", "  done\nend\n"),
        (
            "a.js",
            "function show () {\r\n",
            "  // Note.\r\n  work()\r\n\r\n",
            "  done()\r\n}\r\n",
        ),
    ] {
        let of = |lines| masked(name, &format!("{start}{}{end}", line.repeat(lines)));
        assert_eq!(of(1), of(40));
        assert!(
            !of(1).contains("Note") && of(1).contains('\r') == start.contains('\r'),
            "{}",
            of(1)
        );
    }
}

#[test]
fn a_class_does_not_lose_its_last_member() {
    assert!(
        masked(
            "a.py",
            "class A:\n    def helper(self):\n        return 1\n"
        )
        .contains("def helper(self):\n        raise")
    );
}

#[test]
fn logging_and_constant_places_get_no_mutants() {
    let text = "class A { @Get(\"/a\") int show(int n) {\n  log.info(\"seen\", 1);\n  if (n > 2) \
                {\n    count();\n  }\n  return 3;\n} }";
    let code = Code::read(&Tree::of(&[("A.java", text)]));
    let kinds: Vec<_> = instrument::mutants(&code, 0)
        .iter()
        .map(|mutant| mutant.kind)
        .collect();
    assert_eq!(kinds, ["condition", "number", "statement", "number"]);
}
