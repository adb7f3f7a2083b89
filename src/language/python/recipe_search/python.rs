//! The signs that a project needs another Python.

use toml::toml;

use super::{Step, Trouble};
use crate::base::text::pattern;

const NEWEST: u8 = 13;

/// The last minor version that had each thing.
const REMOVED: [(u8, &str); 4] = [
    (9, r"from 'collections' \(|module 'collections' has no attribute '\w+'|unexpected keyword argument 'loop'"),
    (10, r"module '(asyncio' has no attribute 'coroutine|inspect' has no attribute '(get|format)argspec)'"),
    (
        11,
        "No module named '(imp|asyncore|asynchat|smtpd|distutils)'|has no attribute '(assert(Not)?(Almost)?Equals\
         |assert(Not)?RegexpMatches|assertRaisesRegexp|assertDictContainsSubset|assert_|SafeConfigParser|readfp)'",
    ),
    (12, "No module named '(aifc|audioop|cgi|cgitb|crypt|imghdr|lib2to3|nntplib|pipes|sndhdr|telnetlib|uu|xdrlib)'"),
];

pub fn wrong_python(trouble: &Trouble) -> Vec<Step> {
    let older = REMOVED
        .iter()
        .filter(|(last, _)| *last < trouble.python)
        .filter_map(|(last, sign)| Some((*last, regex::Regex::new(sign).ok()?.find(&trouble.text)?.as_str())));
    let asked = pattern!(r"(?:does not satisfy|depends on|requires) Python ?>= ?3\.(\d+)").captures_iter(&trouble.text);
    let asked = asked.filter_map(|found| Some((found[1].parse().ok()?, found.get(0)?.as_str())));
    let too_old = pattern!(concat!(
        r"SyntaxError: .*|No module named '(tomllib|zoneinfo|graphlib)'|cannot import name '\w+' from '(typing|enum)'",
        r"|unsupported operand type\(s\) for \|: '|'type' object is not subscriptable"
    ));
    let newer = too_old.find(&trouble.text).map(|found| ((NEWEST - 1).max(trouble.python + 1), found.as_str()));
    let newer = asked.chain(newer).filter(|(minor, _)| (trouble.python + 1..=NEWEST).contains(minor));
    older.chain(newer).map(|(minor, cause)| change_to(minor, cause)).collect()
}

pub fn change_to(minor: u8, cause: &str) -> Step {
    let version = format!("3.{minor}");
    Step::new("wrong Python", cause, toml! { python = version })
}
