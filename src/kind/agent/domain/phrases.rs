//! The words that are the same in every trade, and the ways to write a sum or a day.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use fastrand::Rng;
use jiff::civil::Date;
use regex::{Captures, Regex};

use super::expr::Value;
use super::pack::{Field, Shape};
use crate::base::text::pattern;

pub const TEXT: &str = include_str!("phrases.toml");
static PHRASES: LazyLock<BTreeMap<String, Vec<String>>> =
    LazyLock::new(|| toml::from_str(TEXT).expect("the built-in phrases are valid"));

pub fn all(kind: &str) -> &'static [String] {
    &PHRASES[kind]
}

pub fn pick(kind: &str, rng: &mut Rng) -> &'static str {
    rng.choice(all(kind)).map_or("", String::as_str)
}

pub fn say(kind: &str, values: &[(&str, &str)], rng: &mut Rng) -> String {
    fill(pick(kind, rng), values)
}

fn blank() -> &'static Regex {
    pattern!(r"\{ *(\w+) *\}")
}

pub fn blanks(text: &str) -> BTreeSet<String> {
    blank()
        .captures_iter(text)
        .map(|found| found[1].to_lowercase())
        .collect()
}

/// Fills the blanks in one pass, so that a value's own braces stay as they are.
pub fn fill(text: &str, values: &[(&str, &str)]) -> String {
    let value_of = |blank: &Captures| {
        let given = values
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(&blank[1]));
        given.map_or(&blank[0], |(_, value)| value).to_owned()
    };
    blank().replace_all(text, value_of).into_owned()
}

pub fn person(rng: &mut Rng) -> String {
    format!("{} {}", pick("first_names", rng), pick("last_names", rng))
}

pub fn dollars(cents: i64) -> String {
    let digits = (cents / 100).to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    format!("${}.{:02}", groups.join(","), cents % 100).replace(".00", "")
}

pub fn spoken_money(cents: i64, rng: &mut Rng) -> String {
    match rng.u8(..3) {
        0 => format!("{} dollars", dollars(cents).replace(['$', ','], "")),
        _ => dollars(cents),
    }
}

/// A value as a customer says it. A reference to a row of the database gives an empty text, since
/// rows get their ids later.
pub fn spoken(field: &Field, value: &Value, rng: &mut Rng) -> String {
    match (&field.shape, value) {
        (Shape::Money(_), Value::Number(cents)) => spoken_money(*cents, rng),
        (_, Value::Number(number)) => {
            let word = usize::try_from(*number)
                .ok()
                .and_then(|index| all("numbers").get(index))
                .filter(|_| rng.bool());
            word.cloned().unwrap_or_else(|| number.to_string())
        }
        (_, Value::Word(word)) => rng.choice(&field.say[word]).cloned().unwrap_or_default(),
        _ => String::new(),
    }
}

pub fn written(day: Date) -> String {
    day.strftime("%-d %B %Y").to_string()
}

#[test]
fn sums_are_written_as_people_do() {
    assert_eq!(
        [0, 5, 100_000, 123_456_780].map(dollars),
        ["$0", "$0.05", "$1,000", "$1,234,567.80"]
    );
}
