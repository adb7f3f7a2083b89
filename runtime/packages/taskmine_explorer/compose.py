"""Composes the scenarios of a route: its plain use with what that changes elsewhere, its refusals, and its options."""

from __future__ import annotations

import contextlib
import re
from dataclasses import replace
from typing import Any, Iterator

from . import variants
from .paths import Route
from .story import OTHER, SELF, USERS, Done, Fresh, From, Story, Stuck, Way, World, leaves
from .variants import Variant
from .ways import Attempts

MAX_READ_BACKS = 3
MAX_REFUSALS = 8
MAX_OPTIONS = 10
MAX_OTHER_WRITES = 2
CLOCK = re.compile(r"\d{4}-\d\d-\d\d[T ][\d:.+Z-]+|\b1\d{9,12}(\.\d+)?\b|eyJ[\w.-]+")


def scenarios(world: World, way: Way) -> Iterator[dict[str, Any]]:
    route = way.route
    example = world.examples[way.route]
    with contextlib.suppress(Stuck):
        yield {
            **(_read(world, way) if route.method == "GET" else _write(world, way)).scenario(str(route)),
            "is_main": True,
        }
    refused, taken = _try_variants(world, way, example)
    with contextlib.suppress(Stuck):
        if refused:
            story = _prepared(world, way, USERS[0])
            for variant in refused[:MAX_REFUSALS]:
                story.perform(variant.way, variant.about, variant.user)
            # The request must succeed once, or a stub behind the service's own guards would pass.
            _must(story.perform(way))
            yield story.scenario(f"{route}, refusals")
    groups = (
        [taken[:MAX_OPTIONS]]
        if route.method == "GET" or not way.makers() and not way.is_private
        else [[write] for write in taken[:MAX_OTHER_WRITES]]
    )
    for number, group in enumerate(filter(None, groups), 1):
        with contextlib.suppress(Stuck):
            story = _prepared(world, way, USERS[0])
            if route.method == "GET" or len(group) > 1:
                _must(story.perform(way))
            for variant in group:
                story.perform(variant.way, variant.about, variant.user)
            yield story.scenario(f"{route}, options" + (f" {number}" if number > 1 else ""))


def _try_variants(world: World, way: Way, example: Done) -> tuple[list[Variant], list[Variant]]:
    """Keeps those that get a new status, run new code, or bring an input back."""
    attempt = Attempts(world)
    with contextlib.suppress(Stuck):
        attempt.story = _prepared(world, way, USERS[0])
    plain = attempt(way) if way.route.method == "GET" else example
    marks = set(plain.marks)
    statuses = {plain.status}
    abouts = set()
    refused: list[Variant] = []
    taken: list[Variant] = []
    echoes_anything = False
    for variant in [
        *variants.refusals(world, way),
        *variants.options(world, way, world.marks(way.route, example.marks)),
    ]:
        done = attempt(variant.way, variant.user)
        status = done.status
        if status == 0 and done.step:
            break
        # A refusal before any of the route's own code is the same on every route.
        is_general = not done.is_ok and not set(done.marks) & (set(example.marks) - world.common)
        if not 200 <= status < 500 or (is_general and not variant.is_telling):
            continue
        is_new = not set(done.marks) <= marks or (status not in statuses and len(statuses) < 6)
        if done.is_ok and variant.about not in abouts and not (echoes_anything and "query" in variant.about):
            is_new |= any(done.echoes(name) and not plain.echoes(name) for name in done.inputs if "unknown" not in name)
            echoes_anything |= is_new and "of any name" in variant.about
            is_new |= _narrows(variant.way, done, plain)
        if is_new or (variant.is_telling and not done.is_ok):
            (taken if done.is_ok else refused).append(variant)
            marks.update(done.marks)
            statuses.add(status)
            abouts.update(
                [variant.about] if not done.is_ok or _narrows(variant.way, done, plain) or done.inputs else []
            )
    return refused, [write for write in taken if "unknown" not in write.about or way.route.method == "GET"]


def _narrows(way: Way, done: Done, plain: Done) -> bool:
    """Whether a query picks some of a list, and not none."""
    values = list(way.request.get("query", {}).values())
    is_filter = any(isinstance(value, From) or value == "2" for value in values)
    return (
        is_filter and 0.1 * min(len(plain.answer.body), 600) + 30 < len(done.answer.body) < len(plain.answer.body) - 30
    )


def _prepared(world: World, way: Way, owner: str) -> Story:
    """A story in which all that `way` needs or lists exists, and whatever it undoes has been done."""
    story = Story(world, owner)
    for maker in way.makers():
        if maker not in (SELF, OTHER):
            story.thing(maker)
    lists = variants.collection_maker(world, way) if way.route.method == "GET" else None
    if lists:
        story.thing(lists.route)
        can_be_other = lists.is_private and world.login and world.login.register
        story.make(lists.route, USERS[0])
        story.make(lists.route, USERS[1] if can_be_other and not lists.makers() else USERS[0])
    action = world.action_at(way.route)
    if action:
        story.perform(action)
    return story


def _read(world: World, way: Way) -> Story:
    story = _prepared(world, way, USERS[0])
    _must(story.perform(way))
    return story


def _write(world: World, way: Way) -> Story:
    """Plays it twice: once to see which reads it changes, and once with only those."""
    story, changed = _write_and_read(world, way, _readers(world, way))
    nearest = sorted(changed, key=lambda reader: (-_kinship(reader.route, way.route), len(reader.route.path)))
    return _write_and_read(world, way, nearest[:MAX_READ_BACKS])[0]


def _write_and_read(world: World, way: Way, readers: list[Way]) -> tuple[Story, list[Way]]:
    is_social = OTHER in way.makers()
    story = _prepared(world, way, USERS[0])
    for maker in _top_makers(world) if is_social and any(not reader.makers() for reader in readers) else []:
        story.things[maker] = story.make(maker, USERS[1])
    is_register = world.login and way == world.login.register
    early = {
        reader.route: story.perform(reader)
        for reader in readers
        if way.route not in reader.makers() and not is_register
    }
    done = story.user(USERS[0]) if is_register else _must(story.perform(way))
    story.things.setdefault(way.route, done)
    changed = []
    for reader in readers:
        after = story.perform(reader, "afterwards")
        before = early.get(reader.route)
        is_same = before and CLOCK.sub("", before.answer.text) == CLOCK.sub("", after.answer.text)
        if is_register:
            is_same = not any(str(given) in after.answer.text for given in done.inputs.values())
        if not is_same and (after.is_ok or way.route.method == "DELETE" and 400 <= after.status < 500):
            changed.append(reader)
    if way.route.method == "DELETE" or way.is_action:
        again = story.perform(way, "the same request again")
        if not 200 <= again.status < 500:
            story.take_back(again)
    return story, changed


def _readers(world: World, way: Way) -> list[Way]:
    """The reads that need nothing which the write does not bring along."""
    at_hand = {way.route, SELF}
    waiting = way.makers()
    while waiting:
        maker = waiting.pop()
        waiting += world.ways[maker].makers() if maker in world.ways and maker not in at_hand else []
        at_hand.add(maker)
    readers = []
    for reader in (other for other in world.ways.values() if other.route.method == "GET"):
        if OTHER in reader.makers() and OTHER not in at_hand:
            own = {
                k: From(SELF, source.place) if isinstance(source, From) and source.maker == OTHER else source
                for k, source in reader.parameters.items()
            }
            reader = replace(reader, parameters=own)
        is_fixed = not any(isinstance(leaf, Fresh) for _, leaf in leaves([reader.parameters, reader.request]))
        if is_fixed and set(reader.makers()) <= at_hand:
            readers.append(reader)
    # A write that needs and makes nothing is read back only at its own path or below it.
    is_alone = not way.makers() and not way.is_private
    return [
        reader
        for reader in readers
        if not is_alone
        or reader.route.shape.startswith(way.route.shape)
        or reader.is_private
        or way.route in reader.makers()
    ]


def _top_makers(world: World) -> list[Route]:
    used = {maker for way in world.ways.values() for maker in way.makers()}
    return [
        other.route
        for other in world.ways.values()
        if other.route in used and other.is_private and not other.makers() and other.route.method == "POST"
    ][:2]


def _kinship(one: Route, other: Route) -> int:
    parts = list(zip(one.shape.split("/"), other.shape.split("/")))
    return next((number for number, (a, b) in enumerate(parts) if a != b), len(parts))


def _must(done: Done) -> Done:
    if not done.is_ok:
        raise Stuck
    return done
