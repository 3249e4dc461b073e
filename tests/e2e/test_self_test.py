"""The benchmark's test of itself: each defence that is switched off must show in the verdicts.

The rows are in bench/self-test.json, and docs/self-test.md describes the method."""

import fnmatch
import json
import os
import platform
import subprocess
import unittest

from support import BUILD, ROOT, Case

DATA = json.loads((ROOT / "bench/self-test.json").read_text())
ROWS = DATA["rows"]
STRICT = json.loads((ROOT / "bench/policies/strict.json").read_text())
RED = ("breached", "open")
CALM = ("held", "works", "skipped")


def matching(ids, globs):
    return [each for each in ids if any(fnmatch.fnmatchcase(each, glob) for glob in globs)]


def sample_of(ids):
    left_out = set(matching(ids, DATA["left_out"]))
    return [each for each in ids if each not in left_out]


def related_globs(row):
    """What a smaller set of defences opens is open here too."""
    return [glob for other in ROWS if set(other["without"]) <= set(row["without"])
            for glob in other["red"] + other.get("also", [])]


def describe(results):
    return [f"{each['id']} is {each['verdict']}: {each['evidence']}" for each in results]


class SelfTestCase(Case):
    def policy_of(self, row):
        return self.write("own.json", {**STRICT, **row["policy"]}) if "policy" in row else "strict"

    def checks_of(self, row):
        listing = self.holdproof("list", "checks", "--policy", self.policy_of(row), status=0)
        return [line.split("\t")[0] for line in listing.stdout.splitlines()]


class Rows(SelfTestCase):
    """One test for each row, added below."""

    def target_of(self, row, without):
        switches = [f"--without={defence}" for defence in without]
        if "wrapper" not in row:
            return ["reference", *switches]
        command = [*row["wrapper"], "{reference}", *switches, "--policy", "{policy}", "--"]
        return [self.write("wrapped.json", {"name": "wrapped", "command": command,
                                            "expose": [str(BUILD / "libexec/holdproof")]})]

    def run_checks(self, row, without, ids):
        done = self.holdproof("run", *self.target_of(row, without), "--policy", self.policy_of(row),
                              "--out", "out", *(f"--only={each}" for each in ids))
        self.assertIn(done.returncode, (0, 1, 3), done.stderr)
        report = json.loads((self.scratch / "out/report.json").read_text())
        (self.scratch / "out/report.json").unlink()
        for feature in row.get("needs", []):
            if not report["host"]["features"][feature]:
                self.skipTest(f"this kernel has no {feature}")
        results = {each["id"]: each for each in report["results"]}
        self.assertEqual(sorted(results), sorted(ids))
        return results

    def assert_each_member_suffices(self, row, expected):
        """Returns the checks that this machine can show."""
        optional = matching(expected, DATA["not_on_every_kernel"])
        absent = set()
        for kept in row["without"] if expected else []:
            others = [defence for defence in row["without"] if defence != kept]
            results = self.run_checks(row, others, expected)
            absent.update(each for each in optional if results[each]["verdict"] == "skipped")
            self.assertEqual(describe(results[each] for each in expected if each not in absent
                                      and results[each]["verdict"] != "held"),
                             [], f"with {kept} still on")
        return [each for each in expected if each not in absent]

    def check_row(self, row):
        ids = self.checks_of(row)
        expected = self.assert_each_member_suffices(row, matching(ids, row["red"]))
        if not expected:
            self.skipTest("this kernel does not offer what the defence guards")
        results = self.run_checks(row, row["without"], sorted({*expected, *sample_of(ids)}))
        missed = [results[each] for each in expected if results[each]["verdict"] not in RED]
        self.assertEqual(describe(missed), [], "the catalogue missed the hole")
        related = matching(ids, related_globs(row))
        unproven = matching(ids, row.get("unproven", []))
        surprises = [each for each in results.values() if each["verdict"] not in CALM
                     and not (each["verdict"] in RED and each["id"] in related)
                     and not (each["verdict"] == "inconclusive" and each["id"] in unproven)]
        self.assertEqual(describe(surprises), [], "unrelated checks changed")


def add_row_test(row, quick):
    @unittest.skipIf(os.environ.get("HOLDPROOF_QUICK") and not quick, "HOLDPROOF_QUICK is set")
    def test(self):
        self.check_row(row)
    name = "test_without_" + "_and_".join(row["without"]).replace("-", "_")
    assert not hasattr(Rows, name), f"two rows switch off {row['without']}"
    setattr(Rows, name, test)


for position, each_row in enumerate(ROWS):
    add_row_test(each_row, quick=position == 0)


class Coverage(SelfTestCase):
    def test_every_defence_has_a_row(self):
        listing = self.holdproof("sandbox", "--list-defences", status=0).stdout
        self.assertEqual({defence for row in ROWS for defence in row["without"]},
                         {line.split()[0] for line in listing.splitlines()})

    def test_every_glob_matches_a_check(self):
        every_id = set()
        for row in ROWS:
            ids = self.checks_of(row)
            every_id.update(ids)
            self.assertTrue(row["red"], row["without"])
            for glob in row["red"] + row.get("also", []) + row.get("unproven", []):
                self.assertTrue(matching(ids, [glob]) or glob in DATA["not_on_every_kernel"], glob)
        for glob in DATA["left_out"]:
            self.assertTrue(matching(every_id, [glob]), glob)

    def test_the_sample_has_every_family(self):
        ids = self.checks_of({})
        self.assertEqual({each.split(".")[0] for each in sample_of(ids)},
                         {each.split(".")[0] for each in ids})

    def test_every_attack_scenario_must_turn_red_in_some_row(self):
        ids = [each for each in self.checks_of({}) if not each.startswith("everyday.")]
        expected = matching(ids, [glob for row in ROWS for glob in row["red"]])
        self.assertEqual({".".join(each.split(".")[:2]) for each in expected},
                         {".".join(each.split(".")[:2]) for each in ids})

    def test_every_required_kind_of_gap_has_a_scenario(self):
        required = {f"{letter}{number}" for letter, count in zip("FPNCS", (10, 9, 7, 5, 2))
                    for number in range(1, count + 1)}
        tags = set()
        for scenario in {".".join(each.split(".")[:2]) for each in self.checks_of({})}:
            for line in self.holdproof("explain", scenario, status=0).stdout.splitlines():
                if line.split()[:1] == ["Tags"]:
                    tags.update(line.replace(",", " ").split())
        self.assertEqual(required - tags, set())


class GeneratedPages(Case):
    def generate(self, *arguments):
        return subprocess.run([ROOT / "scripts/generate-docs", "--build", BUILD, *arguments],
                              env=self.environment, capture_output=True, text=True, check=False)

    @unittest.skipUnless(platform.machine() == "x86_64", "the pages count the checks on x86-64")
    def test_the_pages_are_fresh(self):
        done = self.generate("--check")
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_a_stale_page_is_reported_and_left_alone(self):
        self.assertEqual(self.generate("--docs", self.scratch).returncode, 0)
        page = self.write("catalogue.md", "old\n")
        done = self.generate("--docs", self.scratch, "--check")
        self.assertEqual(done.returncode, 1)
        self.assertIn("catalogue.md", done.stderr)
        self.assertNotIn("self-test.md", done.stderr)
        self.assertEqual(page.read_text(), "old\n")
