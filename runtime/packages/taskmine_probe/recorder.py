"""A pytest plugin that turns the calls that tests make into short scripts, the raw material of examples."""

from __future__ import annotations

import contextlib
import dis
import inspect
import os
import re
import sys
from types import CodeType, FrameType
from typing import Any, Iterator, Tuple

import pytest

from taskmine_grader.runner import Record

from .chance import is_draw
from .spelling import SCALARS, Names, Speller, Unspeakable

MAX_LINES = 6
MAX_STEPS_PER_TEST = 60
MAX_EVENTS_PER_TEST = 200_000
KEPT_PER_FUNCTION = 4
INNER_CALLS_PER_FUNCTION = 12
RETURNING = {dis.opmap.get(name) for name in ("RETURN_VALUE", "RETURN_CONST", "YIELD_VALUE", "RESUME")}
SUSPENDABLE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
PLAIN = (*SCALARS, list, tuple, dict, set, frozenset)

Script = Tuple[Tuple[str, ...], Tuple[str, ...], bool, str]
"""Imports, statements, whether the last statement raises, and the test that made them."""


class Step:
    """One call from outside the project into it."""

    def __init__(self, frame: FrameType) -> None:
        self.frame: FrameType | None = frame
        self.code = frame.f_code
        self.text: str | None = None
        self.imports: set[str] = set()
        self.needs: list[Step] = []
        self.later_calls: list[Step] = []
        self.ran = {id(self.code)}
        self.variable = ""
        self.raised = False
        self.plain = False


class Recorder:
    def __init__(self, workspace: str, sources: list[str], record: Record) -> None:
        self._files = {os.path.join(workspace, path) for path in sources}
        self._record = record
        self._names = Names(set())
        self._kept: dict[tuple[int, bool], dict[str, tuple[tuple[Any, ...], Script]]] = {}
        self._inner_calls: dict[int, int] = {}
        self._results: dict[str, int] = {}
        self._begin("")

    def pytest_collection_finish(self) -> None:
        self._names = Names(self._files)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._begin(item.nodeid)
        sys.setprofile(self._on_profile)
        yield
        sys.setprofile(None)

    def pytest_sessionfinish(self) -> None:
        scripts = sorted({script for kept in self._kept.values() for _, script in kept.values()})
        distinct = {script[:3]: script for script in scripts}.values()
        self._record.add("extra", name="scripts", value=[(*script, self._results[script[3]]) for script in distinct])

    def _begin(self, test: str) -> None:
        self._test = test
        self._results[test] = 0
        self._steps: list[Step] = []
        self._active: Step | None = None
        self._made: dict[int, tuple[Step, object]] = {}
        self._events = 0
        self._has_drawn = False

    def _on_profile(self, frame: FrameType, event: str, result: object) -> None:
        if is_draw(event, result):
            self._has_drawn = True
        if frame.f_code.co_filename not in self._files:
            return
        self._events += 1
        if self._events > MAX_EVENTS_PER_TEST or len(self._steps) > MAX_STEPS_PER_TEST:
            sys.setprofile(None)
        elif event == "call" and self._active is None:
            self._start(frame)
        elif event == "call" and self._active is not None:
            self._active.ran.add(id(frame.f_code))
            self._note_inner_call(frame)
        elif event == "return" and self._active is not None and self._active.frame is frame:
            self._finish(self._active, frame, result)

    def _start(self, frame: FrameType) -> None:
        # A decorator's wrapper says nothing of its own; the call that it passes on does.
        if frame.f_code.co_argcount == 0 and frame.f_code.co_freevars:
            return
        step = self._active = Step(frame)

        def variable(value: object) -> str | None:
            if id(value) not in self._made:
                return None
            step.needs.append(self._made[id(value)][0])
            return step.needs[-1].variable

        self._spell(step, frame, Speller(self._names, variable))

    def _finish(self, step: Step, frame: FrameType, result: object) -> None:
        self._active = step.frame = None
        self._results[self._test] += result is not None and not step.code.co_flags & SUSPENDABLE
        if step.text is None:
            return
        step.raised = step.code.co_code[frame.f_lasti] not in RETURNING
        if step.code.co_name == "__init__":
            result = frame.f_locals.get(step.code.co_varnames[0])
        step.plain = step.raised or type(result) in PLAIN or bool(step.code.co_flags & inspect.CO_GENERATOR)
        if not step.plain and id(result) not in self._made and self._names.find(result) is None:
            step.variable = self._new_variable(result)
            self._made[id(result)] = (step, result)
        self._steps.append(step)
        if result is not None or step.raised:
            self._offer(step, self._history(step))
        # A call that returns nothing, or is given something, may have changed its object.
        if step.needs and not step.raised and not step.variable and (result is None or step.code.co_argcount > 1):
            step.needs[0].later_calls.append(step)

    def _note_inner_call(self, frame: FrameType) -> None:
        """A function that tests reach only through others can still be shown on its own."""
        code = frame.f_code
        tried = self._inner_calls.get(id(code), 0)
        if tried < INNER_CALLS_PER_FUNCTION and code.co_name in frame.f_globals:
            self._inner_calls[id(code)] = tried + 1
            step = Step(frame)
            self._spell(step, frame, Speller(self._names, lambda _: None))
            if step.text is not None:
                self._offer(step, [step])

    def _spell(self, step: Step, frame: FrameType, speller: Speller) -> None:
        if step.code.co_flags & SUSPENDABLE and not _starts_generator(step.code, frame.f_lasti):
            return
        # Spelling looks into objects of any kind, and must never disturb the test.
        with contextlib.suppress(Unspeakable, Exception):
            step.text = speller.call(frame)
            step.imports = speller.imports

    def _history(self, last: Step) -> list[Step]:
        """The steps that made and changed the objects that `last` uses, in order."""
        needed = {last}
        pending = [last]
        while pending:
            for maker in pending.pop().needs:
                fresh = {maker, *maker.later_calls} - needed
                needed |= fresh
                pending.extend(fresh)
        return [step for step in self._steps if step in needed]

    def _offer(self, last: Step, steps: list[Step]) -> None:
        # After a draw, the test's arguments may differ from run to run, and so would the statement.
        if len(steps) > MAX_LINES or self._has_drawn:
            return
        lines = [f"{step.variable} = {step.text}" if step.variable else str(step.text) for step in steps[:-1]]
        imports = sorted(line for step in steps for line in step.imports)
        script: Script = (tuple(dict.fromkeys(imports)), (*lines, str(last.text)), last.raised, self._test)
        # Neither the emptiest call nor the longest teaches most.
        awkwardness = abs(sum(map(len, script[1])) - 60)
        for function in {function for step in steps for function in step.ran}:
            rank = (function != id(last.code), not last.plain, awkwardness, script)
            kept = self._kept.setdefault((function, last.raised), {})
            # One script from each test, so that the examples differ in kind and cover few of its cases.
            test = self._test.partition("[")[0]
            kept[test] = min(kept.get(test, (rank, script)), (rank, script))
            if len(kept) > KEPT_PER_FUNCTION:
                del kept[max(kept, key=kept.__getitem__)]

    def _new_variable(self, value: object) -> str:
        kind = type(value).__name__
        stem = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", kind)[-1:] or ["value"]
        name = stem[0].lower()
        if not name.isidentifier() or name == kind or name in dir(sys.modules["builtins"]) or len(name) < 3:
            name = f"my_{name}"
        taken = sum(step.variable.rstrip("0123456789") == name for step in self._steps)
        return f"{name}{taken + 1}" if taken else name


def _starts_generator(code: CodeType, offset: int) -> bool:
    """Whether a suspendable frame is a generator on its first entry, with its arguments still as they were passed."""
    if not code.co_flags & inspect.CO_GENERATOR:
        return False
    return offset < 0 or dis.opmap["YIELD_VALUE"] not in code.co_code[: offset + 1 : 2]
