//! What a repository's README tells a newcomer to type.

use serde_json::Value;

use crate::base::text::pattern;
use crate::base::tree::Tree;

/// A command that installing the project brings.
pub struct OwnCommand {
    pub name: String,
    /// The command that runs it from the workspace.
    invocation: String,
}

pub fn own_commands(tree: &Tree) -> Vec<OwnCommand> {
    let packaging: String = ["pyproject.toml", "setup.py", "setup.cfg"]
        .iter()
        .filter_map(|path| tree.text(path))
        .collect();
    let scripts = pattern!(r#"(?m)^[\s'"]*([a-z][\w-]*)\s*=\s*['"]?[\w.]+:\w+['",]*$"#)
        .captures_iter(&packaging);
    let mut commands: Vec<_> = scripts
        .map(|script| OwnCommand {
            name: script[1].into(),
            invocation: script[1].into(),
        })
        .collect();

    // `bin` is a table of names, or one file that goes by the package's name.
    let package = tree.json("package.json").unwrap_or_default();
    for (name, file) in package["bin"].as_object().into_iter().flatten() {
        commands.extend(node_command(name, file));
    }
    commands.extend(
        package["name"]
            .as_str()
            .and_then(|name| node_command(name, &package["bin"])),
    );
    commands
}

fn node_command(name: &str, file: &Value) -> Option<OwnCommand> {
    let file = file.as_str()?.trim_start_matches("./");
    pattern!(r"^\w[\w./-]*$").find(file)?;
    Some(OwnCommand {
        name: name.rsplit('/').next()?.to_owned(),
        invocation: format!("node {file}"),
    })
}

/// The lines that begin with a server, or with one of the project's own commands. Those that say so
/// come first.
pub fn starts(tree: &Tree) -> Vec<String> {
    let own = own_commands(tree);
    let mut likely = Vec::new();
    let mut possible = Vec::new();
    for line in
        pattern!(r"(?m)^[ $>]*([\w-]+)( [\w ./:=~-]*?)? *&? *(?:#.*)?$").captures_iter(&text(tree))
    {
        let program = &line[1];
        let Some(arguments) = line.get(2) else {
            continue;
        };
        // A folder of the reader's own is not there, and the workspace is.
        let arguments = pattern!(r" ~\S*").replace_all(arguments.as_str(), " .");
        let whole = format!("{program}{arguments}");
        if pattern!(r"^(gunicorn|uvicorn|hypercorn) \S|^flask .*\brun\b").is_match(&whole) {
            likely.push(whole);
        } else if let Some(OwnCommand { invocation, .. }) =
            own.iter().find(|command| command.name == program)
        {
            if pattern!(r" (run|serve|start|server)\b").is_match(&arguments) {
                likely.push(format!("{invocation}{arguments}"));
            } else if pattern!(r"[./]\w| -").is_match(&arguments) {
                possible.push(format!("{invocation}{arguments}"));
            }
        }
    }
    let bare_command = own.into_iter().next().map(|command| command.invocation);
    likely
        .into_iter()
        .chain(possible)
        .take(2)
        .chain(bare_command)
        .collect()
}

/// The README's `export` lines, without those whose value the reader is to fill in.
pub fn exports(tree: &Tree) -> String {
    let text = text(tree);
    let lines = pattern!(r"(?m)^[ $>]*(export \w+=.*)$").captures_iter(&text);
    let is_blank = pattern!(r"(?i)=.*([<\[`]|your|xxx|\.\.\.|path/to)");
    lines
        .filter(|line| !is_blank.is_match(&line[1]))
        .map(|line| format!("{}\n", &line[1]))
        .collect()
}

fn text(tree: &Tree) -> String {
    let path = tree
        .paths()
        .find(|path| pattern!(r"(?i)^readme(\.\w+)?$").is_match(path));
    path.and_then(|path| tree.text(path)).unwrap_or_default()
}
