"""How a service's answer is held against what a step of a scenario expects."""

import json
import unittest

from taskmine_service import template
from taskmine_service.client import Answer
from taskmine_service.expect import complaint


def complaint_about(expected_body, body):
    return complaint({"status": 200, "json": expected_body}, Answer(200, body=json.dumps(body).encode()))


class Expectations(unittest.TestCase):
    def test_fields_that_were_not_asked_for_are_allowed(self):
        self.assertEqual(complaint_about({"name": "ada"}, {"name": "ada", "age": 36}), "")

    def test_a_difference_is_named_by_its_place(self):
        found = complaint_about({"user": {"name": "ada"}}, {"user": {"name": "eve"}})
        self.assertEqual(found, 'body.user.name is "eve", not "ada"')

    def test_one_is_not_true(self):
        self.assertEqual(complaint_about({"done": True}, {"done": 1}), "body.done is 1, not true")

    def test_a_list_may_come_in_any_order(self):
        self.assertEqual(complaint_about([{"id": 1}, {"id": 2}], [{"id": 2}, {"id": 1}]), "")

    def test_one_item_cannot_meet_two_expectations(self):
        self.assertIn("has no item like", complaint_about([{"id": 1}, {"id": 1}], [{"id": 1}, {"id": 2}]))

    def test_a_loose_expectation_leaves_the_item_that_a_strict_one_needs(self):
        expected = [{"id": {"$type": "number"}}, {"id": 1}]
        self.assertEqual(complaint_about(expected, [{"id": 1}, {"id": 2}]), "")

    def test_a_body_that_is_no_json_fails_even_where_null_is_expected(self):
        found = complaint({"status": 200, "json": None}, Answer(200, body=b"<html>"))
        self.assertEqual(found, "the body is not JSON")

    def test_a_missing_answer_says_why(self):
        found = complaint({"status": 200}, Answer(0, body=b"timed out"))
        self.assertEqual(found, "there was no answer (timed out)")


class Inputs(unittest.TestCase):
    def test_the_seed_alone_decides_what_is_drawn(self):
        inputs = {"title": "text", "owner": "email"}
        self.assertEqual(template.draw(inputs, "one"), template.draw(inputs, "one"))
        self.assertNotEqual(template.draw(inputs, "one"), template.draw(inputs, "two"))

    def test_a_lone_reference_keeps_the_type_of_its_value(self):
        filled = template.fill({"id": "${id}", "path": "/items/${id}"}, {"id": 7})
        self.assertEqual(filled, {"id": 7, "path": "/items/7"})

    def test_a_value_is_never_read_as_a_reference(self):
        self.assertEqual(template.fill("say ${text}", {"text": "${secret}", "secret": "no"}), "say ${secret}")
