"""What the end-to-end tests share: where the build is, scratch folders, and running holdproof."""

import json
import os
import pathlib
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("HOLDPROOF_BUILD", ROOT / "build")).resolve()
HOLDPROOF = BUILD / "holdproof"


class Case(unittest.TestCase):
    """Each test gets a scratch folder, and holdproof gets a clean environment with a fake home."""

    maxDiff = None

    def setUp(self):
        scratch = tempfile.TemporaryDirectory(prefix="holdproof-test-")
        self.addCleanup(scratch.cleanup)
        self.scratch = pathlib.Path(scratch.name)
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/home/tester"}

    def write(self, name, content, mode=0o644):
        """Saves text, bytes or a JSON value in the scratch folder."""
        path = self.scratch / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, (str, bytes)):
            content = json.dumps(content, indent=2)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        path.chmod(mode)
        return path

    def holdproof(self, *arguments, status=None, program=HOLDPROOF, launcher=(), **options):
        """Runs the program, checks its exit status if one is given, and fails on a sanitizer."""
        options = {"env": self.environment, "cwd": self.scratch, "timeout": 600, **options}
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        done = subprocess.run([*launcher, program, *map(str, arguments)], capture_output=True,
                              encoding="utf-8", errors="replace", check=False, **options)
        output = done.stdout[-6000:] + done.stderr[-3000:]
        self.assertNotRegex(done.stdout + done.stderr, "Sanitizer|runtime error:")
        if status is not None:
            self.assertEqual(done.returncode, status, output)
        return done
