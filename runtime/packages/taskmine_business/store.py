"""The business's database. It keeps its data whole, and knows no policy."""

from __future__ import annotations

import hashlib
import json
import sqlite3
from datetime import date, timedelta
from typing import Any

MAX_NUMBER = 10**12


class Invalid(Exception):
    """An operation's parameters are wrong, and nothing was written."""


class Store:
    def __init__(self, business: dict[str, Any], source: Store | None = None) -> None:
        self.business = business
        self.entities: dict[str, Any] = business["entities"]
        self.today = date.fromisoformat(business["today"])
        self.operations: list[tuple[str, dict[str, Any]]] = []
        self._db = sqlite3.connect(":memory:", check_same_thread=False)
        self._db.row_factory = sqlite3.Row
        if source:
            source._db.backup(self._db)

    def filled(self, rows: dict[str, list[dict[str, Any]]]) -> Store:
        for name, entity in self.entities.items():
            columns = ", ".join(f'"{field}"' for field in entity["fields"])
            self._db.execute(f'CREATE TABLE "of_{name}" ({columns}, UNIQUE (id))')
            for row in rows.get(name, []):
                self._insert(name, row)
        self._db.commit()
        return self

    def find(self, entity: str, **equal: str) -> list[dict[str, Any]]:
        fields = self.entities[entity]["fields"]
        where = " AND ".join([f'"{name}" = ?' for name in equal] or ["1"])
        found = self._db.execute(f'SELECT * FROM "of_{entity}" WHERE {where} ORDER BY rowid', list(equal.values()))
        rows = [{name: record[name] for name in fields} for record in found]
        # SQLite stores a flag as a number.
        flags = [name for name, field in fields.items() if field["kind"] == "flag"]
        for row in rows:
            row.update({name: bool(row[name]) for name in flags})
        return rows

    def contents(self) -> list[object]:
        tables = [list(map(tuple, self._db.execute(f'SELECT * FROM "of_{name}"'))) for name in self.entities]
        return [self.operations, tables]

    def check(self, name: str, given: object) -> None:
        parameters = self.business["operations"][name]["parameters"]
        if not isinstance(given, dict) or given.keys() != parameters.keys():
            raise Invalid(f"the body must be a JSON object with exactly {', '.join(parameters)}")
        for key, field in parameters.items():
            value = given[key]
            if field["kind"] == "row":
                is_valid = isinstance(value, str) and value.isascii() and bool(self.find(field["entity"], id=value))
            elif field["kind"] == "choice":
                is_valid = value in field["choices"]
            else:
                is_valid = type(value) is int and 0 <= value <= MAX_NUMBER
            if not is_valid:
                raise Invalid(f"{key} is not a valid {field.get('entity', field['kind'])}")

    def perform(self, name: str, given: dict[str, Any]) -> str:
        """Carries an operation out, and returns its reference. Every expression sees the rows as they were before."""
        operation = self.business["operations"][name]
        request = _Row(self, "", {**given, "today": 0}, {**operation["parameters"], "today": {"kind": "count"}})

        def compute(expression: str) -> Any:
            # The generator wrote it from a checked syntax tree.
            return eval(expression, {"r": request})

        changes = [
            (compute("r." + path.rpartition(".")[0]), path.rpartition(".")[2], compute(expression))
            for path, expression in operation["set"].items()
        ]
        made = {
            entity: {key: compute(formula) for key, formula in row.items()}
            for entity, row in operation["create"].items()
        }
        self.operations.append((name, given))
        for row, field, value in changes:
            stored = self._stored(row._entity, field, value)
            self._db.execute(f'UPDATE "of_{row._entity}" SET "{field}" = ? WHERE id = ?', (stored, row._cells["id"]))
        for entity, row in made.items():
            cells = {field: self._stored(entity, field, value) for field, value in row.items()}
            self._insert(entity, {**cells, "id": f"{self.entities[entity]['prefix']}-{len(self.operations):06}"})
        self._db.commit()
        history = json.dumps([self.business["secret"], self.operations], sort_keys=True)
        return "REF-" + hashlib.sha256(history.encode()).hexdigest()[:8].upper()

    def _stored(self, entity: str, field: str, value: Any) -> Any:
        if self.entities[entity]["fields"][field]["kind"] == "day":
            return (self.today + timedelta(days=value)).isoformat()
        return value._cells["id"] if isinstance(value, _Row) else value

    def _insert(self, entity: str, row: dict[str, Any]) -> None:
        columns = ", ".join(f'"{name}"' for name in row)
        marks = ", ".join("?" * len(row))
        self._db.execute(f'INSERT INTO "of_{entity}" ({columns}) VALUES ({marks})', list(row.values()))


class _Row:
    """A row as a pack's expressions see it."""

    def __init__(self, store: Store, entity: str, cells: dict[str, Any], fields: dict[str, Any] | None = None) -> None:
        self._store = store
        self._entity = entity
        self._cells = cells
        self._fields = fields or store.entities[entity]["fields"]

    def __getattr__(self, name: str) -> Any:
        store = self._store
        field = self._fields.get(name)
        if not field:
            return [
                _Row(store, name[:-1], cells) for cells in store.find(name[:-1], **{self._entity: self._cells["id"]})
            ]
        if field["kind"] == "row":
            return _Row(store, field["entity"], store.find(field["entity"], id=self._cells[name])[0])
        return (
            (date.fromisoformat(self._cells[name]) - store.today).days if field["kind"] == "day" else self._cells[name]
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Row) and other._cells["id"] == self._cells["id"]
