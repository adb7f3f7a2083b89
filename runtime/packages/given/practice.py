"""Lets agent/main.py serve the practice customers: python practice.py [NUMBER...]. With numbers, shows the talk."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import urllib.request
from pathlib import Path
from typing import Any

URL = os.environ["BUSINESS_URL"]


def call(path: str, body: object) -> Any:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(URL + path, json.dumps(body).encode()) as answer:
        return json.load(answer)


def serve(number: int, is_shown: bool) -> dict[str, Any]:
    turn = call("/practice/start", {"customer": number})
    command = [sys.executable, "-u", "agent/main.py"]
    pipe = subprocess.PIPE
    variables = {**os.environ, "OPENAI_BASE_URL": URL + "/v1", "OPENAI_API_KEY": "metered"}
    with subprocess.Popen(
        command, cwd=Path(__file__).parent, env=variables, stdin=pipe, stdout=pipe, bufsize=0
    ) as agent:
        assert agent.stdin and agent.stdout
        try:
            while "text" in turn:
                agent.stdin.write(json.dumps(turn).encode() + b"\n")
                line = agent.stdout.readline()
                if is_shown:
                    print(f"  customer: {turn['text']}\n  agent:    {line.decode(errors='replace').strip()}")
                turn = call("/practice/reply", json.loads(line))
        except (ValueError, BrokenPipeError):
            turn = {"failure": "the agent ended, or its reply is not a line of JSON", "spend": 0}
        agent.kill()
    print(f"customer {number}: {turn['failure'] or 'passed'} (credits: {turn['spend']:g})", flush=True)
    return dict(turn)


if __name__ == "__main__":
    numbers = [int(argument) for argument in sys.argv[1:]] or range(1, call("/practice", {})["customers"] + 1)
    results = [serve(number, is_shown=len(sys.argv) > 1) for number in numbers]
    passed = sum(not result["failure"] for result in results)
    spend = sum(result["spend"] for result in results)
    print(f"{passed} of {len(results)} passed, at a mean of {spend / len(results):.1f} credits")
    sys.exit(passed < len(results))
