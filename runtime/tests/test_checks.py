"""How tests become programs, and programs get twins."""

import ast
import re
import types
import unittest

from taskmine_checks import growth, misuse, replay, slices, tokens, traits, vocabulary
from taskmine_checks.lab import Program
from taskmine_checks.twins import Twins
from taskmine_probe import nudges, paths, slips
from taskmine_probe.mutants import Source
from taskmine_probe.rewrite import TRUTH, VALUE, Rewriter

LAB = types.SimpleNamespace(dialect=tokens.PYTHON, vocabulary={"utf", "merge"})


def steps(source, style=VALUE):
    return [Rewriter(source, style).step(node, is_in_method=True) for node in ast.parse(source).body]


def literals(text):
    return [node.value for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Constant)]


class Programs(unittest.TestCase):
    def test_no_expected_value_is_left(self):
        for source, shown in [
            ("assert f(1) == 77, 'why'", "show(f(1))"),
            ("assert [77] == f(1)", "show(f(1))"),
            ("assert expected == result", "show(result)"),
            ("self.assertEqual(77, self.table[0])", "show(self_table[0])"),
            ("self.assertRaises(KeyError, f, 1, key=2)", "show(f(1, key=2))"),
            ("with pytest.raises(KeyError, match='77'):\n    f(1)", "show(f(1))"),
            ("np.testing.assert_allclose(f(1), [77], rtol=1e-9)", "show(f(1))"),
            ("assert np.allclose([77], f(1))", "show(f(1))"),
            ("assert (f(1) == 77).all()", "show(f(1))"),
            ("assert_allclose(f(1), [77], rtol=0.01)", "pass"),
            ("assert_almost_equal(f(1), 77, 2)", "pass"),
            ("for n in all:\n    assert é(n) is None", "for n in all:\n    show(é(n))"),
        ]:
            self.assertEqual(steps(source)[0].text, shown)
        self.assertEqual(steps("assert f(1) == g(1)", TRUTH)[0].text, "show(f(1) == g(1))")

    def test_a_program_takes_what_makes_and_changes_its_variables(self):
        body = steps("a = make()\nb = other()\na.add(1)\nassert a.pop() == 1\nassert len(a) == 0")
        script = slices.Script("", steps("from m import make\nfrom m import other\nfrom m import unused"), body)
        short, long = (seed.program.text for seed in slices.seeds(script, 4))
        self.assertEqual(short, "from m import make\na = make()\na.add(1)\nshow(len(a))")
        self.assertIn("show(a.pop())", long)
        self.assertNotIn("unused", long)


class Variations(unittest.TestCase):
    def test_a_close_twin_keeps_order_signs_emptiness_and_the_projects_words(self):
        text = "show(merge('pear', 'apple', 'utf-8', '', '%0.4f {:>8.2f}\\n', 0, 7, -3, 45, 7))"
        for seed in range(30):
            twins = Twins(Program("", text), LAB, seed).close()
            self.assertTrue(twins)
            for twin in twins:
                pear, apple, encoding, empty, form, zero, seven, large, same, three = literals(twin.text)
                self.assertTrue(apple < pear and (len(pear), len(apple)) == (4, 5), twin.text)
                self.assertTrue(0 < three < seven == same < 10 <= large < 100, twin.text)
                self.assertEqual((seven % 2, three % 2, large % 2), (1, 1, 1))
                self.assertEqual((empty, form, zero), ("", "%0.4f {:>8.2f}\n", 0))

    def test_a_value_that_the_project_names_stays(self):
        manual = 'Takes "male" or ``female``, as in f("pear").\n\n>>> f(x, y="pear")\n\'pear\'\n'
        lab = types.SimpleNamespace(dialect=tokens.PYTHON, vocabulary=vocabulary.of(["HS256", "1.1"], [manual]))
        program = Program("", "show(f('female', 'HS256', '1.1', 'pear 256'))")
        for seed in range(30):
            twins = Twins(program, lab, seed)
            found = [literals(twin.text) for twin in twins.close() + twins.bold()]
            self.assertEqual({tuple(each[:3]) for each in found}, {("female", "HS256", "1.1")})
            self.assertNotRegex(found[0][3], "pear|256")

    def test_no_twin_turns_the_order_of_two_options_or_doubles_a_separator(self):
        program = Program("", "show(f('/', 'a/', low=3, high=5))")
        for seed in range(30):
            for twin in Twins(program, LAB, seed).bold():
                low, high = literals(twin.text)[2:]
                self.assertLess(low, high, twin.text)
        self.assertEqual(growth.of(program, LAB, 0), [])
        self.assertIn("'a/b/a/b'", growth.of(Program("", "show(f('a/b'))"), LAB, 0)[0][0].text)

    def test_no_twin_changes_an_exponent_or_points_past_an_end(self):
        program = Program("", "show(f(1024 ** 6, 2e+100, 'abcd', [0, 1, 3]))")
        for seed in range(30):
            twins = Twins(program, LAB, seed)
            programs = twins.close() + twins.bold()
            self.assertTrue(programs)
            for twin in programs:
                self.assertRegex(twin.text, r"\*\* 6, 2e\+100, '\w+', \[0, [0-3], [0-3]\]")

    def test_no_twin_changes_minus_one(self):
        program = Program("", "show(f(1, -12, count=-1))")
        twins = [Twins(program, LAB, seed) for seed in range(30)]
        texts = {twin.text for each in twins for twin in each.close() + each.bold()}
        self.assertEqual({text.rpartition(" ")[2] for text in texts}, {"count=-1))"})
        self.assertTrue(any("f(1," not in text and "-12" not in text for text in texts))

    def test_the_ends_of_a_range_keep_their_order(self):
        for text in ["show(f(slice(1, 2), 7))", "show(f(7)[4:6])", "show(f(7).subList(4, 6))"]:
            twins = {twin.text for seed in range(30) for twin in Twins(Program("", text), LAB, seed).bold()}
            ends = [re.search(r"(?:slice\(|List\(|\[)(\d)\D+(\d)", twin).groups() for twin in twins]
            self.assertGreater(len(set(ends)), 1, text)
            self.assertEqual([(low, high) for low, high in ends if low >= high], [], text)

    def test_a_rounding_and_a_short_last_row_are_traits(self):
        self.assertFalse(traits.of(["(1.36, 0)"]) <= traits.of(["(1.5, 0)"]))
        self.assertTrue(traits.of(["(1.5, 0.3333333333333333)"]) <= traits.of(["(2.0, 1)"]))
        self.assertFalse(traits.of(["[(1, 2), (3,)]"]) <= traits.of(["[(1, 2), (3, 4)]"]))

    def test_no_twin_parts_a_word_from_its_other_use_or_reaches_a_carry(self):
        program = Program("", "show(f('foo = bar; foo.run', 10, months=10))")
        for seed in range(30):
            twins = Twins(program, LAB, seed)
            for twin in twins.close() + twins.bold():
                text, *numbers = literals(twin.text)
                self.assertRegex(text, r"^(\w+) = \w+; \1\.")
                self.assertLess(max(numbers), 12, twin.text)

    def test_the_same_seed_gives_the_same_twins(self):
        program = Program("", "show(f('some words', [1, 22]))")
        self.assertEqual(Twins(program, LAB, 5).bold(), Twins(program, LAB, 5).bold())
        self.assertNotEqual(Twins(program, LAB, 5).close(), Twins(program, LAB, 6).close())

    def test_a_name_grows_in_all_its_places(self):
        program = Program("", "class S:\n    foo = Int()\nshow(S().load({'foo': 3}))")
        ((first, last),) = [(a.text, b.text) for a, b in growth.of(program, LAB, 0) if "Int()\n    foo" in a.text]
        for text, count in ((first, 2), (last, 4)):
            fields = re.findall(r"(\w+) = Int", text)
            self.assertEqual((len(fields), fields), (count, sorted(set(re.findall(r"'(\w+)': 3", text)))))

    def test_a_text_grows_by_lines_that_are_no_duplicates(self):
        program = Program("", r"show(parse('[]\nkey = 1\n'))")
        ((first, last),) = [(a.text, b.text) for a, b in growth.of(program, LAB, 0)]
        for text, count in ((first, 2), (last, 4)):
            self.assertEqual(len(set(re.findall(r"(key\w?) = 1\\n", text))), count)

    def test_tokens_add_up_to_the_program(self):
        for dialect, text in [
            (tokens.RUST, "fn f<'a>(x: &'a str) { g('\"', \"a\\\"b\", 1u8, 2.5) } // it's"),
            (tokens.JAVASCRIPT, "f(/['x]/g, `a${1}`, 'b') // it's"),
        ]:
            parts = tokens.split(text, dialect)
            self.assertEqual(tokens.join(parts), text)
            self.assertEqual(sum(part.kind == "text" for part in parts), 1 + (dialect is tokens.JAVASCRIPT))


class Misuse(unittest.TestCase):
    def test_a_call_gets_wrong_types_unused_options_and_a_second_turn(self):
        lab = types.SimpleNamespace(dialect=tokens.PYTHON, options={"Box": ["size=3"]})
        program = Program("", "box = Box(a == 1, key=2)\nbox.remove(1)\nshow(box.size)")
        parent = types.SimpleNamespace(program=program, functions=["Box.__init__"])
        texts = [each.text for each in misuse.of(parent, lab, 0)]
        for text in [
            "box = Box(None, key=2)",
            "box = Box(a == 1, key='x')",
            "box = Box(a == 1, key=2, size=-1)\nbox.remove(1)\nshow(box.size)",
            "box = Box(a == 1, key=2)\nbox.remove(1)\nbox.remove(1)",
        ]:
            self.assertLess(texts.index(text), texts.index("box = Box(a == 1, key=2)\nbox.remove(None)"))
        self.assertFalse([text for text in texts if "show(None)" in text])


class Nudges(unittest.TestCase):
    def test_a_quotient_on_a_threshold_falls_to_either_side_and_a_whole_one_stays(self):
        text = b"def f(a, b):\n    return a / b > 0.7, int(6 / 3)"
        answers = []
        for direction in range(2):
            source = Source("m.py", text, {2})
            nudges.of([source])[direction][0].make()
            scope = {}
            exec(compile(source.module, "m.py", "exec"), scope)
            answers.append(scope["f"](7, 10))
        self.assertEqual(answers, [(True, 2), (False, 2)])
        self.assertEqual(nudges.of([Source("m.py", b"def f(a):\n    return a // 2", {2})]), [])

    def test_each_loop_over_a_mapping_has_a_slip_that_reverses_it(self):
        text = b"""def f(d):
    found = [value for value in d.values()]
    for key, _ in d.items():
        found.append(key)
    for number in range(2):
        found.append(number)
    return found + list(d.keys())
"""
        lines = set(range(2, 8))
        answers = []
        for number, _ in enumerate(slips.of_order(Source("m.py", text, lines))):
            source = Source("m.py", text, lines)
            list(slips.of_order(source))[number].make()
            scope = {}
            exec(compile(source.module, "m.py", "exec"), scope)
            answers.append("".join(map(str, scope["f"]({"a": "x", "b": "y"}))))
        self.assertEqual(sorted(answers), ["xyba01ab", "yxab01ab"])


class Paths(unittest.TestCase):
    def test_the_sign_of_a_number_counts_but_not_that_of_a_hash(self):
        def noted(number):
            path = paths.Path()
            path._value("m.py:1", number)
            return path.kinds, path.values()

        self.assertNotEqual(noted(5)[0], noted(-5)[0])
        self.assertEqual(noted(7 * 10**18), noted(-3 * 10**18))


class Replaying(unittest.TestCase):
    def test_what_follows_from_an_example_is_worth_nothing(self):
        known = replay.Replay([("show(f('ab-1', 1))", ["'AB-1, AB-1'"]), ("show(g(5, 2))", ["True"])])
        for program, answer, worth in [
            ("show(f('ax-1', 1))", "'AX-1, AX-1'", replay.REPLAYED),
            ("show(f('ab-4', 1))", "'AB-4, AB-4'", replay.REPLAYED),
            ("show(f('ab-1', 2))", "'1-BA'", replay.NEW),
            ("show(g(5, 7))", "False", replay.GUESSABLE),
        ]:
            self.assertEqual(known.worth(program, [answer]), worth, program)
