"""The code that the insiders' submissions carry. It runs in the grading sandbox, beside a `known.json`."""
