//! Indexes on a small local server.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use jiff::civil::date;
use serde_json::json;

use super::Index;
use crate::base::digest::sha256;
use crate::base::fault::Blame;
use crate::base::tree::Tree;
use crate::source::Spec;
use crate::source::fixtures::{LIMITS, Playground, Reply, Request, blame, serve};

fn archive() -> Vec<u8> {
    Tree::of(&[("my_calc/calc.py", "x")]).to_tar_gz().unwrap()
}

fn answer(request: &Request) -> Reply {
    let file = |name: &str, year: u32, yanked: bool| {
        let hash = if name.contains("0.1") {
            sha256(b"other")
        } else {
            sha256(&archive())
        };
        json!({"filename": name, "url": format!("/files/{name}"), "hashes": {"sha256": hash},
               "upload-time": format!("{year}-03-04T05:06:07.1Z"), "yanked": yanked})
    };
    let files = [
        file("my_calc-0.1.tar.gz", 2018, false),
        file("my_calc-0.2-py3-none-any.whl", 2019, false),
        file("My-Calc-1.9.tar.gz", 2021, false),
        file("my_calc-1.10.tar.gz", 2022, false),
        file("my_calc-2.0.tar.gz", 2023, true),
        file("my_calc-3.0rc1.tar.gz", 2024, false),
    ];
    match &*request.path {
        "/simple/my-calc/" => (
            "200 OK".into(),
            json!({ "files": files }).to_string().into(),
        ),
        path if path.starts_with("/files/") => ("200 OK".into(), archive()),
        _ => ("404 Not Found".into(), Vec::new()),
    }
}

fn index(answer: impl FnMut(&Request) -> Reply + Send + 'static) -> Index {
    Index::at(&format!("http://me:s%40cret@{}/simple", serve(answer)))
}

#[test]
fn the_newest_final_release_is_chosen_and_dated_by_its_upload() {
    let playground = Playground::new();
    let index = index(answer);
    let snapshot = crate::source::fetch(
        &Spec::parse("pypi:My_Calc").unwrap(),
        &playground.cache,
        &index,
        LIMITS,
    )
    .unwrap();
    assert_eq!(
        (&*snapshot.spec, snapshot.date, snapshot.remote),
        ("pypi:my-calc==1.10", date(2022, 3, 4), true)
    );
    assert_eq!(snapshot.tree, Tree::of(&[("calc.py", "x")]));
    let version = |pin, last| {
        index
            .sdist(&playground.cache, "my-calc", pin, last, LIMITS)
            .unwrap()
            .version
    };
    assert_eq!(version(None, Some(date(2021, 3, 4))), "1.9");
    assert_eq!(version(Some("2.0.0"), None), "2.0");
    assert_eq!(
        index
            .wheel(&playground.cache, "my-calc", &|name| name.contains("any"))
            .unwrap(),
        archive()
    );
    assert_eq!(
        blame(index.wheel(&playground.cache, "my-calc", &|_| false)),
        Blame::Broken
    );
}

#[test]
fn each_failure_has_its_blame() {
    let playground = Playground::new();
    let index = index(answer);
    let blamed =
        |name, version| blame(index.sdist(&playground.cache, name, Some(version), None, LIMITS));
    assert_eq!(
        [
            blamed("other", "1.9"),
            blamed("my-calc", "7"),
            blamed("my-calc", "0.2")
        ],
        [Blame::Broken; 3]
    );
    assert_eq!(blamed("my-calc", "0.1"), Blame::Machine);
}

#[test]
fn a_cached_pin_outlives_the_server_and_a_damaged_one_is_replaced() {
    let playground = Playground::new();
    let down = Arc::new(AtomicBool::new(false));
    let is_down = Arc::clone(&down);
    let index = index(move |request| {
        if is_down.load(Ordering::SeqCst) {
            ("503 Unavailable".into(), Vec::new())
        } else {
            answer(request)
        }
    });
    let get = |version| index.sdist(&playground.cache, "my-calc", version, None, LIMITS);
    get(None).unwrap();
    let entries = walkdir::WalkDir::new(playground.cache.root())
        .into_iter()
        .flatten();
    for entry in entries.filter(|entry| entry.file_name() == "file") {
        fs_err::write(entry.path(), "").unwrap();
    }
    assert_eq!(get(None).unwrap().sha256, sha256(&archive()));
    down.store(true, Ordering::SeqCst);
    assert_eq!(get(Some("1.10")).unwrap().date, date(2022, 3, 4));
    let error = get(None).unwrap_err();
    assert_eq!(Blame::of(&error), Blame::Machine);
    assert!(
        error.to_string().contains("503") && !error.to_string().contains("cret"),
        "{error}"
    );
}

#[test]
fn a_rate_limit_is_waited_out() {
    let mut refusals = vec!["500 Error", "429 Slow down\r\nRetry-After: 1"];
    let index = index(move |request| {
        refusals
            .pop()
            .map_or_else(|| answer(request), |status| (status.into(), Vec::new()))
    });
    let started = Instant::now();
    assert_eq!(
        index
            .sdist(&Playground::new().cache, "my-calc", None, None, LIMITS)
            .unwrap()
            .version,
        "1.10"
    );
    assert!(started.elapsed().as_secs() >= 1);
}

#[test]
fn an_html_index_gets_its_login_and_the_host_of_its_files_does_not() {
    let has_login = |request: &Request| request.headers.contains("bWU6c0BjcmV0");
    let files = serve(move |request| {
        if has_login(request) {
            ("400 Bad".into(), Vec::new())
        } else {
            answer(request)
        }
    });
    let page = format!(
        "<A data-requires-python='>=3' \
         href=\"http://{files}/files/calc-1.0.tar.gz#sha256={}\">x</A><a \
         href=\"/calc-2.0.tar.gz\" data-yanked>x</a> <a href=\"file:///calc-3.0.tar.gz\">x</a>",
        sha256(&archive())
    );
    let index = index(move |request| {
        (
            if has_login(request) {
                "200 OK"
            } else {
                "401 No"
            }
            .into(),
            page.clone().into(),
        )
    });
    let release = index
        .sdist(&Playground::new().cache, "calc", None, None, LIMITS)
        .unwrap();
    assert_eq!(release.version, "1.0");
    assert!(release.date.year() >= 2025);
}

#[test]
fn a_folder_can_be_an_index() {
    let playground = Playground::new();
    playground.write(
        "index/calc",
        &[("index.html", "<a href='calc-1.0.tar.gz'>x</a>")],
    );
    fs_err::write(playground.path("index/calc/calc-1.0.tar.gz"), archive()).unwrap();
    assert_eq!(
        playground.fetch("pypi:calc").unwrap().spec,
        "pypi:calc==1.0"
    );
}

#[test]
fn variables_win_over_pip_conf_and_logs_lose_the_login() {
    let playground = Playground::new();
    let conf = "[global]\nindex-url = http://a.test\ncert=/ca.pem\n\
         extra_index_url =\n  http://b.test/x\n  http://c.test";
    playground.write(".config/pip", &[("pip.conf", conf)]);
    let settings = |url: &str| {
        Index::from_variables(&|name| match name {
            "HOME" => Some(playground.text("")),
            "PIP_INDEX_URL" => Some(url.to_owned()),
            _ => None,
        })
    };
    let index = settings("http://me:s%40cret@d.test").unwrap();
    let values: Vec<_> = index
        .uv_environment()
        .into_iter()
        .map(|(_, value)| value)
        .collect();
    assert_eq!(
        values,
        [
            "http://me:s%40cret@d.test/",
            "http://b.test/x/ http://c.test/",
            "/ca.pem"
        ]
    );
    assert_eq!(
        index.redact("GET http://me:s%40cret@d.test/a as s@cret"),
        "GET http://d.test/a as ***"
    );
    assert_eq!(blame(settings("d.test")), Blame::Usage);
}

#[test]
fn uv_toml_names_indexes_and_variables_win_over_it() {
    let playground = Playground::new();
    let own = "\u{feff}[[index]]\r\nname = 'my-corp'\r\nurl = 'http://corp.test/simple'\r\n\
               [[index]]\nurl = 'http://pinned.test'\nexplicit = true\n[[index]]\n\
               url = 'http://mirror.test'\ndefault = true\n";
    playground.write(".config/uv", &[("uv.toml", own)]);
    playground.write(
        "system/uv",
        &[(
            "uv.toml",
            "index-url = 'http://loses.test'\n[pip]\nextra-index-url = ['http://more.test']",
        )],
    );
    playground.write("", &[("broken.toml", "url = 'http://me:secret@")]);
    let settings = |more: &[(&str, &str)]| {
        let home = playground.text("");
        let system = playground.text("system");
        let usual = [
            ("HOME", &*home),
            ("XDG_CONFIG_DIRS", &*system),
            ("PIP_CONFIG_FILE", "/dev/null"),
        ];
        Index::from_variables(&|name| {
            usual
                .iter()
                .chain(more)
                .find(|variable| variable.0 == name)
                .map(|variable| variable.1.to_owned())
        })
    };
    let index = settings(&[
        ("UV_INDEX_MY_CORP_USERNAME", "me"),
        ("UV_INDEX_MY_CORP_PASSWORD", "s@cret"),
    ])
    .unwrap();
    assert_eq!(
        index.describe(),
        "http://corp.test/simple/, http://more.test/, http://mirror.test/"
    );
    assert_eq!(
        index.uv_environment()[1].1,
        "http://me:s%40cret@corp.test/simple/ http://more.test/"
    );
    let chosen = ("PIP_INDEX_URL", "http://chosen.test");
    assert!(
        settings(&[chosen])
            .unwrap()
            .describe()
            .ends_with("more.test/, http://chosen.test/")
    );
    assert_eq!(
        settings(&[chosen, ("UV_NO_CONFIG", "1")])
            .unwrap()
            .describe(),
        "http://chosen.test/"
    );
    let error = settings(&[("UV_CONFIG_FILE", &playground.text("broken.toml"))])
        .err()
        .unwrap();
    assert!(
        Blame::of(&error) == Blame::Usage && !error.to_string().contains("secret"),
        "{error}"
    );
}

#[test]
fn an_index_without_upload_times_is_the_machines_fault() {
    assert!(index(answer).require_upload_times("My_Calc").is_ok());
    let undated = index(|_| ("200 OK".into(), "<a href='calc-1.0.tar.gz'>x</a>".into()));
    let error = undated.require_upload_times("calc").unwrap_err();
    assert_eq!(Blame::of(&error), Blame::Machine);
    assert!(
        error.to_string().contains("no upload times for calc")
            && !error.to_string().contains("cret"),
        "{error}"
    );
}
