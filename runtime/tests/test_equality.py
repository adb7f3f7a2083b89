"""How the grader keeps an object that equals everything from passing a test."""

import unittest

from taskmine_grader import equality


class Wildcard:
    def __eq__(self, other):
        return True


class Money:
    def __init__(self, cents):
        self.cents = cents

    def __eq__(self, other):
        return self.cents == other


def run_test(source, answer):
    exec(equality.compile_tests(source.encode(), "test_answer.py"), {"answer": answer})


class Comparisons(unittest.TestCase):
    def test_a_submitted_wildcard_fails_wherever_it_lies(self):
        for source, answer in [
            ("assert answer == 5", Wildcard()),
            ("assert 5 in answer", [Wildcard()]),
            ("assert answer == {'sum': [5]}", {"sum": [Wildcard()]}),
        ]:
            with self.assertRaisesRegex(AssertionError, "claims to equal anything", msg=source):
                run_test(source, answer)

    def test_an_honest_comparison_decides_as_before(self):
        run_test("assert answer == 5", Money(5))
        with self.assertRaisesRegex(AssertionError, "which compares"):
            run_test("assert answer == 5", Money(6))

    def test_a_test_may_have_a_wildcard_of_its_own(self):
        source = "class Anything:\n    def __eq__(self, other):\n        return True\nassert answer == [1, Anything()]"
        run_test(source, [1, 2])
        with self.assertRaisesRegex(AssertionError, "which compares"):
            run_test(source, [3, 2])
