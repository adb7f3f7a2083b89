//! A file that only lies in the current folder weakens nothing, and no setting is ignored in
//! silence.

use crate::server::{Reply, Server};
use crate::support::*;

#[test]
fn a_submission_cannot_bring_its_own_settings() {
    let place = Place::new();
    let marker = place.path("escaped");
    let escape = format!("\nimport os\nos.system('touch {}')\n", marker.display());
    place
        .checkout(calc_task())
        .append("work/calc/ops.py", &escape);
    let grade = |arguments: &[&str]| {
        let mut command = place.command(&[&["grade", calc_task(), "-q"], arguments].concat());
        Ran::of(command.current_dir(place.path("work")))
    };

    // Not even a file that cannot be read spares it its verdict.
    place.write("work/pipeline.toml", "[[[");
    grade(&["--workspace", "."])
        .expect(1)
        .says("lies in the workspace");

    place
        .write("work/pipeline.toml", "run.sandbox = 'none'")
        .shell("git -C work diff >changes.patch");
    grade(&["--patch", "../changes.patch"])
        .expect(1)
        .says("cannot set [run] sandbox");
    assert!(!marker.exists());
    grade(&["--patch", "../changes.patch", "--config", "pipeline.toml"]).expect(1);
    assert!(marker.exists());
}

#[test]
fn a_clone_cannot_name_a_model_server_widen_its_limits_or_link_a_template_to_a_secret() {
    let place = Place::new();
    let server = Server::start(|_| Reply(500, vec![], "".into()));
    let run = |arguments: &[&str]| {
        let mut command = place.command(&[&["run", "."], arguments].concat());
        Ran::of(
            command
                .current_dir(place.path("calc"))
                .env("TASKMINE_MODEL_KEY", "secret"),
        )
    };
    place.write(
        "calc/pipeline.toml",
        format!("model.url = '{}/v1'", server.address),
    );
    run(&["--model", "mine"])
        .expect(2)
        .says("cannot set [model] url")
        .says("--config pipeline.toml");
    assert!(server.requests().is_empty());

    place.write(
        "calc/pipeline.toml",
        "[sources.calc.limits]\nbuild_seconds = 99999",
    );
    run(&[]).expect(2).says("cannot set [limits] build_seconds");

    place
        .write("pipeline.toml", "task.agent_network = 'open'")
        .shell("git init -q .");
    place
        .run(&["run", "calc"])
        .expect(2)
        .says("cannot set [task] agent_network");

    place.write("key", "secret").shell(
        "rm calc/pipeline.toml; mkdir calc/prompts; ln -s ../../key calc/prompts/feature.md",
    );
    run(&[]).expect(2).says("is a link to a file outside");
    assert!(!place.path("calc/output").exists());
}

#[test]
fn a_setting_that_has_no_effect_is_named() {
    let place = Place::new();
    place.write(
        "own.toml",
        "task.reward = 'passed'\nenvironment.extras = ['all']\nsources.clac.cut.seed = 1\n",
    );
    let checkout = place.run(&["checkout", calc_task(), "work", "--config", "own.toml"]);
    checkout
        .expect(0)
        .says("only `taskmine run` reads [environment] extras, [task] reward");
    place
        .run(&["checkout", calc_task(), "other", "--config", "absent.toml"])
        .expect(2)
        .says("absent.toml");

    let run = place
        .write("web/package.json", "{}")
        .write("web/a.js", "")
        .run(&["run", "web", "--config", "own.toml"]);
    run.says("settings for clac, which this run does not mine")
        .says("only Python projects use [environment] extras");
}
