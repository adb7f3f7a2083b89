//! Small graphs, and the cuts that they give.

use super::*;
use crate::config::Settings;

const DEMANDS: Demands = Demands {
    min_tests: 2,
    must_hide: true,
    max_files: usize::MAX,
};

/// Each unit is `file.name` or `file.Class.member`, its lines, and the tests that run it. Two tests
/// share a file. Each call is by name.
fn graph(units: &[(&str, usize, &[usize])], calls: &[(usize, usize)]) -> Graph {
    let mut graph = Graph::default();
    let last_test = units.iter().flat_map(|unit| unit.2).max().unwrap();
    graph.tests.extend((0..=*last_test).map(|n| Test {
        file: format!("test_misc{:02}.py", n / 2),
        class: None,
        can_hide: true,
    }));
    for &(path, lines, tests) in units {
        let (file, rest) = path.split_once('.').unwrap();
        let (owner, name) = rest.split_once('.').unwrap_or((rest, rest));
        let is_private = name.starts_with('_');
        let mut unit = Unit {
            file: file.into(),
            module: file.rsplit('/').next().unwrap().into(),
            owner: owner.into(),
            name: name.into(),
            is_member: owner != name,
            role: if is_private {
                Role::Private
            } else {
                Role::Public
            },
            lines,
            ..Unit::default()
        };
        unit.tests.grow(graph.tests.len());
        unit.tests.extend(tests.iter().copied());
        graph.units.push(unit);
    }
    for &(caller, callee) in calls.iter() {
        graph.add_need(caller, callee, Need::Named);
    }
    graph
}

/// Each cut as its name and its units, the best first.
fn planned(graph: &Graph, settings: &str) -> Result<Vec<String>, String> {
    let cuts = plan(graph, &Settings::of(settings).cut, DEMANDS, |cut| vec![cut])?;
    let shown = |cut: &Cut| format!("{} {:?}", cut.theme.name(graph), Vec::from_iter(&cut.units));
    Ok(cuts.iter().map(shown).collect())
}

fn cuts(graph: &Graph) -> Vec<String> {
    planned(graph, "").unwrap_or_default()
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
    assert_eq!(cuts(&graph), ["f [0, 1, 2]"]);
    assert_eq!(graph.depth(&graph.grow(Theme::Project, &[0])), 3);
}

#[test]
fn unrelated_functions_are_one_feature_only_in_a_small_module_with_a_telling_name() {
    let in_module = |module: &str, functions: usize| {
        let names: Vec<_> = (0..functions).map(|n| format!("{module}.f{n}")).collect();
        let tests: Vec<_> = (0..functions).map(|n| [n]).collect();
        let units = names.iter().zip(&tests);
        let units: Vec<_> = units.map(|(name, own)| (&**name, 15, &own[..])).collect();
        cuts(&graph(&units, &[]))
    };
    assert_eq!(in_module("roman", 3), ["roman [0, 1, 2]"]);
    assert_eq!(in_module("textutils", 3), [""; 0]);
    assert_eq!(in_module("roman", 12), [""; 0]);
}

#[test]
fn shared_code_relates_functions_and_a_small_helper_does_not() {
    let with_helper_of = |lines| {
        let units = [
            ("utils.dump", 20, &[0, 1][..]),
            ("utils.load", 16, &[2, 3]),
            ("utils._table", lines, &[0, 1, 2, 3]),
        ];
        cuts(&graph(&units, &[(0, 2), (1, 2)]))
    };
    assert_eq!(with_helper_of(30), ["dump [0, 1, 2]"]);
    assert_eq!(with_helper_of(3), [""; 0]);
}

#[test]
fn a_family_of_classes_is_named_for_its_base() {
    let units = [
        ("core.Shape.move", 10, &[0][..]),
        ("core.Circle.area", 15, &[1]),
        ("core.Square.area", 15, &[2]),
        ("core.Clock.tick", 15, &[3]),
    ];
    let mut graph = graph(&units, &[]);
    for heir in [1, 2] {
        graph.units[heir].bases.insert("Shape".into());
    }
    assert_eq!(cuts(&graph), ["Shape [0, 1, 2]"]);
}

#[test]
fn a_small_class_that_leads_to_all_of_its_module_does_not_name_it() {
    let in_module = |module: &str| {
        let names = ["Bracket.eval", "_expand"].map(|name| format!("{module}.{name}"));
        let units = [(&*names[0], 9, &[0, 1][..]), (&*names[1], 60, &[0, 1])];
        cuts(&graph(&units, &[(0, 1)])).remove(0)
    };
    assert_eq!(in_module("operators"), "operators [0, 1]");
    assert_eq!(in_module("utils"), "Bracket [0, 1]");
}

#[test]
fn a_class_beneath_goes_whole_or_stays_and_a_plugin_stays() {
    let units = [
        ("a.parse", 30, &[0, 1][..]),
        ("b._Lexer.next", 9, &[0, 1]),
        ("b._Lexer.peek", 9, &[0]),
        ("c._Table.find", 9, &[0]),
        ("c._Table.add", 9, &[0]),
        ("d._plugin", 9, &[0]),
        ("d.other", 1, &[]),
    ];
    let mut graph = graph(&units, &[(0, 1), (0, 3), (6, 4)]);
    graph.add_need(0, 5, Need::Called);
    assert_eq!(cuts(&graph), ["parse [0, 1, 2]"]);
}

#[test]
fn a_function_goes_only_with_the_one_that_holds_its_copy() {
    let mut graph = graph(&[("sums.f", 40, &[0, 1]), ("sums.g", 40, &[2, 3])], &[]);
    graph.units[0].copied_in.insert(1);
    assert_eq!(cuts(&graph), ["g [1]", "sums [0, 1]"]);
}

#[test]
fn a_group_of_tests_joins_the_layers_of_a_feature() {
    let units = [
        ("parser.Parser.star", 20, &[0, 1][..]),
        ("parser.Parser.text", 20, &[0, 1, 2, 3, 4]),
        ("html.Writer.bold", 20, &[0, 1]),
        ("html.Writer.text", 20, &[0, 1, 2, 3, 4]),
    ];
    let mut graph = graph(&units, &[]);
    assert!(!cuts(&graph).concat().contains("[0, 2]"));
    for test in &mut graph.tests[..2] {
        test.file = "test_emphasis.py".into();
    }
    assert!(cuts(&graph).contains(&"emphasis [0, 2]".into()));
}

#[test]
fn what_runs_at_import_or_has_no_hidden_tests_is_never_cut() {
    let mut graph = graph(&[("a.f", 40, &[0, 1]), ("b.g", 40, &[2, 3])], &[]);
    assert_eq!(cuts(&graph).len(), 2);
    graph.units[0].is_pinned = true;
    graph.tests[2].can_hide = false;
    assert!(planned(&graph, "").unwrap_err().contains("hide = false"));
}

fn small_library() -> Graph {
    let units = [
        ("kit/lexer.tokenize", 60, &[0, 1, 2, 3][..]),
        ("kit/lexer._read_string", 25, &[0, 2]),
        ("kit/parser.parse", 80, &[2, 3]),
        ("kit/parser._expression", 40, &[2, 3]),
        ("kit/printer.dump", 45, &[4, 5]),
        ("kit/printer._indent", 10, &[4, 6]),
        ("kit/colours.paint", 20, &[6]),
        ("kit/colours.strip", 15, &[7]),
        ("kit/cli.main", 65, &[8]),
    ];
    graph(&units, &[(0, 1), (2, 0), (2, 3), (4, 5), (6, 5), (8, 0)])
}

#[test]
fn the_deepest_feature_comes_first_and_the_core_last() {
    let expected = [
        "parse [2, 3]",
        "tokenize [0, 1]",
        "dump [4]",
        "colours [6, 7]",
        "kit [0, 1, 2, 3, 4, 5, 6, 7, 8]",
    ];
    let mut found = cuts(&small_library());
    found.retain(|cut| cut != "parse [0, 1, 2, 3, 8]");
    assert_eq!(found, expected);
}

#[test]
fn the_limits_of_size_steer_the_cuts() {
    let graph = small_library();
    let within = |limits: &str| planned(&graph, &format!("cut = {{ {limits} }}"));
    assert_eq!(
        within("min_lines = 200, max_lines = 210").unwrap(),
        ["parse [0, 1, 2, 3]"]
    );
    assert_eq!(
        within("min_lines = 900").unwrap_err(),
        "no feature fits the limits; the closest, `kit`, has 360 lines (try --min-lines 360)"
    );
    let refusal = within("min_lines = 300, max_broken = 0.5").unwrap_err();
    assert!(refusal.contains("(try --min-lines 120)"), "{refusal}");
    let refusal = within("max_broken = 0.1").unwrap_err();
    assert!(
        refusal.contains("breaks 2 of 9 tests (try [cut] max_broken = 0.23)"),
        "{refusal}"
    );
}

#[test]
fn large_cuts_give_way_to_their_parts_only_when_many_tasks_are_wanted() {
    let names: Vec<_> = (0..24)
        .map(|number| format!("m{}.f{number}", number / 3))
        .collect();
    let tests: Vec<Vec<_>> = (0..24)
        .map(|number| (5 * number..5 * number + 5).collect())
        .collect();
    let units = names.iter().zip(&tests);
    let units: Vec<_> = units.map(|(name, own)| (&**name, 40, &own[..])).collect();
    let graph = graph(&units, &[]);
    let sizes = |wanted: usize| {
        let mut kept: Vec<Cut> = Vec::new();
        for cut in plan(
            &graph,
            &Settings::of(&format!("cut.max_tasks = {wanted}")).cut,
            DEMANDS,
            |cut| vec![cut],
        )
        .unwrap()
        {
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
    let completed = Narrowing::new(&graph, |_| true).completed(
        &graph.grow(Theme::Project, &[0]),
        &BTreeSet::from([0, 1, 2]),
    );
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
    assert_eq!(cuts(&graph), ["f [0, 1, 2]"]);
    assert_eq!(graph.edges(), [(0, 1)]);
}
