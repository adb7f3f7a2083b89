//! What the helpers of tests look like in JavaScript, TypeScript and Rust. Other languages
//! have their own `only_asserts`.

use crate::base::text::pattern;

/// Whether a function or a macro, given with its head, is there to assert.
pub fn only_asserts(name: &str, text: &str) -> bool {
    let assertion = pattern!(
        r"\bassert\w*(!|\(|\.\w+\()|(^|[^.\w])expect\(|AssertionError|\bt\.(ok|same|\w*[eE]qual)\("
    );
    let (head, body) = text
        .split_once('{')
        .or_else(|| text.split_once("=>"))
        .unwrap_or(("", text));
    let gives_value =
        head.contains("->") || head.contains("mut ") || pattern!(r"\breturn [^;}]").is_match(body);
    let may_check =
        pattern!(r"^_*(check|verify|expect|ensure|should|must|compare)(_|[A-Z]|$)").is_match(name);
    // Real code asserts too, but goes on to do its work.
    let last_statement = body
        .trim_end_matches([';', '}', ' ', '\n', '\r', '\t'])
        .rsplit(';')
        .next()
        .unwrap_or_default();
    let compares = head.contains(',') && pattern!(r"\bthrow\b|\bpanic!").is_match(body);
    let is_named_assertion = pattern!(r"^_*assert(_|[A-Z])").is_match(name);
    let does_check = assertion.is_match(body) || (compares && !gives_value);
    let ends_in_assertion = assertion.is_match(last_statement) && !gives_value;
    is_named_assertion || (may_check && does_check) || ends_in_assertion
}

#[test]
fn a_check_does_nothing_but_assert() {
    assert!(only_asserts(
        "agree",
        "function agree(a, b) { const c = a; assert.equal(c, b); }"
    ));
    assert!(only_asserts(
        "expectSame",
        "expectSame = (a, b) => { if (a !== b) throw new Error('no'); }"
    ));
    assert!(only_asserts(
        "same",
        "macro_rules! same { ($a:expr) => { assert_eq!($a, 1); }; }"
    ));
    assert!(!only_asserts(
        "push",
        "fn push(&mut self) { self.0 += 1; assert!(self.0 < 9); }"
    ));
    assert!(!only_asserts(
        "half",
        "fn half(a: u8) -> u8 { assert!(a > 0); a / 2 }"
    ));
    assert!(!only_asserts(
        "log",
        "function log(a) { assert(a); print(a); }"
    ));
}
