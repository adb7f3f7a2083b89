"""Finds the faults that make `bug` tasks, and measures such tasks, in any language. It is not part of any task."""
