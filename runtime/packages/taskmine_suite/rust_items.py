"""Puts the tests' own items back into a submission's Rust source, and takes the submission's own tests out.

A line keeps its number wherever nothing was changed, since the compiler's errors are read by their lines.
"""

from __future__ import annotations

import re
from typing import Iterator, NamedTuple

NOT_CODE = re.compile(
    r"""//[^\n]*|/\*|\b[bc]?r(\#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\(?:u\{\w+\}|x..|.)|[^'\\])'""", re.DOTALL
)
FOR_TESTS = re.compile(r"#\[(cfg\((all\()?)?(\w+::)*test\b")
QUALIFIERS = r"(?:pub\s*(?:\([^)]*\))?\s*)?(?:(?:unsafe|async|extern|default|const(?=\s+(?:unsafe|async|fn)\b))\s+)*"
HEAD = re.compile(QUALIFIERS + r"(fn|const|static|struct|enum|union|trait|type|mod|use|impl|macro_rules)\b!?\s*(\w*)")
ENDED_BY_SEMICOLON = ("const", "static", "type", "use")
MAX_DEPTH = 50


class Item(NamedTuple):
    within: tuple[str, ...]
    """The heads of the modules and `impl` blocks around it."""
    kind: str
    name: str
    start: int
    end: int
    is_for_tests: bool
    body: int
    """Where the items within it start, or 0."""


def macros_in(originals: str) -> set[str]:
    return {item.name for item in _leaves(originals, set()) if item.kind == "macro_rules"}


def put_back(source: str, originals: str, macros: set[str]) -> str:
    """`originals` has the tests' items of this file. Their `macros`, from any file, must not be shadowed."""
    missing = list(_leaves(originals, set()))
    keys = {_key(item) for item in missing}
    own = list(_leaves(source, keys))
    changed = []
    for item in own:
        same = [
            absent for absent in missing if absent.within == item.within and _covers(item, source, absent, originals)
        ]
        missing = [absent for absent in missing if absent not in same]
        if not same:
            changed.append(item)

    edits: list[tuple[int, int, str]] = []
    for item in changed:
        namesake = next((absent for absent in missing if _key(absent) == _key(item)), None)
        # Real code may have one form for tests and another without.
        is_variant = "not(test)" in source and item.kind not in ("mod", "fn")
        if namesake:
            missing.remove(namesake)
            edits.append((item.start, item.end, _text(namesake, originals)))
        elif (item.is_for_tests and not is_variant) or (item.kind == "macro_rules" and item.name in macros):
            edits.append((item.start, item.end, "\n" * _text(item, source).count("\n")))
    edits += [_insertion(item, originals, source) for item in missing]

    parts = []
    done = 0
    for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
        parts += [source[done:start], text]
        done = max(done, end)
    return "".join(parts) + source[done:]


def _key(item: Item) -> tuple[tuple[str, ...], str, str]:
    return item.within, item.kind, item.name


def _text(item: Item, source: str) -> str:
    return source[item.start : item.end]


def _covers(item: Item, source: str, original: Item, originals: str) -> bool:
    if item.kind == original.kind == "use":
        # A submission may have added names to it.
        return set(re.findall(r"\w+|\*", original.name)) <= set(re.findall(r"\w+|\*", item.name))
    return _text(item, source) == _text(original, originals)


def _insertion(item: Item, originals: str, source: str) -> tuple[int, int, str]:
    code = _masked(source)
    text = _text(item, originals)
    start = 0
    end = len(source)
    absent = list(item.within)
    while absent:
        block = next(
            (inner for inner in _items(code, start, end, ()) if inner.body and _head(inner) == absent[0]), None
        )
        if block is None:
            break
        start = block.body
        end = block.end - 1
        absent = absent[1:]
    for head in reversed(absent):
        text = f"{head} {{\n{text}\n}}"
    # A macro is known only below its definition.
    must_lead = item.kind == "macro_rules" or "#[macro_use]" in text
    place = next((inner.start for inner in _items(code, start, end, ())), end) if must_lead else end
    return place, place, f"\n{text}\n"


def _head(block: Item) -> str:
    return f"mod {block.name}" if block.kind == "mod" else block.name


def _leaves(source: str, whole: set[tuple[tuple[str, ...], str, str]]) -> Iterator[Item]:
    """The items of a file. A module or an `impl` block stands for those within it, unless it is the tests' whole."""
    code = _masked(source)

    def leaves(start: int, end: int, within: tuple[str, ...]) -> Iterator[Item]:
        for item in _items(code, start, end, within):
            if item.body and not item.is_for_tests and _key(item) not in whole and len(within) < MAX_DEPTH:
                yield from leaves(item.body, item.end - 1, (*within, _head(item)))
            else:
                yield item

    return leaves(0, len(code), ())


def _items(code: str, at: int, end: int, within: tuple[str, ...]) -> Iterator[Item]:
    while True:
        start = at = _skip_blanks(code, at)
        if at >= end:
            return
        if code.startswith("#![", at):
            at = _after_brackets(code, at + 2)
            continue
        while code.startswith("#[", at):
            at = _skip_blanks(code, _after_brackets(code, at + 1))
        head = HEAD.match(code, at)
        kind = head[1] if head else ""
        stop = _next_of(code, at, ";" if kind in ENDED_BY_SEMICOLON else ";{")
        has_block = code.startswith("{", stop)
        is_named = head is not None and kind not in ("use", "impl")
        name = head[2] if head and is_named else " ".join(code[head.start(1) if head else at : stop].split())
        is_for_tests = FOR_TESTS.search(code, start, at) is not None
        at = min(end, _after_brackets(code, stop) if has_block else stop + 1)
        body = stop + 1 if has_block and kind in ("mod", "impl") else 0
        yield Item(within, kind, name, start, at, is_for_tests, body)


def _skip_blanks(code: str, at: int) -> int:
    while at < len(code) and (code[at].isspace() or code[at] == "\ufeff"):
        at += 1
    return at


def _next_of(code: str, at: int, signs: str) -> int:
    """The place of the next of `signs` outside any brackets."""
    while at < len(code) and code[at] not in signs:
        at = _after_brackets(code, at) if code[at] in "([{" else at + 1
    return at


def _after_brackets(code: str, at: int) -> int:
    depth = 0
    for bracket in re.compile(r"[][(){}]").finditer(code, at):
        depth += 1 if bracket[0] in "([{" else -1
        if depth == 0:
            return bracket.end()
    return len(code)


def _masked(source: str) -> str:
    """The source at the same length. Comments and literals become blanks, and doc comments empty attributes."""
    parts = []
    done = 0
    while found := NOT_CODE.search(source, done):
        end = _after_comment(source, found.start()) if found[0] == "/*" else found.end()
        length = end - found.start()
        is_doc = re.match(r"///(?!/)|/\*\*(?![*/])", source[found.start() : found.start() + 4])
        parts += [source[done : found.start()], f"#[{' ' * (length - 3)}]" if is_doc else " " * length]
        done = end
    return "".join(parts) + source[done:]


def _after_comment(source: str, at: int) -> int:
    depth = 0
    for mark in re.compile(r"/\*|\*/").finditer(source, at):
        depth += 1 if mark[0] == "/*" else -1
        if depth == 0:
            return mark.end()
    return len(source)
