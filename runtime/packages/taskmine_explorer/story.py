"""Writes a scenario down while it plays it, making the users and things that its requests need."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any

from taskmine_service import play, template
from taskmine_service.client import Answer

from .hints import Hints
from .paths import PARAMETER, Route
from .probed import ProbedService
from .samples import Sample

SELF = Route("", "self")
OTHER = Route("", "other")
USERS = ("alice", "bob")


class Stuck(Exception):
    """A thing that a request needs could not be created."""


@dataclass(frozen=True)
class Fresh:
    """An input that is drawn anew for each grading."""

    name: str
    kind: str
    suffix: str = ""


@dataclass(frozen=True)
class From:
    """A value of the thing that a route makes, or of a user: `("input", name)`, or a place in the answer."""

    maker: Route
    place: tuple[Any, ...]


@dataclass(frozen=True)
class Way:
    """How to make a request that a route takes."""

    route: Route
    parameters: dict[str, Any] = field(default_factory=dict)
    request: dict[str, Any] = field(default_factory=dict)
    is_private: bool = False

    def having(self, **parts: Any) -> Way:
        return replace(self, request={**self.request, **parts})

    @property
    def is_action(self) -> bool:
        """Whether it creates nothing and changes how other things look, as following a user does."""
        return self.route.method in ("POST", "PUT") and not self.request and bool(self.makers())

    def makers(self) -> list[Route]:
        return list(
            dict.fromkeys(leaf.maker for _, leaf in leaves([self.parameters, self.request]) if isinstance(leaf, From))
        )


@dataclass(frozen=True)
class Login:
    """How a user gets credentials, and how a request shows them."""

    register: Way | None
    log_in: Way | None
    scheme: str
    """The word before a token, `Cookie`, or `Basic`."""
    place: tuple[Any, ...] = ()
    basic: tuple[Any, ...] = ()


@dataclass
class World:
    """What is known of the service so far."""

    probed: ProbedService
    hints: Hints
    samples: list[Sample]
    handlers: dict[Route, list[int]] = field(default_factory=dict)
    """Every route, with the functions that are declared to serve it, if any."""
    ways: dict[Route, Way] = field(default_factory=dict)
    examples: dict[Route, Done] = field(default_factory=dict)
    common: set[int] = field(default_factory=set)
    """The marks of a request for nothing."""
    login: Login | None = None
    stories: int = 0

    def action_at(self, route: Route) -> Way | None:
        """The action that a DELETE of this path undoes, or a GET of it shows."""
        actions = (other for other in self.ways.values() if other.is_action and other.route.shape == route.shape)
        return next(actions, None) if route.method in ("DELETE", "GET") else None

    def marks(self, route: Route, passed: list[int]) -> list[int]:
        return list(dict.fromkeys(self.handlers.get(route, []) + [name for name in passed if name not in self.common]))


@dataclass
class Done:
    step: dict[str, Any]
    answer: Answer
    marks: list[int]
    label: str
    inputs: dict[str, Any]
    """The values of its own fresh inputs, by name."""

    @property
    def status(self) -> int:
        """The status that is meant. Some services always answer 200, and put a failure's code into the body."""
        body = self.answer.json if self.answer.status == 200 else None
        is_envelope = isinstance(body, dict) and not body.keys().isdisjoint(("message", "msg"))
        code = body.get("code") if isinstance(body, dict) and is_envelope else None
        return code if isinstance(code, int) and 400 <= code < 600 else self.answer.status

    @property
    def is_ok(self) -> bool:
        return 200 <= self.status < 400

    def echoes(self, name: str) -> bool:
        value = self.inputs.get(name)
        answer = self.answer
        if isinstance(value, int):
            sizes = (len(answer.body), len(answer.body.splitlines()))
            return value in sizes or any(leaf == value for _, leaf in leaves(answer.json))
        return isinstance(value, str) and value in answer.text + str(answer.headers)


class Story:
    def __init__(self, world: World, owner: str = USERS[0]) -> None:
        world.stories += 1
        self.world = world
        self.seed = f"story {world.stories}"
        self.owner = owner
        """Who makes the things that requests need."""
        self.inputs: dict[str, str] = {}
        self.values: dict[str, Any] = {}
        self.steps: list[dict[str, Any]] = []
        self.things: dict[Route, Done] = {}
        self.users: dict[str, Done] = {}
        self._credentials: dict[str, dict[str, Any]] = {}
        self._labels: list[str] = []

    def perform(self, way: Way, about: str = "", user: str | None = USERS[0], label: str = "") -> Done:
        """Sends a request as `user` if the way is private, or with `None` as nobody."""
        shown = self.credentials(user) if way.is_private and user else {}
        # Taken first, since what the request needs may be made by the same route.
        self._labels.append(label or self._label(way.route))
        label = self._labels[-1]
        fresh: dict[str, Any] = {}
        parameters, request = self._realise([way.parameters, way.request], label, user or USERS[0], fresh)
        if not fresh and way.route.method != "POST":
            self._labels.remove(label)
        path = PARAMETER.sub(lambda found: str(parameters[found[1]]), way.route.path)
        headers = {**request.pop("headers", {}), **shown.get("headers", {})}
        request = {
            "method": way.route.method,
            "path": path,
            **shown,
            **request,
            **({"headers": headers} if headers else {}),
        }
        # The keys are sorted as the task will store them, since a service may echo their order.
        request = json.loads(json.dumps(request, sort_keys=True))
        step = {"endpoint": str(way.route), "about": about, "user": user if shown else None, "request": request}
        answer, marks = self.world.probed.send(template.fill(request, self.values))
        self.steps.append(step)
        done = Done(step, answer, marks, label, fresh)
        self._follow(way, done)
        if shown and user and done.is_ok and way.route.method in ("PUT", "PATCH") and self.world.login:
            self._renew(user, self.world.login, done)
        return done

    def forget_users(self) -> None:
        self.seed += "'"
        self.users.clear()
        self._credentials.clear()

    def take_back(self, done: Done) -> None:
        """Leaves a step that changed nothing out of the scenario."""
        self.steps = [step for step in self.steps if step is not done.step]

    def thing(self, maker: Route) -> Done:
        if maker not in self.things:
            self.things[maker] = self.make(maker, self.owner)
        return self.things[maker]

    def make(self, maker: Route, user: str) -> Done:
        return _needed(self.perform(self.world.ways[maker], user=user))

    def user(self, name: str) -> Done:
        login = self.world.login
        if not login or not login.register:
            raise Stuck
        if name not in self.users:
            self.users[name] = _needed(self.perform(login.register, user=None, label=name))
        return self.users[name]

    def credentials(self, name: str) -> dict[str, Any]:
        login = self.world.login
        if not login or (name != USERS[0] and not login.register):
            raise Stuck
        if name not in self._credentials:
            if login.scheme == "Basic":
                self._credentials[name] = {"basic": self._realise(list(login.basic), name, name, {})}
            else:
                done = _needed(self.perform(login.log_in, user=name, label=name)) if login.log_in else self.user(name)
                self._show(name, login, done)
        return self._credentials[name]

    def scenario(self, name: str) -> dict[str, Any]:
        used = set(template.REFERENCE.findall(str([step["request"] for step in self.steps])))
        steps = [
            {**step, "save": {k: place for k, place in step.get("save", {}).items() if k in used}}
            for step in self.steps
        ]
        return {"name": name, "inputs": {key: kind for key, kind in self.inputs.items() if key in used}, "steps": steps}

    def _show(self, name: str, login: Login, done: Done) -> None:
        token = self._saved(done, login.place)
        header = (
            ("Cookie", f"{login.place[-1]}={token}")
            if login.scheme == "Cookie"
            else ("Authorization", f"{login.scheme} {token}".strip())
        )
        self._credentials[name] = {"headers": dict([header])}

    def _renew(self, name: str, login: Login, done: Done) -> None:
        """A change to a user can bring a new token."""
        if login.place and isinstance(play.find(done.answer, list(login.place)), str):
            self._show(name, login, done)

    def _label(self, route: Route) -> str:
        """A name for a step's values that no earlier step has."""
        stem = {"POST": route.nouns[0], "GET": "given", "DELETE": "given"}.get(route.method, "new")
        label = stem
        number = 1
        while label in self._labels:
            number += 1
            label = f"{stem}{number}"
        return label

    def _realise(self, shape: Any, label: str, user: str, fresh: dict[str, Any]) -> Any:
        if isinstance(shape, dict):
            return {
                self._realise(k, label, user, fresh): self._realise(member, label, user, fresh)
                for k, member in shape.items()
            }
        if isinstance(shape, list):
            return [self._realise(item, label, user, fresh) for item in shape]
        if isinstance(shape, Fresh):
            name = f"{label}.{shape.name}"
            self.inputs[name] = shape.kind
            fresh[shape.name] = self.values[name] = template.draw_one(name, shape.kind, self.seed)
            return f"${{{name}}}{shape.suffix}"
        if isinstance(shape, From):
            person = {SELF: user, OTHER: next(other for other in USERS if other != user)}.get(shape.maker)
            done = self.user(person) if person else self.thing(shape.maker)
            if shape.place[0] != "input":
                return self._saved(done, shape.place)
            if shape.place[1] not in done.inputs:
                raise Stuck
            return f"${{{done.label}.{shape.place[1]}}}"
        return shape.replace("${", "{") if isinstance(shape, str) else shape

    def _saved(self, done: Done, place: tuple[Any, ...]) -> str:
        name = f"{done.label}.{re.sub(r'[{}]', '', str(place[-1]))}"
        name += "_given" if name in self.inputs else ""
        done.step.setdefault("save", {})[name] = list(place)
        if play.save(done.step, done.answer, self.values):
            del done.step["save"][name]
            raise Stuck
        return f"${{{name}}}"

    def _follow(self, way: Way, done: Done) -> None:
        """A change can give a thing another address."""
        source = way.parameters.get(way.route.path.rstrip("/").rpartition("/")[2].strip("{}"))
        if (
            done.is_ok
            and way.route.method in ("PUT", "PATCH")
            and isinstance(source, From)
            and source.maker in self.things
        ):
            old, new = (play.find(thing.answer, list(source.place)) for thing in (self.things[source.maker], done))
            if new not in (None, old) or source.place[1:] in [
                (name,) for name in done.inputs if source.place[0] == "input"
            ]:
                self.things[source.maker] = done


def leaves(value: Any, place: tuple[Any, ...] = ()) -> list[tuple[tuple[Any, ...], Any]]:
    if isinstance(value, (dict, list)) and len(place) < 12:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        return [leaf for key, item in items for leaf in leaves(item, (*place, key))]
    return [(place, value)]


def _needed(done: Done) -> Done:
    if not done.is_ok:
        raise Stuck
    return done
