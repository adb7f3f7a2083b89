//! Turns a draft, of whatever kind, into the files of a task folder.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::*;
use crate::config::{Kind, Settings};
use crate::digest::{Digest, sha256};
use crate::language::python::package::Package;
use crate::language::python::runtime;
use crate::patch::Difference;
use crate::source::Snapshot;
use crate::source::license::License;
use crate::tree::Mode;

const SOLVE: &str = "#!/bin/sh\nset -e\npatch=\"$(cd \"$(dirname \"$0\")\" && pwd)/solution.patch\"\n\
    cd /testbed\ngit apply --whitespace=nowarn \"$patch\"\n";

pub struct Draft<'a> {
    pub id: String,
    pub kind: Kind,
    pub title: String,
    pub statement: String,
    pub snapshot: &'a Snapshot,
    pub license: &'a License,
    pub environment: &'a PythonEnvironment<'a>,
    pub workspace: &'a Tree,
    pub solution: &'a Difference,
    /// What the grader lays over a submission.
    pub test_files: Tree,
    pub test_folders: Vec<String>,
    pub tripwire_files: BTreeSet<String>,
    pub fail_to_pass: Vec<String>,
    pub pass_to_pass: Vec<String>,
    pub hidden: usize,
    pub package: Option<Package>,
    pub ungraded: BTreeMap<String, String>,
}

impl Draft<'_> {
    pub fn assemble(self, settings: &Settings) -> Result<Task> {
        let (evidence, recipe) = (self.evidence(settings), &self.environment.recipe);
        let plan = Plan {
            task: self.id.clone(),
            kind: self.kind.name().into(),
            package: self.package.clone(),
            fail_to_pass: self.fail_to_pass.clone(),
            pass_to_pass: self.pass_to_pass.clone(),
            workspace: self.workspace.iter().map(|(path, entry)| (path.to_owned(), sha256(&entry.bytes))).collect(),
            test_folders: self.test_folders.clone(),
            tripwire_files: self.tripwire_files.iter().cloned().collect(),
            timeout_seconds: settings.limits.suite_seconds,
            reward: settings.task.reward,
            runner: Runner {
                pytest_args: recipe.pytest_args.clone(),
                env: recipe.variables.clone(),
                programs: recipe.programs.clone(),
                import_roots: recipe.import_roots.clone(),
            },
        };
        let mut files = Tree::default();
        files.put(STATEMENT, &self.statement);
        files.put("task.toml", manifest::render(&evidence, settings)?);
        files.put("NOTICE", self.notice(&evidence.source));
        files.graft("environment/", &self.environment.files(!self.workspace.is_empty())?);
        if !self.workspace.is_empty() {
            files.put(WORKSPACE, self.workspace.to_tar_gz()?);
        }
        files.insert("solution/solve.sh", Mode::Executable, SOLVE);
        files.put(SOLUTION, &self.solution.patch);
        files.graft("tests/", &runtime::grader());
        files.put(PLAN, serde_json::to_string_pretty(&plan)? + "\n");
        files.put(TEST_FILES, self.test_files.to_tar_gz()?);
        Ok(Task { evidence, files })
    }

    fn evidence(&self, settings: &Settings) -> Evidence {
        let (snapshot, recipe) = (self.snapshot, &self.environment.recipe);
        let mut removed: Vec<_> = self.solution.added.iter().collect();
        // Sorted, so that the name survives code being moved about.
        removed.sort();
        Evidence {
            format_version: FORMAT_VERSION,
            id: self.id.clone(),
            kind: self.kind.name().into(),
            language: "python".into(),
            title: self.title.clone(),
            source: Origin {
                spec: snapshot.spec.clone(),
                revision: snapshot.revision.clone(),
                date: snapshot.date.to_string(),
                license: self.license.expression.clone().unwrap_or_else(|| "NOASSERTION".into()),
                local: !snapshot.remote,
            },
            content_hash: format!("sha256:{}", removed.into_iter().fold(Digest::default(), Digest::with).hex()),
            agent_network: settings.task.agent_network,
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
        if *local {
            notice += "The source was local, and may be private. Check that you may share this task before you do.\n";
        }
        for path in &self.license.files {
            notice += &format!("\n----- {path} -----\n\n{}", self.snapshot.tree.text(path).unwrap_or_default());
        }
        notice
    }
}
