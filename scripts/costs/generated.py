"""Writes a library of any size in any language, or a service."""

from __future__ import annotations

import random
import shutil
from pathlib import Path
from typing import NamedTuple

from .meter import ROOT

PER_MODULE = 40
INPUTS = (0, 999)


class Spelling(NamedTuple):
    """Templates for `str.format`. The first line of `module` and of `tests` is its file's path."""

    manifest: str
    module: str
    function: str
    tests: str
    test: str
    check: str


LANGUAGES = {
    "python": Spelling(
        "calc/pyproject.toml",
        "calc/part{module}.py\n{functions}",
        'def step{number}(value):\n    """{doc}"""\n    sum{number} = value * {factor} + {offset}\n'
        "    if value < {limit}:\n        sum{number} -= {rebate}\n    return sum{number}{call}\n",
        "tests/test_part{module}.py\nfrom calc import part{module}\n{tests}",
        "def test_step{number}():\n{checks}",
        "    assert part{module}.step{number}({value}) == {result}\n",
    ),
    "javascript": Spelling(
        "languages/javascript/package.json",
        "lib/part{module}.js\n{functions}",
        "/** {doc} */\nfunction step{number}(value) {{\n  let sum{number} = value * {factor} + {offset};\n"
        "  if (value < {limit}) {{\n    sum{number} -= {rebate};\n  }}\n  return sum{number}{call};\n}}\n"
        "exports.step{number} = step{number};\n",
        "test/part{module}.test.js\nconst assert = require('node:assert');\nconst {{ it }} = require('node:test');\n"
        "const part = require('../lib/part{module}.js');\n{tests}",
        "it('step {number}', () => {{\n{checks}}});\n",
        "  assert.equal(part.step{number}({value}), {result});\n",
    ),
    "rust": Spelling(
        "languages/rust/Cargo.toml",
        "src/part{module}.rs\n{functions}",
        "/// {doc}\npub fn step{number}(value: i64) -> i64 {{\n    let mut sum{number} = value * {factor} + {offset};\n"
        "    if value < {limit} {{\n        sum{number} -= {rebate};\n    }}\n    sum{number}{call}\n}}\n",
        "tests/part{module}.rs\nuse spans::part{module};\n{tests}",
        "#[test]\nfn step{number}_holds() {{\n{checks}}}\n",
        "    assert_eq!(part{module}::step{number}({value}), {result});\n",
    ),
    "go": Spelling(
        "languages/go/go.mod",
        "part{module}/part.go\npackage part{module}\n{functions}",
        "// {doc}\nfunc Step{number}(value int) int {{\n\tsum{number} := value*{factor} + {offset}\n"
        "\tif value < {limit} {{\n\t\tsum{number} -= {rebate}\n\t}}\n\treturn sum{number}{Call}\n}}\n",
        'part{module}/part_test.go\npackage part{module}\n\nimport "testing"\n{tests}',
        "func TestStep{number}(t *testing.T) {{\n{checks}}}\n",
        '\tif got := Step{number}({value}); got != {result} {{\n\t\tt.Errorf("got %d", got)\n\t}}\n',
    ),
    "java": Spelling(
        "languages/java/pom.xml",
        "src/main/java/spans/Part{module}.java\npackage spans;\npublic class Part{module} {{\n{functions}}}\n",
        "/** {doc} */\npublic static int step{number}(int value) {{\n  int sum{number} = value * {factor} + {offset};\n"
        "  if (value < {limit}) {{\n    sum{number} -= {rebate};\n  }}\n  return sum{number}{call};\n}}\n",
        "src/test/java/spans/Part{module}Test.java\npackage spans;\nimport static org.junit.Assert.assertEquals;\n"
        "import org.junit.Test;\npublic class Part{module}Test {{\n{tests}}}\n",
        "@Test\npublic void step{number}() {{\n{checks}}}\n",
        "  assertEquals({result}, Part{module}.step{number}({value}));\n",
    ),
}


RESOURCE = """from flask import Blueprint, request

routes = Blueprint("{name}", __name__)
{name}_rows = {{}}


@routes.post("/{name}")
def add_{name}():
    {name}_title = request.json.get("title")
    if not {name}_title:
        return {{"error": "one of {name} needs a title"}}, 422
    {name}_id = len({name}_rows) + 1
    {name}_rows[{name}_id] = {{"id": {name}_id, "title": {name}_title, "{name}_state": "open"}}
    return {name}_rows[{name}_id], 201


@routes.get("/{name}/<int:id>")
def show_{name}(id):
    if not {name}_rows.get(id):
        return {{"error": "not among {name}"}}, 404
    return {name}_rows[id]


@routes.delete("/{name}/<int:id>")
def remove_{name}(id):
    if {name}_rows.get(id) is None:
        return {{"error": "gone from {name}"}}, 404
    {name}_rows[id] = None
    return "", 204
"""


def write_service(folder: Path, resources: int) -> None:
    names = [f"box{number}s" for number in range(resources)]
    folder.mkdir()
    app = "from flask import Flask\n\napp = Flask(__name__)\n"
    for name in names:
        (folder / f"{name}.py").write_text(RESOURCE.format(name=name))
        app += f"import {name}\napp.register_blueprint({name}.routes)\n"
    (folder / "app.py").write_text(app)
    (folder / "requirements.txt").write_text("flask\n")


def write(folder: Path, language: str, functions: int) -> None:
    """Each function has a test, and three of four call the one before."""
    spelling, draw = LANGUAGES[language], random.Random(0)
    modules = range(functions // PER_MODULE)
    files = [file for module in modules for file in module_with_tests(spelling, module, draw)]
    if language == "python":
        files.append('calc/__init__.py\ndef main():\n    """Does nothing."""\n')
    if language == "rust":
        files.append("src/lib.rs\n" + "".join(f"pub mod part{module};\n" for module in modules))
    for file in files:
        path, _, text = file.partition("\n")
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    shutil.copy(ROOT / "tests/fixtures" / spelling.manifest, folder)


def module_with_tests(spelling: Spelling, module: int, draw: random.Random) -> list[str]:
    functions, tests = [], []
    results = dict.fromkeys(INPUTS, 0)
    for number in range(module * PER_MODULE, (module + 1) * PER_MODULE):
        factor, offset, limit, rebate = (draw.randrange(3, 999) for _ in range(4))
        calls = number % 4 != 0
        call = f" + step{number - 1}(value)" * calls
        doc = f"Multiplies by {factor} and adds {offset}. Below {limit}, it subtracts {rebate}."
        doc += " Then it adds the step before." * calls
        facts = {"number": number, "factor": factor, "offset": offset, "limit": limit, "rebate": rebate}
        functions.append(spelling.function.format(doc=doc, call=call, Call=call.replace("step", "Step"), **facts))
        checks = ""
        for value in INPUTS:
            results[value] = results[value] * calls + value * factor + offset - rebate * (value < limit)
            checks += spelling.check.format(module=module, number=number, value=value, result=results[value])
        tests.append(spelling.test.format(number=number, checks=checks))
    return [
        spelling.module.format(module=module, functions="\n".join(functions)),
        spelling.tests.format(module=module, tests="\n".join(tests)),
    ]
