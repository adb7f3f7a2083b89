"""Finds, for each route, a request that it takes: the values in its path, its body, and whether it needs a user."""

from __future__ import annotations

import itertools
import re
from dataclasses import replace
from typing import Any, Iterator

from taskmine_progress import counted
from taskmine_service.client import Answer

from . import bodies
from .paths import METHODS, Route, shape, singular
from .story import OTHER, SELF, Done, Fresh, From, Story, Stuck, Way, World, leaves

MAX_COMBINATIONS = 24
MAX_BODY_SEARCHES = 2
MAX_FOREIGN_SOURCES = 4
REFUSED = (401, 403)
# What such a route answers depends on how fast the machine is.
WAITING = re.compile(r"^([Ss]leep|usleep|setTimeout|setInterval|NewTimer|NewTicker|After|Delay)$")


class Attempts:
    """Tries requests in one story, and in a new one when the last may have used that one up."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.story = Story(world)
        self.is_worn = False

    def __call__(self, way: Way, user: str | None = "alice") -> Done:
        try:
            action = self.world.action_at(way.route)
            if action:
                self.story.perform(action)
            done = self.story.perform(way, user=user)
        except Stuck:
            done = Done({}, Answer(0), [], "", {})
        if not done.is_ok and self.is_worn:
            self.story, self.is_worn = Story(self.world), False
            return self(way, user)
        self.is_worn |= done.is_ok and way.route.method != "GET" and (bool(way.makers()) or way.route.method != "POST")
        return done


def find_all(world: World) -> None:
    def order(route: Route) -> tuple[int, bool, int, int, str]:
        makes_first = route.method == "POST" and not route.parameters
        return len(route.parameters), not makes_first, route.shape.count("/"), METHODS.index(route.method), route.path

    # A body can refer to a thing whose route comes later, so what fails gets a second turn.
    routes = sorted(world.handlers, key=order)
    turns = routes + [it for it in routes if it.method == "POST"]
    for route in counted(turns, "finding requests that work", "searches"):
        if route not in world.ways:
            find(world, route)


def find(world: World, route: Route) -> None:
    if any(map(WAITING.match, world.hints.own(world.handlers[route], "mentions"))):
        return
    attempt, best, searches = Attempts(world), None, 0
    has_body = route.method in ("POST", "PUT", "PATCH")
    plain = Way(route, {}, {"json": {}} if has_body else {}, is_private=bool(world.login))
    combinations = itertools.chain(_made_elsewhere(world, plain, attempt), _combinations(world, route))
    for parameters in itertools.islice(combinations, MAX_COMBINATIONS):
        way, done = _admitted(world, replace(plain, parameters=parameters), attempt)
        if (
            done.answer.status == 0
            and done.step
            or any(map(WAITING.match, world.hints.own(world.marks(route, done.marks), "mentions")))
        ):
            return
        # Some handlers answer 404 to whatever goes wrong.
        is_absent = (
            done.answer.status == 404
            and parameters
            and not (way.makers() and set(world.handlers[route]) & set(done.marks))
        )
        if (
            has_body
            and done.step
            and not is_absent
            and done.answer.status not in (405, *REFUSED)
            and searches < MAX_BODY_SEARCHES
        ):
            searches += 1
            way, done = bodies.search(world, way, attempt, done) or (way, done)
        elif not done.is_ok and not has_body:
            way, done = next(
                ((it, got) for it in _additions(world, way, done) if (got := attempt(it)).is_ok), (way, done)
            )
        if done.is_ok:
            merit = any(map(done.echoes, done.inputs)), len(done.marks)
            best = (merit, way, done) if not best or merit > best[0] else best
            if way.makers() or route.method != "GET":
                break
    if best:
        _, way, done = best
        # What works only once, such as a constant that must be unique, is no way.
        if not Attempts(world)(way).is_ok:
            return
        if way.is_private and not _needs_user(way, done, attempt):
            way = replace(way, is_private=False)
        world.ways[route], world.examples[route] = way, done


def _admitted(world: World, way: Way, attempt: Attempts) -> tuple[Way, Done]:
    """Adds a query that a sample shows, or the cookies that came with a thing, if the request then gets further."""
    done = attempt(way)
    shown = [
        it
        for it in sorted(world.samples, key=lambda it: (not it.is_given, len(it.query)))
        if it.query and it.method == way.route.method and way.route.values_in(it.path) is not None
    ]
    others = []
    if done.answer.status in REFUSED:
        givers = (it for it in way.makers() if it in world.examples and world.examples[it].answer.cookies)
        others = [way.having(headers={"Cookie": From(it, ("all_cookies",))}) for it in givers]
    elif shown and (shown[0].is_given or done.answer.status in (400, 422)):
        drawn = {name: _shared(world, name) for name in shown[0].query}
        others = [way.having(query=query) for query in (drawn, shown[0].query)]
    tried = [(it, attempt(it)) for it in others]
    further = [it for it in tried if it[1].is_ok or set(it[1].marks) - set(done.marks)]
    return max(further, key=lambda it: (it[1].is_ok, len(it[1].marks)), default=(way, done))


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
    if len(names) != 1 or any(isinstance(it, From) for it in _sources(world, way.route, names[0], [])):
        return
    makers = [it for it in world.ways if it.method == "POST" and not it.parameters and world.examples[it].inputs]
    sources = [From(maker, place) for maker in makers for place in _places(world.examples[maker], names[0])]
    for source in sources[:MAX_FOREIGN_SOURCES]:
        absent = Fresh(names[0], "word") if source.place[0] == "input" else "987654"
        found, control = (
            _admitted(world, replace(way, parameters={names[0]: it}), attempt)[1] for it in (source, absent)
        )
        is_told_apart = found.answer.status != control.answer.status or set(found.marks) - set(control.marks)
        if is_told_apart and found.answer.status not in (0, 404):
            yield {names[0]: source}


def _needs_user(way: Way, done: Done, attempt: Attempts) -> bool:
    anonymous = attempt(way, None)
    return not anonymous.is_ok or not set(done.marks) <= set(anonymous.marks)


def _additions(world: World, way: Way, refusal: Done) -> Iterator[Way]:
    """A query or credentials that a request without a body may lack."""
    values = list(way.parameters.values())
    if refusal.answer.status in (*REFUSED, 404) and not world.login:
        if len(values) >= 2 and not way.makers():
            yield way.having(basic=values[-2:])
        if refusal.answer.status == 401:
            yield way.having(headers={"Authorization": Fresh("token", "bearer")})
    if refusal.answer.status in (400, 422, 500):
        queries = [it.query for it in world.samples if it.query and way.route.values_in(it.path) is not None]
        names = world.hints.fields(world.marks(way.route, refusal.marks))[:8]
        yield from (way.having(query={name: bodies.guess(world, name) for name in query}) for query in queries[:2])
        yield from (way.having(query={name: bodies.guess(world, name)}) for name in names)
        yield from (way.having(query=query) for query in queries[:3])


def _combinations(world: World, route: Route) -> Iterator[dict[str, Any]]:
    names, action = route.parameters, world.action_at(route)
    if action:
        yield dict(zip(names, action.parameters.values()))
    shown = [
        found for it in world.samples if (found := route.values_in(it.path)) and "{" not in "".join(found.values())
    ]
    options = [_sources(world, route, name, [it[name] for it in shown]) for name in names]
    indices = itertools.product(*(range(len(it) if len(names) < 5 else 1) for it in options))
    combinations = [{name: it[n] for name, it, n in zip(names, options, index)} for index in sorted(indices, key=sum)]
    yield from combinations[:6] + shown[: 4 if len(names) > 1 else 0] + combinations[6:]


def _sources(world: World, route: Route, name: str, shown: list[str]) -> list[Any]:
    before, _, after = route.path.partition(f"{{{name}}}")
    collection, sources = shape(before), []
    register = world.login.register.route if world.login and world.login.register else None
    inherited = [
        way.parameters[way.route.parameters[len(Route("", before).parameters)]]
        for way in world.ways.values()
        if way.route.shape.startswith(collection + "/{}") and after.strip("/") and way.route.method != "DELETE"
    ]
    for maker, way in world.ways.items():
        is_put = maker.method == "PUT" and maker.shape == collection + "/{}"
        is_put = is_put and isinstance(way.parameters[maker.parameters[-1]], Fresh)
        is_post = maker.method == "POST" and re.fullmatch(re.escape(collection) + "(/create|/new|/add)?", maker.shape)
        is_named = maker.method == "POST" and re.fullmatch(rf"(?i){maker.nouns[0]}_?(id|slug|name)?", name)
        if maker != register and maker != route and (is_post or is_put or is_named):
            sources += [From(maker, place) for place in _places(world.examples[maker], name)]
    if register and (not sources or register.shape == collection):
        is_own = route.method != "GET" and not after.strip("/")
        people = [SELF, OTHER] if is_own else [OTHER, SELF]
        if register.shape == collection or re.search("(?i)user|profile|account|author|member|follow|me", before + name):
            people = [OTHER, SELF] if re.search("(?i)follow|friend|block", route.path) else people
            sources = [
                From(who, place) for who in people for place in _places(world.examples[register], name)
            ] + sources
    lister = next((it for it in world.ways if it.method == "GET" and it.shape == collection), None)
    if lister and route.method == "GET" and not sources:
        sources += [From(lister, place) for place in _places(world.examples[lister], name)[:1]]
    constants = (
        [*list(dict.fromkeys(shown))[:3], "1"] if route.method == "GET" or after.strip("/") or not sources else []
    )
    constants = [it for it in constants if route.method == "GET" or after.strip("/") or not it.isdigit()]
    strings = [it for it in world.hints.own(world.handlers[route], "strings") if re.fullmatch(r"[\w.-]{1,20}", it)]
    inherited = [it for it in inherited if not isinstance(it, (Fresh, From))][:1]
    # Such as `/users/me` beside `/users/{id}/posts`.
    aliases = [it.path[len(before) :] for it in world.ways if re.fullmatch(re.escape(before) + r"\w+", it.path)]
    inherited += aliases[:1] if after.strip("/") and not sources else []
    options = [*sources[:4], *inherited, Fresh(name, "word"), Fresh(name, "number"), *constants, *strings[:3]]
    return list(dict.fromkeys(options))


def _places(done: Done, name: str) -> list[tuple[Any, ...]]:
    """Where the answer or the inputs of a thing's making may hold its address, the likeliest first."""
    tail = re.split(r"_|(?<=[a-z])(?=[A-Z])", name)[-1].lower()
    keys = list(dict.fromkeys([name, tail, singular(tail), "id", "_id", "uuid", "slug", "username", "name", "key"]))
    found: list[tuple[Any, ...]] = [("input", key) for key in done.inputs]
    values = [
        (place, it) for place, it in leaves(done.answer.json) if isinstance(it, (str, int)) and not isinstance(it, bool)
    ]
    found += sorted((("body", *place) for place, _ in values if place and (place[-1] not in done.inputs)), key=len)
    ranked = sorted((it for it in found if it[-1] in keys), key=lambda it: keys.index(it[-1]))
    firsts = {place[-1]: place for place in reversed(ranked)}
    bare = [("body",)] if values[:1] and not values[0][0] else []
    return [place for place in ranked if firsts[place[-1]] == place][:2] + bare
