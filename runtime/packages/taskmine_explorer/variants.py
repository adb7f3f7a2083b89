"""Other requests for a route than its plain one: those that it should refuse, and those that reach more of its code."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Iterator

from . import bodies
from .samples import Sample
from .story import OTHER, SELF, USERS, Fresh, From, Way, World, leaves

UNKNOWN_NUMBER = "987654"
UNKNOWN_UUID = "98765432-1098-4765-8321-098765432109"
MAX_NAMES = 24
MAX_VALUES = 8
HEADER_NAME = re.compile(r"[A-Za-z]+(-[A-Za-z]+)+|[Aa]ccept|[Rr]ange|Origin")
PLAIN_HEADERS = re.compile(r"(?i)^(host|content-\w+|user-agent|authorization|cookie|accept-encoding|connection)$")


@dataclass(frozen=True)
class Variant:
    about: str
    way: Way
    user: str | None = USERS[0]
    is_telling: bool = False
    """Whether any refusal of it is worth asserting, and not only one that comes from other code than the rest."""


def refusals(world: World, way: Way) -> Iterator[Variant]:
    """Requests that the route should refuse."""
    if way.is_private:
        yield Variant("without credentials", way, None, is_telling=True)
        makers = way.makers()
        if makers and way.route.method != "GET" and SELF not in makers and OTHER not in makers:
            yield Variant("by another user than the owner", way, USERS[1], is_telling=True)
    yield from _wrong_parameters(world, way)
    if "basic" in way.request:
        user = way.request["basic"][0]
        yield Variant("with a wrong password", way.having(basic=[user, Fresh("wrong", "password")]), is_telling=True)
    for part, words in (("basic", "credentials"), ("headers", "headers"), ("query", "query")):
        if part in way.request:
            rest = {key: value for key, value in way.request.items() if key != part}
            yield Variant(f"without its {words}", replace(way, request=rest), is_telling=True)
    yield from _wrong_fields(world, way)
    if isinstance(way.request.get("json"), dict):
        yield Variant("with a list as its body", way.having(json=[1]))


def _wrong_parameters(world: World, way: Way) -> Iterator[Variant]:
    for name, source in way.parameters.items():
        if not isinstance(source, From):
            continue
        word = Fresh(f"unknown_{name}", "word")
        unknown = _unknown_like(_example(world, source))
        yield Variant(f"with an unknown `{name}`", _at(way, name, unknown or word), is_telling=True)
        if unknown:
            yield Variant(f"with a word as `{name}`", _at(way, name, word))
        if source.maker == SELF:
            yield Variant(f"with another user's `{name}`", _at(way, name, From(OTHER, source.place)), is_telling=True)
        elif source.maker == OTHER:
            yield Variant(f"with the user's own `{name}`", _at(way, name, From(SELF, source.place)), is_telling=True)


def _unknown_like(known: Any) -> str | None:
    """An id that nothing has, in the form of a number, a UUID or MongoDB's."""
    if isinstance(known, int):
        return UNKNOWN_NUMBER
    if re.fullmatch(r"[0-9a-f]{24}", str(known)):
        return UNKNOWN_NUMBER * 4
    return UNKNOWN_UUID if re.fullmatch(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", str(known)) else None


def _wrong_fields(world: World, way: Way) -> Iterator[Variant]:
    rebuild, fields = bodies.split(way)
    for index, (name, value) in enumerate(fields.items()):
        if isinstance(value, From) and value.maker == SELF and value.place[0] == "input":
            yield Variant(f"with a wrong `{name}`", rebuild({**fields, name: _wrong(world, name)}), is_telling=True)
        others = {key: field for key, field in fields.items() if key != name}
        yield Variant(f"without `{name}`", rebuild(others), is_telling=index == 0)
        if isinstance(value, Fresh):
            odd_values: list[Any] = [0, -1, "many"] if value.kind == "number" else [""]
            for odd in odd_values:
                yield Variant(f"with `{name}` as `{odd!r}`".replace("'", '"'), rebuild({**fields, name: odd}))
            for source in _taken(world, way, value):
                yield Variant(f"with a taken `{name}`", rebuild({**fields, name: source}), is_telling=True)


def options(world: World, way: Way, marks: list[int]) -> Iterator[Variant]:
    """Requests that may reach more of the route's code."""
    route = way.route
    strings = [string for string in world.hints.own(marks, "strings") if re.fullmatch(r"[\w./*+-]{1,30}", string)]
    small = [int(number) for number in world.hints.own(marks, "numbers") if int(number) < 1000]
    # A number in the code may be a limit, so both of its sides are tried.
    numbers = [str(number + step) for number in small for step in (0, 1)]
    of_method = [sample for sample in world.samples if sample.method in ("", route.method)]
    samples = [sample for sample in of_method if route.values_in(sample.path) is not None]

    yield from _other_parameters(way, samples, strings, numbers)
    makes_things = any(route in other.makers() for other in world.ways.values())
    if route.method != "GET" and (world.login or way.makers() or makes_things):
        return
    query = {**way.request.get("query", {}), Fresh("key", "word"): Fresh("value", "word")}
    yield Variant("with a query of any name", way.having(query=query))
    yield Variant("with a cookie", _with_header(way, "Cookie", Fresh("cookie", "cookie")))
    yield from _queries(world, way, samples, world.hints.fields(marks), numbers)
    yield from _headers(way, samples, strings)


def _other_parameters(way: Way, samples: list[Sample], strings: list[str], numbers: list[str]) -> Iterator[Variant]:
    shown = [way.route.values_in(sample.path) or {} for sample in samples]
    words = [string for string in strings[:MAX_NAMES] if "/" not in string]
    for name, source in way.parameters.items():
        if isinstance(source, From):
            continue
        examples = list(dict.fromkeys(values[name] for values in shown if "{" not in values[name]))
        for value in dict.fromkeys([*examples[:MAX_VALUES], "0", "1", "3", "-1", *numbers[:MAX_VALUES], *words]):
            yield Variant(f"with `{name}` as `{value}`", _at(way, name, value))
        yield Variant(f"with any word as `{name}`", _at(way, name, Fresh(name, "word")))


def _queries(world: World, way: Way, samples: list[Sample], fields: list[str], numbers: list[str]) -> Iterator[Variant]:
    query = way.request.get("query", {})
    seen = [(key, value) for sample in samples for key, value in sample.query.items() if isinstance(value, (str, int))]
    names = list(dict.fromkeys([*(key for key, _ in seen), *fields]))
    for name in names[:MAX_NAMES]:
        guessed = bodies.guess(world, name)
        # How many items a drawn limit lets through would depend on what other scenarios left.
        is_text = isinstance(guessed, Fresh) and guessed.kind != "number"
        text = guessed if is_text else Fresh(name, "word")
        examples = list(dict.fromkeys(str(value) for key, value in seen if key == name and "{" not in str(value)))
        for value in dict.fromkeys([*_known(world, way), text, "2", "true", *examples[:3], *numbers[:4]]):
            yield Variant(f"with the query `{name}`", way.having(query={**query, name: value}))


def _headers(way: Way, samples: list[Sample], strings: list[str]) -> Iterator[Variant]:
    headers: list[tuple[str, Any]] = [header for sample in samples for header in sample.headers.items()]
    names = [string for string in strings if HEADER_NAME.fullmatch(string)]
    own_inputs = [source for source in way.parameters.values() if isinstance(source, Fresh)]
    media_types = [string for string in strings if re.search("[/*]", string)]
    values = [Fresh("header", "word"), *own_inputs, *media_types]
    headers += [(name, value) for name in names[:MAX_VALUES] for value in values[:MAX_VALUES]]
    for name, value in list(dict.fromkeys(headers))[: 3 * MAX_NAMES]:
        if not PLAIN_HEADERS.match(name):
            yield Variant(f"with the header `{name}`", _with_header(way, name, value))


def _with_header(way: Way, name: str, value: Any) -> Way:
    return way.having(headers={**way.request.get("headers", {}), name: value})


def collection_maker(world: World, way: Way) -> Way | None:
    """The route that adds to what `way` lists."""
    register = world.login.register if world.login else None
    makers = (
        other for other in world.ways.values() if other.route.method == "POST" and other.route.shape == way.route.shape
    )
    return next((maker for maker in makers if maker != register and maker.request), None)


def _known(world: World, way: Way) -> list[From]:
    """The values by which a list might be filtered."""
    maker = collection_maker(world, way)
    register = world.login.register if world.login else None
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
