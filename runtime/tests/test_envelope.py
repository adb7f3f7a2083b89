"""A service that answers 200 to everything still tells the explorer what failed."""

import json
import unittest

from taskmine_explorer.story import Done
from taskmine_service.client import Answer


def status_of(status, body):
    return Done({}, Answer(status, body=json.dumps(body).encode()), [], "", {}).status


class Envelope(unittest.TestCase):
    def test_a_code_beside_a_message_is_the_status(self):
        self.assertEqual(status_of(200, {"code": 401, "message": "log in", "data": None}), 401)

    def test_any_other_code_is_data(self):
        self.assertEqual(status_of(200, {"code": 404, "name": "Not Found"}), 200)
        self.assertEqual(status_of(200, {"code": 0, "msg": "ok"}), 200)
        self.assertEqual(status_of(201, {"code": 500, "message": "stored"}), 201)
