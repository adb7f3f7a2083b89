//! Ruby and its gems.

use std::collections::BTreeSet;

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "ruby",
    languages: &["ruby"],
    program: "ruby",
    version_argument: "--version",
    advice: "install it with `apt-get install ruby`",
    packages: &["ruby", "ruby-dev"],
    path: &["{dependencies}/gems/bin"],
    variables: &[("GEM_HOME", "{dependencies}/gems")],
    fetch: Some(FETCH),
    warm: Some(WARM),
    manifests,
    ..Toolchain::BLANK
};

const FETCH: &str = r#"mkdir -p fetched && cd fetched && while read -r name version; do gem fetch "$name" --version "$version" --platform ruby && test -f "$name-$version.gem" || exit; done <../gems.txt"#;
const WARM: &str =
    "gem install --local --ignore-dependencies --no-document --install-dir gems fetched/*.gem";

/// A Gemfile is a program, so only its lock is read.
fn manifests(project: &Tree) -> Option<Tree> {
    let section_of_gems = |lock: String| {
        Some(
            pattern!(r"(?ms)^GEM$.*?^$")
                .find(&lock)?
                .as_str()
                .to_owned(),
        )
    };
    let list = project
        .text("Gemfile.lock")
        .and_then(section_of_gems)
        .or(project.text("gems.txt"))?;
    let gems =
        pattern!(r"(?m)^(?:    )?(\w[\w.-]*) \(?(\d[\w.]*)(?:-[\w-]+)?\)?$").captures_iter(&list);
    let lines: BTreeSet<_> = gems
        .map(|gem| format!("{} {}\n", &gem[1], &gem[2]))
        .collect();
    (!lines.is_empty()).then(|| Tree::of(&[("gems.txt", &String::from_iter(lines))]))
}
