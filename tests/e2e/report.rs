//! `report.html`, as a reviewer uses it.

use serde_json::json;

use crate::browser::{Browser, ENTER, ESCAPE, TAB};
use crate::score::{edit, job, set_of};
use crate::support::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--";

#[test]
fn a_reviewer_finds_reads_and_rejects_a_task_by_keyboard_and_repository_text_stays_text() {
    let ids: Vec<_> = (0..60).map(|n| format!("{}-feature-{n:02}", ["a", "b"][n / 30])).collect();
    let place = set_of(&ids);
    let Some(browser) = Browser::start(&place.path("output")) else { return };
    let folder = "output/tasks/b-feature-41";
    edit(&place, "b-feature-41", |it| {
        (it["title"], it["source"]["spec"], it["solution"]["lines"]) = (json!(MARKUP), json!(MARKUP), json!(999));
        it["gates"]["strong"]["survivors"] = json!([format!("calc/ops.py:20 {MARKUP}")]);
    });
    place.append(&format!("{folder}/instruction.md"), &format!("\n[a](javascript:alert(1)) {MARKUP}\n"));
    place.append(&format!("{folder}/solution/solution.patch"), &format!("+{MARKUP}\n"));
    place.write(&format!("{folder}/graph.json"), place.read(&format!("{folder}/graph.json")).replace("_check", MARKUP));
    let barren = json!({"spec": "c", "stage": "license", "reason": MARKUP, "tasks": 0});
    place.write(
        "output/run.json",
        json!({"funnel": {"found": 3}, "drops": {"weak": 7}, "tasks": 60, "sources": [barren]}).to_string(),
    );
    job(&place, "agent", &[("b-feature-41", 4)]);
    place.run(&["score", "output", "--harbor-job", "jobs", "--min-lines", "999"]).expect(0);
    place.run(&["report"]).expect(0).says("60 tasks");

    browser.open(&place.path("output/report.html"));
    browser.shows(".bars", "weak\n7").click(".cards summary").shows("dd", MARKUP).shows("#leaderboard", "80.0%");
    browser.shows("#tally", "1 to 50 of 60").click("#next-page").shows("#tally", "51 to 60");
    browser.click(".lines button").press(ENTER).shows("#tasks tbody tr:first-child", MARKUP);
    browser
        .click("option[value='pypi:a==1']")
        .shows("#tally", "of 30 tasks")
        .click("[name=source] option")
        .click("#tally");
    browser.press("/B-feature-4").shows("#tally", "of 10 tasks").press(ENTER).press(ENTER).shows("#task h2", MARKUP);
    browser.shows(".statement", &format!("a (javascript:alert(1)) {MARKUP}")).shows(".statement code", "mul");
    browser.press("2").shows(".added", "remaining //= 2").shows("[data-line='20']", &format!("survived: {MARKUP}"));
    assert_eq!(browser.press("3").texts("svg .kept text:not(.minor)"), ["add"]);
    browser.shows("svg .cut", "mul").shows("svg .cut", "alert(1)").press("4").shows("#panel pre", "assert calc.mul(");
    assert_eq!(browser.press("5").shows("#panel", "mutants killed").texts(".gate .good").len(), 7);
    assert_eq!(browser.press("6").texts("#panel .good").len(), 4);
    assert_eq!(browser.value("document.querySelectorAll('img, .statement a').length"), 0);

    browser.press("x").click("#reject").press(ENTER).press(TAB).press("too easy").press(ENTER);
    browser.press("j").shows("#task code", "b-feature-40").press(ESCAPE).shows(".rejected", MARKUP).press("jx");
    browser.ask("/refresh", json!({}));
    browser.ask("/window/rect", json!({"width": 400, "height": 800}));
    assert_eq!(browser.value("document.documentElement.scrollWidth <= innerWidth"), true);
    browser.shows("#save", "(2)").click("#save");
    wait_until("the list is saved", || std::fs::read(place.path("output/rejected.txt")).is_ok_and(|it| !it.is_empty()));
    assert!(place.read("output/rejected.txt").ends_with("b-feature-41  # too easy\nb-feature-42\n"));
    place.run(&["report", "--page-megabytes", "0", "--to", "output/a #1.html"]).expect(0).says("a #1.html.details");
    assert!(!place.read("output/a #1.html").contains("of-b-feature-41"));
    browser.open(&place.path("output/a #1.html"));
    browser.press("/b-feature-41").shows("#tally", "of 1 task").press(ENTER).press(ENTER).shows(".statement", MARKUP);
    assert_eq!(browser.complaints(), json!([]));
    let export = place.run(&["export", "output", "--format", "harbor", "--to", "kept", "--source", "pypi:b", "--json"]);
    assert_eq!(export.expect(0).json()["exported"].as_array().unwrap().len(), 28);
}

#[test]
fn a_damaged_task_is_named_and_the_others_are_shown() {
    let place = set_of(&["a-feature-0", "a-feature-1"]);
    place.shell("rm output/tasks/a-feature-1/solution/solution.patch");
    assert_eq!(place.run(&["report", "--json", "--to", "a.html"]).expect(2).says("a-feature-1").json()["tasks"], 1);
    assert!(place.read("a.html").contains("of-a-feature-0"));
    place.run(&["report", "nowhere"]).expect(2).says("taskmine run");
}
