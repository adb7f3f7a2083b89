//! What a repository's README tells a newcomer to type.

use crate::base::text::pattern;
use crate::base::tree::Tree;

/// The commands that installing the project brings, each with what runs it from the workspace.
pub fn own_commands(tree: &Tree) -> Vec<(String, String)> {
    let packaging: String = ["pyproject.toml", "setup.py", "setup.cfg"].iter().filter_map(|it| tree.text(it)).collect();
    let scripts = pattern!(r#"(?m)^[\s'"]*([a-z][\w-]*)\s*=\s*['"]?[\w.]+:\w+['",]*$"#).captures_iter(&packaging);
    let package = tree.json("package.json").unwrap_or_default();
    let named = package["bin"].as_object().into_iter().flatten().map(|(name, file)| (Some(name.as_str()), file));
    let programs = named.chain([(package["name"].as_str(), &package["bin"])]).filter_map(|(name, file)| {
        let file = file.as_str()?.trim_start_matches("./");
        let is_plain = pattern!(r"^\w[\w./-]*$").is_match(file);
        Some((name?.rsplit('/').next()?.to_owned(), format!("node {file}"))).filter(|_| is_plain)
    });
    scripts.map(|it| (it[1].to_owned(), it[1].to_owned())).chain(programs).collect()
}

/// The lines that begin with a server, or with one of the project's own commands. Those that say so come first.
pub fn starts(tree: &Tree) -> Vec<String> {
    let (own, text) = (own_commands(tree), text(tree));
    let lines = pattern!(r"(?m)^[ $>]*([\w-]+)( [\w ./:=~-]*?)? *&? *(?:#.*)?$").captures_iter(&text);
    let rank = |it: regex::Captures| {
        // A folder of the reader's own is not there, and the workspace is.
        let rest = pattern!(r" ~\S*").replace_all(it.get(2)?.as_str(), " .");
        if pattern!(r"^(gunicorn|uvicorn|hypercorn) \S|^flask .*\brun\b").is_match(&format!("{}{rest}", &it[1])) {
            return Some((0, format!("{}{rest}", &it[1])));
        }
        let (_, program) = own.iter().find(|(name, _)| *name == it[1])?;
        let says_so = pattern!(r" (run|serve|start|server)\b").is_match(&rest);
        (says_so || pattern!(r"[./]\w| -").is_match(&rest)).then(|| (usize::from(!says_so), format!("{program}{rest}")))
    };
    let mut ranked: Vec<_> = lines.filter_map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, line)| line).take(2).chain(own.into_iter().take(1).map(|it| it.1)).collect()
}

/// Its `export` lines, without those whose value the reader is to fill in.
pub fn exports(tree: &Tree) -> String {
    let text = text(tree);
    let lines = pattern!(r"(?m)^[ $>]*(export \w+=.*)$").captures_iter(&text);
    let is_blank = pattern!(r"(?i)=.*([<\[`]|your|xxx|\.\.\.|path/to)");
    lines.filter(|it| !is_blank.is_match(&it[1])).map(|it| format!("{}\n", &it[1])).collect()
}

fn text(tree: &Tree) -> String {
    let path = tree.paths().find(|it| pattern!(r"(?i)^readme(\.\w+)?$").is_match(it));
    path.and_then(|it| tree.text(it)).unwrap_or_default()
}
