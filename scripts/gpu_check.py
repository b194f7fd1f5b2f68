#!/usr/bin/env python3
"""Pack hloom into one file that checks it on a machine with a GPU and no Rust or LLVM.

The file is a Python program: `python3 hloom-gpu-check.pyz` checks the kernels, the runtime and the
plugin, times them beside XLA, and writes a report.
"""

import argparse
import json
import lzma
import os
import platform
import random
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

LIMIT_BYTES = 60_000_000
PAYLOAD = "payload.tar.xz"
SUITES = ["programs", "ops", "math", "quantized"]
# The plugin and the tests hold the same LLVM, which a dictionary larger than either stores once.
XZ = {"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 384 << 20, "nice_len": 273}
# Of the libraries that they load, those that a machine may lack.
BUNDLED = re.compile(r"=> (\S+/lib(?!c\.|m\.|gcc_s|stdc\+\+|dl\.|pthread|rt\.)\S+)")
# These tests of the runtime need the source tree, hloom-opt or a C compiler.
SKIPPED_TESTS = ["command_line::", "drivers::", "foreign::", "libraries::", "marks_one_call"]
PACKAGE = "python/jax_plugins/hloom"
# The plugin also holds the command.
LAUNCHER = """#!{python}
import runpy
raise SystemExit(runpy.run_path("{package}/_library.py")["hloom"]())
"""
FILES_AT_ONCE = 40
FAILED_CASE = re.compile(r"^conformance/\S+?:\d+", re.MULTILINE)
OUT_OF_TIME = 124


def build(root: Path) -> tuple[Path, Path]:
    """Optimised builds of the plugin and of the integration tests."""
    command = ["cargo", "build", "--locked", "--release", "--workspace", "--lib", "--test=hloom"]
    command.append("--message-format=json")
    lines = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    built = {
        message["target"]["kind"][0]: Path(message["filenames"][0])
        for message in map(json.loads, lines.splitlines())
        if message.get("filenames") and message["target"]["name"].startswith("hloom")
    }
    return built["cdylib"], built["test"]


def gather(folder: Path, args: argparse.Namespace) -> None:
    """Put all that travels in `folder`."""
    root = Path(__file__).resolve().parent.parent
    compiled = shutil.ignore_patterns("__pycache__")
    for source, name in [("bench", "bench"), ("pjrt/python", "python"), ("pjrt/tests", "plugin")]:
        shutil.copytree(root / source, folder / name, ignore=compiled)
    names = [f"{PACKAGE}/libhloom_pjrt.so", "tests"]
    for name, binary in zip(names, args.binaries or build(root), strict=True):
        subprocess.run(["strip", "-o", folder / name, binary], check=True)
    (folder / "lib").mkdir()
    for library in BUNDLED.findall(subprocess.check_output(["ldd", folder / "tests"], text=True)):
        shutil.copy(library, folder / "lib")
    shutil.copytree(root / "tests" / "programs", folder / "conformance" / "own")
    for suite in SUITES:
        files = sorted((args.conformance / suite).glob("*.mlir"))
        (folder / "conformance" / suite).mkdir(parents=True)
        for file in random.Random(0).sample(files, min(args.sample, len(files))):
            shutil.copy(file, folder / "conformance" / suite)


def pack() -> int:
    """Write the file, and fail if it is too large."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--output", type=Path, default="target/hloom-gpu-check.pyz", help="default %(default)s")
    add("--conformance", metavar="DIR", type=Path, default=os.environ.get("HLOOM_CONFORMANCE"))
    add("--sample", metavar="N", type=int, default=200, help="files of each suite (default 200)")
    add("--binaries", nargs=2, metavar=("PLUGIN", "TESTS"), type=Path, help="pack these; no build")
    args = parser.parse_args()
    if not args.conformance or not all((args.conformance / suite).is_dir() for suite in SUITES):
        parser.error(f"--conformance or HLOOM_CONFORMANCE must hold {', '.join(SUITES)}")
    if args.sample < 1:
        parser.error("--sample must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        gather(Path(scratch), args)
        args.output.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(args.output, "w") as archive:
            archive.write(__file__, "__main__.py")
            with (
                archive.open(PAYLOAD, "w") as entry,
                lzma.open(entry, "wb", filters=[XZ]) as compressed,
                tarfile.open(fileobj=compressed, mode="w|") as payload,
            ):
                payload.add(scratch, ".")
    size = args.output.stat().st_size
    print(f"{args.output}: {size / 1e6:.1f} MB, of at most {LIMIT_BYTES / 1e6:.0f}")
    return int(size > LIMIT_BYTES)


@dataclass
class Step:
    """One step, until its time is up. It goes on past a failure or a crash."""

    folder: Path
    args: argparse.Namespace
    deadline: float
    log: str = ""
    has_failed: bool = False
    is_unfinished: bool = False

    def output(self, *command: str | Path) -> tuple[int, str]:
        """The status and the output of a command."""
        seconds = self.deadline - time.monotonic()
        libraries = [os.environ.get("LD_LIBRARY_PATH"), str(self.folder / "lib")]
        variables = {
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "PYTHONPATH": str(self.folder / "python"),
            "HLOOM_DEVICE": self.args.device,
            "HLOOM_TEST_DEVICES": self.args.device,
            "HLOOM_CACHE_LIMIT": "0",
            "PYTHONUNBUFFERED": "1",
        }
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            status = OUT_OF_TIME
            if seconds > 1:
                limited = ["timeout", "--kill-after=2", f"{seconds:.1f}", *command]
                status = subprocess.call(
                    limited, cwd=self.folder, env=os.environ | variables, stdout=log, stderr=log
                )
            log.seek(0)
            self.is_unfinished |= status == OUT_OF_TIME
            return status, log.read()

    def call(self, *command: str | Path) -> None:
        """Run a command that must succeed. One that is stopped is judged by what it has printed."""
        status, log = self.output(*command)
        self.log += log + ("" if status in (0, OUT_OF_TIME) else f"(exit status {status})\n")
        has_complained = re.search(r"FAILED|\b(wrong|failed|unsupported)\b(?!;)", log)
        self.has_failed |= bool(has_complained) if status == OUT_OF_TIME else status != 0

    def devices(self) -> None:
        """The cards, and which libraries load."""
        self.call("./hloom", "devices", "--device", self.args.device)

    def tests(self, *prefixes: str) -> None:
        """Each module has a process of its own, since a fault ends all work on a device."""
        skips = [f"--skip={name}" for name in SKIPPED_TESTS]
        listed = self.output("./tests", "--list", *prefixes, *skips)[1]
        for module in dict.fromkeys(re.findall(r"^(\S+::)\w+: test$", listed, re.MULTILINE)):
            self.call("./tests", module, *skips)
        self.log = re.sub(r"^(test \S+ \.\.\. ok|running .*)?\n", "", self.log, flags=re.MULTILINE)

    def products(self) -> None:
        """Matrix instructions, pipelines, libraries and attention, against the CPU."""
        self.tests("gpu_products::")

    def runtime(self) -> None:
        """Donation, custom calls, callbacks, streams and graphs."""
        self.tests("runtime::")

    def plugin(self) -> None:
        """JAX on the device."""
        self.call(sys.executable, "plugin/on_gpu.py")

    def conformance(self) -> None:
        """It succeeds if every case that passes on the CPU passes on the device."""
        files = [
            str(it.relative_to(self.folder)) for it in self.folder.glob("conformance/**/*.mlir")
        ]
        random.Random(0).shuffle(files)
        passed = 0
        for first in range(0, len(files), FILES_AT_ONCE):
            some = files[first : first + FILES_AT_ONCE]
            status, log = self.output("./hloom", "check", *some, "--device", self.args.device)
            total = re.search(r"^(\d+) passed, \d+ failed$", log, re.MULTILINE)
            passed += int(total[1]) if total else 0
            failed = set(FAILED_CASE.findall(log))
            if failed:
                on_cpu = self.output("./hloom", "check", *{case.split(":")[0] for case in failed})
                failed -= set(FAILED_CASE.findall(on_cpu[1]))
            if not self.is_unfinished and (failed or not total):
                self.has_failed, self.log = True, f"{self.log}{log}(exit status {status})\n"
        self.log += f"{passed} cases passed\n"

    def compare(self, name: str, workloads: str) -> None:
        """A comparison with XLA, which needs JAX for this device."""
        args = self.args
        options = ["--device", args.device.partition(":")[0], "--rounds", str(args.rounds)]
        options += ["--json", str(args.output.resolve() / f"{name}.json"), "--workloads", workloads]
        options += ["--only", *args.workloads] if args.workloads else []
        self.call(sys.executable, "bench/compare.py", "--hloom", "./hloom", *options)

    def benchmark(self) -> None:
        """The first set of workloads."""
        self.compare("benchmark", "bench/workloads.py")

    def networks(self) -> None:
        """The neural networks."""
        self.compare("networks", "bench/network_workloads.py")

    def threads(self) -> None:
        """The CPU, on one thread up to all."""
        self.call(sys.executable, "bench/scaling.py", "--hloom", "./hloom", "--only", "threads")

    def verdict(self) -> str:
        """In a few words."""
        unfinished = "passed as far as its time allowed" if self.log else "had no time"
        return "FAILED" if self.has_failed else unfinished if self.is_unfinished else "passed"


# The most telling first, each with its share of the time that is left.
STEPS: dict[Callable[[Step], None], int] = {
    Step.devices: 1,
    Step.products: 3,
    Step.conformance: 3,
    Step.plugin: 3,
    Step.runtime: 2,
    Step.benchmark: 5,
    Step.networks: 5,
    Step.threads: 2,
}


def describe(device: str) -> str:
    """The machine, for the head of the report."""
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader"]
    tool = {"cuda": query, "rocm": ["rocm-smi", "--showproductname"]}.get(device.partition(":")[0])
    cards = ""
    if tool and shutil.which(tool[0]):
        cards = subprocess.run(tool, capture_output=True, text=True, check=False).stdout
    return f"{time.strftime('%Y-%m-%d %H:%M')}, {platform.platform()}\n\n{cards}"


def check(archive: Path) -> int:
    """Unpack and run the steps. The report is written after each, so that a stop loses little."""
    begun, known = time.monotonic(), {step.__name__: step for step in STEPS}
    parser = argparse.ArgumentParser(description="Check hloom on this machine's GPU.")
    add = parser.add_argument
    add("--device", default="cuda", help="as for hloom (default cuda)")
    add("--output", metavar="DIR", type=Path, default=".", help="for report.md and the timings")
    add("--steps", nargs="+", choices=known, default=list(known))
    add("--workloads", metavar="NAME|GROUP", nargs="+", help="benchmark only these")
    add("--rounds", metavar="N", type=int, default=1, help="of the benchmark (default 1)")
    add("--timeout", metavar="SECONDS", type=int, default=470, help="for all (default 470)")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    report, verdicts = f"# hloom on {args.device}\n\n{describe(args.device)}", []
    # The usual place for temporary files may forbid running them.
    with tempfile.TemporaryDirectory(dir=".") as scratch:
        with (
            zipfile.ZipFile(archive).open(PAYLOAD) as entry,
            tarfile.open(fileobj=entry, mode="r|xz") as payload,
        ):
            payload.extraction_filter = getattr(tarfile, "data_filter", None)
            payload.extractall(scratch)
        folder, steps = Path(scratch).resolve(), [known[name] for name in args.steps]
        (folder / "hloom").write_text(
            LAUNCHER.format(python=sys.executable, package=folder / PACKAGE)
        )
        (folder / "hloom").chmod(0o755)
        for position, run in enumerate(steps):
            start, share = time.monotonic(), STEPS[run] / sum(STEPS[it] for it in steps[position:])
            step = Step(folder, args, start + share * (begun + args.timeout - start))
            run(step)
            verdict, log = f"{run.__name__}: {step.verdict()}", step.log
            verdicts.append((not step.has_failed, verdict))
            section = f"\n## {verdict} in {time.monotonic() - start:.0f} s\n\n```text\n{log}```\n"
            report += section
            (args.output / "report.md").write_text(report)
            print(section, flush=True)
    print(*(verdict for _, verdict in verdicts), sep="\n")
    return int(not all(passed for passed, _ in verdicts))


if __name__ == "__main__":
    home = Path(__file__).parent
    sys.exit(check(home) if zipfile.is_zipfile(home) else pack())
