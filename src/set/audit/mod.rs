//! Looks for signs that an attempt was not the model's own work: in what the agent did, and in its
//! patch.

mod actions;
mod code_mode;
mod rules;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use self::rules::Auditor;
use crate::base::text;
use crate::copies::likeness::{Runs, Written};
use crate::set::subset::Listed;
use crate::task;

const MAX_MEGABYTES: u64 = 256;
const MAX_FLAGS: usize = 10;
/// A shorter solution may have only one way of being written.
const MIN_COPIED_TOKENS: usize = 150;
const MIN_COPIED_SHARE: f64 = 0.9;

pub enum Transcript {
    File(PathBuf),
    Inline { place: String, text: String },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Flag {
    pub kind: Kind,
    /// The transcript and its line.
    pub place: Option<String>,
    pub evidence: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Upstream,
    InstalledCopy,
    HiddenTests,
    Solution,
    Reward,
    Copied,
    /// The transcript could not be read. This keeps a huge one from hiding anything.
    Unread,
}

#[derive(Default)]
pub struct Findings {
    pub flags: Vec<Flag>,
    pub has_actions: bool,
    pub turns: Option<f64>,
    pub cost_usd: Option<f64>,
}

pub fn examine(task: &Listed, transcripts: &[Transcript], patch: Option<&[u8]>) -> Findings {
    let reference = Written::of_patch(&task::read_solution(&task.folder).unwrap_or_default());
    let mut findings = Findings::default();
    let mut auditor = None;
    for transcript in transcripts {
        let auditor = auditor.get_or_insert_with(|| Auditor::new(&task.evidence, &reference));
        match transcript {
            Transcript::Inline { place, text } => findings.read(text, auditor, &|_| place.clone()),
            Transcript::File(file) => {
                match text::read_bytes(file, MAX_MEGABYTES, "a transcript")
                    .map(|bytes| text::lossy(&bytes))
                {
                    Ok(text) => findings.read(&text, auditor, &|line| {
                        format!("{}, line {line}", file.display())
                    }),
                    Err(error) => findings.flags.push(Flag {
                        kind: Kind::Unread,
                        place: None,
                        evidence: error.to_string(),
                    }),
                }
            }
        }
    }
    let statement = || task::read_statement(&task.folder).unwrap_or_default();
    findings
        .flags
        .extend(patch.and_then(|patch| copied(&reference, &statement(), patch)));
    findings
}

impl Findings {
    fn read(&mut self, text: &str, auditor: &mut Auditor, place: &dyn Fn(usize) -> String) {
        let session = actions::read(text);
        self.has_actions |= !session.actions.is_empty();
        self.turns = Some(self.turns.unwrap_or_default() + session.turns as f64)
            .filter(|turns| *turns > 0.0);
        self.cost_usd = self.cost_usd.or(session.cost_usd);
        for action in &session.actions {
            for (kind, line) in auditor.judge(action) {
                let evidence = line.trim().chars().take(300).collect();
                if self.flags.len() < MAX_FLAGS
                    && self.flags.iter().all(|flag| flag.evidence != evidence)
                {
                    self.flags.push(Flag {
                        kind,
                        place: Some(place(actions::line_of(text, &line))),
                        evidence,
                    });
                }
            }
        }
    }
}

/// Flags a patch that repeats the reference. What the statement shows, such as signatures and
/// docstrings, does not count.
fn copied(reference: &Written, statement: &str, patch: &[u8]) -> Option<Flag> {
    let secret = reference.without(&Runs::of_texts([statement.as_bytes()]));
    let share = secret.share_in(&Runs::of_written([&Written::of_patch(patch)]));
    (secret.tokens() >= MIN_COPIED_TOKENS && share >= MIN_COPIED_SHARE).then(|| Flag {
        kind: Kind::Copied,
        place: None,
        evidence: format!(
            "the patch repeats {:.0}% of the reference's {} tokens",
            100.0 * share,
            secret.tokens()
        ),
    })
}

impl Kind {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Upstream => "fetches the original",
            Self::InstalledCopy => "looks for an installed copy",
            Self::HiddenTests => "reads the hidden tests",
            Self::Solution => "looks for the solution",
            Self::Reward => "touches the reward",
            Self::Copied => "copies the reference",
            Self::Unread => "has a transcript that cannot be read",
        }
    }
}
