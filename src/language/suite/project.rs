//! A project that is built and traced, in a language with a test runner of its own.

use anyhow::{Context as _, Result};
use jiff::civil::Date;

use super::cutter::{Extent, SuiteCutter};
use super::graph::Traced;
use super::runner::TestRunner;
use super::survey::Survey;
use super::{ProjectFiles, SuiteLanguage};
use crate::base::text::count;
use crate::environment::service::Service;
use crate::environment::toolchain::{Pinned, dependencies};
use crate::environment::{self, ToolchainEnvironment};
use crate::language::{Cutter, FromNothing, Project};
use crate::source::Snapshot;
use crate::task::{Checks, Mining, Stage, Step, SuitePlan, TestSummary};

pub struct SuiteProject<'a> {
    pub built: Built<'a>,
    pub survey: Survey,
    pub traced: Traced,
}

/// A project with its environment, before any of its tests has run.
pub struct Built<'a> {
    pub mining: Mining<'a>,
    pub language: &'static dyn SuiteLanguage,
    pub files: ProjectFiles,
    pub environment: ToolchainEnvironment<'a>,
}

impl<'a> SuiteProject<'a> {
    pub fn open(
        mining: Mining<'a>,
        language: &'static dyn SuiteLanguage,
        folder: &str,
    ) -> Result<Self> {
        let progress = mining.progress;
        if let Some(names) = mining.settings.changed(is_for_python_only) {
            progress.note(format!("only Python projects use {names}"));
        }
        progress.enter(Stage::Environment)?;
        let built = Built::of(mining, language, folder, mining.snapshot)?;

        progress.enter(Stage::Baseline)?;
        let built = built.repaired(mining.snapshot.date)?;
        let survey = Survey::of(&built)?;
        let traced = Traced::of(&built, &survey)?;

        let stable = survey.tests.len();
        let set_aside = survey.set_aside.len();
        progress.note(format!(
            "{} under {}; {set_aside} set aside",
            count(stable, "stable test"),
            survey.plan.runner
        ));
        progress.tested(TestSummary {
            passed: stable,
            failed: set_aside,
            stable,
            set_aside: survey
                .set_aside
                .iter()
                .map(|(id, reason)| (id.clone(), reason.to_string()))
                .collect(),
            has_own_runner: true,
        });
        Ok(Self {
            built,
            survey,
            traced,
        })
    }
}

impl Project for SuiteProject<'_> {
    fn cutter(&self) -> Result<Box<dyn Cutter + '_>> {
        Ok(Box::new(SuiteCutter::new(self, Extent::Functions)))
    }

    fn ways_from_nothing(&self) -> FromNothing<'_> {
        let language = self.built.language;
        if language.missing_function(self.language()).is_some() {
            FromNothing::Files(Box::new(SuiteCutter::new(self, Extent::AllSources)))
        } else {
            FromNothing::Impossible
        }
    }

    fn language(&self) -> &'static str {
        self.built.files.language
    }
}

impl<'a> Built<'a> {
    /// What grades a task of this project by a plan.
    pub fn checks(&self, survey: &Survey, plan: SuitePlan) -> Checks<'a> {
        Checks::Suite {
            environment: self.environment.clone().into(),
            plan: plan.into(),
            test_files: survey.test_files.clone(),
        }
    }

    pub fn of(
        mining: Mining<'a>,
        language: &'static dyn SuiteLanguage,
        folder: &str,
        snapshot: &Snapshot,
    ) -> Result<Self> {
        Self::with(
            mining,
            language,
            ProjectFiles::of(language, folder, snapshot)?,
            snapshot.date,
        )
    }

    /// Follows the language's advice on the output of the tests, for as long as it has any.
    pub fn repaired(mut self, date: Date) -> Result<Self> {
        let Some(repair) = self.language.repair() else {
            return Ok(self);
        };
        let mining = self.mining;
        let mut complaints = Survey::complaints(&self)?;
        for _ in 0..mining.settings.environment.max_repairs {
            let Some(step) = repair(&mut self.files, &complaints) else {
                break;
            };
            self = Self::with(mining, self.language, self.files, date)?;
            complaints = Survey::complaints(&self)?;
            let helped = !complaints.contains(&step.cause);
            mining.progress.repaired(Step { helped, ..step });
        }
        Ok(self)
    }

    fn with(
        mining: Mining<'a>,
        language: &'static dyn SuiteLanguage,
        files: ProjectFiles,
        date: Date,
    ) -> Result<Self> {
        let Mining {
            machine, settings, ..
        } = mining;
        let toolchain = Pinned::choose(files.language, &files.least_version)?
            .context("the language has no toolchain")?;
        let manifests = dependencies::lock(machine, &toolchain, &files.dependencies, date)?;
        // A library is installed as a service is, from a recipe that has no start command.
        let service = Service {
            language: files.language.into(),
            toolchain: Some(toolchain),
            packages: files.packages.clone(),
            ..Service::default()
        };
        let python = environment::bare(&machine.tools, &settings.environment, date)?;
        Ok(Self {
            mining,
            language,
            files,
            environment: ToolchainEnvironment {
                machine,
                python,
                service,
                manifests,
            },
        })
    }

    pub fn runner(&self) -> TestRunner<'_> {
        let limits = self.mining.settings.limits;
        TestRunner {
            language: self.language,
            environment: &self.environment,
            seconds: limits.suite_seconds,
            checks: &[],
            megabytes: limits.memory_megabytes,
        }
    }
}

fn is_for_python_only(section: &str, key: &str) -> bool {
    match section {
        "environment" => !["folder", "python", "base_image", "max_repairs"].contains(&key),
        _ => matches!(
            (section, key),
            ("package", "skeleton") | ("tests", "max_guards") | ("limits", "test_seconds")
        ),
    }
}
