//! Go and its modules.

use std::collections::{BTreeMap, BTreeSet};

use gomod_parser::{GoMod, Module, Replacement};

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::{self, Tree};

pub const TOOLCHAIN: Toolchain = Toolchain {
    name: "go",
    languages: &["go"],
    program: "go",
    version_argument: "version",
    advice: "install Go, such as conda-forge's package go",
    least_version: "1.18",
    image: Some(("golang:{version}", "/usr/local/go")),
    path: &["{home}/bin"],
    variables: &[
        ("GOROOT", "{home}"),
        ("GOTOOLCHAIN", "local"),
        ("GOPROXY", "off"),
        ("GOMODCACHE", "{dependencies}/modules"),
        ("GOCACHE", "{build}"),
        ("GOFLAGS", "-buildvcs=false"),
    ],
    fetch: Some(FETCH),
    warm: Some(WARM),
    // Go's standard library is worth compiling ahead, even without dependencies.
    always_warms: true,
    manifests,
    ..Toolchain::BLANK
};

/// In a workspace, `go mod download` would bring all that any member names, and the releases of the
/// members themselves.
const FETCH: &str = r#"export GOTOOLCHAIN=local GOVCS='*:off' GOFLAGS='-modcacherw -buildvcs=false' GOMODCACHE="$PWD/modules"
if [ -f go.work ]; then GOWORK="$PWD/go.work" go list -e -deps . >/dev/null; else GOWORK=off go mod download; fi"#;
const WARM: &str = r#"GOEXPERIMENT="$(cat experiments 2>/dev/null || true)" GOCACHE="$PWD/warm" go list -e -export -deps . testing/internal/testdeps >/dev/null || true"#;

/// The modules that are built together, by their folders: the top one, and the members of its
/// workspace.
pub fn members(project: &Tree) -> BTreeMap<String, GoMod> {
    let work = project.text("go.work").unwrap_or_default();
    let used = pattern!(r#"(?m)^\s*(?:use\s+)?"?(\.[\w./-]*)"?\s*(?://.*)?$"#).captures_iter(&work);
    let folders = used.filter_map(|found| folder_within("", &found[1]));
    let modules = folders.chain([String::new()]);
    modules.filter_map(|folder| read(project, folder)).collect()
}

/// The paths that a file imports.
pub fn imports(source: &str) -> BTreeSet<String> {
    let declarations = pattern!(r"(?m)^import\s*(\((//.*|[^)])*\)|.*)").find_iter(source);
    let path = pattern!(r#""(\w[\w.~/+-]*)""#);
    let found = declarations.flat_map(|declaration| path.captures_iter(declaration.as_str()));
    found.map(|path| path[1].to_owned()).collect()
}

/// The project's modules without their code, and one file that imports what that code does.
fn manifests(project: &Tree) -> Option<Tree> {
    let members = members(project);
    members.get("")?;
    // A project with a `vendor` folder holds its dependencies itself.
    let is_vendored = project.contains("vendor/modules.txt");
    let mut modules = members_and_replacements(project);
    modules.retain(|folder, _| !is_vendored || folder.is_empty());

    let mut files = Tree::default();
    for (folder, module) in &modules {
        let mut manifest = head(module)?;
        if !is_vendored {
            manifest += &requirements(folder, module);
        }
        files.put(format!("{folder}go.mod"), manifest);
        if let Some(sums) = project.text(&format!("{folder}go.sum")) {
            files.put(format!("{folder}go.sum"), sums);
        }
    }
    if project.contains("go.work") && !is_vendored {
        let uses = members.keys().map(|folder| format!("use ./{folder}\n"));
        let version = format!("go {}\n", least_version(project));
        files.put("go.work", version + &uses.collect::<String>());
        files.put(
            "go.work.sum",
            project.text("go.work.sum").unwrap_or_default(),
        );
    }
    files.put("imports.go", importing_file(project, &modules));
    // What is compiled with other experiments is of no use.
    let settings = project
        .text("Dockerfile")
        .or(project.text("experiments"))
        .unwrap_or_default();
    if let Some(found) =
        pattern!(r"(?m)(?:^ENV GOEXPERIMENT[= ]|\A)([a-z0-9,]+)\r?$").captures(&settings)
    {
        files.put("experiments", &found[1]);
    }
    Some(files)
}

/// The newest version that the workspace or one of its members declares.
pub fn least_version(project: &Tree) -> String {
    let manifests = members(project).into_keys().map(|folder| folder + "go.mod");
    let texts = manifests
        .chain(["go.work".into()])
        .filter_map(|path| project.text(&path));
    let declared = texts
        .filter_map(|text| Some(pattern!(r"(?m)^go +(\d[\d.]*)").captures(&text)?[1].to_owned()));
    declared
        .max_by_key(|version| super::numbers(version))
        .unwrap_or_default()
}

fn read(project: &Tree, folder: String) -> Option<(String, GoMod)> {
    let text = project.text(&format!("{folder}go.mod"))?;
    Some((folder, (text + "\n").parse().ok()?))
}

/// The folder that a relative path leads to, unless it leaves the project.
fn folder_within(start: &str, path: &str) -> Option<String> {
    pattern!(r"^\.[\w./-]*$").find(path)?;
    tree::folder_within(start, path)
}

fn members_and_replacements(project: &Tree) -> BTreeMap<String, GoMod> {
    let mut modules = members(project);
    let mut replaced = Vec::new();
    for (folder, module) in &modules {
        for rule in &module.replace {
            if let Replacement::FilePath(path) = &rule.replacement {
                replaced.extend(folder_within(folder, path));
            }
        }
    }
    modules.extend(
        replaced
            .into_iter()
            .filter_map(|folder| read(project, folder)),
    );
    modules
}

fn head(module: &GoMod) -> Option<String> {
    let name = pattern!(r"^\w[\w.~/-]*$").find(module.module.trim_matches('"'))?;
    let version = module
        .go
        .iter()
        .filter(|version| pattern!(r"^[\d.]+$").is_match(version));
    let version_line: String = version.map(|version| format!("go {version}\n")).collect();
    Some(format!("module {}\n{version_line}", name.as_str()))
}

fn requirements(folder: &str, module: &GoMod) -> String {
    let named = |module: &Module| format!("{} {}", module.module_path, module.version);
    let mut lines = Vec::new();
    lines.extend(
        module
            .require
            .iter()
            .map(|each| format!("require {}\n", named(&each.module))),
    );
    lines.extend(
        module
            .exclude
            .iter()
            .map(|each| format!("exclude {}\n", named(&each.module))),
    );
    for rule in &module.replace {
        let new = match &rule.replacement {
            Replacement::Module(module) => named(module),
            Replacement::FilePath(path) if folder_within(folder, path).is_some() => path.clone(),
            Replacement::FilePath(_) => continue,
        };
        let version = rule.version.iter().map(|version| format!(" {version}"));
        lines.push(format!(
            "replace {}{} => {new}\n",
            rule.module_path,
            version.collect::<String>()
        ));
    }
    let is_plain = pattern!(r"^\w+ \w[\w.~/-]*( v\d[\w.+-]*)?( => [\w.~/-]+( v\d[\w.+-]*)?)?\n$");
    lines.retain(|line| is_plain.is_match(line));
    lines.concat()
}

/// Building it compiles ahead all that the project takes from elsewhere.
fn importing_file(project: &Tree, modules: &BTreeMap<String, GoMod>) -> String {
    let is_built = |path: &&str| {
        path.ends_with(".go") && !pattern!(r"(^|/)(vendor/|testdata/|[._])").is_match(path)
    };
    let sources = project
        .paths()
        .filter(is_built)
        .filter_map(|path| project.text(path));
    let mut paths: BTreeSet<_> = sources.flat_map(|source| imports(&source)).collect();
    let is_own = |path: &str| {
        modules
            .values()
            .any(|module| format!("{path}/").starts_with(&format!("{}/", module.module)))
    };
    paths.retain(|path| path != "C" && !is_own(path));
    let lines = paths.iter().map(|path| format!("import _ \"{path}\"\n"));
    format!("package dependencies\n\n{}", lines.collect::<String>())
}
