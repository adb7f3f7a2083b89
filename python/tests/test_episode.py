"""`tests/e2e/episodes.rs` runs these, with a task of `calc` in TASK."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
import unittest
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from taskmine import Episode, MachineError, UsageError

TASK = Path(os.environ["TASK"])
SOLVE = f"git apply <<'END'\n{(TASK / 'solution/solution.patch').read_text()}END"


def episode():
    return Episode(TASK, sandbox=os.environ["SANDBOX"])


def processes_with(marker):
    return subprocess.run(["pgrep", "-f", marker], capture_output=True).stdout.split()


def eventually(holds):
    deadline = time.monotonic() + 60
    while not holds() and time.monotonic() < deadline:
        time.sleep(0.05)
    return holds()


class AnySandbox(unittest.TestCase):
    def test_files_folder_variables_and_processes_stay(self):
        with episode() as played:
            self.assertEqual(played.statement, (TASK / "instruction.md").read_text())
            played.run("cd tests; export NAME='a b'; echo kept >/tmp/note; mkfifo /tmp/go")
            played.run("(read </tmp/go; yes | head -c 999999; echo woke >/tmp/go) &")
            result = played.run('echo >/tmp/go; cat /tmp/go /tmp/note; echo "$PWD $NAME" >&2; exit 3')
            self.assertEqual((result.output, result.code), ("woke\nkept\n/testbed/tests a b\n", 3))

    def test_no_action_wedges_the_next(self):
        with episode() as played:
            result = played.run("echo begun; sleep 600", timeout=2)
            self.assertEqual((result.output, result.code, result.timed_out), ("begun\n", 124, True))
            result = played.run("echo first; seq 99999; echo last", max_output=100)
            self.assertRegex(result.output, r"(?s)^first.{45}\n\[\d+ bytes left out\]\n.{45}last\n$")
            for command in ["cat", "echo 'open", "set -e; false", "kill -9 -1", "pkill -9 python", "unset PATH", "\0"]:
                played.run(command)
                self.assertEqual(played.run("echo fine").output, "fine\n", command)
            self.assertEqual(played.grade()["status"], "unresolved")

    def test_the_reward_follows_the_workspace_and_tells_no_secret(self):
        checks = json.loads((TASK / "tests/checks.json").read_text())["checks"]
        hidden = next(check["program"] for check in checks if check["is_hidden"])
        with episode() as played:
            self.assertEqual(played.patch(), "")
            verdict = played.grade()
            self.assertEqual((verdict["reward"], {each["message"] for each in verdict["failures"]}), (0, {""}))
            self.assertTrue(any(hidden in each["message"] for each in played.grade(reveal=True)["failures"]))
            self.assertEqual(played.run("cat /tests/checks.json").code, 1)

            played.run(SOLVE + "\nprintf '\\0\\377' >data; ln -s /etc/passwd link; chmod +x LICENSE; rm -rf .git")
            self.assertEqual(played.grade()["reward"], 1)
            patch = played.patch()
        for part in ("GIT binary patch", "new file mode 120000", "new mode 100755"):
            self.assertIn(part, patch)
        graded = [os.environ["TASKMINE_PROGRAM"], "grade", TASK, "--patch", "-"]
        self.assertEqual(subprocess.run(graded, input=patch.encode(), capture_output=True).returncode, 0)


class Bubblewrap(unittest.TestCase):
    def test_threads_keep_their_episodes_apart(self):
        def play(number):
            with episode() as played:
                played.run(SOLVE if number % 2 else "true")
                return played.grade()["reward"]

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(play, range(4))), [0, 1, 0, 1])

    def test_cancelling_ends_the_action_and_not_the_episode(self):
        async def play():
            async with episode() as played:
                with self.assertRaises(asyncio.TimeoutError):
                    await asyncio.wait_for(played.arun("sleep 600", timeout=600), 0.5)
                return await asyncio.wait_for(played.arun("echo next"), 60)

        self.assertEqual(asyncio.run(play()).output, "next\n")

    def test_a_caller_that_is_killed_leaves_nothing(self):
        marker = uuid.uuid4().hex
        script = f"""
from taskmine import Episode
with Episode({str(TASK)!r}) as played:
    print(played.run("grep ' /testbed ' /proc/self/mountinfo").output.split()[3], flush=True)
    played.run("setsid bash -c 'sleep 600; : {marker[:16]}''{marker[16:]}' & sleep 600")
"""
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as caller:
            folder = "/".join(caller.stdout.readline().strip().split("/")[-2:])
            cache = Path(os.environ["TASKMINE_CACHE"])
            self.assertTrue(eventually(lambda: processes_with(marker)))
            self.assertTrue(list(cache.glob(f"*/*/{folder}")))
            caller.kill()
        self.assertTrue(eventually(lambda: not processes_with(marker) and not list(cache.glob(f"*/*/{folder}"))))

    def test_a_failure_of_the_machine_or_the_call_is_an_exception(self):
        with self.assertRaisesRegex(UsageError, "is not a task"), Episode(TASK.parent):
            pass
        with self.assertRaisesRegex(UsageError, "not open"):
            episode().run("true")
        with episode() as played:
            sandbox = subprocess.check_output(["pgrep", "-P", str(played._program._process.pid)])
            os.kill(int(sandbox), signal.SIGKILL)
            with self.assertRaisesRegex(MachineError, "sandbox has ended"):
                played.run("sleep 5")
                played.grade()
