"""Finds the routes: from the running framework, from OpenAPI, and by asking for what the code seems to declare."""

from __future__ import annotations

import json
import re
import time
from pathlib import Path
from typing import Any, Iterator, Sequence

from . import paths, samples
from .paths import METHODS, PARAMETER, Route
from .story import Story, Stuck, Way, World

DOCUMENTS = [
    "/openapi.json",
    "/swagger.json",
    "/openapi",
    "/api/openapi.json",
    "/api/docs-json",
    "/docs-json",
    "/api-json",
]
DOCUMENTS += ["/v3/api-docs", "/swagger/v1/swagger.json", "/api/schema/?format=json", "/swagger/?format=openapi"]
DESCRIBES = re.compile(r"(api|spec|schema|swagger|docs?)[\W_]*(json)?$")
USUAL_PREFIXES = ["", "/api", "/api/v1", "/v1"]
NOTHING = "zzqzzq"
MAX_PREFIXES = 40
MAX_ROUTES = 150


def read_tables(world: World, job: dict[str, Any]) -> bool:
    """Takes the routes that the running framework lists, and says whether it lists any."""
    folder = world.probed.folder
    (folder / "ask").touch()
    deadline = time.monotonic() + 20
    while (
        any(Path("/proc", file.suffix[1:]).exists() for file in folder.glob("pending.*"))
        and time.monotonic() < deadline
    ):
        time.sleep(0.05)
    (folder / "ask").unlink()
    rows = sorted(tuple(row) for table in folder.glob("routes-*.json") for row in json.loads(table.read_bytes()))
    definitions = job["definitions"]
    for method, written, file, name, line in rows:
        path = paths.normal(written)
        if path:
            named = [
                n
                for n, definition in enumerate(definitions)
                if definition["path"] == file and definition["name"] == name and definition["is_function"]
            ]
            # The notes in the code have pushed its lines down, so only their order still holds.
            handlers = named[line : line + 1] if len(named) > 1 else named
            for one in [method] if method else _methods(Story(world), path, METHODS, []):
                _add(world, Route(one, path), handlers)
    return bool(world.handlers)


def read_served_documents(world: World) -> list[samples.Sample]:
    listed = [
        known.path
        for known in world.handlers
        if known.method == "GET" and not known.parameters and DESCRIBES.search(known.path)
    ]
    for address in DOCUMENTS + listed:
        sample = samples.from_address("GET", address)
        document = world.probed.send({"method": "GET", "path": sample.path, "query": sample.query})[0].json
        if samples.is_openapi(document):
            return list(samples.from_openapi(document))
    return []


def ask(world: World, job: dict[str, Any], described: list[samples.Sample]) -> None:
    """Adds each candidate that gets another answer, or runs other code, than a path beside it that means nothing."""
    asker = Story(world)
    written_prefixes = _prefixes(job["prefixes"])
    for method, written, handlers, is_exact in _candidates(world, job, described):
        is_found = False
        stated = [""] if is_exact else written_prefixes
        stated = [root + prefix for root in job["roots"] for prefix in [*stated, "/api"]] + stated
        for prefix in dict.fromkeys(stated + USUAL_PREFIXES):
            path = paths.normal(paths.join(prefix, written))
            if path and (prefix in stated or not is_found):
                known = [route.method for route in world.handlers if route.shape == paths.shape(path)]
                methods = [verb for verb in ([method] if method else METHODS) if verb not in known]
                found = _methods(asker, path, methods, handlers) if method or not known else []
                is_found |= bool(found or known)
                for one in found:
                    _add(world, Route(one, path), handlers)


def as_declared(job: dict[str, Any]) -> list[Route]:
    """The routes as the code writes them, behind the service's root."""
    root = "".join(job["roots"][:1])
    written = [(route["method"], paths.normal(paths.join(root, route["path"]))) for route in job["routes"]]
    return [Route(method, path) for method, path in written if method and path]


def _candidates(
    world: World, job: dict[str, Any], described: list[samples.Sample]
) -> Iterator[tuple[str, str, list[int], bool]]:
    for declared in (
        declared for declared in job["routes"] if declared["method"] or not re.search(r"./$", declared["path"])
    ):
        yield declared["method"], declared["path"], declared["handlers"], False
    # To some routers, a path that ends in a slash stands for all that lies below it.
    for declared in (
        declared for declared in job["routes"] if not declared["method"] and re.search(r"./$", declared["path"])
    ):
        yield from (("", declared["path"] + tail, declared["handlers"], False) for tail in ("{id}", ""))
    # A variable within a word is a collection's own, and no parameter of the route.
    for sample in (entry for entry in described if not re.search(r"\w\{", entry.path)):
        yield sample.method, sample.path, [], True
    if len(world.handlers) < 3 or not job["routes"]:
        for literal in job["literals"]:
            yield "", literal + "{id}" if literal.endswith("/") and literal != "/" else literal, [], True
            # With one tenant, a service may leave out the start that names it.
            yield from (("", rest, [], True) for rest in re.findall(r"^/\w+/[*:{<][^/]*(/.+)", literal))
    for sample in world.samples:
        is_known = any(
            known.method == sample.method and known.values_in(sample.path) is not None for known in world.handlers
        )
        if sample.method and not is_known and "{" not in sample.path:
            yield sample.method, re.sub(r"/\d+(?=/|$)", "/{id}", sample.path), [], True


def _prefixes(written: list[str]) -> list[str]:
    single = list(dict.fromkeys(["", *(paths.join(parts).rstrip("/") for parts in written)]))[:MAX_PREFIXES]
    outer = dict.fromkeys(start for start in single + USUAL_PREFIXES[:2] if re.fullmatch(r"(/api|/v\d+)+", start))
    return list(dict.fromkeys(single + [one + other for one in outer for other in single[1:] if other not in outer]))


def _methods(asker: Story, path: str, methods: Sequence[str], handlers: list[int]) -> list[str]:
    """The methods that a path takes. For a handler that does the same whatever the method, GET is enough."""
    found = [method for method in methods if _exists(asker, Route(method, path), handlers)]
    outcomes = [_outcome(asker, Route(method, path)) for method in found] if len(found) == len(METHODS) else []
    if (
        outcomes
        and outcomes.count(outcomes[0]) == len(METHODS)
        and not asker.world.login
        and outcomes[0][0] not in (401, 403)
    ):
        return ["GET"]
    return found


def _exists(asker: Story, route: Route, handlers: list[int]) -> bool:
    parts = route.path.rstrip("/").split("/")
    is_open = bool(PARAMETER.search(parts[-1]))
    control = "/".join(
        [*parts, NOTHING, NOTHING] if is_open else [*parts[:-1], NOTHING] if parts[1:] else ["", NOTHING]
    )
    status, marks = _outcome(asker, route)
    if status in (0, 405) or (status == 404 and not marks):
        return False
    if handlers and (status < 400 or set(handlers) & set(marks)):
        return bool(set(handlers) & set(marks))
    # A single difference could be chance, such as a cache that ran out.
    expected = _outcome(asker, Route(route.method, control))
    return (status, marks) != expected and _outcome(asker, route) != _outcome(asker, Route(route.method, control))


def _outcome(asker: Story, route: Route) -> tuple[int, list[int]]:
    """Asks about thing number 0, which there seldom is, so that asking changes nothing."""
    body: dict[str, Any] = {"json": {}} if route.method in ("POST", "PUT", "PATCH") else {}
    way = Way(route, dict.fromkeys(route.parameters, "0"), body, is_private=bool(asker.world.login))
    try:
        done = asker.perform(way, label="asked")
        if done.status == 401 and way.is_private:
            # The request may have logged the user out.
            asker.forget_users()
    except Stuck:
        return 0, []
    return done.status, sorted(set(done.marks) - asker.world.common)


def _add(world: World, route: Route, handlers: list[int]) -> None:
    # A path with and without its last slash are two routes only if each has a handler of its own.
    alike = [known for known in world.handlers if (known.method, known.shape) == (route.method, route.shape)]
    is_new = all(
        other.path.endswith("/") != route.path.endswith("/")
        and handlers
        and world.handlers[other] not in ([], handlers)
        for other in alike
    )
    is_of_framework = not handlers and "/actuator" in route.path
    if route.method in METHODS and is_new and not is_of_framework and len(world.handlers) < MAX_ROUTES:
        world.handlers[route] = handlers
