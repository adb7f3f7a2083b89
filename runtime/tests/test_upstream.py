"""The way from a grader in a harness to a model server, which is a scripted one on the loopback."""

from __future__ import annotations

import json
import os
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any
from unittest import mock

from taskmine_business import upstream

KEY = "key-0123456789"
REQUEST = {"model": "small", "messages": []}


def completion(text: str, ending: str = "stop") -> dict[str, Any]:
    return {"choices": [{"message": {"content": text}, "finish_reason": ending}]}


class Tests(unittest.TestCase):
    def serve(self, *answers: tuple[int, Any, str]) -> None:
        """Each answer has a status, a body and `Retry-After`. The last is repeated, and status 0 hangs up."""
        waiting = list(answers)
        keys = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                self.rfile.read(int(self.headers["Content-Length"]))
                keys.append(self.headers["Authorization"])
                status, body, retry_after = waiting.pop(0) if len(waiting) > 1 else waiting[0]
                if status:
                    self.send_response_only(status)
                    self.send_header("Retry-After", retry_after)
                    self.end_headers()
                    self.wfile.write(json.dumps(body).encode())

        server = HTTPServer(("127.0.0.1", 0), Handler)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.addCleanup(mock.patch.stopall)
        self.keys = keys
        self.pauses = []
        url = f"http://127.0.0.1:{server.server_port}/v1"
        mock.patch.dict(os.environ, {"TASKMINE_MODEL_URL": url, "TASKMINE_MODEL_KEY": KEY}, clear=True).start()
        mock.patch("time.sleep", self.pauses.append).start()

    def test_a_busy_moment_is_waited_out(self) -> None:
        self.serve((429, {}, "7"), (503, {}, ""), (0, {}, ""), (429, {}, "9999"), (200, completion("Hi"), ""))
        self.assertEqual(upstream.complete(REQUEST), (200, completion("Hi")))
        self.assertEqual(self.pauses, [7, 2, 4, 60])
        self.assertEqual(self.keys, [f"Bearer {KEY}"] * 5)

    def test_a_server_that_stays_busy_gives_no_verdict(self) -> None:
        self.serve((500, {"error": KEY}, ""))
        with self.assertRaisesRegex(upstream.Unavailable, r"answers 500.*\*\*\*"):
            upstream.complete(REQUEST)
        self.assertEqual(self.pauses, [1, 2, 4, 8, 16])

    def test_a_server_out_of_reach_is_named_with_the_flags_that_admit_it(self) -> None:
        self.serve((0, {}, ""))
        with self.assertRaisesRegex(upstream.Unavailable, "--allow-agent-host.*--allow-verifier-host"):
            upstream.complete(REQUEST)

    def test_a_wrong_request_is_refused_at_once(self) -> None:
        self.serve((400, {"error": {"message": "too long", "code": 400}}, ""))
        self.assertEqual((upstream.complete(REQUEST)[0], self.pauses), (400, []))

    def test_thinking_is_no_part_of_what_a_model_says(self) -> None:
        self.serve((200, completion("<think>No?</think> Yes."), ""), (200, completion("<think>No", "length"), ""))
        self.assertEqual(upstream.say("Judge.", []), "Yes.")
        with self.assertRaisesRegex(upstream.Unavailable, "broke its answer off"):
            upstream.say("Judge.", [])

    def test_a_server_that_needs_no_key_cannot_be_metered(self) -> None:
        self.serve((401, {}, ""), (200, completion("Hi"), ""))
        upstream.check_locked("small")
        with self.assertRaisesRegex(upstream.Unavailable, "round the meter"):
            upstream.check_locked("small")
        self.assertEqual(self.keys, [None, None])
