//! Which values the settings may have.

use anyhow::Result;

use super::{AgentNetwork, KindName, Settings};
use crate::base::fault::fail;
use crate::base::text::pattern;

impl Settings {
    pub(super) fn check(&self) -> Result<()> {
        let Self {
            run,
            environment,
            cut,
            tests,
            limits,
            ..
        } = self;
        environment.check()?;
        self.service.check()?;
        self.agent.check()?;
        let seconds = [
            limits.suite_seconds,
            limits.test_seconds,
            limits.build_seconds,
            self.task.agent_seconds,
            self.model.seconds,
        ];
        let is_share = |share: f64| (0.0..=1.0).contains(&share);
        let is_kind = |kind: &String| KindName::choices().contains(&kind.as_str());
        let kinds_rule = format!("kinds must be of {}", KindName::choices().join(", "));
        let is_host = |name: &String| {
            let is_label =
                |label| pattern!(r"^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$").is_match(label);
            let domain = name
                .strip_prefix("*.")
                .filter(|rest| rest.parse::<std::net::IpAddr>().is_err());
            domain.unwrap_or(name).split('.').all(is_label)
        };
        let rules = [
            (
                !run.kinds.is_empty() && run.kinds.iter().all(is_kind),
                kinds_rule.as_str(),
            ),
            (run.cache_gigabytes > 0.0, "cache_gigabytes must be above 0"),
            (run.jobs <= 1024, "jobs must be at most 1024"),
            (
                self.task.allowed_hosts.iter().all(is_host),
                "allowed_hosts must be names such as \"api.example.org\"",
            ),
            (
                (self.task.agent_network == AgentNetwork::Allowlist)
                    != self.task.allowed_hosts.is_empty(),
                "allowed_hosts and agent_network = \"allowlist\" go together; set both or neither",
            ),
            (cut.max_tasks > 0, "max_tasks must be at least 1"),
            (
                cut.min_lines
                    .given()
                    .is_none_or(|&least| least <= cut.max_lines),
                "min_lines must not be above max_lines",
            ),
            (
                cut.since.is_empty() || cut.since().is_some(),
                "since must be a day, such as 2025-06-30",
            ),
            (is_canary(&self.statement.canary), CANARY_RULE),
            (
                self.task.cpus.given() != Some(&0),
                "cpus must be at least 1",
            ),
            (
                is_share(cut.max_overlap),
                "max_overlap must be between 0 and 1",
            ),
            (
                is_share(cut.max_broken),
                "max_broken must be between 0 and 1",
            ),
            (
                is_share(self.package.max_share),
                "max_share must be between 0 and 1",
            ),
            (
                is_share(self.gates.floor_of_library()),
                "min_killed must be between 0 and 1",
            ),
            (
                tests.min_fail_to_pass() > 0,
                "min_fail_to_pass must be at least 1",
            ),
            (
                self.model.answer_tokens > 0,
                "answer_tokens must be at least 1",
            ),
            (
                !seconds.contains(&0),
                "every number of seconds must be at least 1",
            ),
            (
                limits.memory_megabytes >= 128,
                "memory_megabytes must be at least 128",
            ),
        ];
        if let Some((_, rule)) = rules.iter().find(|(holds, _)| !holds) {
            fail!(Usage, "{rule}");
        }
        crate::config::licenses::validate(&self.source.licenses(), "`[source] licenses`")
    }
}

pub const CANARY_RULE: &str = "canary must be one line, without <, > or --";

/// Whether the text stays inside an HTML comment.
pub fn is_canary(text: &str) -> bool {
    !pattern!(r"[\p{Cc}<>]|--").is_match(text)
}
