//! Images, clean-up, and an engine that fails.

use std::io::{Read as _, Write as _};
use std::net::TcpListener;
use std::os::unix::net::{UnixListener, UnixStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::support::*;

/// With a cache of its own, a test owns its images and containers alone.
fn alone(place: &Place, arguments: &[&str]) -> Command {
    let mut command = place.command(arguments);
    command.env("TASKMINE_CACHE", place.path("cache"));
    command
}

/// Answers each HTTP request on a port of its own with what `answer` makes of the request's head.
fn serve(answer: impl Fn(&str) -> String + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut head = [0; 8192];
            let length = stream.read(&mut head).unwrap_or_default();
            let _ = stream.write_all(answer(&String::from_utf8_lossy(&head[..length])).as_bytes());
        }
    });
    port
}

fn reply(status: &str, body: &str) -> String {
    format!(
        "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{body}",
        body.len()
    )
}

struct Stopped(Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn an_image_holds_the_workspace_and_no_layer_holds_the_solution_or_a_secret() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    let asked = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&asked);
    let port = serve(move |head| {
        counter.fetch_add(
            usize::from(head.contains("Authorization: Basic")),
            Ordering::Relaxed,
        );
        reply("404 Not Found", "")
    });
    let bundle = std::env::var("SSL_CERT_FILE")
        .unwrap_or_else(|_| "/etc/ssl/certs/ca-certificates.crt".into());
    place.write("ca.pem", place.read(&bundle) + "\n# planted-secret\n");
    // The official image has no bytecode. To spare the time, this one lacks it only for one
    // package.
    place.write(
        "base/Dockerfile",
        "FROM python:3.12-trixie\nRUN rm -r /usr/local/lib/python3.12/json/__pycache__\n",
    );
    place.shell("docker build -q --network none -t uncompiled base");
    place.write("base.toml", "environment.base_image = 'uncompiled'");
    let mut build = alone(
        &place,
        &[
            "build",
            calc_task(),
            "--prefix",
            "layers",
            "--config",
            "base.toml",
        ],
    );
    build
        .env(
            "PIP_EXTRA_INDEX_URL",
            format!("http://me:planted-secret@127.0.0.1:{port}/simple"),
        )
        .env("PIP_CERT", place.path("ca.pem"));
    let image = Ran::of(&mut build).expect(0).out.trim().to_owned();
    assert!(asked.load(Ordering::Relaxed) > 0);

    let inside = place.shell(&format!(
        "docker run --rm --network none {image} sh -c 'git status --short; \
         git log --oneline | wc -l; calc'"
    ));
    assert_eq!(inside, "1\n5\n");
    let hidden = &crate::checks::checks(&place, calc_task(), true)[0]["id"];
    let found = place.shell(&format!(
        "docker save {image} | grep -aoF -e 'remaining //= 2' -e {hidden} -e planted-secret -e \
         'The product of two whole' | sort -u"
    ));
    assert_eq!(found, "The product of two whole\n");
    let histories = "for id in $(docker images -q -f dangling=true); \
         do docker history --no-trunc $id || true; done";
    assert!(
        !place
            .shell(histories)
            .contains(&format!("planted-secret@127.0.0.1:{port}"))
    );
    let compiled = format!(
        "docker run --rm --network none {image} ls /usr/local/lib/python3.12/json/__pycache__"
    );
    assert!(place.shell(&compiled).contains("decoder.cpython-312.pyc"));

    place.shell("docker tag stand-in-debian not-ours");
    Ran::of(&mut alone(&place, &["clean"]))
        .expect(0)
        .says(&format!("image {image}"));
    assert_eq!(
        place.shell("docker images -q layers; docker images -q not-ours | wc -l"),
        "1\n"
    );
    assert_eq!(
        Ran::of(&mut alone(&place, &["clean", "--json"])).json()["items"],
        serde_json::json!([])
    );
}

#[test]
fn a_reward_that_the_agent_wrote_in_its_own_container_is_cleared() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    let image = place.run(&["build", calc_task()]).expect(0).out;
    let agent = "mkdir -p /logs/verifier; cd /logs/verifier; echo 1 | tee reward.txt reward.json";
    let verifier = "tar -x -C /; /tests/test.sh >/dev/null; ls; tr -d \" \\n\" < reward.json";
    let run = format!(
        "docker run -i --rm --network none {} sh -c '{agent} >/dev/null; {verifier}'",
        image.trim()
    );
    assert_eq!(
        place.shell(&format!("tar -c -C {} tests | {run}", calc_task())),
        "reward.json\nverdict.json\n{\"reward\":0}"
    );
}

#[test]
fn images_are_pushed_to_a_registry() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    let address = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let settings = format!(
        "version: 0.1\nstorage: {{filesystem: {{rootdirectory: {:?}}}}}\n\
         http: {{addr: '{address}'}}\n",
        place.path("store")
    );
    let mut registry = Command::new("docker-registry");
    registry
        .arg("serve")
        .arg(place.write("registry.yml", settings).path("registry.yml"));
    let _registry = Stopped(
        registry
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap(),
    );
    wait_until("the registry listens", || {
        std::net::TcpStream::connect(address).is_ok()
    });

    let image = place
        .run(&[
            "build",
            calc_task(),
            "--prefix",
            &format!("{address}/tasks"),
            "--push",
        ])
        .expect(0)
        .out;
    let tag = image.trim().rsplit(':').next().unwrap();
    assert!(
        place
            .path(&format!(
                "store/docker/registry/v2/repositories/tasks/_manifests/tags/{tag}"
            ))
            .exists()
    );
    place
        .run(&["build", calc_task(), "--push"])
        .expect(2)
        .says("--prefix");
}

#[test]
fn a_missing_base_image_and_a_failed_step_are_the_machines_fault() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    let port = serve(|_| reply("404 Not Found", "{}"));
    place.write(
        "base.toml",
        format!("environment.base_image = '127.0.0.1:{port}/python:{{python}}'"),
    );
    let ran = place
        .run(&["build", calc_task(), "--config", "base.toml"])
        .expect(3);
    ran.says(&format!("the base image 127.0.0.1:{port}/python:3.12."));
    place.write("base.toml", "environment.base_image = 'stand-in-debian'");
    let grade = [
        "grade",
        calc_task(),
        "--solution",
        "--sandbox",
        "docker",
        "--json",
        "--config",
        "base.toml",
    ];
    let ran = place.run(&grade).expect(3);
    assert_eq!(
        ran.says("does not build")
            .says("python3: not found")
            .says("log: ")
            .json()["status"],
        "error"
    );
}

#[test]
fn a_busy_registry_is_asked_again_and_a_full_disk_is_named() {
    let place = Place::new();
    let pulls = Arc::new(AtomicUsize::new(0));
    let counter = Arc::clone(&pulls);
    let port = serve(move |head| match head.lines().next().unwrap_or_default() {
        line if line.contains("/version") => reply("200 OK", r#"{"ApiVersion": "1.41"}"#),
        line if line.contains("/images/create") && counter.fetch_add(1, Ordering::Relaxed) < 2 => {
            reply(
                "500 Internal Server Error",
                r#"{"message": "toomanyrequests: slow down"}"#,
            )
        }
        line if line.contains("/images/create") => reply("200 OK", "{}\n"),
        line if line.contains("/images/python") && counter.load(Ordering::Relaxed) > 2 => {
            reply("200 OK", "{}")
        }
        line if line.contains("/networks")
            || line.contains("/images/") && counter.load(Ordering::Relaxed) <= 2 =>
        {
            reply("404 Not Found", "{}")
        }
        _ => reply(
            "500 Internal Server Error",
            r#"{"message": "write /var/lib/docker: no space left on device"}"#,
        ),
    });
    Ran::of(
        place
            .command(&["build", calc_task()])
            .env("DOCKER_HOST", format!("tcp://127.0.0.1:{port}")),
    )
    .expect(3)
    .says("its disk is full");
    assert_eq!(pulls.load(Ordering::Relaxed), 3);
}

#[test]
fn no_engine_and_a_refused_socket_are_explained() {
    let place = Place::new();
    drop(UnixListener::bind(place.path("dead.sock")).unwrap());
    for socket in ["none.sock", "dead.sock"] {
        let mut command = place.command(&["run", "calc", "--sandbox", "docker"]);
        let host = format!("unix://{}", place.path(socket).display());
        Ran::of(command.env("DOCKER_HOST", &host))
            .expect(3)
            .says(&format!("no Docker engine answers at {host}"));
    }
}

#[test]
fn the_engine_is_that_of_the_docker_commands_context_unless_a_host_is_set() {
    let place = Place::new();
    let [chosen, named] =
        ["chosen", "named"].map(|name| format!("unix://{}.sock", place.path(name).display()));
    let program = format!(
        "#!/bin/sh\n[ -z \"$DOCKER_CONTEXT\" ] || {{ echo \"context $DOCKER_CONTEXT: not found\"; \
         exit 1; }}\necho 'WARNING: an old plugin' >&2; echo 'context colima {chosen}'\n"
    );
    place
        .write("bin/docker", program)
        .shell("chmod +x bin/docker");
    let build = |variables: &[(&str, &str)]| {
        let mut command = place.command(&["build", calc_task()]);
        command
            .env("PATH", place.path("bin"))
            .env_remove("DOCKER_HOST")
            .env_remove("DOCKER_CONTEXT");
        Ran::of(command.envs(variables.iter().copied())).expect(3)
    };
    build(&[]).says(&format!("no Docker engine answers at {chosen}"));
    build(&[("DOCKER_HOST", &named)]).says(&format!("no Docker engine answers at {named}"));
    build(&[("DOCKER_CONTEXT", "gone")])
        .says("DOCKER_CONTEXT cannot be used (context gone: not found)");
}

#[test]
fn a_dockerfile_asks_only_for_what_a_providers_builder_uploads() {
    let place = Place::new();
    for (task, examples) in [
        (calc_task(), "examples.tar.gz\n"),
        (crate::services::plain_task(), ""),
    ] {
        let dockerfile = place.read(&format!("{task}/environment/Dockerfile"));
        assert!(
            dockerfile.starts_with("ARG BASE_IMAGE=python:3.12-trixie\n")
                && !dockerfile.contains("\nADD ")
        );
        let copies = dockerfile
            .lines()
            .filter_map(|line| line.strip_prefix("COPY "));
        let sources: Vec<_> = copies
            .filter(|it| !it.starts_with("--from"))
            .filter_map(|it| it.rsplit_once(' '))
            .collect();
        let sources = sources
            .iter()
            .map(|(source, _)| *source)
            .collect::<Vec<_>>()
            .join(" ");
        // It fails for a pattern that matches nothing.
        let found = place.shell(&format!(
            "cd {task}/environment; ls -d {sources} | grep -vx service"
        ));
        assert_eq!(
            found,
            format!("{examples}repo.tar.gz\nrequirements.lock\nunindexed.tar.gz\n")
        );
    }
}

/// Its build makes a library that needs a C library of the far future, unless it runs in a
/// container.
const COMPILES: &str = r#"import os, setuptools
symbol = b"GLIBC_2.17" if os.path.exists("/.dockerenv") else b"GLIBC_2.99"
machine = open("/bin/sh", "rb").read(20)
open("calc/fast.so", "wb").write(machine + b"\0" + symbol + b"\0")
setuptools.setup(name="calc", packages=["calc"], package_data={"calc": ["*.so"]})
"#;

#[test]
fn an_extension_that_would_not_load_in_the_image_is_compiled_there_or_gives_no_task() {
    let place = Place::new();
    // The cache may hold what an earlier run of this test compiled in the image, so the source has
    // to be new.
    let unique = format!("{COMPILES}\n# {}\n", place.path("").display());
    place
        .write("calc/pyproject.toml", "")
        .write("calc/setup.py", unique);
    let no_engine = format!("unix://{}", place.path("no.sock").display());
    let ran = Ran::of(
        place
            .command(&["run", "calc"])
            .env("DOCKER_HOST", no_engine),
    )
    .expect(3);
    ran.says("calc/fast.so needs GLIBC_2.99, which python:3.12-trixie lacks")
        .says("start a Docker engine");
    assert_eq!(place.tasks("output").len(), 0);
    if has_engine() {
        let task = place.mine();
        assert_eq!(
            place
                .checkout(&task)
                .shell("grep -ao 'GLIBC[_.0-9]*' work/calc/fast.so"),
            "GLIBC_2.17\n"
        );
        let check = format!("RUN test \"$(uname -m)\" = {} ||", std::env::consts::ARCH);
        assert!(
            place
                .read(&format!("{task}/environment/Dockerfile"))
                .contains(&check)
        );
    }
}

#[test]
fn auto_falls_back_to_docker_and_says_why() {
    if has_engine() {
        let mut command = Place::new().command(&["grade", calc_task(), "--solution"]);
        Ran::of(command.env("PATH", "/nowhere").current_dir("/"))
            .expect(0)
            .says("using Docker, because bubblewrap is not installed");
    }
}

/// Starts to grade a submission that sleeps, and gives the marker of its process.
fn grade_a_sleeper(place: &Place, number: u32, host: &str) -> (Child, String) {
    let marker = format!("{number}.{}", std::process::id());
    place.checkout(calc_task()).append(
        "work/calc/ops.py",
        &format!("import os\nos.system('sleep {marker}')\n"),
    );
    let mut command = place.command(&[
        "grade",
        calc_task(),
        "--workspace",
        "work",
        "--sandbox",
        "docker",
        "--json",
    ]);
    let child = command
        .env("DOCKER_HOST", host)
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until("the submission runs", || processes_with(&marker) > 0);
    (child, marker)
}

#[test]
fn no_container_outlives_a_signal_not_even_kill_9() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGKILL] {
        let (mut child, marker) = grade_a_sleeper(&place, 800, &place.docker_host());
        let find = format!(
            "for id in $(docker ps -q); do docker top $id 2>&1 | grep -qF {marker} && echo $id; \
             done; true"
        );
        let container = place.shell(&find);
        assert_eq!(container.lines().count(), 1);
        kill(Pid::from_raw(child.id().cast_signed()), signal).unwrap();
        assert!(!child.wait().unwrap().success());
        wait_until("the container is gone", || {
            !place.shell("docker ps -aq").contains(&container)
        });
        assert_eq!(processes_with(&marker), 0);
    }
}

#[test]
fn an_engine_that_dies_while_grading_gives_an_error_and_no_reward() {
    if !has_engine() {
        return;
    }
    let place = Place::new();
    let relay = UnixListener::bind(place.path("relay.sock")).unwrap();
    let real = place.docker_host();
    let (opened, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        for client in relay.incoming().flatten() {
            let engine = UnixStream::connect(real.trim_start_matches("unix://")).unwrap();
            for (from, to) in [(&client, &engine), (&engine, &client)] {
                let [mut from, mut to] = [from, to].map(|stream| stream.try_clone().unwrap());
                std::thread::spawn(move || {
                    std::io::copy(&mut from, &mut to).and(to.shutdown(std::net::Shutdown::Write))
                });
            }
            let _ = opened.send([client, engine]);
        }
    });
    let (child, marker) = grade_a_sleeper(
        &place,
        900,
        &format!("unix://{}", place.path("relay.sock").display()),
    );
    std::fs::remove_file(place.path("relay.sock")).unwrap();
    for stream in connections.try_iter().flatten() {
        let _ = stream.shutdown(std::net::Shutdown::Both);
    }

    let output = child.wait_with_output().unwrap();
    let verdict: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(
        output.status.code() == Some(3)
            && verdict["status"] == "error"
            && verdict["reward"].is_null(),
        "{verdict}"
    );
    wait_until("the submission has ended", || processes_with(&marker) == 0);
}
