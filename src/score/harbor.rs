//! Reads the trials of a Harbor job.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Attempt, Outcome, Submitted, Usage};
use crate::audit::Transcript;
use crate::fault::fail;
use crate::grade::{Status, Verdict};
use crate::text::{self, pattern};

const MAX_MEGABYTES: u64 = 256;

/// Takes a job's folder, or a folder of jobs.
pub fn read(folder: &Path) -> Result<Vec<Submitted>> {
    let below = walkdir::WalkDir::new(folder).max_depth(2).sort_by_file_name().into_iter().flatten();
    let is_trial =
        |it: &PathBuf| it.join("result.json").is_file() && (it.join("agent").is_dir() || it.join("trial.log").exists());
    let trials: Vec<_> = below.map(walkdir::DirEntry::into_path).filter(is_trial).collect();
    if trials.is_empty() {
        fail!(Usage, "{} holds no finished trial; give --harbor-job a folder such as jobs/<name>", folder.display());
    }
    trials.iter().map(|it| trial(it)).collect()
}

fn trial(folder: &Path) -> Result<Submitted> {
    let file = folder.join("result.json");
    let result: Value =
        serde_json::from_str(&text::read(&file, MAX_MEGABYTES, "a trial of Harbor's")?).unwrap_or_default();
    let (Some(task), Some(agent)) = (result["task_name"].as_str(), result["agent_info"]["name"].as_str()) else {
        fail!(Usage, "{} is no result of a trial; remove that trial, and resume the job", file.display());
    };
    let model = result["agent_info"]["model_info"]["name"].as_str().map(|name| format!("{agent}/{name}"));
    // The agent wrote some of these files, and a link could lead to any of this machine's.
    let is_plain =
        |file: &PathBuf| file.symlink_metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_MEGABYTES << 20);
    let bytes = |name: &str| Some(folder.join(name)).filter(is_plain).and_then(|it| std::fs::read(it).ok());
    let patch = bytes("artifacts/logs/artifacts/model.patch");
    let verdict = bytes("verifier/verdict.json").and_then(|it| serde_json::from_slice::<Verdict>(&it).ok());

    let logs = walkdir::WalkDir::new(folder.join("agent")).max_depth(1).sort_by_file_name().into_iter().flatten();
    let logs: Vec<_> = logs.map(walkdir::DirEntry::into_path).filter(is_plain).collect();
    let named = |sign: &regex::Regex| -> Vec<_> {
        logs.iter().filter(|it| sign.is_match(&it.file_name().unwrap_or_default().to_string_lossy())).cloned().collect()
    };
    let standard = Some(named(pattern!(r"^trajectory.*\.json$"))).filter(|it| !it.is_empty());
    let used = &result["agent_result"];
    Ok(Submitted {
        model: model.unwrap_or_else(|| agent.to_owned()),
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
        transcripts: standard
            .unwrap_or_else(|| named(pattern!(r"\.jsonl?$")))
            .into_iter()
            .map(Transcript::File)
            .collect(),
    })
}

/// Nothing if only the verifier failed, since the patch can then be graded here.
fn judged(result: &Value, verdict: Option<&Verdict>, patch: Option<&[u8]>) -> Option<Attempt> {
    let (reward, exception) = (result["verifier_result"]["rewards"]["reward"].as_f64(), &result["exception_info"]);
    let kind = exception["exception_type"].as_str().unwrap_or_default();
    // An agent that runs out of time or room, refuses or crashes has had its attempt.
    let is_the_agents =
        pattern!(r"^$|^AgentTimeout|(Context|Output)\w+Exceeded|Refusal|ContentPolicy|NonZeroAgentExit");
    let is_the_verifiers = pattern!(r"^(Verifier|RewardFile|AddTestsDir|DownloadVerifierDir)").is_match(kind);
    match (reward, verdict.filter(|it| it.status != Status::Error)) {
        (Some(reward), verdict) if reward >= 1.0 || is_the_agents.is_match(kind) => {
            let outcome = if reward >= 1.0 { Outcome::Resolved } else { Outcome::Unresolved };
            let plain = Attempt { outcome, passed: reward.clamp(0.0, 1.0), ..Attempt::default() };
            Some(verdict.map(|it| Attempt::of(it, patch)).filter(|it| it.outcome == outcome).unwrap_or(plain))
        }
        _ if patch.is_some() && (is_the_verifiers || is_the_agents.is_match(kind)) => None,
        _ => {
            let message = text::last_lines(exception["exception_message"].as_str().unwrap_or("it has no reward"), 1);
            Some(Attempt::error(format!("{kind} in Harbor: {message}; run that trial again")))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_failure_of_harbor_is_no_verdict_and_one_of_the_agent_is() {
        let outcome = |reward: Option<f64>, exception: Option<&str>, patch: Option<&[u8]>| {
            let result = json!({"verifier_result": {"rewards": {"reward": reward}}, "exception_info": {"exception_type": exception}});
            judged(&result, None, patch).map(|it| it.outcome)
        };
        assert_eq!(outcome(Some(1.0), None, None), Some(Outcome::Resolved));
        assert_eq!(outcome(Some(0.5), Some("AgentTimeoutError"), None), Some(Outcome::Unresolved));
        assert_eq!(outcome(Some(0.0), Some("ApiRateLimitError"), Some(b"")), Some(Outcome::Error));
        assert_eq!(outcome(None, Some("RewardFileNotFoundError"), None), Some(Outcome::Error));
        assert_eq!(outcome(None, Some("RewardFileNotFoundError"), Some(b"")), None);
    }
}
