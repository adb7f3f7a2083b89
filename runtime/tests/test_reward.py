"""Properties of the partial reward, on seeded random tasks and results."""

from __future__ import annotations

import random
import unittest
from typing import Any, Iterator

from taskmine_agent import thrift
from taskmine_grader import verdict

BUDGET = 20


def plan_of(tests: int, guards: int, free: int = 0, kind: str = "feature") -> dict[str, Any]:
    return {
        "task": "task",
        "kind": kind,
        "reward": "passed",
        "fail_to_pass": [f"test {number}" for number in range(tests)],
        "pass_to_pass": [f"guard {number}" for number in range(guards)],
        "free_tests": [f"test {number}" for number in range(free)],
        "business": {"budget": BUDGET},
    }


def reward_of(plan: dict[str, Any], failed: set[str]) -> float:
    return float(verdict.from_failures(plan, dict.fromkeys(failed, "it fails"))["reward"])


def some_of(names: list[str], rng: random.Random) -> set[str]:
    chance = rng.choice([0, 0.1, 0.5, 1])
    return {name for name in names if rng.random() < chance}


def random_plans(rng: random.Random, max_guards: int) -> Iterator[dict[str, Any]]:
    for _ in range(300):
        tests = rng.randint(1, 12)
        yield plan_of(tests, rng.randint(0, max_guards), rng.randint(0, tests), rng.choice(["feature", "library"]))


class Tests(unittest.TestCase):
    def test_one_more_pass_raises_any_reward_and_only_no_failure_earns_1(self) -> None:
        rng = random.Random(1)
        for plan in random_plans(rng, max_guards=12):
            failed = some_of(plan["fail_to_pass"], rng) | some_of(plan["pass_to_pass"], rng)
            reward = reward_of(plan, failed)
            self.assertTrue(0 <= reward <= 1)
            self.assertEqual(reward == 1, not failed)
            for test in failed:
                check = self.assertGreater if reward else self.assertGreaterEqual
                check(reward_of(plan, failed - {test}), reward)

    def test_what_stubs_pass_earns_nothing_and_any_other_test_does(self) -> None:
        rng = random.Random(2)
        for plan in random_plans(rng, max_guards=12):
            failed = set(plan["fail_to_pass"]) - some_of(plan["free_tests"], rng)
            if failed:
                self.assertEqual(reward_of(plan, failed), 0)
            for test in failed - set(plan["free_tests"]):
                self.assertGreater(reward_of(plan, failed - {test}), 0)

    def test_a_guard_costs_the_same_however_many_there_are(self) -> None:
        for guards in (1, 50_000):
            self.assertEqual(reward_of(plan_of(18, guards), {"guard 0"}), 0.8)
        plan = plan_of(18, 10)
        self.assertAlmostEqual(reward_of(plan, set(plan["pass_to_pass"])), 1 / 3.5)
        self.assertAlmostEqual(reward_of(plan, {"test 0", *plan["pass_to_pass"]}), 17 / 18 / 3.5)

    def test_passed_stays_the_plain_share_and_the_other_reward_all_or_nothing(self) -> None:
        failures = {"test 3": "it fails"}
        result = verdict.from_failures(plan_of(4, 4, free=2), failures)
        self.assertEqual((result["passed"], result["reward"]), (3 / 4, 1 / 2))
        result = verdict.from_failures({**plan_of(4, 4, kind="library"), "reward": "resolved"}, failures)
        self.assertEqual((result["passed"], result["reward"]), (7 / 8, 0))

    def test_an_agent_never_loses_by_passing_a_dear_conversation_nor_gains_by_spending(self) -> None:
        rng = random.Random(3)
        for plan in random_plans(rng, max_guards=0):
            most = rng.choice([BUDGET, 10 * BUDGET])
            spends = {name: float(rng.randint(1, most)) for name in sorted(some_of(plan["fail_to_pass"], rng))}
            reward = thrift.of_spending(plan, spends)
            failed = set(plan["fail_to_pass"]) - set(spends)
            for name in failed:
                self.assertGreaterEqual(thrift.of_spending(plan, {**spends, name: 50.0 * BUDGET}), reward)
            for name in spends:
                self.assertLessEqual(thrift.of_spending(plan, {**spends, name: spends[name] + 7}), reward)
            if sum(spends.values()) > BUDGET * len(spends):
                self.assertLess(reward, reward_of(plan, failed) or 1e-9)
            elif failed:
                self.assertAlmostEqual(reward, reward_of(plan, failed))

    def test_an_agent_that_spends_twice_the_budget_earns_half(self) -> None:
        plan = plan_of(10, 0)
        self.assertEqual(thrift.of_spending(plan, dict.fromkeys(plan["fail_to_pass"], 2.0 * BUDGET)), 0.5)
