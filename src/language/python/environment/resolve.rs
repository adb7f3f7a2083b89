//! Locks requirements as of a day. A dependency without a wheel is downloaded here and built in the sandbox.

use std::collections::{BTreeMap, BTreeSet};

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
    /// An environment with `requirements`. With `project`, also with what that wheel and those extras of it need:
    /// the wheel itself stays out, and so does any release of it that a dependency asks for.
    pub fn resolve(
        &self,
        requirements: &[String],
        project: Option<(&Wheel, &[String])>,
    ) -> Result<PythonEnvironment<'a>> {
        let tools = &self.machine.tools;
        let scratch = tools.cache.scratch()?;
        let folder = scratch.path();
        let mut lines = requirements.to_vec();
        let add = |lines: &mut Vec<String>, wheel: &Wheel, extras: &[String]| {
            lines.push(format!("./{}[{}]", wheel.file_name, extras.join(",")).replace("[]", ""));
            fs_err::write(folder.join(&wheel.file_name), &wheel.bytes)
        };
        if let Some((wheel, extras)) = project {
            add(&mut lines, wheel, extras)?;
        }
        let mut built = BTreeMap::<String, Wheel>::new();
        // uv keeps to the versions that its output file already has.
        fs_err::write(folder.join("lock.txt"), self.preferred.join("\n"))?;
        loop {
            fs_err::write(folder.join("wanted.txt"), lines.join("\n"))?;
            fs_err::write(folder.join("overrides.txt"), self.overrides(&built))?;
            let options = [
                "--override=overrides.txt".into(),
                format!("--python-platform={}-manylinux_2_28", std::env::consts::ARCH),
                format!("--exclude-newer={}T23:59:59Z", self.date.tomorrow()?),
            ];
            let fixed = "pip compile wanted.txt -o lock.txt -q --no-header --no-annotate --only-binary=:all: --python";
            let fixed: Vec<_> = fixed.split(' ').collect();
            let words = fixed.iter().map(|word| word as _).chain([&self.python.program as _]);
            let arguments: Vec<_> = words.chain(options.iter().map(|word| word as _)).collect();
            let ran = tools.uv(folder, &arguments, self.limits.build_seconds)?;
            if ran.ending.is_success() {
                let lock = fs_err::read_to_string(folder.join("lock.txt"))?;
                let lock = lock.lines().filter(|line| pattern!(r"^[\w.-]+==[\w.!+]+$").is_match(line)).map(Into::into);
                let mut unindexed = Tree::default();
                for wheel in built.values() {
                    unindexed.graft("", &wheel.installed(&self.python.version));
                }
                let recipe = self.recipe();
                let backends = Vec::new();
                return Ok(PythonEnvironment { recipe, lock: lock.collect(), unindexed, backends, tools });
            }
            let complaint = ran.output.split_whitespace().filter(|word| word.is_ascii()).collect::<Vec<_>>().join(" ");
            let may_build = built.len() < MAX_BUILT && self.depth < MAX_DEPTH;
            let Some((name, version)) =
                without_wheel(&complaint).filter(|package| may_build && !built.contains_key(&package.0))
            else {
                self.rule_out_undated_index(&complaint)?;
                let cause = text::last_lines(&complaint, 1);
                let log = tools.cache.log("resolve", &ran.output);
                fail!(
                    Broken after &ran.output,
                    "its dependencies do not resolve as of {}: {cause}; set [environment] requirements or date ({log})",
                    self.date
                );
            };
            let newest = self.date.tomorrow().ok().filter(|_| version.is_none());
            let release = tools.index.sdist(&tools.cache, &name, version.as_deref(), newest, OWN_LIMITS)?;
            let inner = Self { depth: self.depth + 1, ..*self };
            let subject = format!("its dependency {name}");
            let Some(wheel) = wheel::build(&inner, &release.tree, &subject, Some(&release.version))? else {
                fail!(Broken, "{subject} has no wheel and no build; set [environment] without_requirements");
            };
            add(&mut lines, &wheel, &[])?;
            built.insert(name, wheel);
        }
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
            built.contains_key(name) || without.iter().any(|line| requirement_name(line).as_ref() == Some(name))
        };
        let forced =
            self.given.override_requirements.iter().filter(|line| !requirement_name(line).iter().any(is_settled));
        let never = without.iter().map(|name| format!("{name}; sys_platform == 'never'"));
        forced.cloned().chain(never).collect::<Vec<_>>().join("\n")
    }

    fn recipe(&self) -> Recipe {
        let python = self.python.version.clone();
        Recipe { base_image: self.base_image.to_owned(), python, date: self.date.to_string(), ..Recipe::default() }
    }
}

/// The packages of which uv found no version that fits.
fn without_versions(complaint: &str) -> BTreeSet<String> {
    let names = pattern!(r"no versions? of ([\w.-]+)").captures_iter(complaint);
    names.filter_map(|found| requirement_name(found[1].trim_end_matches('.'))).collect()
}

/// The package that uv refused because it would have to be built, and its version if only one will do.
fn without_wheel(complaint: &str) -> Option<(String, Option<String>)> {
    let found =
        pattern!(r"([\w.-]+)(?:\[[^\]]*\])?([<>=!][^ ]*)? ha(?:s|ve) no (?:usable wheels|wheels with a matching)")
            .captures(complaint);
    let hinted = || pattern!(r"Wheels are required for `([\w.-]+)`").captures(complaint);
    let name = requirement_name(&hinted().or(found)?[1])?;
    let pinned =
        regex::Regex::new(&format!(r"(?:depends on|you require) {}==([\w.!+]*\w)", regex::escape(&name))).ok()?;
    Some((name, pinned.captures(complaint).map(|found| found[1].to_owned())))
}
