//! `discover` against a local server that follows GitHub's description of its API.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::server::{Reply, Request, Server};
use crate::support::*;

const TOKEN: &str = "ghp_secret0123456789";
const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";

/// More than a thousand have the same stars, so stars alone cannot divide them.
fn repository(number: usize) -> Value {
    json!({
        "full_name": format!("owner/r{number}"), "clone_url": format!("https://github.com/owner/r{number}.git"),
        "default_branch": "release/1", "fork": false, "archived": false, "license": {"spdx_id": "MIT"},
        "stargazers_count": if number < 1300 { 7 } else { number * 3 },
        "created_at": Timestamp::from_second(1_400_000_000 + 90_000 * number as i64).unwrap().to_string(),
    })
}

fn github(repositories: &[Value], request: &Request) -> Reply {
    let path = request.url.path().trim_start_matches("/api/v3");
    if let Some(name) = path
        .strip_prefix("/repos/")
        .and_then(|rest| rest.strip_suffix("/commits/release/1"))
    {
        let found = repositories
            .iter()
            .find(|it| it["full_name"] == name)
            .unwrap();
        return match found["head"].as_str().unwrap_or(COMMIT) {
            "" => Reply::json(409, json!({"message": "Git Repository is empty."})),
            commit => Reply(200, Vec::new(), commit.into()),
        };
    }
    assert_eq!(path, "/search/repositories");
    let query = request.parameter("q");
    let bounds = |qualifier| {
        let range = query
            .split(' ')
            .find_map(|term| term.strip_prefix(qualifier))
            .unwrap();
        range
            .split_once("..")
            .unwrap_or_else(|| (range.strip_prefix(">=").unwrap(), "999999999"))
    };
    let stars = bounds("stars:");
    let created = bounds("created:");
    let stars = stars.0.parse::<u64>().unwrap()..=stars.1.parse().unwrap();
    let fits = |it: &&Value| {
        stars.contains(&it["stargazers_count"].as_u64().unwrap())
            && (created.0..=created.1).contains(&it["created_at"].as_str().unwrap())
    };
    let mut found: Vec<_> = repositories.iter().filter(fits).collect();
    found.sort_by_key(|it| std::cmp::Reverse(it["stargazers_count"].as_u64()));
    let [size, page] =
        ["per_page", "page"].map(|name| request.parameter(name).parse::<usize>().unwrap());
    if size > 100 || size * page > 1000 {
        return Reply::json(
            422,
            json!({"message": "Only the first 1000 search results are available"}),
        );
    }
    let items: Vec<_> = found.iter().skip(size * (page - 1)).take(size).collect();
    Reply::json(
        200,
        json!({"total_count": found.len(), "incomplete_results": false, "items": items}),
    )
}

fn discover(place: &Place, server: &Server, arguments: &[&str]) -> Ran {
    let mut command = place.command(&["discover", "--api", &format!("{}/api/v3", server.address)]);
    let ran = Ran::of(command.args(arguments).env("GITHUB_TOKEN", TOKEN));
    assert!(
        !ran.out.contains(TOKEN) && !ran.err.contains(TOKEN),
        "{}",
        ran.err
    );
    ran
}

#[test]
fn all_repositories_come_through_the_cap_paging_limits_and_failures() {
    let repositories: Vec<_> = (0..2500).map(repository).collect();
    let mut number = 0;
    let mut closed_until = Instant::now();
    let server = Server::start(move |request| {
        if Instant::now() < closed_until {
            return Reply::json(401, json!({"message": "it did not wait"}));
        }
        number += usize::from(request.url.path().contains("/search/"));
        let limited = |status, message| Reply::json(status, json!({"message": message}));
        if !request.url.path().contains("/search/") {
            return github(&repositories, request);
        }
        if [3, 6].contains(&number) {
            closed_until = Instant::now() + Duration::from_millis(900);
        }
        match number {
            3 => limited(403, "API rate limit exceeded")
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-reset", Timestamp::now().as_second() + 1),
            6 => limited(429, "You have exceeded a secondary rate limit").with("retry-after", 1),
            9 => limited(502, "Bad gateway"),
            12 | 13 | 20 => Reply::json(
                200,
                json!({"total_count": 1, "incomplete_results": true, "items": []}),
            ),
            _ => github(&repositories, request),
        }
    });
    let ran = discover(&Place::new(), &server, &[])
        .expect(0)
        .says("rate limit is used up")
        .says("asks for a pause");
    assert_eq!(
        ran.out.lines().next().unwrap(),
        format!("owner/r2499@{COMMIT}  # MIT, 7497 stars")
    );
    assert_eq!(
        (
            ran.out.lines().count(),
            ran.out.lines().collect::<BTreeSet<_>>().len()
        ),
        (2500, 2500)
    );
    assert!(
        server
            .requests()
            .iter()
            .all(|request| request.authorization == format!("Bearer {TOKEN}"))
    );
}

#[test]
fn filters_become_qualifiers_and_a_limit_ends_the_search() {
    let repositories: Vec<_> = (0..2500).map(repository).collect();
    let server = Server::start(move |request| github(&repositories, request));
    let flags = "cli --topic Parser,http --license mit --min-stars 5 --max-stars 9000 \
                 --max-megabytes 2 --created-since 2014-01-01 --pushed-since 2025-01-01 \
                 --pushed-before 2025-02-01 --limit 3 --json";
    let found = discover(
        &Place::new(),
        &server,
        &flags.split_whitespace().collect::<Vec<_>>(),
    )
    .expect(0)
    .json();
    assert_eq!(
        (found.as_array().unwrap().len(), server.requests().len()),
        (3, 4)
    );
    let query = server.requests()[0].parameter("q");
    let start = "cli language:python size:<=2048 archived:false pushed:2025-01-01..2025-01-31 \
         topic:parser license:mit stars:5..9000 created:2014-01-01T00:00:00Z..";
    assert!(query.starts_with(start), "{query}");
}

#[test]
fn the_list_feeds_run_at_the_pinned_commit() {
    let place = Place::new();
    let commit =
        place.shell("cd calc; git init -q; git add -A; git commit -qm one; git rev-parse HEAD");
    place.shell("cd calc; git rm -qr tests; git commit -qm two");
    let mut repositories: Vec<_> = (0..6).map(repository).collect();
    repositories[0]["clone_url"] = format!("file://{}", place.path("calc").display()).into();
    repositories[0]["head"] = commit.trim().into();
    repositories[0]["license"] = json!({"spdx_id": "NOASSERTION"});
    repositories[1]["fork"] = true.into();
    repositories[2]["archived"] = true.into();
    repositories[3]["head"] = "".into();
    repositories[4]["license"] = Value::Null;
    repositories[5]["license"] = json!({"spdx_id": "GPL-3.0"});
    let server = Server::start(move |request| github(&repositories, request));

    let ran = discover(&place, &server, &[])
        .expect(0)
        .says("1 found; 5 left out");
    let record = place
        .write("repos.txt", ran.out)
        .run(&["run", "--json"])
        .expect(0)
        .json();
    assert_eq!(record["funnel"]["verified"], 1);
    let source = &place.json(&format!("{}/evidence.json", place.tasks("output")[0]))["source"];
    assert_eq!(
        (&source["revision"], &source["license"]),
        (&json!(commit.trim()), &json!("MIT"))
    );
}

#[test]
fn refusals_and_gaps_are_explained() {
    let place = Place::new();
    for (status, body, code, words) in [
        (
            401,
            json!({"message": format!("Bad credentials {TOKEN}")}),
            2,
            "check GITHUB_TOKEN",
        ),
        (
            422,
            json!({"errors": [{"message": "The search is too long"}]}),
            2,
            "The search is too long",
        ),
        (200, json!("a web page"), 3, "check --api"),
        (
            200,
            json!({"total_count": 5, "incomplete_results": true, "items": []}),
            3,
            "the list has gaps",
        ),
        (
            200,
            json!({"total_count": 0, "incomplete_results": false, "items": []}),
            1,
            "0 found",
        ),
    ] {
        let server = Server::start(move |_| Reply::json(status, body.clone()));
        discover(&place, &server, &[]).expect(code).says(words);
    }
    let server = Server::start(|_| Reply::json(500, Value::Null));
    discover(&place, &server, &["--min-stars", "9", "--max-stars", "1"])
        .expect(2)
        .says("--min-stars is above");
    discover(&place, &server, &["--pushed-since", "May"])
        .expect(2)
        .says("such as 2025-01-31");
    assert!(server.requests().is_empty());
}
