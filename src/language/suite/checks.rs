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
    let last_statement = last_statement(body);
    let compares = head.contains(',') && pattern!(r"\bthrow\b|\bpanic!").is_match(body);
    let is_named_assertion = pattern!(r"^_*assert(_|[A-Z])").is_match(name);
    let does_check = assertion.is_match(body) || (compares && !gives_value);
    let ends_in_assertion = assertion.is_match(last_statement) && !gives_value;
    is_named_assertion || (may_check && does_check) || ends_in_assertion
}

/// JavaScript needs no semicolons, so a line ends a statement too, unless that goes on.
fn last_statement(body: &str) -> &str {
    let body = body.trim_end_matches([';', '}', ' ', '\n', '\r', '\t']);
    let mut open_brackets = 0;
    for (at, letter) in body.char_indices().rev() {
        let rest = &body[at..];
        match letter {
            ')' | ']' => open_brackets += 1,
            '(' | '[' => open_brackets -= 1,
            ';' => return rest,
            '\n' if open_brackets == 0 && !rest.trim_start().starts_with('.') => return rest,
            _ => {}
        }
    }
    body
}

#[test]
fn without_semicolons_only_the_last_statement_counts() {
    let adds = "function on (path) {\n  assert(path)\n  this.add(\n    path\n  )\n}";
    assert!(!only_asserts("on", adds));
    for end in [
        "assert.equal(\n    c,\n    b\n  )",
        "expect(c)\n    .toBe(b)",
    ] {
        let checks = format!("function agree (a, b) {{\n  const c = a\n  {end}\n}}");
        assert!(only_asserts("agree", &checks), "{end}");
    }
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
