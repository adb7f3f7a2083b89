//! From a domain pack and a seed to a proven `agent` task.

pub mod domain;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};
use serde_json::json;

use super::{Dropped, task_id};
use crate::base::digest::Digest;
use crate::base::patch;
use crate::config::{KindName, Settings, Template};
use crate::environment::{Machine, PythonEnvironment};
use crate::gate::{Proven, Repeats, Standard, Subject};
use crate::grading::{Circumstances, Submission};
use crate::kind::agent::domain::{Kit, Pack};
use crate::task::{BusinessPlan, Draft, Grading, Mined, Node, Sketch, Task};
use crate::{gate, grading};

pub const TEMPLATE: &str = "agent";
/// For reading the handbook.
pub const LOCK: [&str; 2] = ["pypdf==5.1.0", "typing-extensions==4.12.2"];
/// The agent's own time for one conversation.
const SECONDS: u32 = 20;
/// What the budget allows in a conversation of free speech, in and out, of the cheapest model.
const VOICE_TOKENS: [f64; 2] = [8000.0, 800.0];

pub struct Founder<'a> {
    pub machine: &'a Machine,
    pub settings: &'a Settings,
    pub source: Mined<'a>,
    pub pack: &'a Pack,
    pub environment: &'a PythonEnvironment<'a>,
    pub template: Template,
}

impl Founder<'_> {
    /// It does not show the seed, from which anybody could make the answers.
    pub fn id(&self, seed: u64) -> String {
        let Settings { agent, task, limits, statement, .. } = self.settings;
        let shaping = (seed, agent, task, limits.memory_megabytes, &statement.canary, &self.template.text);
        let digest = Digest::default().with(&self.source.snapshot.revision).with(self.environment.digest());
        let digest = digest.with(domain::digest());
        task_id(&self.source.snapshot.name, KindName::Agent, "", &digest.with_json(&shaping).hex())
    }

    pub fn attempt(&self, seed: u64, is_excluded: impl Fn(&Task) -> bool) -> Result<Result<Proven, Dropped>> {
        let agent = &self.settings.agent;
        let kit = Kit::of(self.pack, agent, seed)?;
        let unbounded = self.draft(seed, &kit, u32::MAX)?;
        if is_excluded(&unbounded) {
            return Dropped::because("excluded", "an earlier set has the same rules");
        }
        let measured = grading::run(self.machine, &unbounded, &Submission::Solution, Circumstances::Standard)?;
        let spend = measured.agent.context("the grader did not meter the reference agent")?.mean_spend;
        let talk = agent.models.values().map(|[sent, received]| sent * VOICE_TOKENS[0] + received * VOICE_TOKENS[1]);
        let talk = talk.min_by(f64::total_cmp).filter(|_| agent.voice).unwrap_or(0.0) / 1000.0;
        let task = self.draft(seed, &kit, ((spend + talk) * agent.budget).ceil() as u32)?;
        let standard = Standard { floor: 1.0, seed: 0, spared: Vec::new(), is_hasty: true };
        Ok(gate::prove(&Subject::new(self.machine, task, standard, Repeats::default()))?.map_err(Dropped::from))
    }

    fn draft(&self, seed: u64, kit: &Kit, budget: u32) -> Result<Task> {
        let mut facts = kit.facts.clone();
        (facts["budget"], facts["seconds"]) = (json!(budget), json!(SECONDS));
        let draft = Draft {
            id: self.id(seed),
            kind: KindName::Agent,
            title: format!("Build the customer-service agent of {}", kit.company),
            statement: self.template.render(&facts)?,
            source: self.source,
            sketch: sketch(kit),
            environment: self.environment,
            workspace: &kit.workspace,
            solution: &patch::between(&kit.workspace, &kit.solution)?,
            fail_to_pass: kit.conversations.clone(),
            pass_to_pass: Vec::new(),
            hidden: kit.conversations.len(),
            ungraded: BTreeMap::new(),
            grading: Grading::Conversations { kit, plan: BusinessPlan { budget, seconds: SECONDS } },
        };
        draft.assemble(self.settings)
    }
}

/// Each request, and the rules that bear on it.
fn sketch(kit: &Kit) -> Sketch {
    let goals = Vec::from_iter(BTreeSet::from_iter(kit.rules.values().flatten()));
    let node = |name: &String, file: &str, is_cut| Node { name: name.clone(), file: file.into(), lines: 1, is_cut };
    let mut nodes: Vec<_> = goals.iter().map(|it| node(it, "agent/main.py", false)).collect();
    let mut edges = Vec::new();
    for (rule, own) in &kit.rules {
        edges.extend(own.iter().filter_map(|it| goals.binary_search(&it).ok()).map(|goal| (goal, nodes.len())));
        nodes.push(node(rule, "agent/rules.py", true));
    }
    Sketch::of(&nodes, &edges)
}
