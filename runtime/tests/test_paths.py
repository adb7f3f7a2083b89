"""How the explorer reads the paths of routes."""

import unittest

from taskmine_explorer.paths import Route, normal


class Paths(unittest.TestCase):
    def test_every_framework_gives_the_same_form(self):
        patterns = [
            "/users/:id",
            "/users/<int:id>",
            "/users/{id:[0-9]+}",
            r"^users/(?P<id>\d+)$",
            "/users/:id(.:format)",
        ]
        for pattern in patterns:
            self.assertEqual(normal(pattern), "/users/{id}", pattern)

    def test_a_name_that_comes_twice_is_numbered(self):
        self.assertEqual(normal("/users/:id/posts/:id"), "/users/{id}/posts/{id2}")

    def test_a_pattern_with_alternatives_is_no_path(self):
        self.assertIsNone(normal("^(users|people)/$"))

    def test_a_route_finds_its_values_only_in_its_own_paths(self):
        route = Route("GET", "/users/{user}/posts/{id}")
        self.assertEqual(route.values_in("/users/ada/posts/7/"), {"user": "ada", "id": "7"})
        self.assertIsNone(route.values_in("/users/ada/likes/7"))
