//! Finds the tests that time the code. A busy machine would fail a right solution on those.

use std::collections::{BTreeMap, BTreeSet};

use super::code::{Code, PieceId};
use super::declared::is_in_test_folder;
use super::probe::{Trace, TracedTest};
use crate::base::text::pattern;

pub fn timed_tests(code: &Code, trace: &Trace) -> BTreeSet<String> {
    let mut known = BTreeMap::<PieceId, bool>::new();
    let is_timed = |test: &&TracedTest| {
        // The project's own code may well read a clock, for a log or a time-out.
        let is_of_tests = |id: &PieceId| {
            let path = &code.files[id.file].path;
            *path == test.file || is_in_test_folder(path)
        };
        trace.run_by(code, test).filter(is_of_tests).any(|id| {
            let source = || code.outline(id.file).text(&code.piece(id).span);
            *known.entry(id).or_insert_with(|| has_stopwatch(&source()))
        })
    };
    let timed = trace.tests.iter().filter(is_timed);
    timed.map(|test| test.id.clone()).collect()
}

fn has_stopwatch(source: &str) -> bool {
    let fine_clock = pattern!(r"\b((perf_counter|process_time|thread_time)(_ns)?\(\)|timeit[.(])");
    // These clocks also give dates, so only a difference of two readings counts.
    let plain_clock = pattern!(r"\b(time|monotonic)(_ns)?\(\)");
    let elapsed = pattern!(r"- *\w*(start|begin|before|t0|t1)\w*\b");
    let has_two_readings = plain_clock.find_iter(source).count() > 1;
    fine_clock.is_match(source) || has_two_readings && elapsed.is_match(source)
}

#[test]
fn a_clock_is_a_stopwatch_only_if_it_gives_a_duration() {
    for (source, expected) in [
        ("a = time.perf_counter()", true),
        ("assert timeit.timeit(f) < 1", true),
        (
            "start = time.time(); f(); assert time.time() - start < 1",
            true,
        ),
        ("sign(expiry=time.time() - 10, issued=time.time())", false),
        ("patch('time.perf_counter', fake)", false),
    ] {
        assert_eq!(has_stopwatch(source), expected, "{source}");
    }
}
