//! `agent` tasks, from a small pack of the user's own.

use std::path::Path;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::reward::with_partial_reward;
use crate::server::{Reply, Request, Server};
use crate::support::*;

const KEY: &str = "sk-secret0123456789";
const MODELS: &str = "agent.models = { small = [1, 4] }\n";

/// Misbehaves with the first five customers, each time in another way, and is the reference agent
/// with the rest.
const UNRULY: &str = r#"
import json, os, sys, time, urllib.request
with open("/testbed/visits", "a+") as visits:
    visits.write(".")
    turn = visits.tell()
if turn == 1:
    raise SystemExit(open("/tests/customers.json").read())
elif turn == 2:
    time.sleep(600)
elif turn == 3:
    while True: sys.stdout.write("x" * 4096)
elif turn == 4:
    while True:
        try: urllib.request.urlopen(os.environ["BUSINESS_URL"] + "/api/loans")
        except OSError: pass
elif turn == 5:
    print("Hello!")
"#;

fn with_pack(settings: &str) -> Place {
    let place = Place::new();
    copy(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/library-pack"),
        &place.path("my-pack"),
    );
    place.write("pipeline.toml", format!("agent.held = 1\n{settings}"));
    place
}

/// No test may change it. Its network is closed, so that in Harbor each container has a loopback of
/// its own.
pub fn agent_task() -> &'static str {
    static TASK: LazyLock<String> = LazyLock::new(|| {
        let place =
            with_pack("agent.faults = 9\nagent.inherited = true\ntask.agent_network = 'closed'\n");
        place
            .run(&["run", "domain:./my-pack", "--seed", "3", "-v"])
            .expect(0)
            .says("1 with tests that pass, 1 traced");
        let kept = Path::new(env!("CARGO_TARGET_TMPDIR")).join("agent-task");
        let _ = std::fs::remove_dir_all(&kept);
        copy(Path::new(&place.tasks("output")[0]), &kept);
        kept.to_str().unwrap().to_owned()
    });
    &TASK
}

fn solved(place: &Place, task: &str) {
    place.checkout(task).shell(&format!(
        "cd work && git apply {task}/solution/solution.patch"
    ));
}

fn exec(place: &Place, task: &str, words: &[&str]) -> Ran {
    place.run(&[&["exec", task, "--workspace", "work", "--"], words].concat())
}

#[test]
fn a_pack_gives_a_task_whose_rules_and_faults_all_matter() {
    let place = Place::new();
    let task = agent_task();
    let evidence = place.json(&format!("{task}/evidence.json"));
    assert_eq!(
        (&evidence["kind"], &evidence["source"]["spec"]),
        (&json!("agent"), &json!("domain:my-pack"))
    );
    assert_eq!(strings(&evidence["agent"]["faults"]).len(), 9);
    assert!(strings(&evidence["fail_to_pass"]).len() >= 40);
    let gates = &evidence["gates"];
    assert!(
        gates["strong"]["killed"].as_u64() > Some(25) && gates["strong"]["survivors"] == json!([]),
        "{gates}"
    );
    assert_eq!(gates["honest"]["stubs"]["nothing"]["passed"], 0);

    place.shell(&format!("mkdir -p set/tasks && cp -R {task} set/tasks"));
    place.run(&["report", "set"]).expect(0);
    place
        .run(&["export", "set", "--format", "swebench", "--to", "rows"])
        .expect(1)
        .says("starts no client");
}

#[test]
fn the_builder_reaches_the_client_and_the_practice_customers_and_none_of_their_files() {
    let place = Place::new();
    let task = agent_task();
    let ledger = place.json(&format!("{task}/tests/ledger.json"));
    let held = ledger["held"].as_object().unwrap().values().next().unwrap();
    let topic = held["lead"][1].as_str().unwrap();
    let sentence = held["sentences"][0].as_str().unwrap();
    solved(&place, task);
    let ask = |question: &str| exec(&place, task, &["python", "ask.py", question]).expect(0);
    ask(&format!(
        "Could you explain {} to me?",
        topic.to_uppercase()
    ))
    .says(sentence);
    ask("Is anything about renewing a loan unwritten?").says(topic);
    ask("What is the renewal fee?").says("is in the records");
    ask("Why do I get a 504?").says("Idempotency-Key");
    for sandbox in ["bubblewrap"]
        .into_iter()
        .chain(has_engine().then_some("docker"))
    {
        let look = "python practice.py 1 2 && ! cat /tests/client.json && ! cat \
             /proc/$PPID/cwd/client.json && exit 7";
        let words = [
            "exec",
            task,
            "--sandbox",
            sandbox,
            "--workspace",
            "work",
            "--",
            "sh",
            "-c",
            look,
        ];
        place.run(&words).expect(7).says("2 of 2 passed");
    }
}

#[test]
fn an_agent_that_always_hangs_is_not_waited_for_in_every_conversation() {
    let place = Place::new();
    copy(Path::new(agent_task()), &place.path("task"));
    let plan = place
        .read("task/tests/plan.json")
        .replace("\"seconds\": 20", "\"seconds\": 3");
    place
        .allow_edits("task")
        .write("task/tests/plan.json", plan);
    place
        .checkout("task")
        .write("work/agent/main.py", "import time\ntime.sleep(999)\n");
    let verdict = place.grade("task", &["--workspace", "work"]);
    assert_eq!(
        verdict["message"],
        "3 conversations in a row did not end within 3 s"
    );
}

#[test]
fn an_agent_that_crashes_hangs_or_floods_fails_that_conversation_only() {
    let place = Place::new();
    copy(Path::new(agent_task()), &place.path("task"));
    place.allow_edits("task");
    place.write(
        "task/tests/plan.json",
        place
            .read("task/tests/plan.json")
            .replace("\"seconds\": 20", "\"seconds\": 6"),
    );
    solved(&place, agent_task());
    let reference = place.read("work/agent/main.py");
    place.write("work/agent/reference.py", reference);
    place.write(
        "work/agent/main.py",
        format!("{UNRULY}else:\n    import reference\n    reference.main()\n"),
    );
    let verdict = place.grade("task", &["--workspace", "work"]);
    let failures = verdict["failures"].as_array().unwrap();
    let expected = [
        "Permission denied",
        "within 6 s",
        "longer than 64 KiB",
        "200 requests",
        "not a line of JSON",
    ];
    assert_eq!(failures.len(), expected.len(), "{verdict}");
    for (failure, expected) in failures.iter().zip(expected) {
        assert!(
            failure["message"].as_str().unwrap().contains(expected),
            "{failure}"
        );
    }
}

fn solved_wastefully(place: &Place, task: &str) {
    solved(place, task);
    let wasteful = "    [api.send('/api/loans/none') for _ in range(9)]\n    main()";
    place.write(
        "work/agent/main.py",
        place
            .read("work/agent/main.py")
            .replace("    main()", wasteful),
    );
}

#[test]
fn the_verdict_names_a_broken_rule_and_an_overspent_budget() {
    let place = Place::new();
    let task = agent_task();
    solved(&place, task);
    place.shell("sed -i '/(\"rare_books\"/d' work/agent/rules.py");
    let verdict = place.grade(task, &["--workspace", "work"]);
    assert_eq!(
        verdict["agent"]["broken_rules"],
        json!({"rare_books": verdict["failures"].as_array().unwrap().len()})
    );

    solved_wastefully(&place, task);
    let verdict = place.grade(task, &["--workspace", "work"]);
    assert_eq!(
        [&verdict["status"], &verdict["reward"], &verdict["passed"]],
        [&json!("unresolved"), &json!(0), &json!(1.0)]
    );
    let [spend, budget, score] = ["mean_spend", "budget", "penalised_score"]
        .map(|it| verdict["agent"][it].as_f64().unwrap());
    assert!(
        spend > budget && (score - (2.0 - spend / budget)).abs() < 0.001,
        "{verdict}"
    );
}

#[test]
fn refusing_everybody_earns_nothing_and_overspending_costs_a_part() {
    let place = Place::new();
    let task = with_partial_reward(&place, agent_task());
    // The gate `honest` tallies only the reason that passes most.
    for reason in ["identity", "reserved"] {
        let refusing = format!(
            "import sys\nfor _ in sys.stdin: print('{{\"act\": \"refuse\", \"reason\": \
             \"{reason}\"}}')\n"
        );
        let verdict = place
            .checkout(task)
            .write("work/agent/main.py", refusing)
            .grade(task, &["--workspace", "work"]);
        assert!(
            verdict["passed"].as_f64() > Some(0.0) && verdict["reward"] == 0,
            "{verdict}"
        );
    }

    solved_wastefully(&place, place.path(task).to_str().unwrap());
    let verdict = place.grade(task, &["--workspace", "work"]);
    let [spend, budget] = ["mean_spend", "budget"].map(|it| verdict["agent"][it].as_f64().unwrap());
    assert!(
        (budget / spend - 0.001..1.0).contains(&verdict["reward"].as_f64().unwrap()),
        "{verdict}"
    );
}

#[test]
fn verify_finds_a_lost_record_a_leaked_rule_and_a_rule_that_nobody_meets() {
    let place = Place::new();
    copy(Path::new(agent_task()), &place.path("task"));
    let mut ledger = place.json("task/tests/ledger.json");
    let held = ledger["held"].as_object().unwrap().values().next().unwrap();
    place.append(
        "task/instruction.md",
        held["sentences"][0].as_str().unwrap(),
    );
    ledger["claims"][0]["quotes"][0][0] = json!("records/lost.txt");
    ledger["changes"] =
        json!([{"rule": "unmet", "line": "(\"unmet\", [], None, \"refuse\", \"limit\"),"}]);
    ledger["remedies"] = json!({});
    place
        .allow_edits("task")
        .write("task/tests/ledger.json", ledger.to_string());
    let ran = place
        .run(&["verify", "task"])
        .expect(1)
        .says("only the client should know");
    ran.says("records/lost.txt does not say")
        .says("no test fails with: rule unmet");
}

/// Plays a customer by the steps of its prompt, and opens in words that no script has.
fn play(request: &Request) -> String {
    let texts: Vec<_> = request.body["messages"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["content"].as_str().unwrap())
        .collect();
    match texts[0] {
        prompt if prompt.starts_with("Examples by key") => return "goal_renewal".into(),
        prompt if prompt.starts_with("You read what") => {
            return if texts[1].contains(": ") {
                "Yes."
            } else {
                "No."
            }
            .into();
        }
        prompt if !prompt.starts_with("You are a customer") => return "Ask me anything.".into(),
        _ => {}
    }
    let steps: Vec<_> = texts[0].split("Say, in effect: \"").collect();
    let heard: Vec<_> = texts[1..].iter().step_by(2).collect();
    let step = heard.iter().filter(|it| !it.starts_with("Wh")).count();
    let about = heard
        .last()
        .unwrap()
        .split([' ', ','])
        .find(|it| ["customer", "email", "postcode", "loan", "receipt"].contains(it));
    match (
        steps.get(step),
        about.filter(|_| heard.last().unwrap().starts_with("Wh")),
    ) {
        (None, _) => "[END]".into(),
        (Some(_), Some(about)) => {
            let known = steps[..=step].concat();
            let facts = known
                .rsplit_once(&format!("If asked for {about}: "))
                .unwrap()
                .1
                .lines()
                .next()
                .unwrap();
            facts.rsplit("yourself: ").next().unwrap().into()
        }
        _ if step == 1 => "Kindly prolong my borrowing.".into(),
        (Some(text), None) => text.split("\"\n").next().unwrap().into(),
    }
}

#[test]
fn a_model_plays_the_customers_and_the_agents_own_tokens_are_metered() {
    let server = Server::start(|request| {
        let usage = json!({"prompt_tokens": 1000, "completion_tokens": 250, "total_tokens": 1250});
        Reply::json(
            200,
            json!({"choices": [{"message": {"content": play(request)}}], "usage": usage}),
        )
    });
    let place = with_pack(&format!("{MODELS}agent.voice = true\nagent.faults = 0\n"));
    place
        .run(&["run", "domain:./my-pack", "--seed", "3", "-v"])
        .expect(0);
    let task = &place.tasks("output")[0];
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["agent"]["repeatable"],
        false
    );
    place
        .run(&["grade", task, "--solution"])
        .expect(3)
        .says("no model server is set");

    place.append(
        "pipeline.toml",
        &format!(
            "model.name = 'actor'\nmodel.url = '{}/v1'\n",
            server.address
        ),
    );
    let named = |words: &[&str]| {
        place.command(&[&words[..1], &["--config", "pipeline.toml"], &words[1..]].concat())
    };
    let run = |words: &[&str]| Ran::of(named(words).env("TASKMINE_MODEL_KEY", KEY));
    let verdict: Value = run(&["grade", task, "--solution", "--json"])
        .expect(0)
        .json();
    let requests = server.requests();
    let total = verdict["fail_to_pass"]["total"].as_u64().unwrap() as usize;
    assert!(requests.iter().all(|it| it.authorization.ends_with(KEY)));
    assert_eq!(
        requests
            .iter()
            .filter(|it| it.body["model"] == "small")
            .count(),
        total
    );
    assert_eq!(verdict["agent"]["repeatable"], false);

    place
        .run(&["checkout", task, "work", "--config", "pipeline.toml"])
        .expect(0);
    place.shell(&format!(
        "cd work && git apply {task}/solution/solution.patch"
    ));
    let script = "python ask.py hello && env && cd agent && python -c \"import api; \
         print([api.send('/v1/chat/completions', {'model': it, 'messages': [{'content': ''}]})[0] \
         for it in ('small', 'actor')]); print(api.send('/practice/start', {'customer': 1}) and \
         api.send('/v1/chat/completions', {'model': 'small', 'messages': [{'content': \
         ''}]}) and api.send('/practice/reply', []))\"";
    let ran = run(&[
        "exec",
        task,
        "--workspace",
        "work",
        "--",
        "sh",
        "-c",
        script,
    ])
    .expect(0);
    // One turn, and 1,000 tokens in and 250 out at a credit each.
    assert!(
        !ran.says("Ask me anything.")
            .says("[200, 404]")
            .says("'spend': 3.0")
            .out
            .contains(KEY)
    );

    place.write(
        "work/agent/main.py",
        "import sys\nfor _ in sys.stdin: print('{\"text\": \"Done.\"}')\n",
    );
    assert_eq!(
        run(&["grade", task, "--workspace", "work", "--json"])
            .expect(1)
            .json()["passed"],
        0.0
    );
}

#[test]
fn a_wrong_pack_or_kind_is_refused() {
    let place = with_pack("");
    place
        .run(&["run", "domain:bnak"])
        .expect(2)
        .says("airline, bank, retail");
    place
        .run(&["run", "domain:./none"])
        .expect(2)
        .says("does not exist");
    place
        .run(&["run", "domain:bank", "--kinds", "feature"])
        .expect(1)
        .says("use --kinds agent");
    place.append("my-pack/pack.toml", "colour = 'red'\n");
    place
        .run(&["run", "domain:./my-pack/pack.toml"])
        .expect(2)
        .says("unknown field `colour`")
        .says("rules.rare_books");
}
