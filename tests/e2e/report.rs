//! `report.html`, as a reviewer uses it.

use serde_json::json;

use crate::browser::{Browser, ENTER, ESCAPE};
use crate::format1::stored;
use crate::score::{edit, job, set_of};
use crate::subsets::listed;
use crate::support::*;

const MARKUP: &str = "</script><img src=x onerror=alert(1)><!--";

/// Writes the set's report, and opens it.
fn open_report(place: &Place) -> Option<Browser> {
    let browser = Browser::start(&place.path("output"))?;
    place.run(&["report"]).expect(0);
    browser.open(&place.path("output/report.html"));
    Some(browser)
}

/// The lines of the list that the page saves, without its heading.
fn save(browser: &Browser, place: &Place) -> Vec<String> {
    let file = place.path("output/rejected.txt");
    // Or the browser would choose another name.
    let _ = std::fs::remove_file(&file);
    browser.click("#save");
    wait_until("the list is saved", || {
        std::fs::read(&file).is_ok_and(|it| !it.is_empty())
    });
    place
        .read("output/rejected.txt")
        .lines()
        .skip(1)
        .map(str::to_owned)
        .collect()
}

fn ids_in_table(browser: &Browser) -> Vec<String> {
    browser.texts("#tasks .title a + small")
}

/// The rows of a table, with a bar between the cells.
fn rows(browser: &Browser, selector: &str) -> Vec<String> {
    let plain = |cell: &str| Vec::from_iter(cell.split_whitespace()).join(" ");
    let line = |row: &String| Vec::from_iter(row.split('\t').map(plain)).join(" | ");
    browser
        .texts(&format!("{selector} tbody tr"))
        .iter()
        .map(line)
        .collect()
}

#[test]
fn a_reviewer_finds_reads_and_rejects_a_task_by_keyboard_and_repository_text_stays_text() {
    let ids: Vec<_> = (0..60)
        .map(|n| format!("{}-feature-{n:02}", ["a", "b"][n / 30]))
        .collect();
    let place = set_of(&ids);
    let Some(browser) = Browser::start(&place.path("output")) else {
        return;
    };
    let folder = "output/tasks/b-feature-41";
    place.allow_edits(folder);
    edit(&place, "b-feature-41", |it| {
        it["title"] = json!(MARKUP);
        it["source"]["spec"] = json!(MARKUP);
        it["solution"]["lines"] = json!(999);
        it["gates"]["strong"]["survivors"] = json!([format!("calc/ops.py:20 {MARKUP}")]);
    });
    place.append(
        &format!("{folder}/instruction.md"),
        &format!("\n[a](javascript:alert(1)) {MARKUP}\n"),
    );
    place.append(
        &format!("{folder}/solution/solution.patch"),
        &format!("+{MARKUP}\n"),
    );
    place.write(
        &format!("{folder}/graph.json"),
        place
            .read(&format!("{folder}/graph.json"))
            .replace("_check", MARKUP),
    );
    let barren = json!({"spec": "c", "stage": "license", "reason": MARKUP, "tasks": 0});
    let drops = json!({"gate strong": 7, MARKUP: 1});
    let sources =
        json!([barren, {"spec": "pypi:a==1", "stage": "gates", "tasks": 30, "drops": drops}]);
    let run = json!({"funnel": {"found": 3}, "drops": drops, "tasks": 60, "sources": sources});
    place.write("output/run.json", run.to_string());
    job(&place, "agent", &[("b-feature-41", 4)]);
    place
        .run(&[
            "score",
            "output",
            "--harbor-job",
            "jobs",
            "--min-lines",
            "999",
        ])
        .expect(0);
    place.run(&["report"]).expect(0).says("60 tasks");

    browser.open(&place.path("output/report.html"));
    browser
        .shows(".bars", "The tests miss too many faults\n7")
        .shows("#leaderboard", "80.0%");
    let sources = [
        format!("c | 0 | 0 | Stopped at its licence: {MARKUP}"),
        format!("pypi:a==1 | 30 | 8 | The tests miss too many faults: 7 {MARKUP}: 1"),
        "pypi:b==1 | 29 | – | Not in the last run".to_owned(),
        format!("{MARKUP} | 1 | – | Not in the last run"),
    ];
    assert_eq!(rows(&browser, "#sources"), sources);
    browser
        .shows("#tally", "1 to 50 of 60")
        .click("#next-page")
        .shows("#tally", "51 to 60");
    browser
        .click(".lines button")
        .press(ENTER)
        .shows("#tasks tbody tr:first-child", MARKUP);
    browser
        .click("#sources .link")
        .shows("#tally", "of 30 tasks")
        .click("[name=source] option")
        .click("#tally");
    browser
        .press("/B-feature-4")
        .shows("#tally", "of 10 tasks")
        .press(ENTER)
        .press(ENTER)
        .shows("#task h2", MARKUP);
    browser
        .shows(".statement", &format!("a (javascript:alert(1)) {MARKUP}"))
        .shows(".statement code", "mul");
    browser
        .press("2")
        .shows(".added", "remaining //= 2")
        .shows("[data-line='20']", &format!("survived: {MARKUP}"));
    assert_eq!(
        browser.press("3").texts("svg .kept text:not(.minor)"),
        ["add"]
    );
    browser
        .shows("svg .cut", "mul")
        .shows("svg .cut", "alert(1)")
        .press("4")
        .shows("#panel pre", "assert calc.mul(");
    assert_eq!(
        browser
            .press("5")
            .shows("#panel", "mutants killed")
            .texts(".gate .good")
            .len(),
        7
    );
    assert_eq!(browser.press("6").texts("#panel .good").len(), 4);
    assert_eq!(
        browser.value("document.querySelectorAll('img, .statement a').length"),
        0
    );

    browser
        .press("x")
        .press(MARKUP)
        .press(ENTER)
        .press("j")
        .shows("#task code", "b-feature-40");
    browser
        .press(ESCAPE)
        .shows(".rejected", MARKUP)
        .press("jx")
        .reload();
    browser.ask("/window/rect", json!({"width": 400, "height": 800}));
    assert_eq!(
        browser.value("document.documentElement.scrollWidth <= innerWidth"),
        true
    );
    assert_eq!(
        save(&browser, &place),
        [&format!("b-feature-41  # {MARKUP}"), "b-feature-42"]
    );
    place
        .run(&[
            "report",
            "--page-megabytes",
            "0",
            "--to",
            "output/a #1.html",
        ])
        .expect(0)
        .says("a #1.html.details");
    assert!(!place.read("output/a #1.html").contains("of-b-feature-41"));
    browser.open(&place.path("output/a #1.html"));
    browser
        .press("/b-feature-41")
        .shows("#tally", "of 1 task")
        .press(ENTER)
        .press(ENTER)
        .shows(".statement", MARKUP);
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn what_three_tabs_reject_is_saved_together_and_left_out_by_list_score_and_export() {
    let ids = ["a-feature-0", "a-feature-1", "a-feature-2", "a-feature-3"];
    let place = set_of(&ids);
    let Some(browser) = open_report(&place) else {
        return;
    };
    let tabs = [0, 1, 2].map(|_| browser.open_in_tab(&place.path("output/report.html")));
    for (number, tab) in tabs.iter().enumerate() {
        // The reason starts with keys that are commands elsewhere.
        browser
            .switch_to(tab)
            .press(&"j".repeat(number + 1))
            .press("x")
            .press(&format!("jkx/ #{number}"));
    }
    browser.switch_to(&tabs[0]).shows("#save", "(3)");
    assert_eq!(
        save(&browser, &place),
        [0, 1, 2].map(|number| format!("a-feature-{number}  # jkx/ #{number}"))
    );

    assert_eq!(listed(&place, ""), ["a-feature-3"]);
    job(
        &place,
        "agent",
        &ids.map(|id| (id, if id == "a-feature-3" { 5 } else { 0 })),
    );
    let board = place
        .run(&["score", "output", "--harbor-job", "jobs", "--json"])
        .expect(0)
        .json();
    assert_eq!(
        [
            &board["models"][0]["tasks"],
            &board["models"][0]["resolved"]["mean"]
        ],
        [&json!(1), &json!(1.0)]
    );
    place
        .run(&["export", "output", "--format", "harbor", "--to", "kept"])
        .expect(0);
    assert_eq!(
        place.tasks("kept"),
        [place.path("kept/tasks/a-feature-3").to_str().unwrap()]
    );

    // From the next report on, the file has the say, also where it is edited.
    place.run(&["report"]).expect(0);
    assert_eq!(
        browser
            .reload()
            .shows("#save", "(3)")
            .texts("#save.primary"),
        [""; 0]
    );
    place
        .write("output/rejected.txt", "a-feature-1\n")
        .run(&["report"])
        .expect(0);
    assert_eq!(
        browser.reload().texts(".rejected a + small"),
        ["a-feature-1"]
    );
}

#[test]
fn a_note_outlasts_its_mark_and_the_mark_of_a_task_that_has_left_can_be_removed() {
    let place = set_of(&["a-feature-0", "a-feature-1", "a-feature-2"]);
    place.write(
        "output/rejected.txt",
        format!("a-feature-0  # unfair\ngone-feature-0  # {MARKUP}\n"),
    );
    let Some(browser) = open_report(&place) else {
        return;
    };
    browser
        .press("j")
        .press(ENTER)
        .shows("#reject", "Rejected")
        .press("x")
        .shows("#save", "(1)");
    browser
        .reload()
        .press("x")
        .press(" to all")
        .press(ENTER)
        .press("jx")
        .press("easy")
        .press(ESCAPE)
        .press(ESCAPE);
    browser.shows("#strays", MARKUP).click("#strays button");
    let earlier = r#"localStorage.setItem(`taskmine:${location.pathname}`, '[["a-feature-2", "from format 1"]]')"#;
    browser.value(earlier);
    assert_eq!(browser.reload().texts("#strays"), [""; 0]);
    let expected = [
        "a-feature-0  # unfair to all",
        "a-feature-1  # easy",
        "a-feature-2  # from format 1",
    ];
    assert_eq!(save(&browser, &place), expected);
}

#[test]
fn a_reload_keeps_the_view_and_a_page_is_read_from_its_top() {
    let ids: Vec<_> = (0..102)
        .map(|n| format!("{}-feature-{n:03}", ["a", "b"][n / 101]))
        .collect();
    let place = set_of(&ids);
    edit(&place, "a-feature-007", |it| {
        it["fail_to_pass"] = json!(["tests/test_mul.py::TestRare::test_leap_year[1]"])
    });
    place.append(
        "output/tasks/a-feature-008/instruction.md",
        "```python\nclass A:\n    def unheard_of(self):\n```\n",
    );
    let Some(browser) = open_report(&place) else {
        return;
    };
    for (words, id) in [
        ("TestRare::test_leap", "a-feature-007"),
        ("UNHEARD_of", "a-feature-008"),
    ] {
        browser.open(&place.path("output/report.html"));
        assert_eq!(ids_in_table(browser.press("/").press(words)), [id]);
    }
    browser
        .shows(".found", "has unheard_of")
        .open(&place.path("output/report.html"));

    browser
        .press("/feature")
        .click("option[value='pypi:a==1']")
        .click(".lines button")
        .press(ENTER);
    browser
        .click("#next-page")
        .shows("#tally", "51 to 100 of 101");
    let top =
        browser.value("document.querySelector('#tasks tbody tr').getBoundingClientRect().top");
    assert!((0.0..300.0).contains(&top.as_f64().unwrap()), "{top}");
    browser
        .reload()
        .shows("#tally", "51 to 100 of 101")
        .shows("[aria-sort=descending]", "Lines");
    assert_eq!(
        browser.value("document.querySelector('#search').value"),
        "feature"
    );
    browser
        .click("#tasks tbody a")
        .shows("#task nav", "51 of 101")
        .press("5");
    browser
        .reload()
        .shows("#task nav", "51 of 101")
        .shows("#panel", "mutants killed");
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn every_test_is_shown_whole_and_the_features_own_come_first() {
    let place = set_of(&["a-feature-0"]);
    let own = "def test_mul_of_text():\n    text = \"\"\"\nat the margin\n\
         \"\"\"\n    assert calc.mul(len(text), 1)";
    let others: String = (0..70)
        .map(|n| format!("def test_{n}():\n    assert report({n})\n\n"))
        .collect();
    place.write("more/test_all.py", format!("{others}{own}\n"));
    place.shell("tar -czf output/tasks/a-feature-0/tests/files.tar.gz -C more test_all.py");
    place.allow_edits("output/tasks/a-feature-0");
    let names = (0..70)
        .map(|n| n.to_string())
        .chain(["mul_of_text".into(), "generated".into()]);
    edit(&place, "a-feature-0", |it| {
        it["fail_to_pass"] = names.map(|it| format!("test_all.py::test_{it}")).collect()
    });
    let Some(browser) = open_report(&place) else {
        return;
    };
    browser
        .press("j")
        .press(ENTER)
        .press("4")
        .shows(".plain", "test_generated no function of its own");
    let codes = browser
        .value("[...document.querySelectorAll('#panel details pre')].map(it => it.textContent)");
    let codes = strings(&codes);
    assert_eq!(
        (codes.len(), codes[0], codes[70]),
        (71, own, "def test_69():\n    assert report(69)")
    );
}

#[test]
fn models_are_ranked_on_the_tasks_that_they_share_and_their_differences_lead_to_tasks() {
    let place = set_of(&[
        "a-feature-0",
        "a-feature-1",
        "a-feature-2",
        "b-feature-0",
        "b-feature-1",
        "b-feature-2",
    ]);
    let score = |filter: &[&str]| {
        place
            .run(&[&["score", "output", "--harbor-job", "jobs"], filter].concat())
            .expect(0);
        place.shell("rm -r jobs");
    };
    // Over all of their own tasks, the order would be the other one.
    job(
        &place,
        "wide",
        &[("a-feature-0", 5), ("a-feature-1", 5), ("a-feature-2", 0)],
    );
    job(
        &place,
        "wide",
        &[("b-feature-0", 0), ("b-feature-1", 0), ("b-feature-2", 0)],
    );
    score(&[]);
    job(
        &place,
        "narrow",
        &[("a-feature-0", 0), ("a-feature-1", 1), ("a-feature-2", 5)],
    );
    job(
        &place,
        "oracle",
        &[("a-feature-0", 5), ("a-feature-1", 5), ("a-feature-2", 5)],
    );
    score(&["--source", "pypi:a"]);
    let Some(browser) = open_report(&place) else {
        return;
    };
    browser.shows("#leaderboard", "ranked on the 3 tasks");
    assert_eq!(
        browser.texts("#leaderboard td:nth-child(1)"),
        ["1", "2", "–"]
    );
    assert_eq!(
        browser.texts("#leaderboard td:nth-child(2)"),
        ["wide", "narrow", "oraclecontrol"]
    );
    assert_eq!(
        browser.texts("#leaderboard td:nth-child(3) b"),
        ["66.7%", "40.0%"]
    );
    assert_eq!(
        browser.texts("#leaderboard td:nth-child(4) b"),
        ["33.3%", "40.0%", "100.0%"]
    );

    browser
        .click("#leaderboard details:last-child summary")
        .click("#leaderboard .link");
    assert_eq!(ids_in_table(&browser), ["a-feature-0", "a-feature-1"]);
    assert_eq!(
        browser.texts("#tasks td.share"),
        ["100%", "0%", "100%", "20%"]
    );
    browser
        .click("[name=resolves] [value=narrow]")
        .click("[name=fails] [value=wide]");
    assert_eq!(ids_in_table(&browser), ["a-feature-2"]);

    job(
        &place,
        "apart",
        &[("b-feature-0", 5), ("b-feature-1", 5), ("b-feature-2", 5)],
    );
    score(&["--source", "pypi:b"]);
    place.run(&["report"]).expect(0);
    browser.reload().shows("#leaderboard", "no task in common");
    assert_eq!(browser.texts("#leaderboard th")[..2], ["Model", "Resolved"]);
}

#[test]
fn every_task_of_a_stored_set_shows_its_tests_code_and_stubs_that_add_up() {
    let place = stored();
    let Some(browser) = open_report(&place) else {
        return;
    };
    browser
        .shows("#leaderboard", "careful-model")
        .press("j")
        .press(ENTER);
    for task in place.tasks("output") {
        let evidence = place.json(&format!("{task}/evidence.json"));
        browser
            .shows("#task > .note", evidence["id"].as_str().unwrap())
            .press("4")
            .shows("#panel", "must still pass");
        assert_eq!(browser.texts(".plain"), [""; 0], "{task}");
        let stubs = rows(browser.press("5"), ".gate");
        assert_eq!(
            stubs.len(),
            evidence["gates"]["honest"]["stubs"]
                .as_object()
                .unwrap()
                .len()
        );
        for row in stubs {
            let numbers: Vec<u64> = row
                .split(" | ")
                .skip(1)
                .map(|it| it.parse().unwrap())
                .collect();
            let (total, parts) = numbers.split_last().unwrap();
            assert_eq!(parts.iter().sum::<u64>(), *total, "{row}");
            assert_eq!(evidence["tests"]["fail_to_pass"], *total);
        }
        browser.press("1236j");
    }
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn a_damaged_task_is_named_and_the_others_are_shown() {
    let place = set_of(&["a-feature-0", "a-feature-1"]);
    place.shell("rm output/tasks/a-feature-1/solution/solution.patch");
    assert_eq!(
        place
            .run(&["report", "--json", "--to", "a.html"])
            .expect(2)
            .says("a-feature-1")
            .json()["tasks"],
        1
    );
    assert!(place.read("a.html").contains("of-a-feature-0"));
    place
        .run(&["report", "nowhere"])
        .expect(2)
        .says("taskmine run");
}
