#!/usr/bin/env python3
"""Run JAX's own tests on XLA's CPU and on hloom, and list by cause those that only XLA passes.

The checkout must be that of the installed JAX. XLA's outcomes are kept in the folder, and used
again. This file is also the plugin of pytest that draws the sample and records the outcomes.
"""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

WHOLE = """
    api pjit shard_map pmap array python_callback buffer_callback debugging_primitives export aot
    array_interoperability checkify memories layout ffi
"""
SAMPLED = "lax lax_numpy linalg fft nn random"
# Each with the most tests to run of it, or nothing for all.
FILES = dict.fromkeys(WHOLE.split()) | dict.fromkeys(SAMPLED.split(), 300)
SEED = "0"
TIMEOUT_S = 300

# Why a test has failed, or nothing if it has passed.
Outcomes = dict[str, str | None]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    """Keep a seeded sample, or the tests that a file lists."""
    if listed := os.environ.get("SUITE_ONLY"):
        names = set(json.loads(Path(listed).read_text()))
    else:
        ids = (item.nodeid for item in items)
        order = sorted(ids, key=lambda it: hashlib.sha256((SEED + it).encode()).digest())
        names = set(order[: json.loads(os.environ["SUITE_SAMPLE"])])
    items[:] = [item for item in items if item.nodeid in names]


def pytest_runtest_logreport(report: pytest.TestReport) -> None:
    """Record each failure, and each test that has passed."""
    is_outcome = report.failed or (report.when == "call" and report.passed)
    if is_outcome and "PYTEST_XDIST_WORKER" not in os.environ:
        crash = getattr(report.longrepr, "reprcrash", None)
        cause = (crash.message if crash else report.longreprtext) if report.failed else None
        with Path(os.environ["SUITE_LOG"]).open("a") as log:
            print(json.dumps([report.nodeid, cause]), file=log)


def run(file: Path, platform: str, log: Path, settings: dict[str, str]) -> None:
    paths = [str(Path(__file__).parent), *os.environ.get("PYTHONPATH", "").split(os.pathsep)]
    settings = settings | {
        "JAX_PLATFORMS": platform,
        "JAX_TEST_DUT": "cpu",
        "HLOOM_CACHE_LIMIT": "0",
        "PYTHONPATH": os.pathsep.join(str(Path(it).resolve()) for it in paths if it),
        "SUITE_LOG": str(log.resolve()),
    }
    log.write_text("")
    # A worker that crashes is replaced. From the tests' own folder, the checkout's JAX is not seen.
    flags = f"-p jax_suite -p no:cacheprovider -n 1 --max-worker-restart 50 --timeout {TIMEOUT_S}"
    flags += " --timeout-method thread --noconftest -c /dev/null --rootdir ."
    command = [sys.executable, "-m", "pytest", *flags.split(), file.name]
    with log.with_suffix(".txt").open("w") as printed:
        subprocess.run(command, env=os.environ | settings, cwd=file.parent, stdout=printed)


def read(log: Path) -> Outcomes:
    return dict(json.loads(line) for line in log.read_text().splitlines())


def compare(file: Path, sample: int | None, folder: Path, is_again: bool) -> Outcomes:
    """hloom's outcome for each test that XLA passes."""
    theirs, ours, only = (folder / f"{file.stem}.{it}.json" for it in ("xla", "hloom", "only"))
    if not theirs.exists():
        run(file, "cpu", ours, {"SUITE_SAMPLE": json.dumps(sample)})
        ours.rename(theirs)
    known = read(ours) if is_again and ours.exists() else {}
    missing = "hloom has skipped it"
    wanted = [name for name, cause in read(theirs).items() if cause is None]
    if pending := [name for name in wanted if known.get(name, missing)]:
        only.write_text(json.dumps(pending))
        run(file, "hloom", ours, {"SUITE_ONLY": str(only.resolve())})
        known |= read(ours)
        ours.write_text("".join(f"{json.dumps(it)}\n" for it in known.items()))
    return {name: known.get(name, missing) for name in wanted}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("folder", type=Path, help="for the outcomes, and for what pytest prints")
    parser.add_argument("--only", nargs="+", choices=list(FILES), default=list(FILES))
    parser.add_argument("--again", action="store_true", help="run only what has not passed yet")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)

    causes, total = defaultdict(list), 0
    for name in options.only:
        file = options.checkout / "tests" / f"{name}_test.py"
        if not file.is_file():
            sys.exit(f"{file} does not exist; name a checkout of JAX")
        outcomes = compare(file, FILES[name], options.folder, options.again)
        total += len(outcomes)
        print(f"{name}: {list(outcomes.values()).count(None)} of {len(outcomes)}", flush=True)
        for test, cause in outcomes.items():
            if cause:
                causes[re.sub(r"\d+", "N", cause.strip().partition("\n")[0])[:110]].append(test)
    for cause, tests in sorted(causes.items(), key=lambda it: -len(it[1])):
        print(f"\n{len(tests)}: {cause}", *(f"    {test}" for test in tests), sep="\n")
    passed = total - sum(map(len, causes.values()))
    print(f"\nhloom passes {passed} of the {total} that XLA passes: {passed / max(total, 1):.1%}")


if __name__ == "__main__":
    main()
