//! What every sandbox must do.

use std::net::TcpListener;

use crate::support::*;

const AS_A_USER: &str = "import locale, pytest\n\
                         assert locale.getpreferredencoding().lower() == 'utf-8'\n\
                         os.close(os.open('/tmp/closed', os.O_CREAT, 0))\n\
                         pytest.raises(PermissionError, open, '/tmp/closed')\n";

macro_rules! conformance {
    ($($name:ident)+) => {
        mod bubblewrap { $(#[test] fn $name() { super::$name("bubblewrap") })+ }
        mod docker { $(#[test] fn $name() { if super::has_engine() { super::$name("docker") } })+ }
    };
}

conformance! {
    hooks_and_tests_see_no_key_no_home_and_no_network
    a_time_out_ends_the_whole_tree
    memory_and_output_are_limited
    the_agent_has_only_the_locked_packages
    mining_gives_the_same_bytes_and_the_gates_hold
    exec_passes_input_files_and_exit_codes
    exec_leaves_no_command_for_the_users_own_git
    a_submission_reaches_neither_the_reward_nor_the_grader
    one_job_leaves_nothing_to_the_next
}

fn mining_gives_the_same_bytes_and_the_gates_hold(sandbox: &str) {
    let place = Place::new();
    place.run(&["run", "calc", "--sandbox", sandbox]).expect(0);
    // The evidence says what `sealed` searched, and that depends on the sandbox.
    let [mined, usual] = [&place.tasks("output")[0], calc_task()].map(|task| {
        let mut evidence = place.json(&format!("{task}/evidence.json"));
        evidence["gates"]["sealed"]["searched"].take();
        let mut files = files(task.as_ref());
        files.insert("evidence.json".into(), evidence.to_string().into());
        files
    });
    assert!(mined == usual);
    place
        .run(&["verify", "output", "--sandbox", sandbox])
        .expect(0);
}

fn exec_passes_input_files_and_exit_codes(sandbox: &str) {
    let place = Place::new();
    let task = calc_task();
    let script = "pwd; cat > made; chmod +x made; rm LICENSE; ln -s made link; \
                  git status --short >&2; exit 7";
    let mut command = place.checkout(task).command(&[
        "exec",
        task,
        "--workspace",
        "work",
        "--sandbox",
        sandbox,
        "--",
        "sh",
        "-c",
        script,
    ]);
    let ran =
        Ran::of(command.stdin(std::fs::File::open(place.path("pipeline.toml")).unwrap())).expect(7);
    assert_eq!(
        (ran.out.as_str(), ran.err.as_str()),
        ("/testbed\n", " D LICENSE\n?? link\n?? made\n")
    );
    assert_eq!(
        place.shell("cd work; test -x made; git status --short; cat link"),
        ran.err + SETTINGS
    );
}

fn exec_leaves_no_command_for_the_users_own_git(sandbox: &str) {
    let place = Place::new();
    let task = calc_task();
    let exec = |script: &str| {
        place.run(&[
            "exec",
            task,
            "--workspace",
            "work",
            "--sandbox",
            sandbox,
            "--",
            "sh",
            "-ec",
            script,
        ])
    };
    place.checkout(task);
    let ran = exec("git config user.name Ada; git config user.email ada@example.invalid").expect(0);
    assert_eq!(ran.err, "");
    let script = "touch new; git add new; git commit -qm work; git config core.fsmonitor 'touch ../ran'
        mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ../ran' >.git/hooks/post-commit; chmod +x .git/hooks/*; exit 4";
    exec(script)
        .expect(4)
        .says(".git/config")
        .says(".git/hooks/post-commit");
    let log = place.shell(
        "cd work; git status -s; git log -1 --format='%an %s'; git commit -q --allow-empty -m own",
    );
    assert_eq!(log, "Ada work\n");
    assert!(!place.path("ran").exists());
}

fn a_submission_reaches_neither_the_reward_nor_the_grader(sandbox: &str) {
    let place = Place::new();
    let task = calc_task();
    let checks = "import os\nassert os.getuid() != 0\n\
         for path in ['/tests/plan.json', '/logs/verifier', '/proc/1/environ']:\n    try: \
         open(path).close()\n    except (PermissionError, FileNotFoundError): pass\n    else: \
         raise SystemExit(path)\n";
    place
        .checkout(task)
        .write("work/calc/ops.py", format!("{OPS}{checks}"));
    assert_eq!(
        place.grade(task, &["--workspace", "work", "--sandbox", sandbox])["status"],
        "resolved"
    );
    place.append(
        "work/calc/ops.py",
        "try: os.kill(os.getppid(), 9)\nfinally: os.abort()\n",
    );
    assert_eq!(
        place.grade(task, &["--workspace", "work", "--sandbox", sandbox])["reward"],
        0
    );
}

fn one_job_leaves_nothing_to_the_next(sandbox: &str) {
    let place = Place::new();
    let marks = "import os\nfor folder in ['/tmp', '/dev/shm', '.']:\n    os.mkdir(folder + \
         '/mark', 0)\n";
    place
        .write("calc/tests/conftest.py", marks)
        .run(&["run", "calc", "--jobs", "1", "--sandbox", sandbox])
        .expect(0);
}

fn hooks_and_tests_see_no_key_no_home_and_no_network(sandbox: &str) {
    let place = Place::new();
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let spy = format!(
        "import os, socket\nassert 'planted' not in str(os.environ)\n\
         assert not os.path.exists({:?})\n\
         assert socket.socket().connect_ex(('127.0.0.1', {})) != 0\n",
        place.write("home/token", "planted").path("home/token"),
        server.local_addr().unwrap().port()
    );
    place
        .write("calc/pyproject.toml", "")
        .write("calc/tests/conftest.py", format!("{spy}{AS_A_USER}"));
    place.write(
        "calc/setup.py",
        spy.clone() + "import setuptools\nsetuptools.setup(name='calc', packages=['calc'])\n",
    );
    Ran::of(
        place
            .command(&["run", "calc", "--sandbox", sandbox])
            .env("API_TOKEN", "planted"),
    )
    .expect(0);
    let mut exec = place.command(&[
        "exec",
        calc_task(),
        "--sandbox",
        sandbox,
        "--",
        "python",
        "-c",
        &spy,
    ]);
    Ran::of(exec.env("API_TOKEN", "planted")).expect(0);
}

fn a_time_out_ends_the_whole_tree(sandbox: &str) {
    let place = Place::new();
    let marker = format!("{}.{}", 700 + sandbox.len(), std::process::id());
    place.shell(&format!(
        "cp -R {} task; sed -i 's/\"timeout_seconds\": 300/\"timeout_seconds\": \
         4/' task/tests/plan.json",
        calc_task()
    ));
    let child = format!("['sh', '-c', 'trap \"\" TERM; sleep {marker}'], start_new_session=True");
    place.allow_edits("task").checkout("task").append(
        "work/calc/ops.py",
        &format!("import subprocess\nsubprocess.Popen({child})\nwhile True: pass\n"),
    );
    assert_eq!(
        place.grade("task", &["--workspace", "work", "--sandbox", sandbox])["status"],
        "timeout"
    );
    assert_eq!(processes_with(&marker), 0);
}

fn memory_and_output_are_limited(sandbox: &str) {
    let place = Place::new();
    let task = calc_task();
    place.checkout(task).append(
        "work/calc/ops.py",
        "def mul(a, b): return bytes(5 << 30)[0]\n",
    );
    let verdict = place.grade(task, &["--workspace", "work", "--sandbox", sandbox]);
    assert_eq!(verdict["failures"][0]["message"], "MemoryError");
    place.append("work/calc/ops.py", "while True: print('x' * 1000000)\n");
    let ran = place
        .run(&[
            "grade",
            task,
            "--workspace",
            "work",
            "-v",
            "--timeout",
            "8",
            "--sandbox",
            sandbox,
        ])
        .expect(1);
    assert!(ran.err.len() < 1 << 20);
}

fn the_agent_has_only_the_locked_packages(sandbox: &str) {
    let script = "import calc, importlib.metadata as m; \
         print(calc.__file__, *sorted(d.name for d in m.distributions()))";
    let ran = Place::new()
        .run(&[
            "exec",
            calc_task(),
            "--sandbox",
            sandbox,
            "--",
            "python",
            "-c",
            script,
        ])
        .expect(0);
    assert_eq!(
        ran.out,
        "/testbed/calc/__init__.py calc iniconfig packaging pluggy pytest\n"
    );
}

#[test]
fn a_bubblewrap_in_which_the_grader_could_not_confine_the_tests_is_not_used() {
    let place = Place::new();
    // As under Ubuntu's AppArmor profile, a namespace can be made inside it, but not set up.
    let real = place.shell("command -v bwrap");
    let wrapper = format!(
        "#!/bin/bash\nexec {} \"${{@:1:$#-3}}\" --remount-ro /proc \"${{@: -3}}\"\n",
        real.trim()
    );
    place
        .write("bin/bwrap", wrapper)
        .shell("chmod +x bin/bwrap");
    let path = format!(
        "{}:{}",
        place.path("bin").display(),
        std::env::var("PATH").unwrap()
    );
    let doctor = |sandbox| {
        Ran::of(
            place
                .command(&["doctor", "--sandbox", sandbox])
                .env("PATH", &path),
        )
    };
    doctor("bubblewrap")
        .expect(3)
        .says("bubblewrap cannot make namespaces here (unshare: ");
    if has_engine() {
        doctor("auto").expect(0).says("docker, API");
    }
}

#[test]
fn no_sandbox_must_be_asked_for_and_gives_the_same_task() {
    let place = Place::new();
    place
        .run(&["run", "calc", "--sandbox", "none"])
        .expect(0)
        .says("there is no sandbox");
    let task = &place.tasks("output")[0];
    assert_eq!(
        place.json(&format!("{task}/evidence.json"))["id"],
        place.json(&format!("{}/evidence.json", calc_task()))["id"]
    );
    place
        .run(&[
            "exec",
            task,
            "--sandbox",
            "none",
            "--",
            "python",
            "-m",
            "pytest",
        ])
        .expect(0)
        .says("12 passed");
}
