//! What nox and a project's CI install before they run the tests.

use super::lists::List;
use super::pattern;
use crate::base::tree::Tree;

/// Options of pip that take a value.
const WITH_VALUE: &str = "-i -f -t --index-url --extra-index-url --find-links --target \
                          --no-binary --only-binary --upgrade-strategy --trusted-host --python \
                          --group --progress-bar --prefix --config-settings";

pub fn nox(tree: &Tree) -> List {
    let text = tree.text("noxfile.py").unwrap_or_default();
    let is_tests = |part: &&str| pattern!(r"^(tests?|unit\w*|pytest|run_tests)\(").is_match(part);
    let session = text.split("\ndef ").find(is_tests).unwrap_or_default();
    let calls = pattern!(r"\.install\(([^)]*)\)").captures_iter(session);
    let words = |call: regex::Captures| -> Vec<_> {
        pattern!(r#"(f?)["']([^"']*)["']"#)
            .captures_iter(&call[1])
            .map(|quoted| quoted[2].to_owned())
            .collect()
    };
    List::of(tree, calls.flat_map(|call| requirement_lines(words(call))))
}

pub fn continuous_integration(tree: &Tree) -> List {
    let files = pattern!(
        r"^(\.github/workflows/[^/]+|\.travis|\.gitlab-ci|\.circleci/config|azure-pipelines)\.ya?ml$"
    );
    let texts = tree
        .paths()
        .filter(|path| files.is_match(path))
        .filter_map(|path| tree.text(path));
    let mut found = Vec::new();
    for text in texts.filter(|text| pattern!(r"pytest|py\.test|unittest").is_match(text)) {
        let text = text.replace("\\\n", " ");
        let commands = pattern!(r"\bpip3? install ([^\n&|;#]*)").captures_iter(&text);
        found.extend(
            commands
                .filter_map(|command| shlex::split(&command[1]))
                .flat_map(requirement_lines),
        );
    }
    List::of(tree, found)
}

/// The arguments of `pip install` as the lines of a requirements file.
fn requirement_lines(arguments: Vec<String>) -> Vec<String> {
    // A name that a script takes from another index may be a stranger's package on the user's own.
    if arguments
        .iter()
        .any(|word| pattern!(r"^(-i|-f|--(extra-)?index-url|--find-links)").is_match(word))
    {
        return Vec::new();
    }
    let mut requirement_lines = Vec::new();
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-r" | "-c" | "--requirement" => {
                requirement_lines.extend(words.next().map(|file| format!("{word} {file}")))
            }
            _ if WITH_VALUE.split_whitespace().any(|option| option == word) => {
                words.next();
            }
            // The words inside `${{ ... }}` are no packages.
            _ if word.contains("{{") && !word.contains("}}") => {
                words.find(|word| word.contains("}}"));
            }
            _ if word.starts_with('-') && !word.starts_with("-e.")
                || word.contains(['$', '{', '/']) => {}
            _ => requirement_lines.push(word),
        }
    }
    requirement_lines
}
