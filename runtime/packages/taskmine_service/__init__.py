"""Grades a service from outside, by scenarios of HTTP requests."""
