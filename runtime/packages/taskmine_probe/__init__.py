"""Observes a repository while it is mined. None of this goes into a task."""
