//! The signs that a project needs another Python.

use toml::toml;

use super::{Failure, Step};
use crate::base::text::pattern;

const NEWEST: u8 = 13;

/// The last minor version that had each thing, and the errors that its absence causes.
const REMOVED: [(u8, &str); 4] = [
    (
        9,
        r"from 'collections' \(|module 'collections' has no attribute '\w+'|unexpected keyword argument 'loop'",
    ),
    (
        10,
        r"module '(asyncio' has no attribute 'coroutine|inspect' has no attribute '(get|format)argspec)'",
    ),
    (
        11,
        "No module named '(imp|asyncore|asynchat|smtpd|distutils)'|has no attribute \
         '(assert(Not)?(Almost)?Equals|assert(Not)?RegexpMatches|assertRaisesRegexp|assertDictContainsSubset|assert_|SafeConfigParser|readfp)'",
    ),
    (
        12,
        "No module named \
         '(aifc|audioop|cgi|cgitb|crypt|imghdr|lib2to3|nntplib|pipes|sndhdr|telnetlib|uu|xdrlib)'",
    ),
];

pub fn wrong_python(failure: &Failure) -> Vec<Step> {
    let mut steps = Vec::new();
    for (last_minor, sign) in REMOVED {
        let sign = regex::Regex::new(sign).expect("the pattern is valid");
        if last_minor < failure.python
            && let Some(cause) = sign.find(&failure.text)
        {
            steps.push(change_to(last_minor, cause.as_str()));
        }
    }
    let newer = failure.python + 1..=NEWEST;
    let demand = pattern!(r"(?:does not satisfy|depends on|requires) Python ?>= ?3\.(\d+)");
    for found in demand.captures_iter(&failure.text) {
        if let Some(minor) = found[1].parse().ok().filter(|minor| newer.contains(minor)) {
            steps.push(change_to(minor, &found[0]));
        }
    }
    let too_old = pattern!(concat!(
        r"SyntaxError: .*|No module named '(tomllib|zoneinfo|graphlib)'|cannot import name '\w+' from '(typing|enum)'",
        r"|unsupported operand type\(s\) for \|: '|'type' object is not subscriptable"
    ));
    if failure.python < NEWEST
        && let Some(cause) = too_old.find(&failure.text)
    {
        steps.push(change_to(
            (NEWEST - 1).max(failure.python + 1),
            cause.as_str(),
        ));
    }
    steps
}

pub fn change_to(minor: u8, cause: &str) -> Step {
    let version = format!("3.{minor}");
    Step::new("wrong Python", cause, toml! { python = version })
}
