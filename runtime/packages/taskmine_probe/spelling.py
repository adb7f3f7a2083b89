"""Writes live values and calls back as Python expressions, for examples."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
import sys
import types
from typing import Any, Callable, Iterator

MAX_ITEMS = 12
MAX_CHARACTERS = 240
SCALARS = (type(None), bool, int, float, complex, str, bytes, range, type(Ellipsis), slice)
# Values whose repr is an expression, once the module is imported and this prefix is added.
REPR_PREFIXES = {"datetime": "", "decimal": "decimal.", "fractions": "fractions.", "uuid": "uuid."}
STANDARD_MODULES = {"builtins", "operator", "collections", "math", "itertools", "functools", *REPR_PREFIXES}
OPERATORS = {
    "__getitem__": "{}[{}]",
    "__setitem__": "{}[{}] = {}",
    "__delitem__": "del {}[{}]",
    "__contains__": "{1} in {0}",
    "__len__": "len({})",
    "__iter__": "iter({})",
    "__next__": "next({})",
    "__reversed__": "reversed({})",
    "__bool__": "bool({})",
    "__repr__": "repr({})",
    "__str__": "str({})",
    "__eq__": "{} == {}",
    "__ne__": "{} != {}",
    "__lt__": "{} < {}",
    "__le__": "{} <= {}",
    "__gt__": "{} > {}",
    "__ge__": "{} >= {}",
    "__add__": "{} + {}",
    "__sub__": "{} - {}",
    "__mul__": "{} * {}",
    "__or__": "{} | {}",
    "__and__": "{} & {}",
    "__xor__": "{} ^ {}",
}


class Unspeakable(Exception):
    """The value has no short expression."""


def project_modules(files: set[str]) -> Iterator[tuple[str, types.ModuleType]]:
    """The loaded modules of the project, the most public first."""
    loaded = [(name, module) for name, module in list(sys.modules.items()) if type(module) is types.ModuleType]
    own = [(name, module) for name, module in loaded if vars(module).get("__file__") in files]
    yield from sorted(own, key=lambda pair: ("._" in f".{pair[0]}", pair[0].count("."), pair[0]))


def functions_of(member: Any) -> Iterator[types.FunctionType]:
    """The plain functions behind an attribute: itself, a property's accessors, or what a decorator wraps."""
    pending = [member]
    for member in pending:
        if isinstance(member, types.FunctionType):
            yield member
        for name in ("__func__", "fget", "fset", "__wrapped__", "func"):
            inner = inspect.getattr_static(member, name, None)
            if isinstance(inner, (types.MemberDescriptorType, property)):
                inner = getattr(member, name, None)
            if callable(inner) and len(pending) < 8:
                pending.append(inner)


class Names:
    """Where the project's objects can be imported from."""

    def __init__(self, files: set[str]) -> None:
        self._places: dict[int, tuple[str, str, object]] = {}
        self._lambdas: dict[int, tuple[str | None, object]] = {}
        for module_name, module in project_modules(files):
            for name, value in list(vars(module).items()):
                home = getattr(value, "__module__", None) if callable(value) else type(value).__module__
                # An import into a sibling module is an accident; one into a parent package is the public path.
                if not name.startswith("__") and isinstance(home, str) and f"{home}.".startswith(f"{module_name}."):
                    self._places.setdefault(id(value), (module_name, name, value))

    def find(self, value: object) -> tuple[str, str] | None:
        place = self._places.get(id(value))
        return place and place[:2]

    def as_lambda(self, function: types.FunctionType) -> str:
        code = function.__code__
        if id(code) not in self._lambdas:
            self._lambdas[id(code)] = (_lambda_source(code), code)
        source = self._lambdas[id(code)][0]
        if source is None:
            raise Unspeakable
        return source


class Speller:
    """Spells one call. `variable` gives the name of an object that an earlier call returned."""

    def __init__(self, names: Names, variable: Callable[[object], str | None]) -> None:
        self._names = names
        self._variable = variable
        self.imports: set[str] = set()

    def call(self, frame: types.FrameType) -> str:
        code = frame.f_code
        values = frame.f_locals
        name = code.co_name
        function = _function_with(code, frame.f_globals.get(name))
        if function is not None:
            return f"{self.value(frame.f_globals[name])}({', '.join(self._arguments(function, values, 0))})"
        if code.co_argcount == 0:
            raise Unspeakable
        receiver = values.get(code.co_varnames[0])
        owner = receiver if isinstance(receiver, type) else type(receiver)
        # Through the MRO's first match: a call that came by super() cannot be spelt as a plain one.
        member = inspect.getattr_static(owner, name, None)
        function = _function_with(code, member)
        if function is None:
            raise Unspeakable
        arguments = self._arguments(function, values, 1)
        if name in ("__init__", "__new__"):
            return f"{self.value(owner)}({', '.join(arguments)})"
        subject = self.value(receiver)
        if name in OPERATORS and OPERATORS[name].count("{") == len(arguments) + 1:
            return OPERATORS[name].format(subject, *arguments)
        if name == "__call__":
            return f"{subject}({', '.join(arguments)})"
        if name.startswith("__"):
            raise Unspeakable
        if not callable(member) and not isinstance(member, classmethod):
            return " = ".join([f"{subject}.{name}", *arguments])
        return f"{subject}.{name}({', '.join(arguments)})"

    def value(self, value: Any, depth: int = 0) -> str:
        text = self._spell(value, depth)
        if len(text) > MAX_CHARACTERS:
            raise Unspeakable
        return text

    def _spell(self, value: Any, depth: int) -> str:
        kind = type(value)
        if kind in SCALARS:
            return self._scalar(value)
        if kind in (list, tuple, set, frozenset, dict):
            return self._container(value, depth)
        variable = self._variable(value)
        if variable is not None:
            return variable
        place = self._names.find(value)
        if place is not None:
            self.imports.add("from {} import {}".format(*place))
            return place[1]
        if kind.__module__ in REPR_PREFIXES and "<" not in repr(value):
            self.imports.add(f"import {kind.__module__}")
            return REPR_PREFIXES[kind.__module__] + repr(value)
        if kind is types.FunctionType:
            return self._names.as_lambda(value)
        if isinstance(value, (type, types.BuiltinFunctionType)):
            module = str(value.__module__).lstrip("_")
            name = value.__name__
            if module in STANDARD_MODULES and getattr(sys.modules.get(module), name, None) is value:
                if module == "builtins":
                    return name
                self.imports.add(f"import {module}")
                return f"{module}.{name}"
        raise Unspeakable

    def _scalar(self, value: Any) -> str:
        if isinstance(value, (str, bytes)) and len(value) > MAX_CHARACTERS:
            raise Unspeakable
        text = repr(value)
        return f"float({text!r})" if isinstance(value, float) and text[-1].isalpha() else text

    def _container(self, value: Any, depth: int) -> str:
        if len(value) > MAX_ITEMS or depth > 3:
            raise Unspeakable
        if isinstance(value, dict):
            pairs = (f"{self.value(key, depth + 1)}: {self.value(item, depth + 1)}" for key, item in value.items())
            return "{" + ", ".join(pairs) + "}"
        items = [self.value(item, depth + 1) for item in value]
        if isinstance(value, list):
            return f"[{', '.join(items)}]"
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
        text = "{" + ", ".join(sorted(items)) + "}" if items else "set()"
        return f"frozenset({text})" if isinstance(value, frozenset) else text

    def _arguments(self, function: types.FunctionType, values: Any, skip: int) -> list[str]:
        """The arguments that differ from their defaults: by position while that is possible, then by name."""
        parameters = list(inspect.signature(function, follow_wrapped=False).parameters.values())[skip:]
        has_rest = any(each.kind is each.VAR_POSITIONAL and values[each.name] for each in parameters)
        arguments: list[str] = []
        for each in parameters:
            value = values[each.name]
            if each.kind is each.VAR_POSITIONAL:
                arguments.extend(map(self.value, value))
            elif each.kind is each.VAR_KEYWORD:
                arguments.extend(f"{key}={self.value(item)}" for key, item in value.items())
            elif each.kind is each.KEYWORD_ONLY or not (has_rest or each.default is each.empty):
                if value is not each.default:
                    named = each.kind is not each.POSITIONAL_ONLY
                    arguments.append(f"{each.name}={self.value(value)}" if named else self.value(value))
            else:
                arguments.append(self.value(value))
        return arguments


def _function_with(code: types.CodeType, member: Any) -> types.FunctionType | None:
    return next((function for function in functions_of(member) if function.__code__ is code), None)


def _lambda_source(code: types.CodeType) -> str | None:
    """A lambda that does what a small, self-contained function does."""
    if code.co_freevars or len(code.co_code) > 80:
        return None
    lines = linecache.getlines(code.co_filename)[code.co_firstlineno - 1 : code.co_firstlineno + 1]
    if code.co_name != "<lambda>":
        match = re.fullmatch(r"\s*def \w+\(([\w, *=]*)\):\s+return (.+)\s*", "".join(lines))
        return f"lambda {match[1]}: {match[2]}".replace("lambda :", "lambda:") if match else None
    if not lines or lines[0].count("lambda") != 1:
        return None
    text = lines[0][lines[0].index("lambda") :].partition("#")[0]
    for end in range(len(text), 0, -1):
        try:
            if isinstance(ast.parse(text[:end], mode="eval").body, ast.Lambda):
                return text[:end].strip()
        except SyntaxError:
            continue
    return None
