//! Reads the trials of a Harbor job.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::origin::{Key, Origin, Setup};
use super::{Attempt, Outcome, Submitted, Usage, origin, python_json};
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::pattern;
use crate::grading::{Status, Verdict};
use crate::set::audit::Transcript;

const MAX_MEGABYTES: u64 = 256;
const VERSION: &str = "version";

/// Takes folders of jobs, or folders of those. A trial that several of them hold counts once.
pub fn read(folders: &[PathBuf]) -> Result<Vec<Submitted>> {
    let mut jobs = BTreeMap::<PathBuf, Vec<Submitted>>::new();
    let mut seen = BTreeSet::new();
    for folder in folders {
        for trial_folder in trial_folders(folder)? {
            let submitted = trial(&trial_folder)?;
            if seen.insert(submitted.origin.key.input.clone()) {
                jobs.entry(trial_folder.parent().unwrap_or(folder).to_owned())
                    .or_default()
                    .push(submitted);
            }
        }
    }
    for trials in jobs.values_mut() {
        share_versions(trials);
    }
    Ok(jobs.into_values().flatten().collect())
}

fn trial_folders(folder: &Path) -> Result<Vec<PathBuf>> {
    let below = walkdir::WalkDir::new(folder)
        .max_depth(2)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let is_trial = |folder: &PathBuf| {
        folder.join("result.json").is_file()
            && (folder.join("agent").is_dir() || folder.join("trial.log").exists())
    };
    let trials: Vec<_> = below
        .map(walkdir::DirEntry::into_path)
        .filter(is_trial)
        .collect();
    if trials.is_empty() {
        fail!(
            Usage,
            "{} holds no finished trial; give --harbor-job a folder such as jobs/<name>",
            folder.display()
        );
    }
    Ok(trials)
}

fn trial(folder: &Path) -> Result<Submitted> {
    let file = folder.join("result.json");
    let written = text::read_bytes(&file, MAX_MEGABYTES, "a trial of Harbor's")?;
    let result: Value = python_json::parse(&text::lossy(&written)).unwrap_or_default();
    let (Some(task), Some(agent)) = (
        result["task_name"].as_str(),
        result["agent_info"]["name"].as_str(),
    ) else {
        fail!(
            Usage,
            "{} is no result of a trial; remove that trial, and resume the job",
            file.display()
        );
    };
    let name = match result["agent_info"]["model_info"]["name"].as_str() {
        Some(model) => format!("{agent}/{model}"),
        None => agent.to_owned(),
    };
    let patch = read_plain_file(&folder.join("artifacts/logs/artifacts/model.patch"));
    let verdict = read_plain_file(&folder.join("verifier/verdict.json"));
    let verdict =
        verdict.and_then(|written| python_json::parse::<Verdict>(&text::lossy(&written)).ok());
    let used = &result["agent_result"];
    Ok(Submitted {
        model: name.clone(),
        name,
        agent: Some(agent.to_owned()),
        origin: Origin {
            key: key(&result, folder),
            setup: setup(&result),
            ..Origin::default()
        },
        task: task.rsplit('/').next().unwrap_or_default().to_owned(),
        place: folder.display().to_string(),
        judged: judged(&result, verdict.as_ref(), patch.as_deref()),
        patch,
        usage: Usage {
            input_tokens: used["n_input_tokens"].as_f64(),
            output_tokens: used["n_output_tokens"].as_f64(),
            turns: used["metadata"]["n_episodes"].as_f64(),
            cost_usd: used["cost_usd"].as_f64(),
        },
        transcripts: transcripts(&folder.join("agent")),
    })
}

/// The agent wrote some of a trial's files, and a link could lead to any of this machine's.
fn is_plain_file(file: &Path) -> bool {
    file.symlink_metadata()
        .is_ok_and(|metadata| metadata.is_file() && metadata.len() <= MAX_MEGABYTES << 20)
}

fn read_plain_file(file: &Path) -> Option<Vec<u8>> {
    if is_plain_file(file) {
        std::fs::read(file).ok()
    } else {
        None
    }
}

/// Harbor's own trajectories, or else all the JSON that the agent left.
fn transcripts(folder: &Path) -> Vec<Transcript> {
    let entries = walkdir::WalkDir::new(folder)
        .max_depth(1)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    let logs: Vec<_> = entries
        .filter(|entry| is_plain_file(entry.path()))
        .collect();
    let named = |name: &regex::Regex| -> Vec<_> {
        let matching = logs
            .iter()
            .filter(|log| name.is_match(&log.file_name().to_string_lossy()));
        matching
            .map(|log| Transcript::File(log.path().to_owned()))
            .collect()
    };
    let trajectories = named(pattern!(r"^trajectory.*\.json$"));
    if trajectories.is_empty() {
        named(pattern!(r"\.jsonl?$"))
    } else {
        trajectories
    }
}

/// A trial has an id of its own, so all trials can stand in one run.
fn key(result: &Value, folder: &Path) -> Key {
    let mut input = Digest::default().with_json(result);
    if result["id"].is_null() {
        input = input.with(
            folder
                .canonicalize()
                .unwrap_or_default()
                .as_os_str()
                .as_encoded_bytes(),
        );
    }
    Key::new(Digest::default().with("harbor"), input)
}

fn setup(result: &Value) -> Setup {
    let mut setup = Setup::new();
    note_setting(
        &mut setup,
        "provider",
        &result["agent_info"]["model_info"]["provider"],
    );
    for (name, value) in result["config"]["agent"]["kwargs"]
        .as_object()
        .into_iter()
        .flatten()
    {
        note_setting(&mut setup, name, value);
    }
    if result["agent_info"][VERSION] != "unknown" {
        note_setting(&mut setup, VERSION, &result["agent_info"][VERSION]);
    }
    setup
}

/// Settings end up in names and reports, so a credential is left out, and only a plain word is kept
/// as it is.
fn note_setting(setup: &mut Setup, name: &str, value: &Value) {
    let is_credential =
        pattern!(r"(?i)(key|token|secret|password|credentials?|authorization|headers)$")
            .is_match(name);
    let text = match value {
        _ if is_credential => return,
        Value::Null => return,
        Value::Object(fields) => {
            for (key, field) in fields {
                note_setting(setup, &format!("{name}.{key}"), field);
            }
            return;
        }
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let is_plain = pattern!(r"^[\w.+ -]{0,20}$").is_match(&text);
    setup.insert(
        name.to_owned(),
        if is_plain {
            text
        } else {
            origin::short(Digest::default().with(text))
        },
    );
}

/// Harbor learns an agent's version by installing it. That can fail, or find a new release halfway
/// through a job, and the trials still belong to one run.
fn share_versions(trials: &mut [Submitted]) {
    let mut versions = BTreeMap::<(String, Setup), BTreeSet<String>>::new();
    for trial in trials.iter_mut() {
        let version = trial.origin.setup.remove(VERSION);
        versions
            .entry((trial.name.clone(), trial.origin.setup.clone()))
            .or_default()
            .extend(version);
    }
    for trial in trials {
        let found = &versions[&(trial.name.clone(), trial.origin.setup.clone())];
        if !found.is_empty() {
            let joined = found
                .iter()
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join("+");
            trial.origin.setup.insert(VERSION.to_owned(), joined);
        }
    }
}

/// What Harbor's own result says of an attempt. Returns `None` if only the verifier failed, or may
/// have, since the patch can then be graded here.
fn judged(result: &Value, verdict: Option<&Verdict>, patch: Option<&[u8]>) -> Option<Attempt> {
    let exception = &result["exception_info"];
    let kind = exception["exception_type"].as_str().unwrap_or_default();
    // An agent that runs out of time or room, refuses or crashes has had its attempt.
    let is_agents_doing = pattern!(
        r"^$|^AgentTimeout|(Context|Output)\w+Exceeded|Refusal|ContentPolicy|NonZeroAgentExit"
    )
    .is_match(kind);
    let is_verifiers_failure =
        pattern!(r"^(Verifier|RewardFile|AddTestsDir|DownloadVerifierDir)").is_match(kind);
    let has_grader_failed = verdict.is_some_and(|verdict| verdict.status == Status::Error);
    let reward = result["verifier_result"]["rewards"]["reward"].as_number();
    let share = reward
        .and_then(|number| number.as_f64())
        .filter(|_| !has_grader_failed);

    // Harbor runs no control, so its failure may be a stall or a kill.
    if is_agents_doing && patch.is_some() && verdict.is_some_and(Verdict::is_cut_short) {
        return None;
    }
    if let Some(share) = share.filter(|&share| share >= 1.0 || is_agents_doing) {
        let outcome = if share >= 1.0 {
            Outcome::Resolved
        } else {
            Outcome::Unresolved
        };
        let plain = Attempt {
            outcome,
            passed: share.clamp(0.0, 1.0),
            ..Attempt::default()
        };
        let detailed = verdict
            .map(|verdict| Attempt::of(verdict, patch))
            .filter(|attempt| attempt.outcome == outcome);
        return Some(Attempt {
            reward: reward.cloned(),
            ..detailed.unwrap_or(plain)
        });
    }
    // A failed install raises the same error as a crash, and an empty patch is collected after it
    // all the same.
    let has_agent_run = reward.is_some() || !result["agent_execution"].is_null();
    if patch.is_some() && (is_verifiers_failure || is_agents_doing && has_agent_run) {
        return None;
    }
    let message = text::last_lines(
        exception["exception_message"]
            .as_str()
            .unwrap_or("it has no verdict"),
        1,
    );
    let what = if kind.is_empty() { "a failure" } else { kind };
    let when = if has_agent_run || is_verifiers_failure {
        ""
    } else {
        ", before the agent started"
    };
    Some(Attempt::error(format!(
        "{what} in Harbor{when}: {message}; run that trial again"
    )))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_of_harbor_is_no_verdict_and_one_of_the_agent_is() {
        let outcome = |reward: Option<f64>, exception: Option<&str>, patch: Option<&[u8]>| {
            let result = json!({"verifier_result": {"rewards": {"reward": reward}}, "exception_info": {"exception_type": exception}});
            judged(&result, None, patch).map(|attempt| attempt.outcome)
        };
        assert_eq!(outcome(Some(1.0), None, None), Some(Outcome::Resolved));
        assert_eq!(
            outcome(Some(0.5), Some("AgentTimeoutError"), None),
            Some(Outcome::Unresolved)
        );
        assert_eq!(
            outcome(Some(0.0), Some("ApiRateLimitError"), Some(b"")),
            Some(Outcome::Error)
        );
        assert_eq!(
            outcome(None, Some("RewardFileNotFoundError"), None),
            Some(Outcome::Error)
        );
        assert_eq!(
            outcome(None, Some("RewardFileNotFoundError"), Some(b"")),
            None
        );
    }

    #[test]
    fn a_failure_in_doubt_is_graded_again() {
        let result = json!({"verifier_result": {"rewards": {"reward": 0}}});
        let tally = json!({"passed": 0, "total": 1});
        for (status, doubtful, stands) in [
            ("unresolved", false, true),
            ("unresolved", true, false),
            ("timeout", false, false),
        ] {
            let verdict = json!({"task": "t", "status": status, "doubtful": doubtful, "reward": 0, "passed": 0,
                "fail_to_pass": tally, "pass_to_pass": tally, "failures": [], "ignored": []});
            let verdict = serde_json::from_value(verdict).unwrap();
            assert_eq!(
                judged(&result, Some(&verdict), Some(b"patch")).is_some(),
                stands,
                "{status}"
            );
        }
    }

    #[test]
    fn an_agent_that_could_not_be_installed_has_had_no_attempt() {
        let mut result = json!({"verifier_result": null, "agent_execution": null,
            "exception_info": {"exception_type": "NonZeroAgentExitCodeError", "exception_message": "apt-get failed"}});
        let attempt = judged(&result, None, Some(b"")).unwrap();
        assert_eq!((attempt.outcome, attempt.reward), (Outcome::Error, None));
        assert!(
            attempt
                .message
                .unwrap()
                .contains("before the agent started: apt-get failed")
        );
        result["agent_execution"] = json!({"started_at": "2026-01-01T00:00:00Z"});
        assert!(judged(&result, None, Some(b"")).is_none());
    }

    #[test]
    fn a_setup_holds_no_credential_and_a_job_has_one_version() {
        let jobs = tempfile::tempdir().unwrap();
        for (name, version) in [("a", "1.0"), ("b", "unknown")] {
            let options = json!({"effort": "high", "max_tokens": 9, "llm": {"api_key": "k", "base": "http://u:p@host"}});
            let result = json!({"id": name, "task_name": name, "config": {"agent": {"kwargs": options}},
                "agent_info": {"name": "x", "version": version, "model_info": {"name": "m", "provider": "p"}},
                "agent_result": {"cost_usd": 0.25}});
            let folder = jobs.path().join("job").join(name);
            std::fs::create_dir_all(folder.join("agent")).unwrap();
            std::fs::write(
                folder.join("result.json"),
                result.to_string().replace("0.25", "NaN"),
            )
            .unwrap();
        }
        let trials = read(&[jobs.path().to_owned(), jobs.path().join("job")]).unwrap();
        let base = origin::short(Digest::default().with("http://u:p@host"));
        let expected = json!({"effort": "high", "max_tokens": "9", "llm.base": base, "provider": "p", "version": "1.0"});
        assert_eq!(
            json!(
                trials
                    .iter()
                    .map(|trial| &trial.origin.setup)
                    .collect::<Vec<_>>()
            ),
            json!([expected, expected])
        );
    }
}
