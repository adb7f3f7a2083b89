#!/bin/sh
# Grades /testbed, and writes verdict.json and reward.json to /logs/verifier.
cd "$(dirname "$0")" || exit 3
# The flags keep the workspace off the grader's own import path.
exec "${VIRTUAL_ENV:-/opt/venv}/bin/python" -E -s -S -B -m taskmine_grader
