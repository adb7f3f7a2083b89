"""Finds how to become a user: registering, logging in, and showing the credentials."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Iterator

from . import bodies, ways
from .paths import Route
from .story import SELF, Done, Fresh, From, Login, Story, Stuck, Way, World, leaves

LOGS_IN = re.compile(r"(?i)(log_?-?in|sign_?-?in|tokens?|sessions?|auth(enticate|entication)?)/?$")
REGISTERS = re.compile(r"(?i)(users?|accounts?|register|registration|sign_?-?up)(/\{\w+\})?/?$")
# The usual middleware of Echo and Fiber calls such a request bad.
LACKS_TOKEN = re.compile(r"(?i)missing.{0,20}(jwt|token|authorization)")
NAMES_USER = re.compile(r"[a-z]\w*(_or_|Or[A-Z])\w+|identi(ty|fier)|account|user_?[nN]ame")
SCHEMES = ("Bearer", "Token", "JWT", "")
MAX_GUARDED = 4
FORBIDDEN = 403


def find(world: World, accounts: list[list[str]], declared: list[Route]) -> None:
    """`accounts` are names and passwords that the service may have from the start.

    A service that refuses every unknown path has shown none of its guarded routes, so the `declared` ones are tried.
    """
    guarded = _guarded(world, list(world.handlers)) or _guarded(world, declared)
    fallback = None
    for register, names, password in _users(world, accounts) if guarded else ():
        world.login = Login(register, None, "Basic")
        for login in _logins(world, register, names, password):
            world.login = login
            statuses = []
            for way, refusal in guarded:
                status, marks = _outcome(world, way)
                statuses.append((refusal, status))
                if _admits(way, refusal, status) or _reaches_handler(world, way, marks):
                    _note_logins(world, register, names, password)
                    return
            # The user is known, and lacks a role that all guarded routes ask for.
            if not fallback and any(before != after == FORBIDDEN for before, after in statuses):
                fallback = login, (register, names, password)
    world.login = fallback[0] if fallback else None
    if fallback:
        _note_logins(world, *fallback[1])


def _guarded(world: World, offered: list[Route]) -> list[tuple[Way, int]]:
    routes = sorted(offered, key=lambda other: (other.method != "GET", len(other.parameters), other.path))
    found = []
    story = Story(world)
    for route in (other for other in routes if other.method in ("GET", "POST") and not LOGS_IN.search(other.path)):
        way = Way(route, dict.fromkeys(route.parameters, "0"), {"json": {}} if route.method == "POST" else {})
        done = story.perform(way)
        if done.status in ways.REFUSED or (done.status == 400 and LACKS_TOKEN.search(done.answer.text)):
            found.append((replace(way, is_private=True), done.status))
    # A write can be refused for its body, which says nothing of the credentials.
    return ([other for other in found if other[0].route.method == "GET"] or found)[:MAX_GUARDED]


def _users(world: World, accounts: list[list[str]]) -> Iterator[tuple[Way | None, list[Any], Any]]:
    """A way to register, the values that may be a user's name, and the password."""
    for route in sorted(world.handlers, key=lambda other: (len(other.parameters), other.path)):
        if route.method == ("PUT" if route.parameters else "POST") and REGISTERS.search(route.path):
            ways.find(world, route)
            way = world.ways.get(route)
            inputs = (
                [leaf for _, leaf in leaves([way.parameters, way.request]) if isinstance(leaf, Fresh)] if way else []
            )
            names = [
                From(SELF, ("input", fresh.name))
                for fresh in inputs
                if re.search("(?i)mail|name|login|^id$", fresh.name)
            ]
            for secret in [fresh for fresh in inputs if fresh.kind == "password"][:1]:
                yield way, names, From(SELF, ("input", secret.name))
    yield from ((None, [name], password) for name, password in accounts)


def _logins(world: World, register: Way | None, names: list[Any], password: Any) -> Iterator[Login]:
    if register:
        yield from _tokens(register, None, world.examples[register.route])
    for way, done in _log_ins(world, register, names, password):
        yield from _tokens(register, way, done)
    yield from (Login(register, None, "Basic", basic=(name, password)) for name in names)


def _log_ins(world: World, register: Way | None, names: list[Any], password: Any) -> Iterator[tuple[Way, Done]]:
    attempt = ways.Attempts(world)
    for route in sorted(
        other
        for other in world.handlers
        if other.method == "POST" and LOGS_IN.search(other.path) and not other.parameters
    ):
        refusal = attempt(Way(route, request={"json": {}}))
        fields = world.hints.fields(world.marks(route, refusal.marks)) + re.findall(r"\w+", refusal.answer.text[:300])
        for way in _requests(route, register, names, password, list(filter(NAMES_USER.fullmatch, fields))):
            done = attempt(way)
            if done.is_ok:
                yield way, done
                break


def _requests(route: Route, register: Way | None, names: list[Any], password: Any, keys: list[str]) -> Iterator[Way]:
    """`keys` are further names for the field that names the user."""
    for name in names:
        own = [name.place[1]] if isinstance(name, From) else []
        for key in dict.fromkeys([*own, "username", "email", "login", *keys]):
            fields = {key: name, "password": password}
            if register:
                yield Way(route, request=bodies.split(register)[0](fields).request)
            yield from (Way(route, request={encoding: fields}) for encoding in ("json", "form"))
        yield Way(route, request={"basic": [name, password]})


def _tokens(register: Way | None, log_in: Way | None, done: Done) -> Iterator[Login]:
    for place, value in leaves(done.answer.json):
        key = str(place[-1]) if place else "token"
        if isinstance(value, str) and len(value) >= 16 and re.search("(?i)^(?!refresh).*(token|jwt|access|key)", key):
            yield from (Login(register, log_in, scheme, ("body", *place)) for scheme in SCHEMES)
    yield from (Login(register, log_in, "Cookie", ("cookies", name)) for name in done.answer.cookies)


def _outcome(world: World, way: Way) -> tuple[int, list[int]]:
    try:
        done = Story(world).perform(way)
    except Stuck:
        return 0, []
    return done.status, done.marks


def _reaches_handler(world: World, way: Way, marks: list[int]) -> bool:
    """Whether the credentials get past a middleware, whatever the handler then says."""
    reached = set(world.handlers.get(way.route, [])).intersection(marks)
    return bool(reached) and reached.isdisjoint(_outcome(world, replace(way, is_private=False))[1])


def _admits(way: Way, refusal: int, status: int) -> bool:
    return status not in (0, refusal, *ways.REFUSED) and (status < 400 or way.route.method == "POST" or status == 404)


def _note_logins(world: World, register: Way | None, names: list[Any], password: Any) -> None:
    for way, done in _log_ins(world, register, names, password):
        world.ways[way.route] = way
        world.examples[way.route] = done
