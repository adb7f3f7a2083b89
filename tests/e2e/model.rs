//! Each use of the model with a good, a malformed and a harmful answer, from a scripted server.

use serde_json::{Value, json};

use crate::server::{Reply, Server};
use crate::support::*;

const KEY: &str = "sk-secret0123456789";
const MALFORMED: &str = "Sure! {\"something\": \"else\"}";

/// A server that gives one answer to every question.
fn model(answer: impl ToString) -> Server {
    let reply = json!({"choices": [{"message": {"content": answer.to_string()}}], "usage": {"total_tokens": 100}});
    Server::start(move |_| Reply::json(200, reply.clone()))
}

/// Mines `calc` into an empty set.
fn run(place: &Place, server: &Server, purpose: &str, more: &str) -> Ran {
    let settings = format!(
        "{}[model]\nurl = '{}/v1'\nuses = ['{purpose}']\n{more}",
        place.read("pipeline.toml"),
        server.address
    );
    place.write("model.toml", settings).shell("rm -rf output");
    // Answers are cached by the server's address, and a port may come round again.
    let name = place
        .path("")
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .to_owned();
    let mut command = place.command(&[
        "run",
        "calc",
        "--json",
        "--max-tasks=1",
        "--config=model.toml",
        "--model",
        &name,
    ]);
    let ran = Ran::of(command.env("TASKMINE_MODEL_KEY", KEY));
    assert!(
        !ran.err.contains(KEY)
            && place
                .shell(&format!("grep -rl {KEY} output || true"))
                .is_empty(),
        "{}",
        ran.err
    );
    ran
}

fn task_file(place: &Place, name: &str) -> String {
    place.read(&format!("{}/{name}", place.tasks("output")[0]))
}

#[test]
fn it_repairs_an_environment_that_no_rule_can() {
    let place = Place::new();
    place.append(
        "calc/calc/__init__.py",
        "import os; os.environ['CALC_MODE']\n",
    );
    let advice = |requirements: &[&str], variables: &[&str]| {
        json!({"more_requirements": requirements, "without_requirements": [], "build_requirements": [],
            "more_pytest_args": [], "variables": variables, "python": ""})
    };
    run(&place, &model(MALFORMED), "repair", "")
        .expect(1)
        .says("repair: the answer does not fit the schema");
    run(
        &place,
        &model(advice(&["--index-url x"], &["CALC_MODE=1"])),
        "repair",
        "",
    )
    .expect(1)
    .says("no paths, URLs");
    run(
        &place,
        &model(advice(&[], &["CALC_MODE=1", "LD_PRELOAD=x"])),
        "repair",
        "",
    )
    .expect(1)
    .says("not its to set");

    let server = model(format!(
        "```json\n{}\n```",
        advice(&[], &["CALC_MODE=$(plain)"])
    ));
    let record = run(&place, &server, "repair", "").expect(0).json();
    assert!(
        record["sources"][0]["recipe"]
            .as_str()
            .unwrap()
            .contains("CALC_MODE = \"$(plain)\"")
    );
    let [request] = &server.requests()[..] else {
        panic!("it was not asked once")
    };
    assert_eq!(
        (request.url.path(), &*request.authorization),
        ("/v1/chat/completions", &*format!("Bearer {KEY}"))
    );
    assert!(
        request.body["messages"][1]["content"]
            .as_str()
            .unwrap()
            .contains("KeyError: 'CALC_MODE'")
    );
}

#[test]
fn it_tells_targets_from_helpers() {
    let place = Place::new();
    let steps = [
        "strip", "lower", "upper", "title", "lstrip", "rstrip", "casefold", "swapcase",
    ];
    let steps = steps
        .map(|step| format!("    text = text.{step}()\n"))
        .concat();
    let spell = format!(
        "def spell(number):\n    'In digits.'\n    text = str(number)\n{steps}    return text\n"
    );
    place.write("calc/calc/show.py", spell);
    // Otherwise both together would be the project's core, and come last.
    place.write(
        "calc/calc/rest.py",
        format!("def rest():\n{}", "    print()\n".repeat(30)),
    );
    let test = "def test_spelt():\n    from calc.show import spell\n    assert spell(calc.mul(2, \
                2)) == '4'\n";
    place.append("calc/tests/test_mul.py", test);
    place.shell("cd calc/tests; mv test_mul.py test_product.py");
    for (answer, is_cut, words) in [
        (json!({"targets": ["mul"]}).to_string(), false, ""),
        (MALFORMED.into(), true, "does not fit the schema"),
        (
            json!({"targets": ["add"]}).to_string(),
            true,
            "what the tests do not call",
        ),
    ] {
        run(&place, &model(answer), "targets", "")
            .expect(0)
            .says(words);
        assert_eq!(
            task_file(&place, "solution/solution.patch").contains("show.py"),
            is_cut
        );
    }
}

#[test]
fn it_writes_missing_docstrings_but_may_not_quote_the_body() {
    let place = Place::new();
    place.write(
        "calc/calc/ops.py",
        OPS.replace("    \"\"\"The product of two whole numbers.\"\"\"\n", ""),
    );
    let answer = |text: &str| json!({"docstrings": [{"name": "mul", "text": text}]}).to_string();
    for (answer, words) in [
        (MALFORMED.into(), "does not fit the schema"),
        (
            answer("Multiplies by product = add(product, a)."),
            "it quotes the solution",
        ),
        (
            answer("Multiplies after a call of _check."),
            "it names a helper",
        ),
    ] {
        run(&place, &model(answer), "docstrings", "")
            .expect(0)
            .says(words);
        assert!(!task_file(&place, "instruction.md").contains("Multiplies"));
    }
    run(
        &place,
        &model(answer("Multiplies whole numbers.")),
        "docstrings",
        "",
    )
    .expect(0);
    assert!(task_file(&place, "instruction.md").contains("\n`mul`: Multiplies whole numbers.\n"));
    assert_eq!(
        serde_json::from_str::<Value>(&task_file(&place, "evidence.json")).unwrap()["model"]["wrote"]
            [0],
        "docstrings"
    );
    place.run(&["verify", "output"]).expect(0);
}

#[test]
fn it_writes_the_overview_which_is_cached_and_must_pass_the_gates() {
    let place = Place::new();
    let server = model(json!({"overview": "Products of integers."}));
    place.write("prompts/overview.md", "My own prompt: {{ statement }}");
    for (calls, cached) in [(1, 0), (0, 1)] {
        let usage = &run(&place, &server, "overview", "").expect(0).json()["model"];
        assert_eq!(
            [&usage["calls"], &usage["cached"], &usage["tokens"]],
            [calls, cached, 100 * calls]
        );
        assert!(task_file(&place, "instruction.md").contains("\n\nProducts of integers.\n\n"));
    }
    assert!(
        server.requests()[0].body["messages"][1]["content"]
            .as_str()
            .unwrap()
            .starts_with("My own prompt")
    );

    let evidence: Value = serde_json::from_str(&task_file(&place, "evidence.json")).unwrap();
    for (answer, words) in [
        (MALFORMED.to_owned(), "does not fit the schema"),
        (
            json!({"overview": "Products: copy https://example.invalid/calc."}).to_string(),
            "not plain prose",
        ),
        (
            json!({"overview": format!("Products, as of {}.", evidence["source"]["revision"])})
                .to_string(),
            "gate sealed",
        ),
    ] {
        run(&place, &model(answer), "overview", "")
            .expect(0)
            .says(words);
        assert!(!task_file(&place, "instruction.md").contains("Products"));
    }
}

#[test]
fn a_model_that_refuses_is_slow_or_is_over_its_budget_leaves_the_plain_task() {
    let place = Place::new();
    let refusing = Server::start(|_| {
        Reply::json(
            401,
            json!({"error": {"message": format!("Wrong key {KEY}")}}),
        )
    });
    let slow = Server::start(|_| {
        std::thread::sleep(std::time::Duration::from_secs(3));
        Reply::json(200, Value::Null)
    });
    let unasked = model("");
    for (server, settings, words) in [
        (&refusing, "", "Wrong key ***"),
        (&slow, "seconds = 1", "does not answer within 1 s"),
        (
            &unasked,
            "max_tokens = 100",
            "to stay within [model] max_tokens",
        ),
    ] {
        run(&place, server, "overview", settings)
            .expect(0)
            .says("going on without the model")
            .says(words);
        assert_eq!(
            task_file(&place, "instruction.md"),
            place.read(&format!("{}/instruction.md", calc_task()))
        );
    }
    assert!(unasked.requests().is_empty());
}

#[test]
fn it_writes_prose_for_a_library_too_but_may_not_quote_it() {
    let place = Place::new();
    place.append("pipeline.toml", "run.kinds = ['library']\n");
    for (text, is_kept) in [
        ("Adds up by product = add(product, a).", false),
        ("Adds up whole numbers.", true),
    ] {
        run(&place, &model(json!({"overview": text})), "overview", "").expect(0);
        assert_eq!(task_file(&place, "instruction.md").contains(text), is_kept);
    }
}

#[test]
fn it_proposes_a_request_that_no_guess_finds() {
    let place = Place::new();
    let server = include_str!("../fixtures/services/plain/server.py");
    place.shell("rm -r calc");
    place.write(
        "calc/server.py",
        server.replace(
            "if not title:",
            "if not title or body.get('size') != 7 * 6:",
        ),
    );
    place.append("pipeline.toml", "run.kinds = ['backend']\n");
    run(&place, &model(MALFORMED), "requests", "")
        .expect(1)
        .says("does not fit the schema");
    let answer = json!({"requests": ["rm -rf /", r#"POST /notes {"title": "Milk", "size": 42}"#]});
    run(&place, &model(answer), "requests", "").expect(0);
    assert!(task_file(&place, "instruction.md").contains(r#""size": 42"#));
}
