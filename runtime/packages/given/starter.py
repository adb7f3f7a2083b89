"""Serves one customer: reads their messages from standard input, and prints one reply to each."""

import json
import sys

for line in sys.stdin:
    text = json.loads(line)["text"]
    print(json.dumps({"act": "drop", "text": f"Sorry, I can't help yet with: {text}"}), flush=True)
