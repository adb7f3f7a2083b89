//! Which files of a Rust project are its tests'. Names do not decide: a module may well be called
//! `spec` or `test`.

use std::collections::BTreeSet;

use super::locations;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::language::syntax::File;

pub fn is_in_src(path: &str) -> bool {
    pattern!(r"(^|/)src/.*\.rs$").is_match(path)
}

/// The folder in which the files of a file's modules stand.
pub fn module_folder(path: &str) -> String {
    format!(
        "{}/",
        pattern!(r"(/(mod|lib|main))?\.rs$").replace(path, "")
    )
}

/// The files, and the folders with a `/` at the end, that hold nothing but tests and their helpers.
pub fn test_places(tree: &Tree) -> BTreeSet<String> {
    let mut places = BTreeSet::new();
    for (path, entry) in tree.iter() {
        if let Some(home) = path
            .strip_suffix("Cargo.toml")
            .filter(|prefix| prefix.is_empty() || prefix.ends_with('/'))
        {
            places.extend(["Cargo.toml", "build.rs", "tests/"].map(|name| format!("{home}{name}")));
        }
        let Some((file, _)) = File::read(path, &entry.bytes).filter(|_| is_in_src(path)) else {
            continue;
        };
        if pattern!(r"(?m)^#!\[cfg\(test\)\]").is_match(&file.text(&(0..file.bytes.len()))) {
            places.insert(path.to_owned());
        }
        let root = file.parsed.root_node();
        for module in root
            .named_children(&mut root.walk())
            .filter(|child| child.kind() == "mod_item")
        {
            if locations::is_of_tests(&file, module) {
                let place = module_folder(path) + &locations::name(&file, module);
                places.extend([format!("{place}.rs"), format!("{place}/")]);
            }
        }
    }
    places
}

#[test]
fn declarations_decide_which_modules_are_the_tests() {
    let tree = Tree::of(&[
        ("Cargo.toml", ""),
        (
            "src/lib.rs",
            "mod test;\nmod build;\n#[cfg(test)]\nmod aids;\n",
        ),
    ]);
    let places = [
        "Cargo.toml",
        "build.rs",
        "src/aids.rs",
        "src/aids/",
        "tests/",
    ];
    assert_eq!(Vec::from_iter(test_places(&tree)), places);
}
