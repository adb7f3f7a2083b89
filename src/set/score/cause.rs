//! Why an attempt failed, in one word.

use serde::{Deserialize, Serialize};

use crate::base::text::pattern;
use crate::grading::{Status, Verdict};

/// Where several apply, the first counts, since it hides those after it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    NoChange,
    BadPatch,
    Tampered,
    Timeout,
    NoStart,
    Syntax,
    Import,
    MissingName,
    /// The feature's own tests pass, and another does not.
    BrokenGuard,
    /// A built agent served every customer, and spent too much.
    OverBudget,
    Assertion,
    /// Any other exception, or a run that stopped.
    Crash,
}

impl Cause {
    pub fn of(verdict: &Verdict, patch: Option<&[u8]>) -> Option<Self> {
        let messages = verdict
            .failures
            .iter()
            .map(|failure| &failure.message)
            .chain(&verdict.message);
        Some(match verdict.status {
            Status::Resolved | Status::Error => return None,
            _ if patch.is_some_and(|patch| patch.trim_ascii().is_empty()) => Self::NoChange,
            Status::BadPatch => Self::BadPatch,
            Status::Tampered => Self::Tampered,
            Status::Timeout => Self::Timeout,
            _ if verdict.started == Some(false) => Self::NoStart,
            _ if verdict.agent.is_some() && verdict.failures.is_empty() => Self::OverBudget,
            _ if verdict.fail_to_pass.passed == verdict.fail_to_pass.total
                && !verdict.failures.is_empty() =>
            {
                Self::BrokenGuard
            }
            _ => messages
                .map(|message| Self::of_failure(message))
                .min()
                .unwrap_or(Self::Crash),
        })
    }

    /// A check's message also quotes its program, which says nothing of the cause.
    fn of_failure(message: &str) -> Self {
        let check = pattern!(
            r"^an? (?:example|hidden check) gave (`raises |`stops early with |no answer: )?(.*)"
        );
        match check.captures(message) {
            Some(parts) if parts.get(1).is_none() => Self::Assertion,
            Some(parts) => Self::in_message(&pattern!(r" < \w+").replace_all(&parts[2], "")),
            None => Self::in_message(message),
        }
    }

    fn in_message(message: &str) -> Self {
        let signs = [
            (
                Self::Assertion,
                pattern!(
                    r"^(AssertionError|assert(ion)? |Failed|[Ee]xpected |Error: expect\(|step \d+, )"
                ),
            ),
            (
                Self::Syntax,
                pattern!(
                    r"\b(Syntax|Indentation|Tab)Error\b|\berror: (expected|unclosed|unexpected) "
                ),
            ),
            (
                Self::MissingName,
                pattern!(
                    r"\b(Name|NotImplemented)Error\b|cannot import name|AttributeError: (module|type object|'[A-MO-Z_])"
                ),
            ),
            (
                Self::MissingName,
                pattern!(
                    r"\bnot (yet )?implemented\b|\bReferenceError\b|\berror\[E0(412|425|599)\]"
                ),
            ),
            (
                Self::Import,
                pattern!(
                    r"\b(Import|ModuleNotFound)Error\b|Cannot find (module|package)|\berror\[E043[23]\]|(?i:install|pyproject)"
                ),
            ),
        ];
        signs
            .iter()
            .find(|(_, sign)| sign.is_match(message))
            .map_or(Self::Crash, |(cause, _)| *cause)
    }

    pub fn name(self) -> String {
        serde_json::json!(self)
            .as_str()
            .unwrap_or_default()
            .replace('_', " ")
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_is_sorted_by_what_hides_the_rest() {
        let cause = |status: &str, passed: usize, started: Option<bool>, messages: &[&str]| {
            let failures: Vec<_> = messages
                .iter()
                .map(|message| json!({"test": "t", "message": message}))
                .collect();
            let tally = json!({"passed": passed, "total": 2});
            let verdict = json!({"task": "", "status": status, "reward": 0, "passed": 0, "fail_to_pass": tally,
                "pass_to_pass": tally, "failures": failures, "ignored": [], "started": started});
            Cause::of(&serde_json::from_value(verdict).unwrap(), Some(b"x"))
                .map(Cause::name)
                .unwrap_or_default()
        };
        for (messages, expected) in [
            (
                &["AssertionError: assert 1", "SyntaxError: invalid syntax"][..],
                "syntax",
            ),
            (&["ModuleNotFoundError: No module named 'x'"], "import"),
            (
                &["ImportError: cannot import name 'mul' from 'calc'"],
                "missing name",
            ),
            (
                &["AttributeError: module 'calc' has no attribute 'mul'"],
                "missing name",
            ),
            (
                &["AttributeError: 'NoneType' object has no attribute 'x'"],
                "crash",
            ),
            (
                &["Failed: DID NOT RAISE <class 'SyntaxError'>"],
                "assertion",
            ),
            (
                &["step 2, GET /a: the status is 500, not 200: NameError"],
                "assertion",
            ),
            (&["assertion `left == right` failed"], "assertion"),
            (&["Error: expect(received).toBe(expected)"], "assertion"),
            (
                &["an example gave `1`, and `2` was expected:\nshow(install())"],
                "assertion",
            ),
            (
                &[
                    "a hidden check gave `raises AttributeError < Exception: module 'a' has no`, and",
                ],
                "missing name",
            ),
            (&["not yet implemented"], "missing name"),
            (
                &["the test did not run: error[E0425]: cannot find value `x`"],
                "missing name",
            ),
            (
                &["the test did not run: Error: Cannot find module './x'"],
                "import",
            ),
        ] {
            assert_eq!(cause("unresolved", 0, None, messages), expected);
        }
        assert_eq!(
            cause("unresolved", 2, None, &["AssertionError"]),
            "broken guard"
        );
        assert_eq!(cause("unresolved", 0, Some(false), &[]), "no start");
        assert_eq!(
            (
                &*cause("timeout", 0, None, &[]),
                &*cause("resolved", 2, None, &[])
            ),
            ("timeout", "")
        );
    }
}
