"""What the grader of `deploy` tasks checks before it builds."""

from __future__ import annotations

import os
import tarfile
import tempfile
import unittest
from pathlib import Path

from taskmine_service import dockerfile, engine


def refusal(instructions: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "Dockerfile")
        path.write_bytes(f"FROM base\n{instructions}\n".encode())
        return dockerfile.refusal(path, ["base"])


class Tests(unittest.TestCase):
    def test_the_engine_is_not_made_to_fetch_an_address(self) -> None:
        for instructions in (
            "ADD http://example.invalid/a /a",
            'add ["a", "https://example.invalid/b", "/c d/"]',
            "ADD --chown=1:1 \\\r\n  http://example.invalid/a /a\r",
            "ARG WHERE\nADD $WHERE /a",
            'ADD ["http\\u003a//example.invalid/a", "/a"]',
            "ONBUILD ADD\rhttp://example.invalid/a /a",
        ):
            self.assertIn("gives ADD an address", refusal(instructions), instructions)

    def test_files_of_the_context_may_be_added(self) -> None:
        for instructions in ("ADD . $HOME", "ADD --chown=app:app a b /c/\r", 'ADD ["a b", "/c"]', "RUN get http://a b"):
            self.assertEqual(refusal(instructions), "", instructions)

    def test_a_socket_is_closed_by_its_own_mode_or_by_its_folder(self) -> None:
        with tempfile.TemporaryDirectory(dir="/tmp") as folder:
            path = Path(folder, "socket")
            path.touch()
            for folder_mode, mode, is_open in ((0o755, 0o666, True), (0o755, 0o660, False), (0o700, 0o666, False)):
                os.chmod(folder, folder_mode)
                path.chmod(mode)
                self.assertEqual(engine.is_open_to_all(path), is_open)


class ContextTest(unittest.TestCase):
    def test_no_file_has_the_time_0_which_maven_takes_for_up_to_date(self):
        member = engine._as_context(tarfile.TarInfo("./messages.properties"))
        self.assertGreater(member.mtime, 0)
