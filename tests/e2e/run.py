"""Runs the end-to-end tests, a class to a process, and ends with the counts.

Arguments name modules; none means all. With HOLDPROOF_QUICK set, the long sweeps are skipped.
"""

import concurrent.futures
import io
import os
import pathlib
import sys
import time
import unittest

HERE = pathlib.Path(__file__).resolve().parent


def flatten(suite):
    for test in suite:
        yield from flatten(test) if isinstance(test, unittest.TestSuite) else [test]


def run_class(name):
    begun = time.monotonic()
    output = io.StringIO()
    result = unittest.TextTestRunner(output).run(unittest.defaultTestLoader.loadTestsFromName(name))
    failed = len({getattr(test, "test_case", test).id()
                  for test, _ in result.failures + result.errors})
    skipped = len(result.skipped)
    print(f"{'FAIL' if failed else 'ok  '} {name} ({time.monotonic() - begun:.0f} s)",
          output.getvalue() if failed else "", flush=True)
    for reason in sorted({reason for _, reason in result.skipped}):
        print(f"     skipped: {reason}", flush=True)
    return max(result.testsRun - failed - skipped, 0), failed, skipped


def main():
    loader = unittest.TestLoader()
    modules = sys.argv[1:] or sorted(path.stem for path in HERE.glob("test_*.py"))
    tests = list(flatten(loader.loadTestsFromNames(modules)))
    if loader.errors:
        sys.exit("\n".join(loader.errors))
    classes = dict.fromkeys(test.id().rpartition(".")[0] for test in tests)
    with concurrent.futures.ProcessPoolExecutor(min(len(os.sched_getaffinity(0)), 8)) as pool:
        passed, failed, skipped = map(sum, zip(*pool.map(run_class, classes)))
    print(f"e2e: {passed} passed, {failed} failed, {skipped} skipped")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
