"""Requests that the repository itself shows: in its tests, README, Postman collections and OpenAPI documents."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass, field, replace
from typing import Any, Iterator
from urllib.parse import parse_qsl, unquote

from . import paths

MAX_DEPTH = 5
# A method, then within a few words a path, or an address on this machine.
_REQUEST = re.compile(
    r"""(?:(?i:(?<![a-z])(?:method)?(get|post|put|patch|delete))\b[\s(,:'"`]{1,12}(?:(?:url|path|uri)\W{1,4})?|['"`\s])"""
    r"""(?:(?:https?://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?)?"""
    r"""(/[\w/.:@~%=&?,{}*-]+|(?<=[A-Z] )/|(?<=[t\d])/)(?=['"`\s]|$)"""
)


@dataclass
class Sample:
    method: str
    """The HTTP method. It is empty when it is not known."""
    path: str
    query: dict[str, Any] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    body: Any = None
    is_form: bool = False
    is_given: bool = False
    """Whether the user or the model wrote it for this purpose."""


def from_address(method: str, address: str, body: Any = None) -> Sample:
    path, _, query = address.partition("?")
    return Sample(method.upper(), unquote(path), dict(parse_qsl(query)), body=body)


def upload(filename: str) -> dict[str, str]:
    return {"filename": filename.rpartition("/")[2], "text": "text"}


def from_form(text: str) -> dict[str, Any] | None:
    """The fields of a body in either of a form's encodings."""
    parts = re.findall(r'form-data; name="([^"]+)"(?:; filename="([^"]*)")?.*?\r\n\r\n(.*?)\r\n', text, re.DOTALL)
    if parts:
        return {name: upload(filename) if filename else value for name, filename, value in parts}
    return dict(parse_qsl(text)) if "\n" not in text else None


def from_text(text: str) -> Iterator[Sample]:
    found = list(_REQUEST.finditer(text))
    for one, end in zip(found, [later.start() for later in found[1:]] + [len(text)]):
        line = text[text.rfind("\n", 0, one.start()) + 1 : one.start()]
        curl = re.search(r"(?:-X|--request) *(\w+)", line)
        method = one[1] or (curl[1] if curl else "")
        after = (line if "curl" in line else "") + text[one.end() : min(end, one.end() + 1500)]
        parts = re.findall(r"""(?:-F|--form) +['"]?([\w:\[\]-]+)=(@?)([^\s'"]*)""", after.partition("\n\n")[0])
        if parts:
            form = {name: upload(value) if is_file else value for name, is_file, value in parts}
            yield replace(from_address(method or "POST", one[2], form), is_form=True)
            continue
        body = None if method.upper() in ("GET", "DELETE") or not (method or "curl" in line) else _object_in(after)
        yield from_address(method or ("POST" if body else ""), one[2], body)


def from_postman(item: Any, depth: int = 0) -> Iterator[Sample]:
    if not isinstance(item, dict) or depth > MAX_DEPTH:
        return
    for child in _list(item.get("item")):
        yield from from_postman(child, depth + 1)
    request = _table(item.get("request"))
    address = request.get("url")
    address = address.get("raw") if isinstance(address, dict) else address
    if isinstance(address, str):
        address = re.sub(r"\{\{(\w+)\}\}", r"{\1}", re.sub(r"^(https?://[^/]*|\{\{\w+\}\})", "", address))
        raw = re.sub(r"\{\{(\w+)\}\}", "1", str(_table(request.get("body")).get("raw", "")))
        yield from_address(str(request.get("method", "")), address, _object_in(raw))


def from_openapi(document: Any) -> Iterator[Sample]:
    servers = [_table(server).get("url", "") for server in _list(document.get("servers"))]
    base = re.sub(r"^\w+://[^/]*", "", str(document.get("basePath") or next(iter(servers), "")))
    for path, operations in _table(document.get("paths")).items():
        for method, operation in _table(operations).items():
            if method.upper() not in paths.METHODS:
                continue
            sample = Sample(method.upper(), path if path.startswith(base) else paths.join(base, path))
            for parameter in _list(_table(operation).get("parameters")):
                parameter = _resolved(document, parameter)
                example = _example(document, parameter.get("schema", parameter), 0)
                if parameter.get("in") == "query":
                    sample.query[str(parameter.get("name"))] = example
                elif parameter.get("in") == "body":
                    sample.body = example
            for media, content in _table(
                _resolved(document, _table(operation).get("requestBody")).get("content")
            ).items():
                if sample.body is None and re.search("json|urlencoded|form-data", media):
                    sample.body = _example(document, _table(content).get("schema"), 0)
                    sample.is_form = "json" not in media
            yield sample


def is_openapi(document: Any) -> bool:
    return isinstance(document, dict) and "paths" in document and ("openapi" in document or "swagger" in document)


def _example(document: Any, schema: Any, depth: int) -> Any:
    schema = _resolved(document, schema)
    if depth > MAX_DEPTH:
        return None
    for choices in (_list(schema.get(key)) for key in ("allOf", "anyOf", "oneOf")):
        if choices:
            return _example(document, choices[0], depth + 1)
    if "properties" in schema:
        fields = {
            key: member
            for key, member in list(_table(schema["properties"]).items())[:30]
            if not _table(member).get("readOnly")
        }
        return {key: _example(document, member, depth + 1) for key, member in fields.items()}
    if schema.get("format") == "binary":
        return upload("file.txt")
    if schema.get("type") == "array":
        return [_example(document, schema.get("items"), depth + 1)]
    plain = {"integer": 2, "number": 2, "boolean": True, "object": {}}.get(str(schema.get("type")), "text")
    dated = {"date": "2020-01-02", "date-time": "2020-01-02T03:04:05Z"}.get(str(schema.get("format")), plain)
    return next(iter(_list(schema.get("enum"))), schema.get("example", dated))


def _resolved(document: Any, node: Any) -> dict[str, Any]:
    reference = _table(node).get("$ref")
    if isinstance(reference, str):
        node = document
        for key in reference.split("/")[1:]:
            node = _table(node).get(key)
    return _table(node)


def _object_in(text: str) -> Any:
    """The first object near the start, as JSON or as the literal of a programming language."""
    start = text.find("{", 0, 200)
    loose = re.sub(
        r"([{,]\s*)(\w+)\s*:", r'\1"\2":', re.sub(r"'([^'\"\n]*)'", r'"\1"', text[start:].replace('\\"', '"'))
    )
    loose = re.sub(r",(\s*[}\]])", r"\1", loose.replace("=>", ":").replace("True", "true").replace("False", "false"))
    loose = re.sub(r'(":\s*)(?!true|false|null)[A-Za-z_][\w.]*(?=\s*[,}])', r'\1"text"', loose)
    for attempt in (text[start:], loose) if start >= 0 else ():
        try:
            return json.JSONDecoder().raw_decode(attempt)[0] or None
        except (ValueError, RecursionError):
            continue
    return None


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
