//! Locks requirements as of a day. A dependency without a wheel is downloaded here and built in the
//! sandbox.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::Path;

use anyhow::Result;
use jiff::civil::Date;

use super::wheel;
use super::wheel::Wheel;
use crate::base::fault::{Blame, fail};
use crate::base::size_limits::OWN_LIMITS;
use crate::base::text;
use crate::base::text::pattern;
use crate::base::tree::Tree;
use crate::config;
use crate::config::Limits;
use crate::config::requirement::requirement_name;
use crate::environment::interpreter::Interpreter;
use crate::environment::{Machine, PythonEnvironment, Recipe};

/// How many dependencies without a wheel are built for one environment.
const MAX_BUILT: usize = 12;
const MAX_DEPTH: usize = 2;

#[derive(Clone, Copy)]
pub struct Resolver<'a> {
    pub machine: &'a Machine,
    pub python: &'a Interpreter,
    pub base_image: &'a str,
    pub date: Date,
    pub limits: Limits,
    pub given: &'a config::Environment,
    /// The versions in the project's own lock file. They are taken where they fit.
    pub preferred: &'a [String],
    /// How many builds of dependencies enclose this one.
    pub depth: usize,
}

impl<'a> Resolver<'a> {
    /// An environment with `requirements`. With `project`, also with what that wheel and those
    /// extras of it need: the wheel itself stays out, and so does any release of it that a
    /// dependency asks for.
    pub fn resolve(
        &self,
        requirements: &[String],
        project: Option<(&Wheel, &[String])>,
    ) -> Result<PythonEnvironment<'a>> {
        let scratch = self.machine.tools.cache.scratch()?;
        let folder = scratch.path();
        let mut lines = requirements.to_vec();
        if let Some((wheel, extras)) = project {
            lines.push(offer_wheel(folder, wheel, extras)?);
        }
        let mut built = BTreeMap::<String, Wheel>::new();
        // uv keeps to the versions that its output file already has.
        fs_err::write(folder.join("lock.txt"), self.preferred.join("\n"))?;
        loop {
            fs_err::write(folder.join("wanted.txt"), lines.join("\n"))?;
            fs_err::write(folder.join("overrides.txt"), self.overrides(&built))?;
            let Some(output) = self.compile(folder)? else {
                return Ok(
                    self.environment(&fs_err::read_to_string(folder.join("lock.txt"))?, &built)
                );
            };
            let may_build = built.len() < MAX_BUILT && self.depth < MAX_DEPTH;
            match without_wheel(&plain_words(&output)) {
                Some((name, version)) if may_build && !built.contains_key(&name) => {
                    let wheel = self.build_dependency(&name, version.as_deref())?;
                    lines.push(offer_wheel(folder, &wheel, &[])?);
                    built.insert(name, wheel);
                }
                _ => return self.give_up(&output),
            }
        }
    }

    /// Has uv write `lock.txt` from `wanted.txt`. Returns its output if it fails.
    fn compile(&self, folder: &Path) -> Result<Option<String>> {
        let command = "pip compile wanted.txt -o lock.txt -q --no-header --no-annotate \
                       --only-binary=:all: --python";
        let words: Vec<_> = command.split(' ').collect();
        let options = [
            "--override=overrides.txt".into(),
            format!(
                "--python-platform={}-manylinux_2_28",
                std::env::consts::ARCH
            ),
            format!("--exclude-newer={}T23:59:59Z", self.date.tomorrow()?),
        ];
        let mut arguments: Vec<_> = words.iter().map(|word| word as _).collect();
        arguments.push(&self.python.program as _);
        arguments.extend(options.iter().map(|option| option as &dyn AsRef<OsStr>));
        let ran = self
            .machine
            .tools
            .uv(folder, &arguments, self.limits.build_seconds)?;
        Ok((!ran.ending.is_success()).then_some(ran.output))
    }

    fn environment(&self, lock: &str, built: &BTreeMap<String, Wheel>) -> PythonEnvironment<'a> {
        let pins = lock
            .lines()
            .filter(|line| pattern!(r"^[\w.-]+==[\w.!+]+$").is_match(line));
        let mut unindexed = Tree::default();
        for wheel in built.values() {
            unindexed.graft("", &wheel.installed(&self.python.version));
        }
        PythonEnvironment {
            recipe: self.recipe(),
            lock: pins.map(Into::into).collect(),
            unindexed,
            backends: Vec::new(),
            tools: &self.machine.tools,
        }
    }

    /// Builds the wheel of that version, or else of the newest at the date.
    fn build_dependency(&self, name: &str, version: Option<&str>) -> Result<Wheel> {
        let tools = &self.machine.tools;
        let before = self.date.tomorrow().ok().filter(|_| version.is_none());
        let release = tools
            .index
            .sdist(&tools.cache, name, version, before, OWN_LIMITS)?;
        let inner = Self {
            depth: self.depth + 1,
            ..*self
        };
        let subject = format!("its dependency {name}");
        match wheel::build(&inner, &release.tree, &subject, Some(&release.version))? {
            Some(wheel) => Ok(wheel),
            None => fail!(
                Broken,
                "{subject} has no wheel and no build; set [environment] without_requirements"
            ),
        }
    }

    fn give_up(&self, output: &str) -> Result<PythonEnvironment<'a>> {
        let complaint = plain_words(output);
        self.rule_out_undated_index(&complaint)?;
        let cause = text::last_lines(&complaint, 1);
        let log = self.machine.tools.cache.log("resolve", output);
        fail!(
            Broken after output,
            "its dependencies do not resolve as of {}: {cause}; \
             set [environment] requirements or date ({log})",
            self.date
        );
    }

    /// To uv, a package without upload times looks like one that is too new.
    fn rule_out_undated_index(&self, complaint: &str) -> Result<()> {
        for name in without_versions(complaint) {
            match self.machine.tools.index.require_upload_times(&name) {
                // A package that the index lacks is the source's trouble, which uv has described.
                Err(error) if Blame::of(&error) == Blame::Broken => {}
                outcome => outcome?,
            }
        }
        Ok(())
    }

    /// An override of a wheel that was built here would send uv back to the index for it.
    fn overrides(&self, built: &BTreeMap<String, Wheel>) -> String {
        let without = &self.given.without_requirements;
        let is_settled = |name: &String| {
            built.contains_key(name)
                || without
                    .iter()
                    .any(|line| requirement_name(line).as_ref() == Some(name))
        };
        let forced = self
            .given
            .override_requirements
            .iter()
            .filter(|line| !requirement_name(line).iter().any(is_settled));
        let never = without
            .iter()
            .map(|name| format!("{name}; sys_platform == 'never'"));
        forced.cloned().chain(never).collect::<Vec<_>>().join("\n")
    }

    fn recipe(&self) -> Recipe {
        let python = self.python.version.clone();
        Recipe {
            base_image: self.base_image.to_owned(),
            python,
            date: self.date.to_string(),
            ..Recipe::default()
        }
    }
}

/// The packages of which uv found no version that fits.
fn without_versions(complaint: &str) -> BTreeSet<String> {
    let names = pattern!(r"no versions? of ([\w.-]+)").captures_iter(complaint);
    names
        .filter_map(|found| requirement_name(found[1].trim_end_matches('.')))
        .collect()
}

/// uv's output on one line, without the characters that frame it.
pub fn plain_words(output: &str) -> String {
    let words: Vec<_> = output
        .split_whitespace()
        .filter(|word| word.is_ascii())
        .collect();
    words.join(" ")
}

/// Puts a wheel into `folder`, and returns the requirement that names it.
fn offer_wheel(folder: &Path, wheel: &Wheel, extras: &[String]) -> Result<String> {
    fs_err::write(folder.join(&wheel.file_name), &wheel.bytes)?;
    let extras = if extras.is_empty() {
        String::new()
    } else {
        format!("[{}]", extras.join(","))
    };
    Ok(format!("./{}{extras}", wheel.file_name))
}

/// The package that uv refused because it would have to be built, and its version if only one will
/// do.
fn without_wheel(complaint: &str) -> Option<(String, Option<String>)> {
    let found =
        pattern!(r"([\w.-]+)(?:\[[^\]]*\])?([<>=!][^ ]*)? ha(?:s|ve) no (?:usable wheels|wheels with a matching)")
            .captures(complaint);
    let hinted = || pattern!(r"Wheels are required for `([\w.-]+)`").captures(complaint);
    let name = requirement_name(&hinted().or(found)?[1])?;
    let pinned = regex::Regex::new(&format!(
        r"(?:depends on|you require) {}==([\w.!+]*\w)",
        regex::escape(&name)
    ))
    .ok()?;
    Some((
        name,
        pinned.captures(complaint).map(|found| found[1].to_owned()),
    ))
}
