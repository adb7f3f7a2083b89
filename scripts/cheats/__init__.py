"""Submissions that must not resolve a task, and others that must."""
