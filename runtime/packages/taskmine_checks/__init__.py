"""Makes a task's checks from its project's tests, in any language. It is not part of any task."""
