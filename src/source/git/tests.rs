//! Checkouts, and repositories behind a small git server.

use std::io::Write as _;
use std::process::{Command, Stdio};

use super::github::GitHub;
use super::mirror::{Mirror, resolve};
use crate::base::fault::Blame;
use crate::source::Snapshot;
use crate::source::fixtures::{LIMITS, Playground, Request, blame, serve};

/// Serves the playground's repositories. The one named `private` needs the login `me:secret`.
fn serve_git(playground: &Playground) -> String {
    serve_git_unless(playground, |_| None)
}

/// The same, but `refuse` may give another status to any request.
fn serve_git_unless(
    playground: &Playground,
    mut refuse: impl FnMut(&Request) -> Option<&'static str> + Send + 'static,
) -> String {
    let root = playground.path("");
    serve(move |request| {
        if let Some(status) = refuse(request) {
            return (status.into(), Vec::new());
        }
        let name = request.path.split('/').nth(1).unwrap();
        if name == "private" && !request.headers.contains("bWU6c2VjcmV0") {
            return (
                "401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\"".into(),
                Vec::new(),
            );
        }
        if !root.join(name).exists() {
            return ("404 Not Found".into(), Vec::new());
        }
        let mut git = Command::new("git");
        git.args(["upload-pack", "--stateless-rpc"]);
        let (kind, start) = if request.path.contains("/info/refs") {
            git.arg("--advertise-refs");
            ("advertisement", "001e# service=git-upload-pack\n0000")
        } else {
            ("result", "")
        };
        let mut child = git
            .arg(root.join(name))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(&request.body)
            .unwrap();
        let body = [start.as_bytes(), &child.wait_with_output().unwrap().stdout].concat();
        (
            format!("200 OK\r\nContent-Type: application/x-git-upload-pack-{kind}"),
            body,
        )
    })
}

fn paths(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.tree.paths().collect()
}

fn add_submodule(playground: &Playground, folder: &str, address: &str, id: &str) {
    playground.commit(folder, &[("a.py", "")]);
    playground.git(
        folder,
        &[
            "update-index",
            "--add",
            "--cacheinfo",
            &format!("160000,{id},vendor/lib"),
        ],
    );
    playground.commit(
        folder,
        &[(
            ".gitmodules",
            &format!("[submodule \"lib\"]\n\tpath = vendor/lib\n\turl = {address}\n"),
        )],
    );
}

#[test]
fn a_checkout_gives_its_tracked_files_as_they_are_on_disk() {
    let playground = Playground::new();
    let id = playground.commit("app", &[("a.py", "old"), (".env", "KEY=1"), ("b/c.py", "")]);
    playground.git("app", &["tag", "app-v1.2"]);
    playground.write("app", &[("untracked.py", "")]);
    let clean = playground.fetch(&playground.text("app")).unwrap();
    assert_eq!(
        (paths(&clean), &clean.revision),
        (vec!["a.py", "b/c.py"], &id)
    );
    assert_eq!(
        (&*clean.date.to_string(), clean.version.as_deref()),
        ("2023-05-06", Some("1.2"))
    );

    fs_err::write(playground.path("app/a.py"), "new").unwrap();
    fs_err::rename(playground.path("app/b"), playground.path("outside")).unwrap();
    std::os::unix::fs::symlink("../outside", playground.path("app/b")).unwrap();
    let changed = playground.fetch(&playground.text("app")).unwrap();
    assert_eq!(
        (paths(&changed), changed.tree.text("a.py").unwrap()),
        (vec!["a.py"], "new".into())
    );
    assert!(changed.revision.starts_with("sha256:"));
    assert_eq!(
        playground.fetch(&playground.text("app@main")).unwrap().tree,
        clean.tree
    );
}

#[test]
fn revisions_resolve_alike_on_disk_and_on_a_server() {
    let playground = Playground::new();
    let first = playground.commit("app", &[("a.py", "")]);
    playground.git("app", &["tag", "--annotate", "--message=Release", "v1.0"]);
    playground.git("app", &["branch", "old/one"]);
    let second = playground.commit("app", &[("b.py", "")]);
    for url in [
        format!("file://{}", playground.text("app")),
        format!("http://{}/app", serve_git(&playground)),
    ] {
        for revision in ["v1.0", "old/one", &first, &first[..8]] {
            assert_eq!(
                playground
                    .fetch(&format!("{url}@{revision}"))
                    .unwrap()
                    .revision,
                first
            );
        }
        let newest = playground.fetch(&url).unwrap();
        assert_eq!(
            (&newest.revision, newest.version.as_deref()),
            (&second, Some("1.0"))
        );
        assert_eq!(newest.remote, url.starts_with("http"));
        assert_eq!(blame(playground.fetch(&format!("{url}@v9"))), Blame::Broken);
        assert_eq!(
            blame(playground.fetch(&format!("{url}@{}", "1".repeat(40)))),
            Blame::Broken
        );
        assert_eq!(
            blame(playground.fetch(&format!("{url}-missing"))),
            Blame::Broken
        );
    }
}

#[test]
fn a_branch_is_fetched_again_and_a_cached_pin_needs_no_server() {
    let playground = Playground::new();
    let url = format!("http://{}/app", serve_git(&playground));
    let first = playground.commit("app", &[("a.py", "")]);
    assert_eq!(playground.fetch(&url).unwrap().revision, first);
    let second = playground.commit("app", &[("b.py", "")]);
    assert_eq!(playground.fetch(&url).unwrap().revision, second);
    fs_err::remove_dir_all(playground.path("app")).unwrap();
    assert_eq!(
        paths(&playground.fetch(&format!("{url}@{first}")).unwrap()),
        ["a.py"]
    );
}

#[test]
fn submodules_are_read_but_never_from_a_local_path_that_a_server_names() {
    let playground = Playground::new();
    let host = serve_git(&playground);
    let id = playground.commit("lib", &[("lib.py", "")]);
    add_submodule(&playground, "relative", "../lib", &id);
    add_submodule(&playground, "absolute", &playground.text("lib"), &id);
    for source in [
        format!("http://{host}/relative"),
        format!("file://{}", playground.text("absolute")),
    ] {
        assert_eq!(
            paths(&playground.fetch(&source).unwrap()),
            [".gitmodules", "a.py", "vendor/lib/lib.py"]
        );
    }
    assert_eq!(
        blame(playground.fetch(&format!("http://{host}/absolute"))),
        Blame::Unsuitable
    );
}

#[test]
fn a_login_is_used_and_never_shown() {
    let playground = Playground::new();
    let host = serve_git(&playground);
    playground.commit("private", &[("a.py", "")]);
    let url = format!("http://{host}/private");
    assert_eq!(
        playground
            .fetch(&format!("http://me:secret@{host}/private"))
            .unwrap()
            .spec,
        url
    );
    let error = playground
        .fetch(&format!("http://me:wrong@{host}/private"))
        .unwrap_err();
    assert_eq!(Blame::of(&error), Blame::Broken, "{error}");
    assert!(!error.to_string().contains("wrong"));

    let mirror = fs_err::read_dir(playground.cache.root().join("git"))
        .unwrap()
        .flatten()
        .find(|entry| entry.path().is_dir());
    let helper = "!echo username=me; echo password=secret; true";
    playground.git(
        mirror.unwrap().path().to_str().unwrap(),
        &["config", "credential.helper", helper],
    );
    assert_eq!(paths(&playground.fetch(&url).unwrap()), ["a.py"]);
}

#[test]
fn an_empty_repository_is_unsuitable() {
    let playground = Playground::new();
    playground.git("", &["init", "--bare", "empty"]);
    for source in [
        playground.text("empty"),
        format!("http://{}/empty", serve_git(&playground)),
    ] {
        assert_eq!(blame(playground.fetch(&source)), Blame::Unsuitable);
    }
}

#[test]
fn the_git_program_fills_a_mirror() {
    let playground = Playground::new();
    let id = playground.commit("app", &[("a.py", "")]);
    let url = playground.text("app");
    let mirror = Mirror::open(&url, &playground.cache, LIMITS, false).unwrap();
    assert_eq!(
        blame(
            Mirror::open(&playground.text("gone"), &playground.cache, LIMITS, false)
                .unwrap()
                .holding(None)
        ),
        Blame::Broken
    );
    assert_eq!(
        resolve(
            &mirror.holding(None).unwrap(),
            super::mirror::DEFAULT_BRANCH
        )
        .unwrap()
        .to_string(),
        id
    );
}

#[test]
fn a_limit_on_fetches_is_waited_out_and_then_blamed_on_the_server() {
    let playground = Playground::new();
    let id = playground.commit("app", &[("a.py", "")]);
    let mut refusals = vec!["429 Too Many Requests"; 2];
    let host = serve_git_unless(&playground, move |_| refusals.pop());
    assert_eq!(
        playground
            .fetch(&format!("http://{host}/app"))
            .unwrap()
            .revision,
        id
    );

    let host = serve_git_unless(&playground, |_| Some("429 Too Many Requests"));
    let error = playground.fetch(&format!("http://{host}/app")).unwrap_err();
    assert!(
        Blame::of(&error) == Blame::Machine && error.to_string().contains("limits how much"),
        "{error}"
    );
}

#[test]
fn github_gets_the_token_at_once_and_its_401_for_a_public_repository_is_a_limit() {
    let playground = Playground::new();
    playground.commit("app", &[("a.py", "")]);
    // `x-access-token:abc`
    let has_token = |request: &Request| request.headers.contains("eC1hY2Nlc3MtdG9rZW46YWJj");
    let host = serve_git_unless(&playground, move |request| match &*request.path {
        "/app" => Some("200 OK"),
        "/gone" => Some("404 Not Found"),
        _ if has_token(request) => None,
        _ => Some("401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"git\""),
    });
    let fetch = |name: &str, address: &str, token: Option<&str>| {
        let url = format!("http://{host}/{name}");
        let mut mirror = Mirror::open(&url, &playground.cache, LIMITS, false).unwrap();
        mirror.github = GitHub {
            address: format!("http://{address}/"),
            token: token.map(Into::into),
        };
        mirror.holding(None)
    };
    assert_eq!(blame(fetch("app", &host, None)), Blame::Machine);
    assert_eq!(blame(fetch("gone", &host, None)), Blame::Broken);
    assert_eq!(
        blame(fetch("app", "another.test", Some("abc"))),
        Blame::Broken
    );
    assert!(resolve(&fetch("app", &host, Some("abc")).unwrap(), "main").is_some());
}

#[test]
fn a_login_that_only_the_git_program_knows_is_used() {
    let playground = Playground::new();
    let id = playground.commit("private", &[("a.py", "")]);
    let url = format!("http://{}/private", serve_git(&playground));
    assert_eq!(blame(playground.fetch(&url)), Blame::Broken);
    let mirrors = fs_err::read_dir(playground.cache.root().join("git"))
        .unwrap()
        .flatten();
    let mirror = mirrors
        .map(|entry| entry.path())
        .find(|path| path.is_dir())
        .unwrap();
    playground.git(
        mirror.to_str().unwrap(),
        &[
            "config",
            "http.extraHeader",
            "Authorization: Basic bWU6c2VjcmV0",
        ],
    );
    assert_eq!(playground.fetch(&url).unwrap().revision, id);
}
