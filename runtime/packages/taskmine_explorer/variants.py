"""Other requests for a route than its plain one: those that it should refuse, and those that reach more of its code."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Iterator

from . import bodies
from .story import OTHER, SELF, USERS, Fresh, From, Way, World, leaves

UNKNOWN_NUMBER = "987654"
MAX_NAMES = 24
MAX_VALUES = 8
PLAIN_HEADERS = re.compile(r"(?i)^(host|content-\w+|user-agent|authorization|cookie|accept-encoding|connection)$")


@dataclass(frozen=True)
class Variant:
    about: str
    way: Way
    user: str | None = USERS[0]
    is_telling: bool = False
    """Whether any refusal of it is worth asserting, and not only one that comes from other code than the rest."""


def refusals(world: World, way: Way) -> Iterator[Variant]:
    if way.is_private:
        yield Variant("without credentials", way, None, is_telling=True)
        if way.makers() and way.route.method != "GET" and SELF not in way.makers() and OTHER not in way.makers():
            yield Variant("by another user than the owner", way, USERS[1], is_telling=True)
    for name, source in way.parameters.items():
        if isinstance(source, From):
            is_number = isinstance(_example(world, source), int)
            unknown = UNKNOWN_NUMBER if is_number else Fresh(f"unknown_{name}", "word")
            yield Variant(f"with an unknown `{name}`", _at(way, name, unknown), is_telling=True)
            if source.maker in (SELF, OTHER):
                whose = "another user's" if source.maker == SELF else "the user's own"
                yield Variant(
                    f"with {whose} `{name}`",
                    _at(way, name, From(OTHER if source.maker == SELF else SELF, source.place)),
                    is_telling=True,
                )
    if "basic" in way.request:
        yield Variant(
            "with a wrong password",
            way.having(basic=[way.request["basic"][0], Fresh("wrong", "password")]),
            is_telling=True,
        )
    for part in [it for it in ("basic", "headers", "query") if it in way.request]:
        rest = {key: it for key, it in way.request.items() if key != part}
        yield Variant(
            f"without its {'credentials' if part == 'basic' else part}", replace(way, request=rest), is_telling=True
        )
    rebuild, fields = bodies.split(way)
    for index, (name, value) in enumerate(fields.items()):
        if isinstance(value, From) and value.maker == SELF and value.place[0] == "input":
            yield Variant(f"with a wrong `{name}`", rebuild({**fields, name: _wrong(world, name)}), is_telling=True)
        yield Variant(
            f"without `{name}`", rebuild({k: it for k, it in fields.items() if k != name}), is_telling=index == 0
        )
        if isinstance(value, Fresh):
            odd: list[Any] = [0, -1, "many"] if value.kind == "number" else [""]
            yield from (
                Variant(f"with `{name}` as `{it!r}`".replace("'", '"'), rebuild({**fields, name: it})) for it in odd
            )
            for source in _taken(world, way, value):
                yield Variant(f"with a taken `{name}`", rebuild({**fields, name: source}), is_telling=True)


def options(world: World, way: Way, marks: list[int]) -> Iterator[Variant]:
    hints, route = world.hints, way.route
    strings = [it for it in hints.own(marks, "strings") if re.fullmatch(r"[\w./*+-]{1,30}", it)]
    numbers = [str(int(it) + step) for it in hints.own(marks, "numbers") if int(it) < 1000 for step in (0, 1)]
    shown = [
        (it, found)
        for it in world.samples
        if (found := route.values_in(it.path)) is not None and it.method in ("", route.method)
    ]
    for name, source in way.parameters.items():
        if not isinstance(source, From):
            values: list[Any] = [*dict.fromkeys(found[name] for _, found in shown if "{" not in found[name])][
                :MAX_VALUES
            ]
            values += ["0", "1", "3", "-1", *numbers[:MAX_VALUES], *(it for it in strings[:MAX_NAMES] if "/" not in it)]
            yield from (Variant(f"with `{name}` as `{it}`", _at(way, name, it)) for it in dict.fromkeys(values))
            yield Variant(f"with any word as `{name}`", _at(way, name, Fresh(name, "word")))
    if route.method != "GET" and (
        world.login or way.makers() or any(route in it.makers() for it in world.ways.values())
    ):
        return
    query = way.request.get("query", {})
    yield Variant("with a query of any name", way.having(query={**query, Fresh("key", "word"): Fresh("value", "word")}))
    yield Variant(
        "with a cookie", way.having(headers={**way.request.get("headers", {}), "Cookie": Fresh("cookie", "cookie")})
    )
    seen = [pair for it, _ in shown for pair in it.query.items() if isinstance(pair[1], (str, int))]
    for name in list(dict.fromkeys([*(name for name, _ in seen), *hints.fields(marks)]))[:MAX_NAMES]:
        guessed = bodies.guess(world, name)
        # How many items a drawn limit lets through would depend on what other scenarios left.
        is_text = isinstance(guessed, Fresh) and guessed.kind != "number"
        values = [*_known(world, way), guessed if is_text else Fresh(name, "word"), "2", "true"]
        values += [*dict.fromkeys(str(it) for key, it in seen if key == name and "{" not in str(it))][:3] + numbers[:4]
        yield from (
            Variant(f"with the query `{name}`", way.having(query={**query, name: it})) for it in dict.fromkeys(values)
        )
    headers: list[tuple[str, Any]] = [pair for it, _ in shown for pair in it.headers.items()]
    own = [it for it in way.parameters.values() if isinstance(it, Fresh)]
    for name in [it for it in strings if re.fullmatch(r"[A-Za-z]+(-[A-Za-z]+)+|[Aa]ccept|[Rr]ange|Origin", it)][
        :MAX_VALUES
    ]:
        headers += [
            (name, it)
            for it in [Fresh("header", "word"), *own, *(it for it in strings if re.search("[/*]", it))][:MAX_VALUES]
        ]
    for name, value in list(dict.fromkeys(headers))[: 3 * MAX_NAMES]:
        if not PLAIN_HEADERS.match(name):
            yield Variant(
                f"with the header `{name}`", way.having(headers={**way.request.get("headers", {}), name: value})
            )


def collection_maker(world: World, way: Way) -> Way | None:
    """The route that adds to what `way` lists."""
    register = world.login.register if world.login else None
    makers = (it for it in world.ways.values() if it.route.method == "POST" and it.route.shape == way.route.shape)
    return next((it for it in makers if it != register and it.request), None)


def _known(world: World, way: Way) -> list[From]:
    """The values by which a list might be filtered."""
    maker, register = collection_maker(world, way), world.login.register if world.login else None
    if not maker:
        return []
    found = [From(maker.route, ("input", name)) for name in world.examples[maker.route].inputs]
    names = [name for name in (world.examples[register.route].inputs if register else ()) if "name" in name]
    return found[:5] + [From(SELF, ("input", name)) for name in names]


def _taken(world: World, way: Way, value: Fresh) -> list[From]:
    register = world.login.register if world.login else None
    if value.kind == "password":
        return []
    if (
        register
        and value.name in world.examples[register.route].inputs
        and (way == register or way.route.method != "POST")
    ):
        return [From(OTHER, ("input", value.name))]
    return [From(way.route, ("input", value.name))] if way.route.method == "POST" else []


def _wrong(world: World, name: str) -> Any:
    guessed = bodies.guess(world, name)
    return Fresh(f"wrong_{name}", guessed.kind if isinstance(guessed, Fresh) else "word")


def _example(world: World, source: From) -> Any:
    register = world.login.register if world.login else None
    done = world.examples[register.route if register and source.maker in (SELF, OTHER) else source.maker]
    return dict(leaves(done.answer.json, ("body",))).get(source.place)


def _at(way: Way, name: str, value: Any) -> Way:
    return replace(way, parameters={**way.parameters, name: value})
