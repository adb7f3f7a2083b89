//! What a file's name tells: its language, and whether it is there to support tests.

use crate::base::text::pattern;

/// Each language that taskmine reads, with the extensions of its files.
const LANGUAGES: [(&str, &[&str]); 9] = [
    ("csharp", &["cs"]),
    ("go", &["go"]),
    ("java", &["java"]),
    ("javascript", &["js", "mjs", "cjs"]),
    ("php", &["php"]),
    ("python", &["py"]),
    ("ruby", &["rb", "ru"]),
    ("rust", &["rs"]),
    ("typescript", &["ts", "mts", "cts"]),
];

pub fn languages() -> impl Iterator<Item = &'static str> {
    LANGUAGES.iter().map(|(name, _)| *name)
}

pub fn is_language(name: &str) -> bool {
    languages().any(|known| known == name)
}

/// A TypeScript declaration file holds no code, and so has no language.
pub fn language_of(path: &str) -> Option<&'static str> {
    if path.ends_with(".d.ts") {
        return None;
    }
    let (_, extension) = path.rsplit_once('.')?;
    let language = LANGUAGES
        .iter()
        .find(|(_, extensions)| extensions.contains(&extension));
    language.map(|(name, _)| *name)
}

pub fn is_code(path: &str) -> bool {
    language_of(path).is_some()
}

/// Two languages that one project may mix have the same family.
pub fn family(language: &str) -> &str {
    if language == "typescript" {
        "javascript"
    } else {
        language
    }
}

pub fn family_of(path: &str) -> Option<&'static str> {
    language_of(path).map(family)
}

/// The extensions of the files that could hold the same code as this one, compiled or not.
pub fn extensions_like(path: &str) -> Vec<&'static str> {
    let related = LANGUAGES
        .iter()
        .filter(|(name, _)| Some(family(name)) == family_of(path));
    related
        .flat_map(|(_, extensions)| *extensions)
        .copied()
        .collect()
}

/// Whether the file, or a folder above it, has a name that projects give to the helpers and data of
/// their tests.
pub fn is_named_for_tests(path: &str) -> bool {
    pattern!(concat!(
        r"(?i)(^|[/._-])(test(s|ing)?([._-]?(utils?|helpers?|tools?|support|cases?|data|lib|kit))?",
        r"|assert(s|ions?)?|fixtures?|matchers|pytest_plugin|expected|golden)(/|\.\w+$)"
    ))
    .is_match(path)
}
