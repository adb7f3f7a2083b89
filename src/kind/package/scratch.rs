//! `scratch` tasks: one feature, with all that it needs, as a package of its own.

use std::collections::BTreeSet;

use anyhow::Result;

use super::Original;
use super::draft::Reference;
use crate::base::digest::Digest;
use crate::base::fault::fail;
use crate::base::text;
use crate::base::text::count;
use crate::base::tree::Tree;
use crate::config::KindName;
use crate::gate::Proven;
use crate::graph;
use crate::graph::{Cut, Demands, Graph, Narrowing};
use crate::kind::{Candidates, Dropped, Ground};
use crate::language::python::code::{Code, PieceId};
use crate::language::python::extract::{Request, Stretch};
use crate::language::python::package::Package;
use crate::language::python::probe::TracedTest;
use crate::language::python::rename::Renaming;
use crate::language::python::{extract, needs, solved, suite};

/// The name that FeatureBench's from-scratch tasks ask for too.
const MODULE: &str = "agent_code";
/// A feature is offered with little and with more of the code around it: a share of its own lines, and so many more.
const SURROUNDINGS: [(f64, usize); 2] = [(0.3, 15), (2.0, 100)];
const FORESEEN_PER_TASK: usize = 6;

pub struct Scratch<'a> {
    original: &'a Original<'a>,
    cuts: Vec<Cut>,
    shape: String,
}

impl<'a> Scratch<'a> {
    pub fn of(original: &'a Original<'a>) -> Result<Self> {
        let (graph, settings) = (&original.units.graph, original.ground.settings);
        let narrowing = Narrowing::new(graph, |test| !original.unusable.contains_key(&test));
        let lines: usize = graph.units.iter().map(|unit| unit.lines).sum();
        let max_lines = settings.cut.max_lines.min((settings.package.max_share * lines as f64) as usize);
        let min_tests = settings.tests.min_fail_to_pass;
        let demands = Demands { min_tests, must_hide: false, max_files: usize::MAX };
        // Nothing stays behind that a cut could break.
        let wanted = crate::config::Cut { max_broken: 1.0, ..settings.cut.clone() };
        let forms = |cut: Cut| {
            let rooms = SURROUNDINGS.map(|(share, more)| (share * cut.lines as f64) as usize + more);
            rooms.map(|room| narrowing.within(&cut, room.min(max_lines.saturating_sub(cut.lines)))).to_vec()
        };
        let mut cuts = graph::plan(graph, &wanted, demands, forms);
        cuts.truncate(settings.cut.max_tasks.saturating_mul(FORESEEN_PER_TASK).saturating_add(100));
        let mut cuts = completed(original, &narrowing, &cuts)?;
        graph::rank(&mut cuts, graph, &wanted);
        if cuts.is_empty() {
            fail!(
                Unsuitable,
                "no feature of {} to {} lines has {} that run on {:.0}% of the library; see [cut] and [package]",
                settings.cut.min_lines(),
                settings.cut.max_lines,
                count(min_tests, "test"),
                100.0 * settings.package.max_share
            );
        }
        Ok(Self { original, cuts, shape: original.shape(KindName::Scratch) })
    }

    fn reference(&self, cut: &Cut, tests: &[&TracedTest]) -> Result<Result<Reference<'a>, Dropped>> {
        let (original, Ground { tree, suite, helpers, .. }) = (self.original, self.original.ground);
        let units = &original.units;
        let home = cut.units.first().and_then(|&unit| units.graph.units[unit].file.strip_prefix(&original.root));
        let module = home.unwrap_or_default().split(['/', '.']).next().unwrap_or_default();
        let is_inside =
            |path: &str| path.strip_prefix(&original.root).and_then(|it| it.split(['/', '.']).next()) == Some(module);

        let mut request = request(original, tests);
        request.sources.retain(|path| is_inside(path));
        request.ran.iter_mut().for_each(|ran| ran.retain(|(path, _)| is_inside(path)));
        let mut extracted = extract::extract(&original.bench(), tree, &request)?.files;
        if let Some(dropped) = self.objection(&extracted.filter(|path| !suite.files.contains(path))) {
            return Ok(Err(dropped));
        }
        let is_data = |path: &str| {
            !path.ends_with(".py") && (original.files.contains(path) && is_inside(path) || suite.files.contains(path))
        };
        extracted.graft("", &named_data(&extracted, &tree.filter(is_data)));

        let renaming = Renaming::new(module, MODULE)?;
        let mut environment = original.environment.clone();
        let recipe = &mut environment.recipe;
        let holds =
            |tree: &Tree, argument: &str| tree.paths().any(|path| path.starts_with(argument.trim_start_matches("./")));
        recipe.pytest_args.retain(|argument| holds(&extracted, argument) || !holds(tree, argument));
        recipe.pytest_args.iter_mut().chain(recipe.variables.values_mut()).for_each(|it| *it = renaming.text(it));
        let package = Package {
            name: MODULE.into(),
            version: "0.1.0".into(),
            modules: vec![MODULE.into()],
            root: original.root.clone(),
            original: original.name().to_owned(),
            original_modules: vec![module.to_owned()],
            ..Package::default()
        };
        Ok(Ok(Reference {
            package,
            environment,
            files: renaming.tree(&extracted.filter(|path| !suite.files.contains(path))),
            test_files: renaming.tree(&extracted.filter(|path| suite.files.contains(path))),
            test_folders: suite.folders.iter().map(|folder| renaming.text(folder)).collect(),
            helpers: helpers.with_paths(|path| renaming.text(path)),
            ids: tests.iter().map(|test| renaming.text(&test.id)).collect(),
        }))
    }

    /// Why the extracted code cannot be a task.
    fn objection(&self, extracted: &Tree) -> Option<Dropped> {
        let Original { files, copied, ground: Ground { settings, code, .. }, .. } = self.original;
        let (lines, all) = (code_lines(extracted), code_lines(files));
        let copied: BTreeSet<_> =
            copied.iter().map(|&id| solved::body_name(&code.files[id.file].path, code.piece(id))).collect();
        let (reason, detail) = if lines as f64 > settings.package.max_share * all as f64 {
            ("needs too much of the library", format!("{lines} of {all} lines"))
        } else if !settings.cut.has_room_for(lines) {
            ("wrong size", count(lines, "line"))
        } else {
            let body = solved::all_bodies(extracted).find(|body| copied.contains(&body.name))?;
            ("gate sealed", format!("the environment holds a copy of {}", body.name))
        };
        Some(Dropped { reason: reason.into(), detail })
    }
}

impl Candidates for Scratch<'_> {
    type Shared = ();

    fn graph(&self) -> &Graph {
        &self.original.units.graph
    }

    fn cuts(&self) -> &[Cut] {
        &self.cuts
    }

    fn id(&self, cut: &Cut) -> String {
        let tests: Vec<_> = cut.broken.ones().map(|test| &self.original.units.tests[test].id).collect();
        let shape = Digest::default().with(&self.shape).with_json(&tests).hex();
        self.original.ground.task_id(KindName::Scratch, &shape, &self.original.units, cut)
    }

    fn attempt(&self, cut: &Cut, (): &()) -> Result<Result<Proven, Dropped>> {
        self.original
            .make(KindName::Scratch, (&self.id(cut), cut), cut.broken.ones(), |tests| self.reference(cut, tests))
    }
}

fn request<'a>(original: &'a Original, tests: &'a [&'a TracedTest]) -> Request<'a> {
    let (code, mut request) = (&original.ground.code, Request { tests, ..original.request() });
    let place = |id: PieceId| (code.files[id.file].path.as_str(), code.piece(id).lines.start);
    let Ground { baseline, helpers, .. } = original.ground;
    let run_helpers =
        tests.iter().flat_map(|test| baseline.trace.run_by(code, test)).filter(|&id| helpers.holds(code, id));
    let ran: BTreeSet<_> = original.units.run_by(tests).chain(run_helpers).collect();
    request.ran = Some(ran.into_iter().map(place).filter(|(path, _)| original.files.contains(path)).collect());
    // A variable may name a module of settings.
    let named: Vec<_> = original.environment.recipe.variables.values().map(|it| it.replace('.', "/") + ".py").collect();
    request.whole = request.suite.iter().copied().filter(|path| named.iter().any(|it| it == path)).collect();
    request
}

/// Each cut with the tests of all that its package would hold. Those whose package is too large are left out.
fn completed(original: &Original, narrowing: &Narrowing, cuts: &[Cut]) -> Result<Vec<Cut>> {
    let (units, Ground { tree, code, settings, .. }) = (&original.units, original.ground);
    let tests: Vec<Vec<_>> =
        cuts.iter().map(|cut| cut.broken.ones().map(|test| &units.tests[test]).collect()).collect();
    let drafts: Vec<_> = tests.iter().map(|tests| request(original, tests)).collect();
    let Some(first) = drafts.first() else { return Ok(Vec::new()) };
    let share = settings.package.max_share * code_lines(&original.files) as f64;
    let (max_lines, mut seen) = (settings.cut.max_lines.min(share as usize), BTreeSet::new());
    let complete = |(cut, kept): (&Cut, Vec<Stretch>)| {
        let along = kept.iter().flat_map(|(path, first, last)| units.starting_in(code, path, *first..=*last));
        let along: BTreeSet<_> = along.collect();
        let lines: usize = along.iter().map(|&unit| units.graph.units[unit].lines).sum();
        (lines <= max_lines).then(|| narrowing.completed(cut, &along))
    };
    let cuts = cuts.iter().zip(extract::foresee(&original.bench(), tree, first, &drafts)?).filter_map(complete);
    Ok(cuts.filter(|cut| seen.insert(cut.broken.ones().collect::<Vec<_>>())).collect())
}

/// The runner's settings, and the files of `data` that the code names by their own name or their folder's.
fn named_data(code: &Tree, data: &Tree) -> Tree {
    let code = Code::read(code);
    let outlines = code.files.iter().map(|file| &file.outline);
    let strings: String = outlines
        .flat_map(|it| {
            it.prose
                .iter()
                .filter(|(_, is_comment)| !is_comment)
                .map(|(span, _)| it.text(span))
                .filter(|text| !text.contains(' '))
                .map(|text| text + "\n")
        })
        .collect();
    let holds_code = |folder: &str| code.files.iter().any(|file| file.path.starts_with(folder));
    data.filter(|path| {
        let mut folders = path.match_indices('/').map(|(slash, _)| &path[..=slash]).filter(|it| !holds_code(it));
        let is_named =
            |path: &str| needs::has_word(&strings, path.trim_end_matches('/').rsplit('/').next().unwrap_or(path));
        suite::is_runner_settings(path) || is_named(path) || folders.any(is_named)
    })
}

fn code_lines(tree: &Tree) -> usize {
    let files = tree.iter().filter(|(path, _)| path.ends_with(".py")).map(|(_, entry)| text::decode(&entry.bytes));
    files.map(|text| text.lines().filter(|line| !line.trim().is_empty()).count()).sum()
}
