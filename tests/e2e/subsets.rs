//! The filters, samples and splits of `list` and `export`.

use std::collections::BTreeSet;

use serde_json::json;

use crate::score::{edit, set_of};
use crate::support::*;

pub fn listed(place: &Place, filters: &str) -> Vec<String> {
    let arguments: Vec<_> = ["list", "--json"]
        .into_iter()
        .chain(filters.split_whitespace())
        .collect();
    let tasks = place.run(&arguments).expect(0).json();
    tasks
        .as_array()
        .unwrap()
        .iter()
        .map(|it| it["id"].as_str().unwrap().to_owned())
        .collect()
}

/// Gives the task a solution with a stretch of code for each of `names`.
pub fn rewrite(place: &Place, id: &str, names: &[&str]) {
    let stretch = |name: &&str| {
        String::from_iter((0..8).map(|n| format!("+{name}{n} = call_{name}(value, {n}) + other\n")))
    };
    let lines: String = names.iter().map(stretch).collect();
    let task = format!("output/tasks/{id}");
    place.write(
        &format!("{task}/solution/solution.patch"),
        format!("--- a/a.py\n+++ b/a.py\n@@ -0,0 +1,8 @@\n{lines}"),
    );
    place.allow_edits(&task);
}

#[test]
fn list_and_export_take_the_same_filters_and_a_reviewers_list() {
    let place = set_of(&["a-feature-0", "a-feature-1", "b-feature-0"]);
    edit(&place, "a-feature-0", |it| {
        it["age"] = json!({"written": "2025-03-01", "by": "blame"})
    });
    edit(&place, "a-feature-1", |it| {
        it["age"] = json!({"written": "2025-03-01", "by": "snapshot"})
    });
    edit(&place, "b-feature-0", |it| {
        it["language"] = json!("go");
        it["solution"]["lines"] = json!(900);
        it["gates"]["strong"]["killed"] = json!(1);
    });
    assert_eq!(listed(&place, "--since 2025-02-28"), ["a-feature-0"]);
    assert_eq!(
        listed(&place, "--since 2025-03-01").len() + listed(&place, "--kinds backend").len(),
        0
    );
    place
        .run(&["list", "--languages", "js"])
        .expect(2)
        .says("javascript");
    assert_eq!(
        listed(&place, "--languages GO,rust --min-lines 900"),
        ["b-feature-0"]
    );
    assert_eq!(
        listed(&place, "--min-strength 0.6"),
        ["a-feature-0", "a-feature-1"]
    );
    place
        .run(&["list", "--min-strength", "60"])
        .expect(2)
        .says("from 0 to 1");
    place
        .run(&["list", "--max-pass-rate", "0.5"])
        .expect(2)
        .says("run `taskmine score`");

    place.write(
        "output/rejected.txt",
        "\u{feff}# Mine\r\n\r\n A-Feature-1  # unfair\r\n",
    );
    let export = [
        "export",
        "output",
        "--format",
        "harbor",
        "--to",
        "lite",
        "--unbuilt",
        "--source",
        "pypi:a",
        "--json",
    ];
    assert_eq!(
        place.run(&export).expect(0).says("left out 1").json()["exported"],
        json!(["a-feature-0"])
    );
    assert!(
        !place
            .read("lite/tasks/a-feature-0/task.toml")
            .contains("docker_image")
    );
    place
        .write("output/rejected.txt", "a-feature-1\na-feature-0 is bad\n")
        .run(&["list"])
        .expect(2)
        .says("line 2");
}

#[test]
fn no_source_hash_or_code_lies_on_both_sides_and_a_sample_keeps_the_proportions() {
    let sources = ["a", "b", "c", "d", "e", "f"];
    let ids: Vec<_> = sources
        .iter()
        .flat_map(|it| (0..2).map(move |n| format!("{it}-feature-{n}")))
        .collect();
    let place = set_of(&ids);
    for id in ids.iter() {
        rewrite(&place, id, &[&id.replace('-', "_")]);
    }
    edit(&place, "b-feature-0", |it| {
        it["content_hash"] = json!("a-feature-1")
    });
    rewrite(&place, "d-feature-0", &["c_feature_1"]);
    let mut tests = BTreeSet::new();
    let mut samples = BTreeSet::new();
    for seed in 0..6 {
        let side = |name: &str| {
            listed(
                &place,
                &format!("--split {name} --test-share 0.33 --seed {seed}"),
            )
        };
        let train = side("train");
        let test = side("test");
        let holds = |source: &str| test.iter().filter(|it| it.starts_with(source)).count();
        assert!(
            (train.len(), test.len()) == (8, 4) && train.iter().all(|it| holds(&it[..1]) == 0),
            "{test:?}"
        );
        assert!(
            holds("a") == holds("b") && holds("c") == holds("d"),
            "{test:?}"
        );
        let sample = listed(&place, &format!("--sample 6 --seed {seed}"));
        assert_eq!(Vec::from_iter(sample.iter().map(|it| &it[..1])), sources);
        assert_eq!(sample, listed(&place, &format!("--sample 6 --seed {seed}")));
        tests.insert(test);
        samples.insert(sample);
    }
    assert!(tests.len() > 1 && samples.len() > 1);
    set_of(&["a-feature-0", "b-feature-0"])
        .run(&["list", "--split", "test"])
        .expect(2)
        .says("cannot be split");
}
