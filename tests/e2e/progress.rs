//! Signs of life from slow work, when standard error is a pipe.

use std::io::{BufRead as _, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::score::set_of;
use crate::support::*;

/// Runs until a line of standard error matches `wanted`, and says whether one did.
fn prints(place: &Place, arguments: &[&str], wanted: &str) -> bool {
    let wanted = regex::Regex::new(wanted).unwrap();
    let mut run = place
        .command(arguments)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(run.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let is_found = lines.any(|line| {
        eprintln!("{line}");
        wanted.is_match(&line)
    });
    kill(Pid::from_raw(run.id().cast_signed()), Signal::SIGINT).unwrap();
    run.wait().unwrap();
    is_found
}

#[test]
fn a_slow_python_suite_is_counted_and_estimated() {
    let place = Place::new();
    let slow = "import time, pytest\n\n@pytest.mark.parametrize('n', range(150))\n\
         def test_slow(n):\n    time.sleep(0.2)\n";
    place.write("calc/tests/test_slow.py", slow);
    let line = r"^local:calc: tracing its tests, for \d+ s: [1-9]\d* of 1\d\d tests, about \d+ (s|min) left$";
    assert!(prints(&place, &["run", "calc"], line));
}

#[test]
fn a_slow_javascript_suite_is_counted_and_estimated() {
    let place = Place::new();
    place.write(
        "slow/package.json",
        r#"{"name": "slow", "version": "1.0.0", "scripts": {"test": "node --test"}}"#,
    );
    place.write(
        "slow/index.js",
        "exports.one = function () {\n  return 1;\n};\n",
    );
    let slow =
        "require('node:test')('waits', () => new Promise((done) => setTimeout(done, 2000)));\n";
    for number in 0..20 {
        place.write(&format!("slow/test/{number}.test.js"), slow);
    }
    let line = r"^local:slow: running its tests, for \d+ s: [1-9]\d* of 20 test files, about \d+ (s|min) left$";
    assert!(prints(&place, &["run", "slow"], line));
}

#[test]
fn a_long_verification_is_counted_and_estimated() {
    let place = set_of(&Vec::from_iter(
        (0..40).map(|number| format!("a-feature-{number}")),
    ));
    let line =
        r"^verify: repeating the gates, for \d+ s: [1-9]\d* of 40 tasks, about \d+ (s|min) left$";
    assert!(prints(&place, &["verify", "output", "--jobs", "1"], line));
}
