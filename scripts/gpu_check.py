#!/usr/bin/env python3
"""Pack hloom into one file that checks it on a machine with a GPU and no Rust or LLVM.

The file is a Python program: `python3 hloom-gpu-check.pyz` runs the platform tests, a sample of
the conformance files and the benchmark against XLA, and writes a report.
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
# The two executables hold the same LLVM, which a dictionary larger than one of them stores once.
XZ = {"id": lzma.FILTER_LZMA2, "preset": 3, "dict_size": 384 << 20, "nice_len": 273}
# Of the libraries that the executables load, those that a machine may lack.
BUNDLED = re.compile(r"=> (\S+/lib(?!c\.|m\.|gcc_s|stdc\+\+|dl\.|pthread|rt\.)\S+)")
# These tests of the runtime need the source tree, hloom-opt or a C compiler.
SKIPPED_TESTS = ["command_line::", "drivers::", "foreign::", "libraries::", "marks_one_call"]


def build(root: Path) -> tuple[Path, Path]:
    """Optimised builds of the command and of the integration tests."""
    command = ["cargo", "test", "--locked", "--release", "--no-run", "--test=hloom"]
    command.append("--message-format=json")
    lines = subprocess.run(command, cwd=root, stdout=subprocess.PIPE, check=True).stdout
    built = {
        (message["target"]["kind"][0], message["target"]["name"]): Path(message["executable"])
        for message in map(json.loads, lines.splitlines())
        if message.get("executable")
    }
    return built["bin", "hloom"], built["test", "hloom"]


def gather(folder: Path, args: argparse.Namespace) -> None:
    """Put all that travels in `folder`."""
    root = Path(__file__).resolve().parent.parent
    for name, binary in zip(["hloom", "tests"], args.binaries or build(root), strict=True):
        subprocess.run(["strip", "-o", folder / name, binary], check=True)
    (folder / "lib").mkdir()
    for library in BUNDLED.findall(subprocess.check_output(["ldd", folder / "hloom"], text=True)):
        shutil.copy(library, folder / "lib")
    shutil.copytree(root / "bench", folder / "bench", ignore=shutil.ignore_patterns("__pycache__"))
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
    add("--binaries", nargs=2, metavar=("HLOOM", "TESTS"), type=Path, help="pack these; no build")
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
class Machine:
    """The unpacked files, and what to do with them. Each step gives its success and its log."""

    folder: Path
    args: argparse.Namespace

    def call(self, *command: str | Path) -> tuple[bool, str]:
        """Run a command until it ends or its time is up."""
        libraries = [os.environ.get("LD_LIBRARY_PATH"), str(self.folder / "lib")]
        variables = {
            "LD_LIBRARY_PATH": ":".join(filter(None, libraries)),
            "HLOOM_TEST_DEVICES": self.args.device,
            "HLOOM_CACHE_LIMIT": "0",
            "PYTHONUNBUFFERED": "1",
        }
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            status = subprocess.call(
                ["timeout", "--kill-after=5", str(self.args.timeout), *command],
                cwd=self.folder,
                env=os.environ | variables,
                stdout=log,
                stderr=log,
            )
            log.seek(0)
            ending = {0: "", 124: "(out of time)\n"}.get(status, f"(exit status {status})\n")
            return status == 0, log.read() + ending

    def tests(self) -> tuple[bool, str]:
        """The runtime's tests, on this device alone."""
        skips = [f"--skip={name}" for name in SKIPPED_TESTS]
        return self.call("./tests", "--quiet", "runtime::", "gpu_products::", *skips)

    def conformance(self) -> tuple[bool, str]:
        """It succeeds if every case that passes on the CPU passes on the device."""
        failed, report = {}, ""
        for device in ("cpu", self.args.device):
            _, log = self.call("./hloom", "check", "conformance", "--device", device)
            report += f"--device {device}\n{log}\n"
            if not re.search(r"^\d+ passed, \d+ failed$", log, re.MULTILINE):
                return False, report
            failed[device] = set(re.findall(r"^conformance/\S+?:\d+", log, re.MULTILINE))
        return failed[self.args.device] <= failed["cpu"], report

    def benchmark(self) -> tuple[bool, str]:
        """The comparison with XLA, which needs JAX for this device."""
        args = self.args
        options = ["--device", args.device.partition(":")[0], "--rounds", str(args.rounds)]
        options += ["--json", str(args.output.resolve() / "benchmark.json")]
        options += ["--only", *args.workloads] if args.workloads else []
        return self.call(sys.executable, "bench/compare.py", "--hloom", "./hloom", *options)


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
    known: dict[str, Callable[[Machine], tuple[bool, str]]] = {
        step.__name__: step for step in (Machine.tests, Machine.conformance, Machine.benchmark)
    }
    parser = argparse.ArgumentParser(description="Check hloom on this machine's GPU.")
    add = parser.add_argument
    add("--device", default="cuda", help="as for hloom (default cuda)")
    add("--output", metavar="DIR", type=Path, default=".", help="for report.md and benchmark.json")
    add("--steps", nargs="+", choices=known, default=list(known))
    add("--workloads", metavar="NAME|GROUP", nargs="+", help="benchmark only these")
    add("--rounds", metavar="N", type=int, default=1, help="of the benchmark (default 1)")
    add("--timeout", metavar="SECONDS", type=int, default=900, help="for each (default 900)")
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
        for name in args.steps:
            start = time.monotonic()
            passed, log = known[name](Machine(Path(scratch).resolve(), args))
            verdict = f"{name}: {'passed' if passed else 'FAILED'}"
            verdicts.append((passed, verdict))
            section = f"\n## {verdict} in {time.monotonic() - start:.0f} s\n\n```text\n{log}```\n"
            report += section
            (args.output / "report.md").write_text(report)
            print(section, flush=True)
    print(*(verdict for _, verdict in verdicts), sep="\n")
    return int(not all(passed for passed, _ in verdicts))


if __name__ == "__main__":
    home = Path(__file__).parent
    sys.exit(check(home) if zipfile.is_zipfile(home) else pack())
