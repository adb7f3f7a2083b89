//! Small graphs, and the cuts that they give.

use super::*;
use crate::config::Settings;

/// Each unit is `file.name`, its lines, and the tests that run it. There are ten tests, in five
/// files.
const DEMANDS: Demands = Demands {
    min_tests: 2,
    must_hide: true,
    max_files: usize::MAX,
};

fn graph(units: &[(&str, usize, &[usize])], calls: &[(usize, usize)]) -> Graph {
    let mut graph = Graph::default();
    graph.tests.extend((0..10).map(|n| Test {
        file: format!("test_{}.py", n / 2),
        class: None,
        can_hide: true,
    }));
    for &(path, lines, tests) in units {
        let (file, name) = path.split_once('.').unwrap();
        let role = if name.starts_with('_') {
            Role::Private
        } else {
            Role::Public
        };
        let (file, module, owner, name) = (file.into(), file.into(), name.into(), name.into());
        let mut unit = Unit {
            file,
            module,
            owner,
            name,
            role,
            lines,
            ..Unit::default()
        };
        unit.tests.grow(10);
        unit.tests.extend(tests.iter().copied());
        graph.units.push(unit);
    }
    for &(caller, callee) in calls.iter() {
        graph.add_need(caller, callee, Need::Called);
    }
    graph
}

fn cuts(graph: &Graph) -> BTreeSet<Vec<usize>> {
    plan(graph, &Settings::of("").cut, DEMANDS, |cut| vec![cut])
        .into_iter()
        .map(|cut| cut.units.into_iter().collect())
        .collect()
}

#[test]
fn a_cut_takes_the_helpers_that_nothing_else_needs_across_files() {
    let units = [
        ("a.f", 20, &[0, 2][..]),
        ("b._own", 10, &[0, 2]),
        ("b._ring", 5, &[0]),
        ("b._shared", 9, &[0]),
        ("b.g", 1, &[]),
    ];
    let graph = graph(&units, &[(0, 1), (1, 2), (2, 1), (0, 3), (4, 3)]);
    assert_eq!(cuts(&graph), BTreeSet::from([vec![0, 1, 2]]));
}

#[test]
fn small_neighbours_are_merged_up_to_the_wanted_size() {
    let graph = graph(
        &[
            ("a.f", 15, &[0]),
            ("a.g", 15, &[2]),
            ("a.core", 90, &[0, 1, 2, 3, 4, 5]),
        ],
        &[],
    );
    assert_eq!(cuts(&graph), BTreeSet::from([vec![0, 1]]));
}

#[test]
fn a_group_of_tests_joins_what_it_is_about() {
    let graph = graph(
        &[
            ("a.f", 15, &[0]),
            ("b.g", 15, &[1]),
            ("c.h", 15, &[1, 4, 6]),
        ],
        &[],
    );
    assert_eq!(cuts(&graph), BTreeSet::from([vec![0, 1]]));
}

#[test]
fn what_runs_at_import_or_has_no_hidden_tests_is_never_cut() {
    let mut graph = graph(&[("a.f", 40, &[0, 1]), ("b.g", 40, &[2, 3])], &[]);
    assert_eq!(cuts(&graph).len(), 2);
    graph.units[0].is_pinned = true;
    graph.tests[2].can_hide = false;
    assert_eq!(cuts(&graph).len(), 0);
}

#[test]
fn only_a_large_project_puts_a_run_of_modules_first() {
    let best = |modules: usize| {
        let names: Vec<_> = (0..modules)
            .map(|number| format!("package/m{number:03}.f"))
            .collect();
        let tests: Vec<Vec<_>> = (0..modules)
            .map(|number| (20 * number..20 * number + 20).collect())
            .collect();
        let mut graph = graph(
            &names
                .iter()
                .zip(&tests)
                .map(|(name, own)| (&**name, 200, &own[..]))
                .collect::<Vec<_>>(),
            &[],
        );
        graph.tests = (0..20 * modules)
            .map(|n| Test {
                file: (n / 20).to_string(),
                class: None,
                can_hide: true,
            })
            .collect();
        plan(&graph, &Settings::of("").cut, DEMANDS, |cut| vec![cut])[0].lines
    };
    assert_eq!((best(10), best(100)), (200, 800));
}

#[test]
fn large_cuts_give_way_to_their_parts_only_when_many_tasks_are_wanted() {
    let names: Vec<_> = (0..24)
        .map(|number| format!("m{}.f{number}", number / 3))
        .collect();
    let tests: Vec<Vec<_>> = (0..24)
        .map(|number| (5 * number..5 * number + 5).collect())
        .collect();
    let mut graph = graph(
        &names
            .iter()
            .zip(&tests)
            .map(|(name, own)| (&**name, 40, &own[..]))
            .collect::<Vec<_>>(),
        &[],
    );
    graph.tests = (0..120)
        .map(|n| Test {
            file: (n / 15).to_string(),
            class: None,
            can_hide: true,
        })
        .collect();
    let sizes = |wanted: usize| {
        let mut kept: Vec<Cut> = Vec::new();
        for cut in plan(
            &graph,
            &Settings::of(&format!("cut.max_tasks = {wanted}")).cut,
            DEMANDS,
            |cut| vec![cut],
        ) {
            if kept.iter().all(|other| graph.overlap(&cut, other) == 0.0) {
                kept.push(cut);
            }
        }
        kept.iter().map(|cut| cut.lines).collect::<Vec<_>>()
    };
    assert_eq!(sizes(20), [120; 8]);
    assert_eq!(sizes(100), [&[120; 4][..], &[40; 12]].concat());
}

#[test]
fn a_package_is_graded_by_the_tests_of_what_comes_along_unless_they_bring_much_more() {
    let units = [
        ("a.feature", 60, &[0][..]),
        ("a.base", 10, &[1]),
        ("a.idle", 10, &[2, 3]),
        ("b.small", 5, &[2]),
        ("b.large", 50, &[3]),
    ];
    let graph = graph(&units, &[]);
    let completed = Narrowing::new(&graph, |_| true)
        .completed(&graph.grow("", &[0]), &BTreeSet::from([0, 1, 2]));
    assert_eq!(completed.broken.ones().collect::<Vec<_>>(), [0, 1, 2]);
}

#[test]
fn a_guessed_need_brings_its_helper_into_the_cut_but_is_no_edge() {
    let mut graph = graph(
        &[
            ("a.f", 20, &[0, 2]),
            ("a._called", 10, &[0]),
            ("a._guessed", 10, &[2]),
        ],
        &[(0, 1)],
    );
    graph.add_need(0, 2, Need::Guessed);
    assert_eq!(cuts(&graph), BTreeSet::from([vec![0, 1, 2]]));
    assert_eq!(graph.edges(), [(0, 1)]);
}

#[test]
fn the_cuts_of_a_small_library_in_their_order() {
    let units = [
        ("lexer.tokenize", 60, &[0, 1, 2, 3][..]),
        ("lexer._read_string", 25, &[0, 2]),
        ("parser.parse", 80, &[2, 3]),
        ("parser._expression", 40, &[2, 3]),
        ("printer.dump", 45, &[4, 5]),
        ("printer._indent", 10, &[4, 6]),
        ("colours.paint", 20, &[6]),
        ("colours.strip", 15, &[7]),
        ("cli.main", 35, &[8]),
    ];
    let graph = graph(&units, &[(0, 1), (2, 0), (2, 3), (4, 5), (6, 5)]);
    let describe = |cut: Cut| {
        let names: Vec<_> = cut.units.iter().map(|&unit| units[unit].0).collect();
        format!(
            "{}; tests {:?}",
            names.join(" "),
            Vec::from_iter(cut.broken.ones())
        )
    };
    let planned = plan(&graph, &Settings::of("").cut, DEMANDS, |cut| vec![cut]);
    let lines: Vec<_> = planned.into_iter().map(describe).collect();
    insta::assert_snapshot!(lines.join("\n"), @r"
    printer.dump; tests [4, 5]
    colours.paint colours.strip; tests [6, 7]
    lexer.tokenize lexer._read_string; tests [0, 1, 2, 3]
    parser.parse parser._expression; tests [2, 3]
    ");
}
