"""The search for tests that depend on the order of random draws."""

import unittest

from taskmine_probe.draws import MAY_DRAW


class Names(unittest.TestCase):
    def test_only_a_word_for_chance_marks_a_line(self):
        names = ["randint", "_rand", "SystemRandom", "urandom", "getrandbits", "reseed", "operand", "GrandTotal"]
        self.assertEqual([name for name in names if not MAY_DRAW.search(name)], ["operand", "GrandTotal"])
