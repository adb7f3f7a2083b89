//! Go and its modules.

use gomod_parser::GoMod;

use super::Toolchain;
use crate::base::text::pattern;
use crate::base::tree::Tree;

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

const FETCH: &str = r#"GOTOOLCHAIN=local GOVCS='*:off' GOFLAGS=-modcacherw GOMODCACHE="$PWD/modules" go mod download"#;
const WARM: &str = r#"GOCACHE="$PWD/warm" go build net/http net/http/httputil encoding/json encoding/xml html/template log/slog database/sql flag regexp || true"#;

fn manifests(project: &Tree) -> Option<Tree> {
    // A project with a `vendor` folder holds its dependencies itself.
    if project.contains("vendor/modules.txt") {
        return None;
    }
    let declared: GoMod = project.text("go.mod")?.parse().ok()?;
    let modules = declared.require.iter().map(|dependency| &dependency.module);
    let lines =
        modules.map(|module| format!("require {} {}\n", module.module_path, module.version));
    let requirements: String = lines
        .filter(|line| pattern!(r"^require [\w.~/-]+ v\d[\w.+-]*\n$").is_match(line))
        .collect();
    if requirements.is_empty() {
        return None;
    }
    let version = declared
        .go
        .filter(|version| pattern!(r"^[\d.]+$").is_match(version));
    let version_line = version
        .map(|version| format!("go {version}"))
        .unwrap_or_default();

    let mut files = Tree::default();
    files.put(
        "go.mod",
        format!("module dependencies\n{version_line}\n{requirements}"),
    );
    files.put("go.sum", project.text("go.sum").unwrap_or_default());
    Some(files)
}
