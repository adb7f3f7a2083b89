//! Repositories that would give a leaking, unfair or weak task, and task folders that were damaged.

use serde_json::json;

use crate::support::*;

#[track_caller]
fn is_dropped(place: &Place, gate: &str, detail: &str) {
    let ran = place
        .run(&["run", "calc", "-v", "--json"])
        .expect(1)
        .says(detail);
    assert!(
        ran.json()["drops"][format!("gate {gate}")].as_u64() > Some(0),
        "{}",
        ran.err
    );
}

#[test]
fn the_evidence_records_all_seven_gates() {
    let gates = &Place::new().json(&format!("{}/evidence.json", calc_task()))["gates"];
    for name in [
        "solution", "empty", "stable", "sealed", "fair", "strong", "honest",
    ] {
        assert_eq!(gates[name]["passed"], true, "{name}");
    }
    assert_eq!(
        gates["sealed"]["searched"],
        json!(["statement", "workspace", "packages", "system"])
    );
    assert_eq!(
        (&gates["fair"]["interfaces"], &gates["fair"]["documented"]),
        (&json!(1), &json!(1))
    );
    let strong = &gates["strong"];
    // No test can kill it: `b < 0` and `b < 1` differ only where the product is 0.
    assert_eq!(strings(&strong["survivors"]), ["calc/ops.py:20 constant"]);
    assert!(strong["killed"].as_u64() > Some(10) && strong["lines"] == strong["lines_covered"]);
}

#[test]
fn copies_in_documents_leftovers_archives_and_unused_vendored_code_are_removed() {
    let place = Place::new();
    let quoted: String = OPS
        .lines()
        .skip(14)
        .map(|line| format!(">>> {}\n", line.replace(" = ", "=")))
        .collect();
    place
        .write("calc/docs/ops.md", format!("Before.\n{quoted}After.\n"))
        .write("calc/calc/_vendor/ops.py", OPS);
    place.shell(
        "cd calc; mkdir -p build/lib old; cp -R calc build/lib; tar -czf old/calc.tgz calc; \
         /usr/bin/python3 -m compileall -q calc; cp calc/__pycache__/ops.*.pyc ops.pyc; \
         /usr/bin/python3 -m zipfile -c old/compiled.zip ops.pyc",
    );
    place.checkout(&place.mine());
    let docs = place.read("work/docs/ops.md");
    assert!(
        docs.starts_with("Before.") && docs.ends_with("After.\n"),
        "{docs}"
    );
    assert_eq!(
        place.shell("cd work; grep -rl remaining . || true; ls old 2>/dev/null || true"),
        ""
    );
}

#[test]
fn a_copy_that_is_in_use_drops_the_task() {
    let place = Place::new();
    place
        .write("calc/calc/twin.py", OPS)
        .append("calc/calc/__init__.py", "from . import twin\n");
    place
        .run(&["run", "calc"])
        .expect(1)
        .says("copies rule out 1 function");
}

#[test]
fn a_copy_in_a_test_that_stays_visible_drops_the_task() {
    let place = Place::new();
    place.append("calc/tests/test_add.py", OPS);
    place
        .run(&["run", "calc"])
        .expect(1)
        .says("calc/ops.py mul, whose code is also in tests/test_add.py");
}

#[test]
fn a_copy_in_the_installed_packages_or_the_system_drops_the_task() {
    for (module, names, place_of_copy) in [
        ("iniconfig._parse", "_parseline", "/opt/venv/"),
        ("colorsys", "rgb_to_hsv", "/lib/python3"),
    ] {
        let place = Place::new();
        let script = format!("import inspect, {module} as m; print(inspect.getsource(m.{names}))");
        let borrowed = place
            .run(&["exec", calc_task(), "--", "python", "-c", &script])
            .expect(0)
            .out;
        let body: String = borrowed
            .lines()
            .skip(1)
            .map(|line| format!("    {line}\n"))
            .collect();
        place.write(
            "calc/calc/ops.py",
            OPS.replace(
                "    negative = b < 0\n",
                &format!("    def unused():\n{body}    negative = b < 0\n"),
            ),
        );
        place
            .run(&["run", "calc"])
            .expect(1)
            .says("such as calc/ops.py mul,")
            .says(place_of_copy);
    }
}

#[test]
fn a_release_of_the_project_that_a_dependency_asks_for_stays_out() {
    let place = Place::new();
    place.shell(
        "cd calc; sed -i 's/^name = .*/name = \"six\"/; \
         s/^version = .*/version = \"1.16.0\"/' pyproject.toml",
    );
    place.append("calc/pyproject.toml", "[tool.flit.module]\nname = 'calc'\n");
    place.append(
        "pipeline.toml",
        "environment.more_requirements = ['python-dateutil']\n",
    );
    place
        .run(&[
            "exec",
            &place.mine(),
            "--",
            "python",
            "-c",
            "import dateutil, six",
        ])
        .expect(1)
        .says("No module named 'six'");
}

#[test]
fn a_library_that_pytest_itself_imports_is_skipped() {
    let place = Place::new();
    place
        .run(&["run", "pypi:iniconfig==2.0.0"])
        .expect(1)
        .says("skipped: pytest itself imports it");
}

#[test]
fn the_lock_decides_what_is_installed_not_the_day_of_grading() {
    let place = Place::new();
    let task = calc_task();
    assert!(
        place
            .read(&format!("{task}/environment/requirements.lock"))
            .contains("pytest==8.3.4\n")
    );
    place
        .run(&["exec", task, "--", "pytest", "--version"])
        .expect(0)
        .says("pytest 8.3.4");
}

#[test]
fn what_the_tests_need_is_stated_and_a_prying_test_is_not_graded() {
    let place = Place::new();
    let extra = "    mul.last_factors = (a, b)\n    mul._scratch = {'private key': 1}\n    \
         mul._scratch['private key'] += 1\n    if a == 4096:\n        message = f'cannot take {a} \
         apples'\n        raise OverflowError(message)\n";
    place.write(
        "calc/calc/ops.py",
        OPS.replace(
            "    negative = b < 0\n",
            &format!("{extra}    negative = b < 0\n"),
        ),
    );
    let tests = "def test_public():\n    calc.mul(1, 2)\n    assert calc.mul.last_factors == (1, \
                 2)\ndef test_prying():\n    calc.mul(1, 2)\n    assert calc.mul._scratch\n\
                 def test_text():\n    with pytest.raises(OverflowError, match='take .* apples'): \
                 [calc.mul(n, 1) for n in (4096,)]\n";
    place
        .append("calc/tests/test_mul.py", tests)
        .append("pipeline.toml", "statement.examples = 0\n");
    let task = place.mine();
    let statement = place.read(&format!("{task}/instruction.md"));
    for stated in ["`last_factors`", "`OverflowError`"] {
        assert!(statement.contains(stated), "no {stated} in {statement}");
    }
    assert!(!statement.contains("_scratch") && !statement.contains("private key"));
    assert!(
        !place
            .read(&format!("{task}/tests/plan.json"))
            .contains("test_prying")
    );
    let ungraded = &place.json(&format!("{task}/evidence.json"))["ungraded"];
    assert!(
        ungraded["tests/test_mul.py::test_prying"]
            .as_str()
            .unwrap()
            .contains("private"),
        "{ungraded}"
    );
    assert!(
        !place
            .checkout(&task)
            .path("work/tests/test_mul.py")
            .exists()
    );
    place.run(&["verify", &task]).expect(0);
}

#[test]
fn an_exception_that_the_solution_lets_through_by_accident_is_stated_beside_its_call() {
    let place = Place::new();
    place.write(
        "calc/calc/ops.py",
        OPS.replace(
            "    negative = b < 0\n",
            "    {}[a] if a == 2000 else 0\n    negative = b < 0\n",
        ),
    );
    place.append(
        "calc/tests/test_mul.py",
        "def test_quirk():\n    with pytest.raises(KeyError): calc.mul(2000, 0)\n",
    );
    let task = place.mine();
    let statement = place.read(&format!("{task}/instruction.md"));
    assert!(
        statement.contains("show(calc.mul(2000, 0))\n=> raises KeyError"),
        "{statement}"
    );
}

#[test]
fn tests_that_a_stub_passes_drop_the_task() {
    let place = Place::new();
    place.write(
        "calc/tests/test_mul.py",
        "import calc, pytest\n@pytest.mark.parametrize('n', range(4))\n\
         def test_runs(n): calc.mul(n, 2)\n",
    );
    place.append("pipeline.toml", "gates.judged_outside = false\n");
    is_dropped(&place, "honest", "passes 4 of 4 tests");
}

#[test]
fn tests_that_miss_most_mutants_drop_the_task_unless_the_floor_is_lowered() {
    let place = Place::new();
    let tests = "import calc, pytest\n@pytest.mark.parametrize('n', range(4))\n\
         def test_type(n): assert type(calc.mul(n, 0)) is int\n";
    place.write("calc/tests/test_mul.py", tests);
    place.append("pipeline.toml", "gates.judged_outside = false\n");
    is_dropped(&place, "strong", "the tests kill");
    let task = place
        .append("pipeline.toml", "gates.min_killed = 0.01\n")
        .mine();
    place.run(&["verify", &task]).expect(0);
}

#[test]
fn verify_names_the_gate_that_damage_breaks() {
    let place = Place::new();
    let edit_tests = |edit: &str| {
        format!(
            "mkdir t; tar -xzf tests/files.tar.gz -C t; cd t; {edit}; \
             find * -type f | tar -czf ../tests/files.tar.gz -T -"
        )
    };
    let idle_test = edit_tests("echo 'def test_mul(): pass' >> tests/test_mul.py");
    let zoned_test =
        edit_tests("echo 'import time; assert time.timezone == 0' >> tests/test_add.py");
    let leak = "sed 's/^+//' solution/solution.patch >> instruction.md";
    let revision = "grep -o 'sha256:[0-9a-f]*' evidence.json >> instruction.md";
    let wrong_import = "sed -i 's/from calc import/from calc.util import/' instruction.md";
    let wrong_signature = "sed -i 's/def mul(a, b)/def mul(a)/' instruction.md";
    let raised_floor = r#"sed -i 's/"floor": .*,/"floor": 1.0,/' evidence.json"#;
    let paid_stub = r#"sed -i '/"free_tests"/{n;d}' tests/plan.json"#;
    // Damages that break different gates share one `verify`.
    let cases: [(&[&str], &[&str]); _] = [
        (
            &["sed -i 's/product = 0/product = 1/' solution/solution.patch"],
            &["solution"],
        ),
        (&["rm solution/solution.patch"], &["solution"]),
        (
            &["sed -i '/test_right/s/right/other/' tests/plan.json"],
            &["solution"],
        ),
        (
            &["head -c 99 environment/repo.tar.gz > x; mv x environment/repo.tar.gz"],
            &["solution"],
        ),
        (
            &[leak, wrong_import, raised_floor],
            &["fair", "sealed", "strong"],
        ),
        (
            &[revision, wrong_signature, paid_stub],
            &["fair", "honest", "sealed"],
        ),
        (&["echo > instruction.md", &idle_test], &["empty", "fair"]),
        (
            &[
                r#"sed -i 's/"is_hidden": false/"is_hidden": true/' tests/checks.json"#,
                &zoned_test,
            ],
            &["fair", "stable"],
        ),
    ];
    for (damages, gates) in cases {
        let _ = std::fs::remove_dir_all(place.path("task"));
        copy(calc_task().as_ref(), &place.path("task"));
        place.shell(&format!("cd task; {}", damages.join("; ")));
        let ran = place.run(&["verify", "task"]).expect(1);
        for gate in gates {
            let is_named = ran.out.contains(&format!("gate {gate} fails"));
            assert!(is_named, "{gate} after {damages:?}\n{}", ran.out);
        }
    }
    place
        .write("task/task.toml", "[")
        .run(&["verify", "task"])
        .expect(1)
        .says("the task is damaged (task: task.toml");
}

#[test]
fn a_test_that_depends_on_the_order_of_random_draws_is_not_graded() {
    let place = Place::new();
    let dice = "import random\ndef roll(count, seed):\n    source = random.Random(seed)\n    if \
                count < 0:\n        raise ValueError(count)\n    rolls = []\n    while len(rolls) \
                < count:\n        face = source.randrange(6)\n        face += 1\n        \
                rolls.append(face)\n    return rolls\n";
    let tests = "import pytest\nfrom calc.dice import roll\n\
         def test_exact(): assert roll(5, 1) == [2, 5, 1, 3, 1]\n\
         def test_length(): assert len(roll(4, 1)) == 4\n\
         def test_faces(): assert set(roll(200, 2)) == {1, 2, 3, 4, 5, 6}\n\
         def test_none(): assert len(roll(0, 3)) == 0\n\
         def test_repeats(): assert roll(9, 3) == roll(9, 3) != roll(9, 4)\n\
         def test_negative():\n    with pytest.raises(ValueError): roll(-1, 0)\n";
    place
        .write("calc/calc/dice.py", dice)
        .write("calc/tests/test_dice.py", tests)
        // No check is made of a program that draws.
        .append(
            "pipeline.toml",
            "gates.judged_outside = false\ngates.min_killed = 0.6\n",
        );
    place.run(&["run", "calc", "-v"]).expect(0);
    let task = place
        .tasks("output")
        .into_iter()
        .find(|task| task.contains("dice") || task.contains("roll"))
        .unwrap();
    let graded = place.read(&format!("{task}/tests/plan.json"));
    assert!(
        graded.contains("test_faces")
            && graded.contains("test_repeats")
            && !graded.contains("test_exact"),
        "{graded}"
    );
}

#[test]
fn a_weak_cut_is_tried_again_without_the_code_that_its_tests_say_nothing_of() {
    let place = Place::new();
    let idle = "    total = a * 2 + 3\n    total += a - 7 if a == 11 else a // 5 + 1\n    total -= 4 * a + 9\n";
    let ops = OPS.replace("    negative =", "    _note(a)\n    negative =");
    let untested = format!(
        "def idle(a):\n{}",
        idle.replace("total", "rest").replace("a *", "a + a *")
    );
    place
        .write("calc/calc/ops.py", format!("{ops}def _note(a):\n{idle}"))
        .run(&["run", "calc", "-v"])
        .expect(0);
    place.checkout(&place.tasks("output")[0]);
    let work = place.read("work/calc/ops.py");
    assert!(work.contains(idle) && !work.contains("remaining"), "{work}");

    place.write("calc/calc/ops.py", format!("{OPS}{untested}"));
    let ran = place.run(&["run", "calc", "-v", "--kinds", "library", "--out", "whole"]);
    ran.expect(0);
    let task = &place.tasks("whole")[0];
    let statement = place.read(&format!("{task}/instruction.md"));
    assert!(statement.contains("Leave the rest out") && !statement.contains("idle"));
    assert!(
        !place
            .read(&format!("{task}/solution/solution.patch"))
            .contains("idle")
    );
}
