"""The man pages and shell completion know what the program knows."""

import json
import os
import pty
import re
import select
import subprocess

import support

PROMPT = "ready>"


def page_text(name):
    text = subprocess.check_output(["mandoc", "-Tascii", "-Owidth=1000",
                                    support.ROOT / "man" / name], text=True)
    return re.sub(".\b", "", text)


class ManPages(support.Case):
    def test_they_are_well_formed(self):
        subprocess.run(["mandoc", "-Tlint", "-Wwarning", *(support.ROOT / "man").iterdir()],
                       check=True)

    def test_every_command_and_option_is_there_and_no_other(self):
        page = page_text("holdproof.1")
        options = {"--version"}
        for command in re.findall(r"(?m)^  (\w+)", self.holdproof("--help").stdout):
            self.assertIn(f"holdproof {command}", page)
            options.update(re.findall(r"(?m)^  (--[\w-]+)",
                                      self.holdproof(command, "--help", status=0).stdout))
        self.assertEqual(set(re.findall(r"--\w[\w-]*", page.partition("\nEXAMPLES")[0])), options)

    def test_every_key_of_each_format_is_there(self):
        for path in (support.ROOT / "schemas").iterdir():
            schema = json.loads(path.read_text())
            parts = [schema, *(schema.get("$defs", {}).get(name, {})
                               for name in ("scenario", "route_keys"))]
            keys = {key for part in parts for key in part.get("properties", {})} - {"$schema"}
            words = re.findall(r"\w+", page_text(f"holdproof-{path.name.split('.')[0]}.5"))
            self.assertEqual(keys - set(words), set(), path.name)


class Completion(support.Case):
    """Types a line and a tab into a real shell, and reads back what the line became."""

    CASES = {"mer": "merge", "run --pol": "run --policy", "run bubb": "run bubblewrap",
             "run --policy work": "run --policy workspace-write", "list tar": "list targets",
             "render x --format sa": "render x --format sarif", "diff old-r": "diff old-report",
             "merge x --fail-on bro": "merge x --fail-on broken",
             "run -- holdpro": "run -- holdproof"}

    def read_until(self, terminal, pattern):
        seen = ""
        while not re.search(pattern, seen):
            self.assertTrue(select.select([terminal], [], [], 60)[0], seen)
            seen += os.read(terminal, 4096).decode()
        return re.search(pattern, seen)

    def check(self, shell, start):
        self.write("old-report", "")
        terminal, follower = pty.openpty()
        self.addCleanup(os.close, terminal)
        environment = {"PATH": f"{support.BUILD}:{os.defpath}", "HOME": str(self.scratch),
                       "TERM": "dumb", "PS1": PROMPT}
        process = subprocess.Popen(["setsid", "--ctty", *shell], stdin=follower, stdout=follower,
                                   stderr=follower, env=environment, cwd=self.scratch)
        os.close(follower)
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        self.read_until(terminal, PROMPT)
        os.write(terminal, f"{start}\n".encode())
        self.read_until(terminal, PROMPT)
        for typed, expected in self.CASES.items():
            # Control-A goes to the start of the line, which is then echoed instead of run.
            os.write(terminal, f"holdproof {typed}\t\x01echo $((6*7)) \x05 END\n".encode())
            line = self.read_until(terminal, rf"(?s)42 holdproof ([^\r\n]*) END.*{PROMPT}")[1]
            self.assertEqual(line.rstrip("="), expected)

    def test_bash(self):
        self.check(["bash", "--norc", "--noprofile"],
                   f"source {support.ROOT}/packaging/completion/holdproof.bash")

    def test_zsh(self):
        self.write("functions/_holdproof",
                   (support.ROOT / "packaging/completion/holdproof.zsh").read_text())
        self.check(["zsh", "-f"], "bindkey -e; fpath=($PWD/functions $fpath); "
                                  "autoload -U compinit; compinit -u -D")
