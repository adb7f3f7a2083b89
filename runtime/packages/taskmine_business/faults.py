"""The faults of the API that spoil rows. They strike the rows that came from the business's old system."""

from __future__ import annotations

import calendar
from datetime import date
from typing import Any


def spoil(row: dict[str, Any], fault: dict[str, str], field: dict[str, Any]) -> None:
    kind = fault["kind"]
    name = fault["field"]
    value = row[name]
    if kind == "changed_enum":
        row[name] = "V1_" + value.upper()
    elif kind == "flipped_sign":
        row[name] = -value
    elif kind == "renamed_field":
        row[name + "_v1"] = row.pop(name)
    elif kind == "timestamp":
        row[name] = calendar.timegm(date.fromisoformat(value).timetuple())
    elif field["kind"] == "flag":
        row[name] = not value
    else:
        row[name] = next((choice for choice in field["choices"] if choice > value), field["choices"][0])
