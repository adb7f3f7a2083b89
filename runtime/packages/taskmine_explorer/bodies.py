"""Finds a body that a route takes: from samples, from the names near its code, and from what its refusals name."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, Callable, Iterator

from .paths import Route, singular
from .samples import Sample, upload
from .story import SELF, Done, Fresh, From, Way, World, leaves

Attempt = Callable[[Way], Done]
MAX_SAMPLES = 5
MAX_FIELD_SETS = 5
MAX_CORRECTIONS = 6
MAX_EXTRAS = 25
# A time of expiry is shorter.
MIN_TOKEN_CHARACTERS = 30
UNWANTED = re.compile(
    r"(?i)unknown (field|key|prop)|not allowed|unexpected|unrecogni[sz]ed|should not exist|not permitted"
)
UPLOADS = re.compile(
    r"^(files|FILES|I?FormFile|Uploaded?File|getUploadedFiles|MultipartFile|Multipart|multer|tempfile)$"
)
REGISTERS = re.compile("user|account|register|signup")
KINDS = [
    ("email", r"e_?mail"),
    ("password", r"pass(word|wd|phrase)"),
    ("url", r"(url|uri|image|avatar|website|link|photo)$"),
    ("text", r"^(title|body|text|description|bio|content|about\w*|message|summary|comment|notes?)$"),
    (
        "number",
        r"(^(count|n|age|year|size|limit|offset|page|rating|priority)|price|amount|quantity|stock|total|_count)$",
    ),
]


def guess(world: World, name: str) -> Any:
    """A value for a field, by its name alone."""
    plain = re.sub(r"([a-z])([A-Z])", r"\1_\2", name).lower()
    if plain.endswith("_id"):
        for route, done in world.examples.items():
            places = [("body", *place) for place, _ in leaves(done.answer.json) if place[-1:] == ("id",)]
            if route.method == "POST" and route.nouns[0] == plain[:-3] and places:
                is_user = world.login and world.login.register and world.login.register.route == route
                return From(SELF if is_user else route, min(places, key=len))
    register = world.login.register if world.login else None
    if plain == "refresh_token" and register and register.route in world.examples:
        for place, value in leaves(world.examples[register.route].answer.json):
            if re.search("(?i)refresh", str(place)) and isinstance(value, str) and len(value) >= MIN_TOKEN_CHARACTERS:
                return From(SELF, ("body", *place))
    if re.search(r"^(tags|labels)$|_list$", plain):
        return [Fresh(name, "word")]
    if re.search(r"^(is_|has_)|^(done|completed|active|enabled|published)$", plain):
        return True
    if re.search(r"(^|_)(date|birthday|dob)$", plain):
        return "2020-01-02"
    kind = next((kind for kind, sign in KINDS if re.search(sign, plain)), "word")
    # A password and its confirmation are one input.
    return Fresh("password" if kind == "password" and not re.search("old|current|new", plain) else name, kind)


def search(world: World, way: Way, attempt: Attempt, first: Done) -> tuple[Way, Done] | None:
    """`first` is what `way` got with an empty object."""
    marks = world.marks(way.route, first.marks)
    tried = []
    for key, body in _seeds(world, way.route, marks, first):
        if (key, body) not in tried:
            tried.append((key, body))
            found = _correct(world, way, key, body, attempt)
            if found:
                return _refine(world, *found, attempt)
    return (way, first) if first.is_ok else None


def split(way: Way) -> tuple[Callable[[dict[Any, Any]], Way], dict[Any, Any]]:
    """The fields of a way's body, inside any single wrapper, and how to get the way with other fields."""
    key = "form" if "form" in way.request else "json"
    body = way.request.get(key)
    body = body if isinstance(body, dict) else {}
    wrapper, inner = next(iter(body.items())) if len(body) == 1 else (None, None)
    if isinstance(inner, dict) and key == "json":
        return lambda fields: way.having(**{key: {wrapper: fields}}), dict(inner)
    return lambda fields: way.having(**{key: fields}), dict(body)


def _seeds(world: World, route: Route, marks: list[int], refusal: Done) -> Iterator[tuple[str, Any]]:
    """The bodies to try for a route, the likeliest first, each with its encoding: `json` or `form`."""
    samples = _best_samples(world, route)
    yield from _from_samples(world, samples)
    if any(map(UPLOADS.match, world.hints.own(marks, "mentions"))):
        yield from _uploads(world, marks)
    if route.method != "POST":
        # The body that creates a thing may also suit the route that changes it.
        for other, way in world.ways.items():
            if other.method == "POST" and other.nouns[0] == route.nouns[0] and "json" in way.request:
                yield "json", way.request["json"]
    if not refusal.is_ok:
        yield from _from_refusal(world, route, refusal)
    yield from _from_field_names(world, route, marks)
    for sample in samples:
        yield _encoding(sample), sample.body


def _encoding(sample: Sample) -> str:
    return "form" if sample.is_form else "json"


def _best_samples(world: World, route: Route) -> list[Sample]:
    """The route's samples, one of each shape: the user's own first, and then those with the most values."""
    by_shape = {}
    for sample in reversed(world.samples):
        if sample.method != route.method or not isinstance(sample.body, dict) or not sample.body:
            continue
        is_suffix = route.shape.endswith(re.sub(r"\{\w+\}", "{}", sample.path))
        if is_suffix or route.values_in(sample.path) is not None:
            places = sorted(str(place) for place, _ in leaves(sample.body))
            by_shape[str(places)] = sample
    ranked = sorted(by_shape.values(), key=lambda sample: (not sample.is_given, -min(len(leaves(sample.body)), 6)))
    return ranked[:MAX_SAMPLES]


def _from_samples(world: World, samples: list[Sample]) -> Iterator[tuple[str, Any]]:
    for sample in samples:
        yield _encoding(sample), _freshened(world, sample.body, "")
    # One of the values may be accepted only as the sample shows it.
    for sample in samples:
        if sample.is_given or "filename" in str(sample.body):
            fresh = _freshened(world, sample.body, "")
            for name, value in sample.body.items():
                yield _encoding(sample), {**fresh, name: value}


def _uploads(world: World, marks: list[int]) -> Iterator[tuple[str, Any]]:
    for name in dict.fromkeys([*world.hints.fields(marks)[:MAX_FIELD_SETS], "file"]):
        for file_name in ("a.txt", "a.png"):
            yield "form", {name: _freshened(world, upload(file_name), name)}


def _from_refusal(world: World, route: Route, refusal: Done) -> Iterator[tuple[str, Any]]:
    """A refusal can name the object that wraps the fields, alone or with a field inside it."""
    nested = re.search(r"""['"`]([a-z]\w*)\.([a-z]\w*)['"`]|['"`](data)['"`]""", refusal.answer.text[:1000])
    if nested:
        wrapper, inner, alone = nested.groups()
        usual = "password" if REGISTERS.search(route.path) else "name"
        yield "json", {wrapper or alone: {name: guess(world, name) for name in (inner, usual) if name}}


def _from_field_names(world: World, route: Route, marks: list[int]) -> Iterator[tuple[str, Any]]:
    """Bodies made from the names near the handler, plain and wrapped as in `{"user": {...}}`."""
    bodies = [way.request.get("json", {}) for way in world.ways.values()]
    known_wrappers = [key for body in bodies for key, field in body.items() if isinstance(field, dict)]
    wrappers = list(dict.fromkeys([*route.nouns[:2], *known_wrappers[:1]]))
    field_sets = world.hints.field_sets(marks)[:MAX_FIELD_SETS]
    all_fields = sorted({name for names in field_sets for name in names})
    field_sets += [[], all_fields[:20], ["name"]]
    if REGISTERS.search(route.path):
        field_sets.insert(0, ["username", "email", "password"])
    for names in field_sets:
        fields = {name: guess(world, name) for name in names if name not in wrappers}
        wrapped = [{wrapper: fields} for wrapper in wrappers]
        for body in [*wrapped, fields] if known_wrappers else [fields, *wrapped]:
            yield "json", body
    for names in field_sets[:2]:
        yield "form", {name: guess(world, name) for name in names}


def _freshened(world: World, value: Any, name: str) -> Any:
    if isinstance(value, dict) and value.keys() == upload("").keys():
        suffix = re.sub(r"^[\w-]*?(?=-\d|\.|$)", "", str(value["filename"]))
        return {"filename": Fresh("name", "word", suffix), "text": Fresh("text", "text")}
    if isinstance(value, dict):
        return {
            key: _freshened(world, item, key) for key, item in value.items() if name or key != "id" or len(value) == 1
        }
    if isinstance(value, list):
        return [_freshened(world, item, name) for item in value[:1]]
    guessed = guess(world, name)
    if isinstance(guessed, From) or not isinstance(value, (str, int)) or isinstance(value, bool):
        return guessed if isinstance(guessed, From) else value
    if isinstance(value, int):
        return value if re.search(r"(?i)id$", name) else Fresh(name, "number")
    if re.match(r"\d{4}-\d\d|/|-----|\d+\.\d", value):
        return value
    return guessed if isinstance(guessed, Fresh) and guessed.kind != "number" else Fresh(name, "word")


def _correct(world: World, way: Way, key: str, body: Any, attempt: Attempt) -> tuple[Way, Done] | None:
    """Adds the fields that a refusal misses, drops those that it does not know, and retypes those that it faults."""
    way = replace(way, request={**{k: part for k, part in way.request.items() if k != "json"}, key: body})
    banned = {*way.route.nouns, *([] if body == split(way)[1] else body)}
    for turn in range(MAX_CORRECTIONS):
        done = attempt(way)
        if done.is_ok:
            return way, done
        rebuild, fields = split(way)
        before = dict(fields)
        if any(
            is_unwanted and set(words) & set(body) - set(fields) & banned for words, is_unwanted in _complaints(done)
        ):
            return None
        complaints = _complaints(done) if 400 <= done.status < 500 else []
        faulted = []
        for words, is_unwanted in complaints:
            for name in (
                word for word in words if word not in banned and (word in fields or word in world.hints.vocabulary)
            ):
                if is_unwanted and name in before:
                    banned.add(name)
                    del fields[name]
                elif name not in fields and not is_unwanted:
                    fields[name] = guess(world, name)
                else:
                    faulted.append(name)
        for name in dict.fromkeys(faulted) if fields == before else ():
            others = [Fresh(name, "number"), True, [Fresh(name, "word")], "2020-01-02T03:04:05Z", {}]
            if name in fields:
                fields[name] = others[(others.index(fields[name]) + 1) % len(others) if fields[name] in others else 0]
        if fields == before or (turn and not fields):
            return None
        way = rebuild(fields)
    return None


def _complaints(done: Done) -> list[tuple[list[str], bool]]:
    document = done.answer.json
    pieces = leaves(document) if isinstance(document, (dict, list)) else [((), done.answer.text[:300])]
    last = {place[:-1]: place for place, _ in pieces if place[-2:-1] == ("loc",)}
    found = []
    for place, text in pieces:
        if isinstance(text, str) and last.get(place[:-1], place) == place:
            key = next((step for step in reversed(place) if isinstance(step, str) and len(place) > 1), "")
            quoted = re.findall(r"""['"`](\w+)['"`]""", text) or re.findall(
                r"^\W*(\w+)(?=$| (?:is|must|should|can))", text
            )
            named = quoted or re.findall(
                r"(?i)(?:missing|required|field|invalid|provide)\W+(?:an? |field )?(\w+)\W*$", text
            )
            found.append(([singular(key) if key == "errors" else key, *named], bool(UNWANTED.search(text))))
    return found


def _refine(world: World, way: Way, done: Done, attempt: Attempt) -> tuple[Way, Done]:
    """Keeps the fields that are needed or come back, and adds others that come back."""
    rebuild, fields = split(way)
    nonsense = attempt(rebuild({**fields, "zzqzzq": Fresh("zzqzzq", "word")}))
    takes_anything = nonsense.is_ok and nonsense.echoes("zzqzzq")
    usual = {name: guess(world, name) for name in ("name", "title")}
    if takes_anything and not world.login and "password" not in fields and (plain := attempt(rebuild(usual))).is_ok:
        return rebuild(usual), plain
    for name, value in list(fields.items()):
        is_secret = isinstance(value, Fresh) and value.kind == "password"
        is_wanted = way.route.method == "POST" or way.parameters and not way.makers()
        is_handle = name == "username" and "password" in fields and is_wanted
        if (
            is_secret
            and is_wanted
            or is_handle
            or (_comes_back(done, value) and (not takes_anything or len(fields) <= 2))
        ):
            continue
        fewer = {key: field for key, field in fields.items() if key != name}
        if (without := attempt(rebuild(fewer))).is_ok and (
            takes_anything or set(done.marks) <= set(without.marks) or is_secret
        ):
            fields = fewer
            done = without
    names = [] if takes_anything else world.hints.fields(world.marks(way.route, done.marks))
    for name in [word for word in names if word not in fields][:MAX_EXTRAS]:
        more = {**fields, name: guess(world, name)}
        if (added := attempt(rebuild(more))).is_ok and _comes_back(added, more[name]):
            fields = more
            done = added
    if not fields and (bare := attempt(replace(way, request={}))).is_ok:
        return replace(way, request={}), bare
    return rebuild(fields), done


def _comes_back(done: Done, value: Any) -> bool:
    return any(
        isinstance(leaf, Fresh) and leaf.kind != "password" and done.echoes(leaf.name) for _, leaf in leaves(value)
    )
