"""Makes the checks that /tests/job.json asks for, and writes /logs/checks.json. It is not part of any task."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Sequence

from taskmine_checks import audit, tokens, vocabulary
from taskmine_checks.choose import Chooser
from taskmine_checks.lab import Program, Result, Slip
from taskmine_checks.slices import Script, Step
from taskmine_grader import answers, cores, places

from .asking import ask
from .context import IMPATIENT, SHIFTED, Question, RunContext, Runner
from .runners import prepare

# How often programs that do not compile are taken out, and how often a run goes on behind one that hangs.
BUILDS = 4
RESTARTS = 4
PATIENCE = 4
SPARE_SECONDS = 3
RUN_SECONDS = 60
# A program that may depend on the order of a Go map has to give the same answers so many times.
REPEATS = 64
DIALECTS = {"cargo": tokens.RUST, "go": tokens.GO, "java": tokens.JAVA}
# JavaScript and Java throw these by themselves, on input that the code was not meant to take.
ACCIDENT = re.compile(
    r"raises ((?:Type|Reference|Range)Error|(?:NullPointer|ClassCast|\w+IndexOutOfBounds)Exception)\b"
)
CHANCE = re.compile(
    r"(?i)random|\brand\b|Date\.now|new Date\(\)|(::|\.)now\(|setTimeout|sleep"
    r"|currentTimeMillis|nanoTime|\bgo func|Thread\("
)


class SuiteLab:
    def __init__(self, context: RunContext, runner: Runner, job: dict[str, Any]) -> None:
        self._context = context
        self._runner = runner
        self._build_seconds: int = job["seconds"]
        self._functions: dict[str, str] = job["functions"]
        self._built: dict[Program, None] = {}
        self._seconds = 0.0
        context.variables = IMPATIENT
        self.dialect = DIALECTS.get(job["suite"]["runner"], tokens.JAVASCRIPT)
        self.slips = [Slip(number, str(mark)) for number, mark in enumerate(job["slips"])]
        self.nudges = [Slip(number, "") for number in job["nudges"]]
        self.vocabulary = vocabulary.of(job["texts"], job["comments"])
        self.literals: list[str] = job["literals"]
        self.options: dict[str, list[str]] = {}
        self.guards = {mark: str(guard) for mark, guard in job["guards"].items()}

    def run(self, batches: Sequence[Sequence[Program]]) -> list[Result]:
        programs = [program for batch in batches for program in batch if not CHANCE.search(program.text)]
        if not programs:
            return []
        self._build(programs)
        results = self._run([program for program in programs if program in self._built])
        answered = {result.program for result in results}
        # One program that does not parse takes its whole file along.
        for program in programs:
            if program not in answered:
                self._built.pop(program, None)
        return results

    def run_as_graded(self, programs: Sequence[Program]) -> list[Result]:
        in_order = sorted(programs, key=lambda program: program.id)
        results = self._run(in_order)
        self._context.variables = {**SHIFTED, **IMPATIENT, "TASKMINE_REPEATS": str(REPEATS)}
        with cores.only_one(True):
            again = {result.program: result.answers for result in self._run(in_order)}
        return [result for result in results if again.get(result.program) == result.answers]

    def first_to_notice(self, slip: Slip, results: Sequence[Result]) -> Result | None:
        self._context.allow(PATIENCE * self._seconds + SPARE_SECONDS)
        self._context.variables = {"TASKMINE_ON": f"slip{slip.number}", **IMPATIENT}
        asked = ask(self._context, self._runner, questions([result.program for result in results]))
        self._context.variables = IMPATIENT
        began = [result for result in results if result.program.id in asked.started]
        differing = [each for each in began if not answers.agree(each.answers, asked.answers.get(each.program.id, []))]
        return differing[0] if differing else None

    def passed_unsolved(self, results: Sequence[Result]) -> list[Result]:
        """A stub ends every program that reaches it, and the gate `empty` finds the rare one that catches that."""
        return []

    def _build(self, programs: Sequence[Program]) -> None:
        self._built.update(dict.fromkeys(programs))
        self._built = dict.fromkeys(_compiling(self._context, self._runner, list(self._built), self._build_seconds))

    def _run(self, programs: Sequence[Program]) -> list[Result]:
        results = []
        for _ in range(RESTARTS):
            self._context.allow(PATIENCE * self._seconds + 3 * SPARE_SECONDS if self._seconds else RUN_SECONDS)
            started = time.monotonic()
            found, began = observe(self._context, self._runner, programs, self._functions)
            if len(began) == len(found) and not self._context.timed_out:
                self._seconds = max(self._seconds, time.monotonic() - started)
            results += found
            programs = [program for program in programs if program.id not in began]
            if not programs or len(began) == len(found):
                break
        return results


def questions(programs: Sequence[Program]) -> list[Question]:
    return [Question(program.id, program.frame, program.text) for program in programs]


def observe(
    context: RunContext, runner: Runner, programs: Sequence[Program], functions: dict[str, str]
) -> tuple[list[Result], set[str]]:
    """Runs programs with their paths noted. Gives the ids of all that began too. `functions` names marks."""
    runner.marks = {}
    asked = ask(context, runner, questions(programs), is_traced=True)
    marks = {"check::" + key.rpartition("check_")[2]: numbers for key, numbers in runner.marks.items()}
    results = []
    for program in (program for program in programs if program.id in asked.answers):
        given = asked.answers[program.id]
        taken = [str(mark) for mark in sorted(marks.get(program.id, ()))]
        entered = [functions[mark] for mark in taken if mark in functions]
        accidents = frozenset(name for answer in given for name in ACCIDENT.findall(answer))
        results.append(Result(program, given, frozenset(taken), frozenset(taken), entered, program.id, accidents))
    return results, asked.started


def script(stored: dict[str, Any]) -> Script:
    def step(each: dict[str, Any]) -> Step:
        return Step(each["text"], frozenset(each["defines"]), frozenset(each["uses"]), each["is_check"])

    return Script(stored["frame"], list(map(step, stored["definitions"])), list(map(step, stored["steps"])))


def _passing(context: RunContext, runner: Runner, job: dict[str, Any]) -> list[dict[str, Any]]:
    """Those of the finished checks that get their answers from this tree too."""
    programs = _compiling(context, runner, audit.programs(job["repeat"]), job["seconds"])
    context.allow(RUN_SECONDS)
    given = ask(context, runner, questions(programs)).answers if programs else {}
    return [check for check in job["repeat"] if answers.agree(check["answers"], given.get(check["id"], []))]


def _compiling(context: RunContext, runner: Runner, programs: list[Program], seconds: int) -> list[Program]:
    """Builds the programs into the tests, and gives those that could stay."""
    for _ in range(BUILDS):
        context.allow(seconds)
        runner.add_questions(questions(programs))
        runner.build()
        faulty = runner.faulty_questions()
        if not faulty:
            break
        programs = [program for program in programs if program.id not in faulty]
    return programs


def main(job: dict[str, Any]) -> dict[str, Any]:
    context = RunContext(job["seconds"])
    runner = prepare(context, job["suite"])
    if "repeat" in job:
        checks = _passing(context, runner, job)
    else:
        checks = Chooser(SuiteLab(context, runner, job), job).choose([[script(each)] for each in job["scripts"]], [])
    context.close()
    return {"setting": {}, "checks": checks}


if __name__ == "__main__":
    (places.LOGS / "checks.json").write_text(json.dumps(main(json.loads((places.TESTS / "job.json").read_bytes()))))
