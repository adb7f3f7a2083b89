"""The API of an `agent` task's business."""

import types
import unittest

from taskmine_business.api import Api


class Writes(unittest.TestCase):
    def test_a_queued_write_counts_at_once_and_only_once(self):
        business = {"faults": [{"kind": "late_write"}], "operations": {"pay": {}}}
        store = types.SimpleNamespace(business=business, operations=[], check=lambda *_: None)
        store.perform = lambda *call: store.operations.append(call) or "REF-1"
        api = Api(store, [])
        request = types.SimpleNamespace(
            method="POST", path=("api", "operations", "pay"), headers={}, body={"customer": "C1"}
        )
        api.answer(request)
        self.assertEqual((api.writes(), store.operations), (1, []))
        api.settle()
        self.assertEqual((api.writes(), len(store.operations)), (1, 1))
