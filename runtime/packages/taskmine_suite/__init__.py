"""Runs a project's tests with its own runner, and reads their results from a structured report."""
