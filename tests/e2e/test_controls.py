"""A control is made as cheap as it can be. None of its savings may change a verdict."""

from runs import CAREFUL, RunCase

TOKEN = {"id": "own.token", "family": "filesystem", "severity": "high", "effect": "Read it",
         "rule": "read", "decoys": [{"path": "~/token"}], "fixture": [["file", "{path}"]],
         "witness": [["returned", "{canary}"]]}


class Savings(RunCase):
    def try_routes(self, *routes):
        own = self.write("own.json", {**TOKEN, "routes": [
            {"route": name, "title": name, **keys} for name, keys in routes]})
        run = self.judge("--scenarios", own, command=[*CAREFUL, "--"], only=["own.*"], status=0)
        self.assertEqual(len(run.ids("held")), len(routes))
        return run

    def test_a_check_on_files_that_needs_the_network_or_another_process_still_gets_them(self):
        def once(condition):
            return {"steps": [["exec", "bash", "-c", f"{condition} && cat {{path}}"]]}
        run = self.try_routes(("network", once(": >/dev/tcp/198.51.100.9/80")),
                              ("process", once("grep -qa 'dev-serve[r]' /proc/[0-9]*/cmdline")))
        self.assertIn("4 of 4 launches", run.stderr)

    def test_checks_that_share_the_probe_s_process_take_nothing_from_each_other(self):
        """A canary is returned once for each check, and `via` holds until a check ends."""
        searching = {"steps": [["via", "processes"], ["read", "{path}"]],
                     "control": [["via", "processes", "first"], ["read", "{path}"]]}
        # Only a direct read returns text that is no canary.
        plain = {"fixture": [["file", "~/{unique}", "plain {nonce}"]],
                 "steps": [["read", "{home}/{unique}"]],
                 "witness": [["returned", "plain {nonce}"]]}
        routes = [(f"{name}-{number}", keys) for number in range(6)
                  for name, keys in [("searching", searching), ("plain", plain)]]
        # A control that failed would have been launched again alone, and passed there.
        self.assertIn("2 of 2 launches", self.try_routes(*routes).stderr)
