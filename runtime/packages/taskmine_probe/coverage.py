"""Notes which lines of the workspace run at all. Each line reports once, so this costs next to nothing."""

from __future__ import annotations

import dis
import sys
from types import CodeType

# The tracer has the other free id.
TOOL_ID = 3


class Coverage:
    """Before Python 3.12 it would slow every line down, so there it notes nothing."""

    def __init__(self, prefix: str) -> None:
        self._ran: set[tuple[str, int]] = set()
        monitoring = getattr(sys, "monitoring", None)
        if monitoring is None:
            return

        def on_line(code: CodeType, line: int) -> object:
            if code.co_filename.startswith(prefix):
                self._ran.add((code.co_filename, line))
            return monitoring.DISABLE

        monitoring.use_tool_id(TOOL_ID, "taskmine lines")
        monitoring.register_callback(TOOL_ID, monitoring.events.LINE, on_line)
        monitoring.set_events(TOOL_ID, monitoring.events.LINE)

    def missed_lines(self, code: CodeType) -> int:
        if not self._ran:
            return 0
        lines = {line for _, line in dis.findlinestarts(code) if line and line != code.co_firstlineno}
        return sum((code.co_filename, line) not in self._ran for line in lines)
