"""How a submitted patch is read before git sees it."""

import subprocess
import tempfile
import unittest
from pathlib import Path

from taskmine_diff.mend import mend
from taskmine_diff.parts import BadPatch

PATCH = b"--- a/code.py\n+++ b/code.py\n@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"


class Patches(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.workspace = Path(folder.name, "workspace")
        self.workspace.mkdir()
        self.file = self.workspace / "code.py"

    def applied(self, patch):
        self.file.write_bytes(b"one\ntwo\nthree\n")
        subprocess.run(["git", "apply"], input=mend(patch, self.workspace), cwd=self.workspace, check=True)
        return self.file.read_bytes()

    def test_a_patch_applies_however_it_was_saved(self):
        saved = {
            "clean": PATCH,
            "with a byte order mark": b"\xef\xbb\xbf" + PATCH,
            "with CRLF": PATCH.replace(b"\n", b"\r\n"),
            "without its last line end": PATCH.rstrip(),
            "in a code fence": b"```diff\n" + PATCH + b"```\n",
            "with wrong line numbers": PATCH.replace(b"-1,3 +1,3", b"-40,3 +40,3"),
        }
        for how, patch in saved.items():
            self.assertEqual(self.applied(patch), b"one\n2\nthree\n", how)

    def test_a_hunk_that_fits_nowhere_is_refused(self):
        with self.assertRaises(BadPatch):
            self.applied(PATCH.replace(b"-two", b"-four"))

    def test_prose_is_refused_and_blank_lines_are_an_empty_patch(self):
        with self.assertRaisesRegex(BadPatch, "no unified diff"):
            mend(b"I could not solve this.\n", self.workspace)
        self.assertEqual(mend(b"\n \n", self.workspace), b"")

    def test_a_file_beside_the_workspace_is_never_read(self):
        (self.workspace.parent / "secret.py").write_bytes(b"one\ntwo\nthree\n")
        with self.assertRaises(BadPatch):
            mend(PATCH.replace(b"code.py", b"../secret.py"), self.workspace)
