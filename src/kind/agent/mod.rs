//! `agent` tasks: build the customer-service agent of an invented business. Each seed gives one.

pub mod domain;

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};
use serde_json::json;

use self::domain::{Pack, TaskFiles};
use super::{Kind, task_id};
use crate::base::digest::Digest;
use crate::base::patch;
use crate::config::{KindName, Template};
use crate::environment::{self, PythonEnvironment};
use crate::grading::{self, Circumstances, Submission};
use crate::source::packs::PACK_FILE;
use crate::task::{
    AgentFacts, BusinessPlan, Checks, Draft, Finding, GradedTests, Known, Mining, Node, Sketch,
    Stage, Standard, Statement, Stop,
};

/// The packages with which the agent can read the handbook.
const LOCK: [&str; 2] = ["pypdf==5.1.0", "typing-extensions==4.12.2"];
/// The agent's own time for one conversation.
const SECONDS: u32 = 20;
/// What the budget allows in a conversation of free speech, in thousands of tokens of the cheapest
/// model.
const VOICE_TOKENS_SENT: f64 = 8.0;
const VOICE_TOKENS_RECEIVED: f64 = 0.8;
/// How many spare seeds can replace those whose task a gate drops.
const SPARE_SEEDS: u64 = 2;

pub struct AgentKind<'a> {
    mining: Mining<'a>,
    pack: Pack,
    environment: PythonEnvironment<'a>,
    template: Template,
    seeds: Vec<u64>,
}

impl<'a> AgentKind<'a> {
    pub fn open(mining: Mining<'a>) -> Result<Self> {
        let Mining {
            machine,
            settings,
            snapshot,
            ..
        } = mining;
        let pack_text = snapshot.tree.text(PACK_FILE).unwrap_or_default();
        let pack = Pack::read(&pack_text, &format!("{}, {PACK_FILE}", snapshot.spec))?;

        mining.progress.enter(Stage::Environment)?;
        let mut environment =
            environment::bare(&machine.tools, &settings.environment, snapshot.date)?;
        environment.lock = LOCK.map(Into::into).into();

        let template = Template::load(&settings.statement.prompts, "agent")?;
        let first_seed = settings
            .agent_seed()
            .context("the domain was given no seed")?;
        Ok(Self {
            mining,
            pack,
            environment,
            template,
            seeds: seeds(first_seed, settings.agent.tasks),
        })
    }

    /// What the reference agent spends in a mean conversation, and the room that the settings give
    /// beyond that.
    fn budget(&self, seed: u64, files: &TaskFiles) -> Result<u32> {
        let agent = &self.mining.settings.agent;
        let unbounded = self
            .draft_with_budget(seed, files, u32::MAX)?
            .assemble(self.mining)?;
        let verdict = grading::run(
            self.mining.machine,
            &unbounded,
            &Submission::Solution,
            Circumstances::Standard,
        )?;
        let spend = verdict
            .agent
            .context("the grader did not meter the reference agent")?
            .mean_spend;

        let prices = agent
            .models
            .values()
            .map(|[sent, received]| sent * VOICE_TOKENS_SENT + received * VOICE_TOKENS_RECEIVED);
        let talk = prices
            .min_by(f64::total_cmp)
            .filter(|_| agent.voice)
            .unwrap_or(0.0);
        Ok(((spend + talk) * agent.budget).ceil() as u32)
    }

    fn draft_with_budget(&self, seed: u64, files: &TaskFiles, budget: u32) -> Result<Draft<'_>> {
        let agent = &self.mining.settings.agent;
        let title = format!("Build the customer-service agent of {}", files.company);
        let statement = Statement::new(title, &self.template, files.facts.clone())
            .with_value("budget", json!(budget))
            .with_value("seconds", json!(SECONDS));
        let facts = AgentFacts {
            rules: files.rules.len(),
            held: files.held,
            faults: files.faults.clone(),
            budget,
            models: agent.models.keys().cloned().collect(),
            repeatable: !agent.voice,
        };
        Ok(Draft {
            id: self.id(&seed),
            kind: KindName::Agent,
            statement,
            sketch: sketch(files),
            depth: None,
            workspace: files.workspace.clone(),
            solution: patch::between(&files.workspace, &files.solution)?,
            tests: GradedTests {
                fail_to_pass: files.conversations.clone(),
                hidden: files.conversations.len(),
                ..GradedTests::default()
            },
            checks: Checks::Conversations {
                environment: &self.environment,
                plan: BusinessPlan {
                    budget,
                    seconds: SECONDS,
                },
                grader: files.grader.clone(),
                sidecar: files.sidecar.clone(),
                facts,
            },
            // The customers were chosen to notice every wrong rule, whatever the setting for other
            // kinds.
            standard: Standard {
                floor: 1.0,
                seed: 0,
                spared: Vec::new(),
            },
            known: Known::default(),
            injected: None,
            earlier: None,
        })
    }
}

impl Kind for AgentKind<'_> {
    type Candidate = u64;

    fn name(&self) -> KindName {
        KindName::Agent
    }

    fn candidates(&self) -> &[u64] {
        &self.seeds
    }

    fn wanted(&self) -> usize {
        self.mining.settings.agent.tasks as usize
    }

    /// The id does not show the seed, from which anybody could make the answers.
    fn id(&self, seed: &u64) -> String {
        let revision = &self.mining.snapshot.revision;
        let digest = self
            .mining
            .settings
            .shape(revision, KindName::Agent, &self.template.text)
            .with(self.environment.digest())
            .with(domain::digest())
            .with_json(seed);
        task_id(self.mining, KindName::Agent, "", &digest.hex())
    }

    fn overlap(&self, _one: &u64, _other: &u64) -> f64 {
        0.0
    }

    fn draft(&self, &seed: &u64) -> Result<Draft<'_>, Stop> {
        let files = TaskFiles::of(&self.pack, &self.mining.settings.agent, seed)?;
        Ok(self.draft_with_budget(seed, &files, self.budget(seed, &files)?)?)
    }

    fn revise(&self, _seed: &u64, _finding: &Finding) -> Option<u64> {
        None
    }
}

/// The spare seeds are hashes, and not the next numbers, which a user's next run may take.
fn seeds(first: u64, tasks: u64) -> Vec<u64> {
    let spare = |number: u64| Digest::default().with_json(&(first, number)).number();
    (first..first + tasks)
        .chain((0..SPARE_SEEDS).map(spare))
        .collect()
}

/// Each request, and the rules that bear on it.
fn sketch(files: &TaskFiles) -> Sketch {
    let goals = Vec::from_iter(BTreeSet::from_iter(files.rules.values().flatten()));
    let node = |name: &String, file: &str, is_cut| Node {
        name: name.clone(),
        file: file.into(),
        lines: 1,
        is_cut,
    };
    let mut nodes: Vec<_> = goals
        .iter()
        .map(|goal| node(goal, "agent/main.py", false))
        .collect();
    let mut edges = Vec::new();
    for (rule, own) in &files.rules {
        edges.extend(
            own.iter()
                .filter_map(|goal| goals.binary_search(&goal).ok())
                .map(|goal| (goal, nodes.len())),
        );
        nodes.push(node(rule, "agent/rules.py", true));
    }
    Sketch::of(&nodes, &edges)
}
