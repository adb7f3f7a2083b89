"""Grades the workspace of one task. Needs Python 3.8 and its standard library; `runner` also needs pytest."""
