//! `--since`, `--exclude` and the canary.

use serde_json::json;

use crate::support::*;

#[test]
fn code_is_as_old_as_its_first_writing_and_an_earlier_set_keeps_it() {
    let place = Place::new();
    let mine =
        |more: &[&str]| place.run(&[&["run", "calc", "-v", "--max-tasks", "1"], more].concat());
    mine(&["--since", "2020-01-01"])
        .expect(1)
        .says("--since needs a history");
    mine(&["--since", "soon"]).expect(2).says("2025-06-30");
    commit(
        place.write("calc/calc/ops.py", OPS.split("# Booleans").next().unwrap()),
        "2022-05-01",
        "change",
    );
    commit(place.write("calc/calc/ops.py", OPS), "2023-05-01", "change");
    // No line of it stays as it was, so `git blame` alone would call it new.
    let reformatted = OPS
        .replace(" = ", " = \\\n            ")
        .replace("    _check(a)", "    _check(\n        a\n    )");
    commit(
        place.write(
            "calc/calc/ops.py",
            reformatted
                .replace("for ", "for \\\n ")
                .replace("if ", "if \\\n "),
        ),
        "2024-05-01",
        "change",
    );

    mine(&["--since", "2024-01-01"]).expect(1);
    place.append("pipeline.toml", "statement.canary = 'c4n4ry'\n");
    mine(&["--since", "2023-01-01"]).expect(0);
    let task = &place.tasks("output")[0];
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["age"],
        json!({"written": "2023-05-01", "by": "blame"})
    );
    assert!(
        place
            .read(&format!("{task}/instruction.md"))
            .starts_with("<!-- canary: c4n4ry -->\n")
    );

    mine(&["--exclude", calc_task(), "--out", "next"]).expect(1);
    mine(&["--exclude", "nowhere"]).expect(2).says("nowhere");
}
