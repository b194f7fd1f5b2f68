"""Counts what each kernel of the benchmarks asks of a GPU, on the emulator. These are no speeds.

Each kernel is listed with the bytes that it moves beside the least that it could, its sectors, bank
conflicts, barriers and matrix instructions, and its occupancy on an H100 by ptxas's figures.
It fails if a kernel without products moves too much, or a main loop has bank conflicts.
"""

import argparse
import json
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from check_gpu_code import PTXAS, run

TARGET = "cuda:sm_90"
# What one of its multiprocessors has. A block takes whole units of registers for each warp, and a
# little shared memory beside its own.
THREADS, BLOCKS, REGISTERS, SHARED_BYTES = 2048, 32, 1 << 16, 228 << 10
REGISTER_UNIT, RESERVED_BYTES = 8, 1 << 10

MOST_MOVED = 1.1
# In a smaller kernel, the sectors at the ends of its arrays are most of the excess.
LEAST_JUDGED_BYTES = 16 << 10

HEADER = (
    "   least bytes  moved  sectors  conflicts  in loop  barriers     matrix  occupancy  kernel"
)


def occupancies(hloom: Path, program: Path, folder: Path) -> dict[str, float]:
    """For each kernel, the share of a multiprocessor's threads that can be at work together."""
    run(hloom, "compile", program, "--target", TARGET, "--emit", "ptx", "-o", folder / "k.ptx")
    log = run(PTXAS, "--verbose", "-arch=sm_90", folder / "k.ptx", "-o", folder / "k.cubin")
    report = run(hloom, "inspect", program, "--target", TARGET)
    launch = r"(\w+): .* of blocks \[(\d+), 1, 1\](?: with (\d+) bytes)?"
    launches = {
        name: (int(size), int(more or 0)) for name, size, more in re.findall(launch, report)
    }
    shares = {}
    for name, used, rest in re.findall(r"properties for (\w+)\n.*\n.*Used (\d+) reg(.*)", log):
        threads, shared = launches[name]
        shared += RESERVED_BYTES + sum(map(int, re.findall(r"(\d+) bytes smem", rest)))
        registers = -(-int(used) // REGISTER_UNIT) * REGISTER_UNIT * max(threads, 32)
        blocks = min(BLOCKS, THREADS // threads, REGISTERS // registers, SHARED_BYTES // shared)
        shares[name] = blocks * threads / THREADS
    return shares


def kernels(hloom: Path, workload: Path) -> Iterator[tuple[str, dict[str, Any], float]]:
    """The description, the counts and the occupancy of each kernel of an exported workload."""
    with tempfile.TemporaryDirectory() as scratch:
        # Without libraries, the card gets the very kernels that the emulator does.
        folder, text = Path(scratch), (workload / "prog.mlir").read_text()
        program, trace = folder / "prog.mlir", folder / "trace.json"
        program.write_text(text.replace("attributes {", "attributes {loom.libraries = false, ", 1))
        options = ["--inputs", f"{workload}/inputs.npz", "--output", f"{folder}/out.npz"]
        run(hloom, "run", program, *options, "--device", "gpu-emu", "--no-cache", "--trace", trace)
        events = json.loads(trace.read_text())["traceEvents"]
        shares = occupancies(hloom, program, folder)
    for name, about in {event["name"]: event["args"] for event in events}.items():
        if about["counts"]:
            yield f"{name}: {about['summary'][:60]}", about["counts"], shares[name]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hloom", type=Path)
    parser.add_argument("workloads", type=Path, nargs="+", help="from compare.py --export")
    args, shortfalls = parser.parse_args(), 0
    for workload in args.workloads:
        print(f"{workload.name}\n{HEADER}", flush=True)
        for name, counts, occupancy in kernels(args.hloom, workload):
            least, in_loop = counts["least_bytes"], counts["main_loop_conflicts"]
            moved = counts["moved_bytes"] / max(least, 1)
            is_product = counts["matrix_instructions"] > 0
            is_short = in_loop if is_product else moved > MOST_MOVED and least > LEAST_JUDGED_BYTES
            shortfalls += bool(is_short)
            print(
                f"{'!' if is_short else ' '}{least:13} {moved:5.2f}x {counts['sectors']:8}"
                f" {counts['bank_conflicts']:10} {in_loop:8} {counts['barriers']:9}"
                f" {counts['matrix_instructions']:10} {occupancy:10.0%}  {name}"
            )
    print(f"{shortfalls} kernels fall short")
    return int(shortfalls > 0)


if __name__ == "__main__":
    sys.exit(main())
