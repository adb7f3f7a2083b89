//! A pack's texts in the letters that the handbook's font has, however an editor has spelt them.

use anyhow::{Result, bail, ensure};
use unicode_normalization::UnicodeNormalization as _;

const MAX_CHARACTERS: usize = 1000;

/// The text in Latin-1, with single spaces. An accent may have been saved as a character of its
/// own.
pub fn plain(text: &str) -> Result<String> {
    let letters: String = text.nfc().map(without_typography).collect();
    let text = letters.split_whitespace().collect::<Vec<_>>().join(" ");
    if let Some(odd) = text
        .chars()
        .find(|&letter| letter.is_control() || !is_latin_1(letter))
    {
        bail!("{text:.60} holds {odd:?}, which is not Latin-1");
    }
    ensure!(
        text.chars().count() <= MAX_CHARACTERS,
        "{text:.60} has more than 1,000 characters"
    );
    Ok(text)
}

fn without_typography(letter: char) -> String {
    match letter {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' => "'".into(),
        '“' | '”' | '„' | '‟' | '″' => "\"".into(),
        '\u{2010}'..='\u{2015}' | '−' => "-".into(),
        // Soft hyphens, marks of no width or of direction, and a byte order mark that was pasted
        // along.
        '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => String::new(),
        // Only what the font lacks is spelt out, such as a ligature or an ellipsis. `½` and `µ`
        // stay.
        _ if is_latin_1(letter) => letter.into(),
        _ => std::iter::once(letter).nfkc().collect(),
    }
}

fn is_latin_1(letter: char) -> bool {
    u8::try_from(letter).is_ok()
}
