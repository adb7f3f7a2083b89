//! A project's manual, as a statement may quote it.

use crate::base::text::pattern;

/// A manual's text without badges, links to the project, commands that fetch it, and directives
/// that only pull docstrings in.
pub fn plain(text: &str) -> String {
    let text = pattern!(
        r"(?m)^ *\.\. (\|[^|\n]*\| )?(image|figure|toctree|auto\w+|include|raw)::.*\n( +:.*\n)*"
    )
    .replace_all(text, "");
    let text =
        pattern!(r"\[?!\[[^\]]*\]\([^)]*\)(\]\([^)]*\))?|<img [^>]*>").replace_all(&text, "");
    let text = pattern!(
        r"(?im)^.*\b((pip3?|conda|uv|poetry|npm|pnpm|yarn) (install|add)|git clone)\b.*\n|^\.\. _[^:\n]*: *http.*\n"
    )
    .replace_all(&text, "");
    let text =
        pattern!(r#"https?://(www\.)?(github|gitlab|pypi|raw\.|[\w-]+\.readthedocs)[^\s)>"'`]*"#)
            .replace_all(&text, "");
    pattern!(r"\n\s*\n(\s*\n)+")
        .replace_all(text.trim(), "\n\n")
        .into_owned()
}

#[test]
fn a_document_does_not_lead_to_the_original() {
    let text = "# Calc\n[![ci](https://a.example/b.svg)](https://a.example)\n\n\n\
                $ pip install calc\nSee [it](https://github.com/a/calc).\n";
    assert_eq!(plain(text), "# Calc\n\nSee [it]().");
}
