//! What a build has made of the sources. It holds all that a task removes.

use std::collections::BTreeSet;

use crate::base::text::pattern;
use crate::base::tree::Tree;

pub fn without_output(tree: &Tree) -> Tree {
    let typed: BTreeSet<_> = tree
        .paths()
        .filter(|path| is_typescript(path))
        .map(stem)
        .collect();
    let in_src: BTreeSet<_> = tree
        .paths()
        .filter_map(|path| path.strip_prefix("src/"))
        .map(stem)
        .collect();
    let is_built = |path: &str| {
        let output_folders =
            pattern!(r"^((dist|lib|build|out|cjs|esm?|es\d+|types|commonjs|module)/)+");
        let below_output = output_folders.replace(path, "");
        let has_typed_original =
            typed.contains(&stem(path)) || typed.contains(&format!("src/{}", stem(&below_output)));
        let is_translated = !is_typescript(path) && has_typed_original;
        let is_copied = below_output != path
            && !path.ends_with(".d.ts")
            && in_src.contains(&stem(&below_output));
        pattern!(r"\.[cm]?[jt]s$").is_match(path) && (is_translated || is_copied)
    };
    let is_output = pattern!(
        r"(^|/)(node_modules|dist|\.yarn)/|^coverage/|\.(min|bundle|umd)\.[cm]?js$|\.[cm]?[jt]s\.map$|\.tgz$"
    );
    tree.filter(|path| !is_output.is_match(path) && !is_built(path))
}

fn stem(path: &str) -> String {
    pattern!(r"(\.d)?\.[cm]?[jt]sx?$")
        .replace(path, "")
        .into_owned()
}

/// A file of declarations does not count.
fn is_typescript(path: &str) -> bool {
    pattern!(r"\.[cm]?tsx?$").is_match(path) && !pattern!(r"\.d\.[cm]?ts$").is_match(path)
}

#[test]
fn built_files_go_and_written_ones_stay() {
    let kept = [
        "bin/cli.js",
        "index.d.ts",
        "lib/own.js",
        "src/a/b.ts",
        "src/c.js",
    ];
    let built = [
        "a/b.cjs",
        "lib/esm/a/b.d.ts",
        "lib/c.js",
        "src/a/b.js",
        "dist/x.js",
        "x.min.js",
        "lib/own.js.map",
    ];
    let files: Vec<_> = kept.iter().chain(&built).map(|path| (*path, "")).collect();
    assert_eq!(
        without_output(&Tree::of(&files))
            .paths()
            .collect::<Vec<_>>(),
        kept
    );
}
