//! Rows and images for FeatureBench, which starts from the solved tree and masks it.
//!
//! The one hidden "test file" of a row is a script that carries the task's grader, so no image
//! holds a hidden test.

use anyhow::Result;
use serde_json::json;

use super::{Limits, Target, Writer, quote, relay, solution_text};
use crate::base::fault::fail;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config::AgentNetwork;
use crate::task::{Evidence, Grader, Grading, Task};

pub struct FeatureBench;

pub struct Entry {
    /// What the image is built from.
    context: Tree,
    image: String,
    row: String,
}

const HIDDEN: &str = "taskmine-hidden-tests.sh";
/// Where FeatureBench puts a prediction before it applies it.
const PREDICTION: &str = "/tmp/agent_patch.diff";
/// The paths where FeatureBench leaves the solution and the tests. They are deleted before
/// submitted code runs.
const ANSWERS: &str = "/root/my_repo /tmp/mask_patch.diff /tmp/test_patch.diff";
const GUIDE: &str = r#"---
configs:
- config_name: default
  data_files:
  - split: test
    path: data/test.jsonl
---

# Tasks for FeatureBench

In this folder:

```sh
sh build-images.sh   # arguments go to `docker build`; images.txt lists the images
```

`featurebench==0.2.1` grades from the folder:

```sh
fb eval -p gold --dataset "$PWD" --split test
fb eval -p run/output.jsonl --dataset "$PWD" --split test
```

Run agents with `featurebench==0.2.3`, the first to keep them off the network. It reads only from Hugging Face, so
upload this folder as a data set, and give `fb infer` and `fb eval` these flags:

```sh
--dataset YOUR/DATA-SET --data-version main --split test
```
"#;
const BUILD: &str = "#!/bin/sh\n# Builds every image. Arguments go to `docker build`.\nset -eu\n\
     cd \"$(dirname \"$0\")\"\n\
     while read -r task image; do\n  docker build \"$@\" -t \"$image\" \"images/$task\" \
     </dev/null\ndone <images.txt\n";
const SOLVED: &str = r"
# FeatureBench starts from the solved tree, and activates a conda environment that this image does not need.
COPY solution.patch /tmp/
RUN cp -a /testbed /root/my_repo \
 && git -C /root/my_repo apply --whitespace=nowarn /tmp/solution.patch \
 && rm -rf /root/my_repo/.git /tmp/solution.patch \
 && mkdir -p /opt/miniconda3/etc/profile.d \
 && echo 'conda() { :; }' | tee -a /root/.bashrc > /opt/miniconda3/etc/profile.d/conda.sh
";

impl Writer for FeatureBench {
    type Entry = Entry;

    fn prepare(&self, task: &Task, target: &Target) -> Result<Self::Entry> {
        let evidence = &task.evidence;
        refuse_unfit(task)?;
        let mask = reversed(solution_text(task)?)?;
        let mut blueprint = task.blueprint(None)?;
        blueprint.context.put(
            "Dockerfile",
            blueprint.context.text("Dockerfile").unwrap_or_default() + SOLVED,
        );
        blueprint.context.put("solution.patch", task.solution()?);
        let image = format!(
            "{}:{}-fb-{}",
            target.prefix,
            evidence.id,
            blueprint.digest()
        );
        let installer = relay::installer(task, &evidence.fail_to_pass)?;
        let script = format!(
            "set -e\nrm -rf -- \"$0\" {ANSWERS}\n{installer}exec {} {PREDICTION}\n",
            relay::COMMAND
        );
        let settings = json!({"test_cmd": "bash", "timeout_run": task.seconds_for("verifier")?, "timeout_one": 0});
        let row = json!({
            "instance_id": format!("{}.lv1", evidence.id),
            "repo": evidence.source.spec,
            "base_commit": evidence.source.revision,
            "license": evidence.source.license,
            "agent_network": evidence.agent_network,
            "image_name": image,
            "problem_statement": task.statement()?,
            "patch": mask,
            "test_patch": deletion(&script),
            "FAIL_TO_PASS": [HIDDEN],
            "PASS_TO_PASS": [],
            "repo_settings": settings.to_string(),
        });
        Ok(Entry {
            context: blueprint.context,
            image,
            row: quote::json(&row),
        })
    }

    fn add(&mut self, task: &Evidence, entry: Self::Entry, target: &Target) -> Result<()> {
        entry
            .context
            .write(&target.root.join("images").join(&task.id))?;
        target.add_line("images.txt", &format!("{} {}", task.id, entry.image))?;
        target.add_line("data/test.jsonl", &entry.row)
    }

    fn finish(self, target: &Target) -> Result<String> {
        fs_err::write(target.root.join("build-images.sh"), BUILD)?;
        Ok(GUIDE.into())
    }

    fn limits(&self) -> Limits {
        Limits {
            always: &[
                "FeatureBench's images hold the solution in `/root/my_repo`. \
                 Only its own runner removes it for an agent.",
                "FeatureBench grades with the network open. The grader removes the name servers, \
                 but submitted code can still download the original from an address.",
                "FeatureBench counts a failure of the grader as unresolved.",
            ],
            restricted_network: Some(
                "Only FeatureBench 0.2.3 and later close the agent's network.",
            ),
            lacks_partial_reward: true,
        }
    }
}

fn refuse_unfit(task: &Task) -> Result<()> {
    let reason = if task.evidence.agent_network == AgentNetwork::Allowlist {
        "FeatureBench has no allow-list for the agent's network".to_owned()
    } else if task.evidence.grader != Grader::Pytest {
        "FeatureBench grades files of pytest, and nothing else".to_owned()
    } else if matches!(task.plan()?.grading, Grading::Pytest(plan) if plan.package.is_some()) {
        "FeatureBench grades a new package with the original installed beside it".to_owned()
    } else if task
        .plan()?
        .workspace
        .keys()
        .any(|path| path.split('/').next() == Some(HIDDEN))
    {
        format!("its workspace has a file named {HIDDEN}")
    } else if let Some(test) = task
        .evidence
        .fail_to_pass
        .iter()
        .find(|test| pattern!(r"\s-\s|\p{Cc}|\s$").is_match(test))
    {
        format!("FeatureBench's parser would change the test id {test:?}")
    } else {
        return Ok(());
    };
    fail!(Unsuitable, "{reason}; the format harbor can hold it")
}

/// The patch that undoes `patch`, if FeatureBench can apply it and turn it back without changing a
/// byte.
fn reversed(patch: &str) -> Result<String> {
    let unfit = |what: &str| {
        fail!(
            Unsuitable,
            "its solution {what}; the format harbor can hold it"
        )
    };
    if pattern!(r"[\r\x0b\x0c\x1c-\x1e\u{85}\u{2028}\u{2029}]").is_match(patch) {
        return unfit("has line breaks other than LF, which FeatureBench would change");
    }
    let mut mask = String::new();
    let mut in_hunk = false;
    for line in patch.lines() {
        in_hunk &= !line.starts_with("diff --git ");
        if let Some(ranges) = pattern!(r"^@@ -(\S+) \+(\S+) @@").captures(line) {
            in_hunk = true;
            mask += &format!("@@ -{} +{} @@", &ranges[2], &ranges[1]);
        } else if !in_hunk && !pattern!(r"^(diff --git|---|\+\+\+) ").is_match(line) {
            return unfit("does more than edit text files");
        } else if !in_hunk && pattern!(r#"^--- "?a/\."#).is_match(line) {
            return unfit("edits a top-level dot file, which FeatureBench does not copy");
        } else if let Some(text) = line.strip_prefix(['+', '-']).filter(|_| in_hunk) {
            if pattern!(r"^(--|\+\+) |[ \t]$|^[ \t]* \t").is_match(text) {
                return unfit(
                    "has a line that FeatureBench would change, such as one with trailing white \
                     space",
                );
            }
            mask.extend([if line.starts_with('+') { "-" } else { "+" }, text]);
        } else {
            mask += line;
        }
        mask.push('\n');
    }
    Ok(mask)
}

/// A patch that deletes the script. FeatureBench applies it in reverse, after the agent's patch.
fn deletion(script: &str) -> String {
    let lines: String = script.lines().map(|line| format!("-{line}\n")).collect();
    format!(
        "diff --git a/{HIDDEN} b/{HIDDEN}\ndeleted file mode 100644\n--- a/{HIDDEN}\n\
         +++ /dev/null\n@@ -1,{} +0,0 @@\n{lines}",
        script.lines().count()
    )
}

#[test]
fn a_patch_is_reversed_or_refused() {
    let patch = |hunk: &str| format!("diff --git a/m.py b/m.py\n--- a/m.py\n+++ b/m.py\n{hunk}");
    let mask = reversed(&patch("@@ -1,2 +1,3 @@\n x \n-a\n+b\n+c\n")).unwrap();
    assert_eq!(mask, patch("@@ -1,3 +1,2 @@\n x \n+a\n-b\n-c\n"));
    for added in ["b ", "b\r", "\x0c", "-- sql", " \tb"] {
        assert!(
            reversed(&patch(&format!("@@ -1 +1 @@\n-a\n+{added}\n"))).is_err(),
            "{added:?}"
        );
    }
    assert!(reversed("diff --git a/m b/m\nnew file mode 100644\n").is_err());
    assert!(reversed("diff --git a/.x/m b/.x/m\n--- a/.x/m\n").is_err());
}
