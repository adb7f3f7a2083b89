//! Runs the tests in `runtime/tests`, which try the graders' Python without a sandbox.

use std::process::Command;

use crate::support::*;

#[test]
fn the_unit_tests_of_the_graders_pass() {
    let mut python = Command::new("python3");
    python
        .args(["-B", "-m", "unittest", "discover", "runtime/tests"])
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    python.env("PYTHONPATH", "runtime/packages");
    let ran = Ran::of(&mut python).expect(0);
    assert!(!ran.err.contains("Ran 0 tests"), "{}", ran.err);
}
