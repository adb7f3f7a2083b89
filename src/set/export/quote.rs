//! Keeps a repository's text from meaning anything in the language that it is written into.

use base64::prelude::{BASE64_STANDARD, Engine as _};

/// The value as one line of ASCII, since Python's readers also break lines at U+2028 and its kin.
pub fn json(value: &serde_json::Value) -> String {
    let text = value.to_string();
    if text.is_ascii() {
        return text;
    }
    let mut line = String::new();
    for letter in text.chars() {
        if letter.is_ascii() {
            line.push(letter)
        } else {
            line.extend(
                letter
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .map(|unit| format!("\\u{unit:04x}")),
            )
        }
    }
    line
}

/// Plain text for a table's cell or a list's item.
pub fn markdown(text: &str) -> String {
    let escape = |letter: char| match letter {
        _ if letter.is_control() => " ".to_owned(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '|' | '&' | '#' | '~' | '$' => {
            format!("\\{letter}")
        }
        _ => letter.to_string(),
    };
    text.chars().map(escape).collect()
}

/// Shell lines that feed `bytes` to `command`.
pub fn piped(bytes: &[u8], command: &str) -> String {
    let mut lines = String::with_capacity(bytes.len() * 3 / 2);
    for chunk in bytes.chunks(57) {
        BASE64_STANDARD.encode_string(chunk, &mut lines);
        lines.push('\n');
    }
    // Base64 has no underscore, so no line can end the text early.
    format!("base64 -d <<'END_OF_DATA' | {command}\n{lines}END_OF_DATA\n")
}

#[test]
fn text_stays_text() {
    assert_eq!(
        json(&"é\u{2028}😀\n".into()),
        r#""\u00e9\u2028\ud83d\ude00\n""#
    );
    assert_eq!(markdown("[a](b)|<img>\n# c"), r"\[a\](b)\|\<img\> \# c");
    assert_eq!(
        piped(b"$(x)", "cat"),
        "base64 -d <<'END_OF_DATA' | cat\nJCh4KQ==\nEND_OF_DATA\n"
    );
}
