//! Turns a draft, of whatever kind, into the files of a task folder.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::*;
use crate::base::digest::{Digest, sha256};
use crate::base::patch::Difference;
use crate::base::tree::Mode;
use crate::config::{KindName, Settings};
use crate::copies::novelty::Novelty;
use crate::environment::ToolchainEnvironment;
use crate::kind::agent::domain::Kit;
use crate::language::python::originals::Originals;
use crate::language::python::package::Package;
use crate::language::suite::Suite;
use crate::sandbox::runtime;
use crate::source::Snapshot;
use crate::source::license::License;
use crate::task::installs;
use crate::task::scenario::Scenario;

const SOLVE: &str = "#!/bin/sh\nset -e\npatch=\"$(cd \"$(dirname \"$0\")\" && pwd)/solution.patch\"\n\
    cd /testbed\ngit apply --whitespace=nowarn \"$patch\"\n";

/// The time that models may take in one conversation.
const MODEL_SECONDS: u32 = 300;

/// The source that a draft comes from.
#[derive(Clone, Copy)]
pub struct Mined<'a> {
    pub snapshot: &'a Snapshot,
    pub license: &'a License,
    pub novelty: &'a Novelty<'a>,
}

pub struct Draft<'a> {
    pub id: String,
    pub kind: KindName,
    pub title: String,
    pub statement: String,
    pub source: Mined<'a>,
    pub sketch: Sketch,
    pub environment: &'a PythonEnvironment<'a>,
    pub workspace: &'a Tree,
    pub solution: &'a Difference,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    pub hidden: usize,
    pub ungraded: BTreeMap<String, String>,
    pub grading: Grading<'a>,
}

pub enum Grading<'a> {
    Pytest {
        /// What the grader lays over a submission.
        test_files: Tree,
        test_folders: Vec<String>,
        tripwire_files: BTreeSet<String>,
        originals: Originals,
        package: Option<Box<Package>>,
    },
    Scenarios {
        environment: &'a ToolchainEnvironment<'a>,
        plan: Box<ServicePlan>,
        scenarios: Vec<Scenario>,
    },
    Suite {
        environment: &'a ToolchainEnvironment<'a>,
        test_files: &'a Tree,
        suite: &'a Suite,
    },
    Conversations {
        kit: &'a Kit,
        plan: BusinessPlan,
    },
}

impl Draft<'_> {
    pub fn assemble(mut self, settings: &Settings) -> Result<Task> {
        self.statement = terms::with_canary(&self.statement, &settings.statement.canary);
        let (mut evidence, recipe, mut files) = (self.evidence(settings), &self.environment.recipe, Tree::default());
        evidence.age = Some(self.source.novelty.age(&self.solution.patch)?);
        let mut plan = Plan {
            task: self.id.clone(),
            kind: self.kind.name().into(),
            fail_to_pass: self.fail_to_pass.clone(),
            pass_to_pass: self.pass_to_pass.clone(),
            workspace: self.workspace.iter().map(|(path, entry)| (path.to_owned(), sha256(&entry.bytes))).collect(),
            timeout_seconds: settings.limits.suite_seconds,
            reward: settings.task.reward,
            // The gates find them.
            free_tests: BTreeSet::new(),
            pytest: None,
            service: None,
            business: None,
            suite: None,
            package: None,
        };
        match &self.grading {
            Grading::Pytest { test_files, test_folders, tripwire_files, originals, package } => {
                let runner = Runner {
                    pytest_args: recipe.pytest_args.clone(),
                    env: recipe.variables.clone(),
                    programs: recipe.programs.clone(),
                    import_roots: recipe.import_roots.clone(),
                    originals: originals.clone(),
                };
                let tripwire_files = tripwire_files.iter().cloned().collect();
                plan.pytest = Some(PytestPlan { test_folders: test_folders.clone(), tripwire_files, runner });
                plan.package = package.as_deref().cloned();
                files.graft("environment/", &self.environment.files(!self.workspace.is_empty())?);
                files.graft("tests/", &runtime::pytest_grader());
                files.put(TEST_FILES, test_files.to_tar_gz()?);
            }
            Grading::Scenarios { environment, plan: own, scenarios } => {
                evidence.describe_service(own);
                plan.service = Some((**own).clone());
                files.graft("environment/", &environment.files()?);
                files.graft("tests/", &runtime::scenario_grader());
                files.put(SCENARIOS, serde_json::to_string_pretty(scenarios)? + "\n");
            }
            Grading::Suite { environment, test_files, suite } => {
                evidence.language.clone_from(&environment.service.language);
                (evidence.runner, plan.suite) = (Some(suite.runner.clone()), Some((*suite).clone()));
                files.graft("environment/", &environment.files()?);
                files.graft("tests/", &runtime::suite_grader());
                files.put(TEST_FILES, test_files.to_tar_gz()?);
            }
            Grading::Conversations { kit, plan: own } => {
                let (models, voice) = (Vec::from_iter(settings.agent.models.keys().cloned()), settings.agent.voice);
                let each = own.seconds + if models.is_empty() { 1 } else { MODEL_SECONDS };
                (plan.business, plan.timeout_seconds) = (Some(*own), each * self.fail_to_pass.len() as u32);
                files.graft("", &sidecar::files(&kit.office, &recipe.base_image, !models.is_empty())?);
                files.graft("environment/", &self.environment.files(true)?);
                files.graft("tests/", &kit.grader);
                let (rules, held, faults, budget) = (kit.rules.len(), kit.held, kit.faults.clone(), own.budget);
                evidence.agent = Some(AgentFacts { rules, held, faults, budget, models, repeatable: !voice });
                evidence.difficulty = Some(Difficulty::of(KindName::Agent, rules));
                evidence.requires.extend(voice.then(|| "model".into()));
                evidence.age = None;
            }
        }
        evidence.installed_by = installs::agents_with_answer(&evidence, &self.solution.patch);
        files.put(STATEMENT, &self.statement);
        files.put("task.toml", manifest::render(&evidence, settings, plan.seconds())?);
        files.put(SKETCH, serde_json::to_string(&self.sketch)? + "\n");
        files.put("NOTICE", self.notice(&evidence.source));
        if !self.workspace.is_empty() {
            files.put(WORKSPACE, self.workspace.to_tar_gz()?);
        }
        files.insert("solution/solve.sh", Mode::Executable, SOLVE);
        files.put(SOLUTION, &self.solution.patch);
        files.put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        Ok(Task { evidence, files })
    }

    fn evidence(&self, settings: &Settings) -> Evidence {
        let (snapshot, recipe) = (self.source.snapshot, &self.environment.recipe);
        let mut removed: Vec<_> = self.solution.added.iter().collect();
        // Sorted, so that the name survives code being moved about.
        removed.sort();
        Evidence {
            format_version: FORMAT_VERSION,
            grader_version: GRADER_VERSION,
            id: self.id.clone(),
            kind: self.kind.name().into(),
            language: "python".into(),
            title: self.title.clone(),
            source: Origin {
                spec: snapshot.spec.clone(),
                revision: snapshot.revision.clone(),
                date: snapshot.date.to_string(),
                license: self.source.license.expression.clone().unwrap_or_else(|| "NOASSERTION".into()),
                local: !snapshot.remote,
            },
            content_hash: format!("sha256:{}", removed.into_iter().fold(Digest::default(), Digest::with).hex()),
            age: None,
            agent_network: settings.task.agent_network,
            requires: Vec::new(),
            installed_by: Vec::new(),
            service: None,
            agent: None,
            runner: None,
            environment: Conditions {
                python: recipe.python.clone(),
                base_image: recipe.base_image.clone(),
                architecture: std::env::consts::ARCH.into(),
                memory_megabytes: settings.limits.memory_megabytes,
            },
            solution: Size { files: self.solution.files, lines: self.solution.added.len() },
            difficulty: Some(Difficulty::of(self.kind, self.solution.added.len())),
            statement_characters: self.statement.chars().count(),
            ungraded: self.ungraded.clone(),
            tests: TestCounts {
                fail_to_pass: self.fail_to_pass.len(),
                hidden: self.hidden,
                pass_to_pass: self.pass_to_pass.len(),
            },
            fail_to_pass: self.fail_to_pass.clone(),
            pass_to_pass: self.pass_to_pass.clone(),
            gates: BTreeMap::new(),
            model: None,
        }
    }

    fn notice(&self, Origin { spec, revision, license, local, .. }: &Origin) -> String {
        let mut notice = format!(
            "This task holds changed code, tests and documentation of {spec} ({revision}).\n\
             They belong to their authors. Their licence: {license}.\n"
        );
        if self.kind == KindName::Agent {
            notice = format!(
                "This task was made from the pack {spec} ({revision}), whose licence is {license}.\n\
                 The company, its people and its records are invented.\n"
            );
        }
        if *local {
            notice += "The source was local, and may be private. Check that you may share this task before you do.\n";
        }
        for path in &self.source.license.files {
            notice += &format!("\n----- {path} -----\n\n{}", self.source.snapshot.tree.text(path).unwrap_or_default());
        }
        notice
    }
}
