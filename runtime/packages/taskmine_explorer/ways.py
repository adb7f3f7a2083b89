"""Finds, for each route, a request that it takes: the values in its path, its body, and whether it needs a user."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace
from typing import Any, Iterable, Iterator

from taskmine_progress import counted
from taskmine_service.client import Answer
from taskmine_service.play import LAST_PART

from . import bodies
from .paths import METHODS, Route, shape, singular
from .story import OTHER, SELF, Done, Fresh, From, Story, Stuck, Way, World, leaves

MAX_COMBINATIONS = 24
MAX_BODY_SEARCHES = 2
MAX_FOREIGN_SOURCES = 4
ADDRESS_KEYS = [("path",), ("url",), ("href",), ("location",)]
REFUSED = (401, 403)
# Matches calls that wait. The answer of a route that has one depends on how fast the machine is.
WAITING = re.compile(r"^([Ss]leep|usleep|setTimeout|setInterval|NewTimer|NewTicker|After|Delay)$")


class Attempts:
    """Tries requests in one story, and in a new one when the last may have used that one up."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.story = Story(world)
        self.may_be_spoiled = False

    def __call__(self, way: Way, user: str | None = "alice") -> Done:
        try:
            action = self.world.action_at(way.route)
            if action:
                self.story.perform(action)
            done = self.story.perform(way, user=user)
        except Stuck:
            done = Done(step={}, answer=Answer(0), marks=[], label="", inputs={})
        if not done.is_ok and self.may_be_spoiled:
            self.story = Story(self.world)
            self.may_be_spoiled = False
            return self(way, user)
        # A write may have changed or deleted things that later requests of the story refer to.
        only_creates = way.route.method == "POST" and not way.makers()
        if done.is_ok and way.route.method != "GET" and not only_creates:
            self.may_be_spoiled = True
        return done


def find_all(world: World) -> None:
    def order(route: Route) -> tuple[int, bool, int, int, str]:
        makes_first = route.method == "POST" and not route.parameters
        return len(route.parameters), not makes_first, route.shape.count("/"), METHODS.index(route.method), route.path

    # A body can refer to a thing whose route comes later, so what fails gets a second turn.
    routes = sorted(world.handlers, key=order)
    turns = routes + [other for other in routes if other.method == "POST"]
    for route in counted(turns, "finding requests that work", "searches"):
        if route not in world.ways:
            find(world, route)


def find(world: World, route: Route) -> None:
    """Looks for a request that the route accepts, and keeps the best in `world.ways`."""
    if _waits(world, world.handlers[route]):
        return
    attempt = Attempts(world)
    accepted = []
    body_searches = 0
    has_body = route.method in ("POST", "PUT", "PATCH")
    plain = Way(route, {}, {"json": {}} if has_body else {}, is_private=bool(world.login))
    combinations = itertools.chain(_made_elsewhere(world, plain, attempt), _combinations(world, route))
    for parameters in itertools.islice(combinations, MAX_COMBINATIONS):
        way, done = _admitted(world, replace(plain, parameters=parameters), attempt)
        got_no_answer = done.status == 0 and done.step
        if got_no_answer or _waits(world, world.marks(route, done.marks)):
            return
        if has_body and body_searches < MAX_BODY_SEARCHES and _may_want_other_body(world, way, done):
            body_searches += 1
            way, done = bodies.search(world, way, attempt, done) or (way, done)
        elif not has_body and not done.is_ok:
            way, done = _with_addition(world, way, done, attempt)
        if done.is_ok:
            accepted.append((way, done))
            if way.makers() or route.method != "GET":
                break
    if not accepted:
        return
    way, done = max(accepted, key=lambda pair: _merit(pair[1]))
    # A request that works only once, such as one with a constant that must be unique, cannot be graded.
    if not Attempts(world)(way).is_ok:
        return
    if way.is_private and not _needs_user(way, done, attempt):
        way = replace(way, is_private=False)
    world.ways[route] = way
    world.examples[route] = done


def _waits(world: World, marks: Iterable[int]) -> bool:
    return any(map(WAITING.match, world.hints.own(marks, "mentions")))


def _may_want_other_body(world: World, way: Way, done: Done) -> bool:
    # Some handlers answer 404 to whatever goes wrong.
    has_reached_handler = way.makers() and set(world.handlers[way.route]) & set(done.marks)
    is_absent = done.status == 404 and way.parameters and not has_reached_handler
    return bool(done.step) and not is_absent and done.status not in (405, *REFUSED)


def _with_addition(world: World, way: Way, refused: Done, attempt: Attempts) -> tuple[Way, Done]:
    """The first request with a further header or query that is accepted, or else the refused one."""
    for other in _additions(world, way, refused):
        done = attempt(other)
        if done.is_ok:
            return other, done
    return way, refused


def _merit(done: Done) -> tuple[bool, int]:
    """An answer is better if it shows an input, and then if it ran more code."""
    return any(map(done.echoes, done.inputs)), len(done.marks)


def _admitted(world: World, way: Way, attempt: Attempts) -> tuple[Way, Done]:
    """Adds a query that a sample shows, or the cookies that came with a thing, if the request then gets further."""
    done = attempt(way)
    shown = [
        sample
        for sample in sorted(world.samples, key=lambda sample: (not sample.is_given, len(sample.query)))
        if sample.query and sample.method == way.route.method and way.route.values_in(sample.path) is not None
    ]
    others = []
    if done.status in REFUSED:
        givers = (maker for maker in way.makers() if maker in world.examples and world.examples[maker].answer.cookies)
        others = [way.having(headers={"Cookie": From(giver, ("all_cookies",))}) for giver in givers]
    elif shown and (shown[0].is_given or done.status in (400, 422)):
        drawn = {name: _shared(world, name) for name in shown[0].query}
        others = [way.having(query=query) for query in (drawn, shown[0].query)]
    tried = [(other, attempt(other)) for other in others]
    further = [pair for pair in tried if pair[1].is_ok or set(pair[1].marks) - set(done.marks)]
    return max(further, key=lambda pair: (pair[1].is_ok, len(pair[1].marks)), default=(way, done))


def _shared(world: World, name: str) -> Any:
    """A value for a query: the one under which another route makes things, or a new one."""
    for way in world.ways.values():
        if way.route.method == "POST" and isinstance(way.request.get("query", {}).get(name), Fresh):
            return From(way.route, ("input", name))
    guessed = bodies.guess(world, name)
    return guessed if isinstance(guessed, Fresh) and guessed.kind == "number" else Fresh(name, "word")


def _made_elsewhere(world: World, way: Way, attempt: Attempts) -> Iterator[dict[str, Any]]:
    """The things of a route whose path does not show the kinship, if it matters to this one that they exist."""
    names = way.route.parameters
    if len(names) != 1 or any(isinstance(source, From) for source in _sources(world, way.route, names[0], [])):
        return
    makers = [
        other
        for other in world.ways
        if other.method == "POST" and not other.parameters and world.examples[other].inputs
    ]
    sources = [From(maker, place) for maker in makers for place in _places(world.examples[maker], names[0])]
    for source in sources[:MAX_FOREIGN_SOURCES]:
        absent = Fresh(names[0], "word") if source.place[0] == "input" else "987654"
        found, control = (
            _admitted(world, replace(way, parameters={names[0]: stand_in}), attempt)[1] for stand_in in (source, absent)
        )
        is_told_apart = found.status != control.status or set(found.marks) - set(control.marks)
        if is_told_apart and found.status not in (0, 404):
            yield {names[0]: source}


def _needs_user(way: Way, done: Done, attempt: Attempts) -> bool:
    anonymous = attempt(way, None)
    return not anonymous.is_ok or not set(done.marks) <= set(anonymous.marks)


def _additions(world: World, way: Way, refusal: Done) -> Iterator[Way]:
    """A query or credentials that a request without a body may lack."""
    values = list(way.parameters.values())
    if refusal.status in (*REFUSED, 404) and not world.login:
        if len(values) >= 2 and not way.makers():
            yield way.having(basic=values[-2:])
        if refusal.status == 401:
            yield way.having(headers={"Authorization": Fresh("token", "bearer")})
    if refusal.status in (400, 422, 500):
        queries = [
            sample.query for sample in world.samples if sample.query and way.route.values_in(sample.path) is not None
        ]
        names = world.hints.fields(world.marks(way.route, refusal.marks))[:8]
        yield from (way.having(query={name: bodies.guess(world, name) for name in query}) for query in queries[:2])
        yield from (way.having(query={name: bodies.guess(world, name)}) for name in names)
        yield from (way.having(query=query) for query in queries[:3])


def _combinations(world: World, route: Route) -> Iterator[dict[str, Any]]:
    names = route.parameters
    action = world.action_at(route)
    if action:
        yield dict(zip(names, action.parameters.values()))
    shown = [
        found
        for sample in world.samples
        if (found := route.values_in(sample.path)) and "{" not in "".join(found.values())
    ]
    options = [_sources(world, route, name, [values[name] for values in shown]) for name in names]
    indices = itertools.product(*(range(len(choices) if len(names) < 5 else 1) for choices in options))
    combinations = [
        {name: choices[n] for name, choices, n in zip(names, options, index)} for index in sorted(indices, key=sum)
    ]
    yield from combinations[:6] + shown[: 4 if len(names) > 1 else 0] + combinations[6:]


def _sources(world: World, route: Route, name: str, shown: list[str]) -> list[Any]:
    """The values to try for one parameter of a path, the likeliest first. `shown` are those that samples have."""
    before, _, after = route.path.partition(f"{{{name}}}")
    is_last = not after.strip("/")
    things = _things(world, route, name)

    constants = [*list(dict.fromkeys(shown))[:3], "1"]
    if route.method != "GET" and is_last:
        # A write to a fixed id would change what other scenarios read.
        constants = [] if things else [constant for constant in constants if not constant.isdigit()]
    strings = world.hints.own(world.handlers[route], "strings")
    words = [string for string in strings if re.fullmatch(r"[\w.-]{1,20}", string)]

    inherited = [] if is_last else _constants_that_work(world, before)[:1]
    if not is_last and not things:
        # A fixed part may stand for a parameter, as in `/users/me` beside `/users/{id}/posts`.
        neighbours = [other.path for other in world.ways if re.fullmatch(re.escape(before) + r"\w+", other.path)]
        inherited += [path[len(before) :] for path in neighbours[:1]]
    options = [*things[:4], *inherited, Fresh(name, "word"), Fresh(name, "number"), *constants, *words[:3]]
    return list(dict.fromkeys(options))


def _things(world: World, route: Route, name: str) -> list[From]:
    """The things that a parameter may name: those that other routes create, the users, or the items of a list."""
    before, _, after = route.path.partition(f"{{{name}}}")
    collection = shape(before)
    register = world.login.register.route if world.login and world.login.register else None
    things = []
    for maker, way in world.ways.items():
        if maker not in (register, route) and _creates(way, collection, name):
            things += [From(maker, place) for place in _places(world.examples[maker], name)]

    sounds_like_user = re.search("(?i)user|profile|account|author|member|follow|me", before + name)
    if register and (register.shape == collection or (sounds_like_user and not things)):
        is_relation = re.search("(?i)follow|friend|block", route.path)
        changes_own = route.method != "GET" and not after.strip("/") and not is_relation
        people = [SELF, OTHER] if changes_own else [OTHER, SELF]
        places = _places(world.examples[register], name)
        things = [From(who, place) for who in people for place in places] + things

    lister = next((other for other in world.ways if other.method == "GET" and other.shape == collection), None)
    if lister and route.method == "GET" and not things:
        things = [From(lister, place) for place in _places(world.examples[lister], name)[:1]]
    return things


def _creates(way: Way, collection: str, name: str) -> bool:
    """Whether the request adds to the collection, or creates what the parameter is named after."""
    maker = way.route
    if maker.method == "PUT":
        return maker.shape == collection + "/{}" and isinstance(way.parameters[maker.parameters[-1]], Fresh)
    adds = re.fullmatch(re.escape(collection) + "(/create|/new|/add)?", maker.shape)
    is_named = re.fullmatch(rf"(?i){maker.nouns[0]}_?(id|slug|name)?", name)
    return maker.method == "POST" and bool(adds or is_named)


def _constants_that_work(world: World, before: str) -> list[Any]:
    """The fixed values that other routes take for the parameter which follows the path `before`."""
    position = len(Route("", before).parameters)
    values = [
        way.parameters[way.route.parameters[position]]
        for way in world.ways.values()
        if way.route.shape.startswith(shape(before) + "/{}") and way.route.method != "DELETE"
    ]
    return [value for value in values if not isinstance(value, (Fresh, From))]


def _places(done: Done, name: str) -> list[tuple[Any, ...]]:
    """Where the answer or the inputs of a thing's making may hold its address, the likeliest first."""
    tail = re.split(r"_|(?<=[a-z])(?=[A-Z])", name)[-1].lower()
    keys = list(dict.fromkeys([name, tail, singular(tail), "id", "_id", "uuid", "slug", "username", "name", "key"]))
    found: list[tuple[Any, ...]] = [("input", key) for key in done.inputs]
    values = [
        (place, leaf)
        for place, leaf in leaves(done.answer.json)
        if isinstance(leaf, (str, int)) and not isinstance(leaf, bool)
    ]
    found += sorted((("body", *place) for place, _ in values if place and (place[-1] not in done.inputs)), key=len)
    ranked = sorted((path for path in found if path[-1] in keys), key=lambda path: keys.index(path[-1]))
    firsts = {place[-1]: place for place in reversed(ranked)}
    bare = [("body",)] if values[:1] and not values[0][0] else []
    addresses = [("body", *place) for place, leaf in values if place[-1:] in ADDRESS_KEYS and "/" in str(leaf)]
    addresses += [("headers", "location")] * ("location" in done.answer.headers)
    ends = [(*address, LAST_PART) for address in addresses[:1]]
    return [place for place in ranked if firsts[place[-1]] == place][:2] + bare + ends
