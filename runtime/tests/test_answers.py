"""The judge, and the answers that a program gives."""

import collections
import dataclasses
import unittest

from taskmine_grader import answers, plain
from taskmine_grader.program import Observation


def answers_of(program):
    observation = Observation()
    observation.run(program)
    return observation.answers


class Judge(unittest.TestCase):
    def test_fractions_have_a_tolerance_and_nothing_else_has(self):
        self.assertTrue(answers.agree(["[0.3, 2]"], ["[0.30000000000000004, 2.0]"]))
        for expected, given in [
            ("0.3", "0.31"),
            ("10000000001", "10000000002"),
            ("'0.3'", "'0.30000000000000004'"),
            ("1384043025", "1384044000.0"),
            ("0.5", "nan"),
            ("1e300", "1e999"),
        ]:
            self.assertFalse(answers.agree([expected], [given]), given)

    def test_an_exception_counts_by_its_classes_and_not_by_its_message(self):
        self.assertTrue(answers.agree(["raises LookupError"], answers_of("{}['a']")))
        self.assertFalse(answers.agree(["raises TypeError"], answers_of("raise ValueError('x < TypeError')")))
        self.assertFalse(answers.agree(["raises KeyError"], answers_of("{}['a']\nshow(1)")))

    def test_whatever_a_submission_sends_is_at_worst_a_failure_that_names_the_call(self):
        check = {"id": "c", "program": "show(half(4))", "answers": ["2"], "is_hidden": True}
        for given in (None, "2", [2], [["2"]], {"2": 1}, [], ["2", "2"], ["\ud800"], ["'" * 100_000]):
            message = answers.failures({"checks": [check]}, {"c": given}, "it hung")["c"]
            self.assertTrue(message.encode().endswith(b"show(half(4))"), message)
        wrong = answers.failures({"checks": [check]}, {"c": ["3"]}, "")
        self.assertEqual(wrong, {"c": "a hidden check gave `3`, and `2` was expected:\nshow(half(4))"})

    def test_a_question_tells_neither_the_answer_nor_whether_it_is_hidden(self):
        check = {"id": "c", "frame": "", "program": "p", "answers": ["2"], "is_hidden": True, "sibling": "b"}
        self.assertEqual(answers.questions({"checks": [check]}), [{"id": "c", "frame": "", "program": "p"}])


class Plain(unittest.TestCase):
    def test_equal_values_give_one_text(self):
        point = collections.namedtuple("Point", "x y")
        for one, other in [
            ({"b": 1, "a": {2, 1}}, collections.OrderedDict(a=frozenset([1, 2]), b=1)),
            ((1, 2), point(1, 2)),
            ("a", type("Text", (str,), {"__repr__": lambda _: "other"})("a")),
        ]:
            self.assertEqual(plain.text(one), plain.text(other))
        self.assertNotEqual(plain.text([1]), plain.text((1,)))

    def test_an_object_that_equals_anything_is_no_answer(self):
        anything = type("Anything", (list,), {"__eq__": lambda *_: True})()
        self.assertTrue(plain.text(anything).startswith(plain.OPAQUE))

    def test_an_object_with_an_equality_and_a_text_is_a_value(self):
        version = type("Version", (), {"__eq__": lambda *_: False, "__repr__": lambda _: "<Version 1>"})()
        self.assertEqual(plain.text([version]), "[<Version 1>]")
        self.assertTrue(plain.text(type("Box", (), {"__repr__": lambda _: "box"})()).startswith(plain.OPAQUE))
        box = dataclasses.make_dataclass("Box", ["items"])
        self.assertEqual(plain.text(box({"b": 1, "a": 2})), "Box(items={'a': 2, 'b': 1})")
