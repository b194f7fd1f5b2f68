"""Holds hloom's GPU code against the vendors' tools, with no GPU.

ptxas must assemble each program's PTX, and LLVM's tools must read each kernel of its HSACO. In the
benchmark no kernel may spill, and large contiguous accesses must be vectors.
"""

import argparse
import math
import os
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
import ptx
from compare_syntax import SEPARATOR

BENCH = Path(__file__).resolve().parent.parent / "bench"
WORKLOADS = [BENCH / "workloads.py", BENCH / "network_workloads.py"]
PTXAS = Path(str(files("nvidia.cuda_nvcc") / "bin/ptxas"))
LLVM = Path(os.environ.get("MLIR_SYS_220_PREFIX", "/usr/lib/llvm-22"), "bin")

CUDA = [f"cuda:sm_{number}" for number in (90, 80, 75, 86, 89, 100, 120)]
WARPS = {"gfx942": 64, "gfx90a": 64, "gfx1100": 32, "gfx950": 64, "gfx1101": 32}
ROCM = [f"rocm:{name}" for name in WARPS]

# A launch that moves less than this is short of threads, not of bandwidth, and spreads out instead.
LARGE_BYTES = 256 << 10
# The benchmarks in which exactly one kernel has large narrow accesses, and why.
NARROW = {
    "embedding": "each thread of a scatter adds one element atomically",
    "heat_stencil": "the left and right neighbours are not aligned",
    "mlp_train": "rows of ten numbers are aligned to 8 bytes",
    "resnet_forward": "pixels of three numbers are not aligned",
    "sort_topk_argmax": "each thread of a top-k loads one record at a time",
}


class Job(NamedTuple):
    """A program, and a GPU to compile it for."""

    program: Path
    target: str
    is_benchmark: bool
    # Whether its sizes allow whole vectors, but as NARROW says.
    is_aligned: bool = False


class Failure(Exception):
    """Code that a tool refuses, or that falls short."""


def run(*command: str | Path) -> str:
    """All that a command prints, if it succeeds."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    require(done.returncode == 0, f"{Path(command[0]).name}: {done.stdout[:2000]}")
    return done.stdout


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def check_ptx(hloom: Path, job: Job, image: Path) -> int:
    """Assembles the PTX, and gives the number of its kernels."""
    kernels = ptx.kernels(image.read_text())
    architecture = job.target.removeprefix("cuda:")
    log = run(PTXAS, "--verbose", f"-arch={architecture}", image, "-o", f"{image}.cubin")
    frames = re.findall(r"properties for (\w+)\n\s*(\d+) bytes stack frame", log)
    require({name for name, _ in frames} == set(kernels), f"ptxas lists other kernels: {log}")
    if job.is_benchmark:
        spilling = [name for name, size in frames if size != "0"]
        require(not spilling, f"these spill: {spilling}")
    if job.is_aligned:
        narrow = list(narrow_launches(hloom, job, kernels))
        known = int(job.program.stem in NARROW)
        require(len(narrow) == known, f"{known} kernels should have narrow accesses, not {narrow}")
    return len(kernels)


def narrow_launches(hloom: Path, job: Job, kernels: dict[str, str]) -> Iterator[str]:
    """Describes each kernel that moves much contiguous memory in less than whole vectors."""
    report = run(hloom, "inspect", job.program, "--target", job.target)
    launches = set(re.findall(r"(\w+): .*; grid \[(\d+), 1, 1\] of blocks \[(\d+), 1, 1\]", report))
    require({name for name, *_ in launches} == set(kernels), f"other launches: {report}")
    for name, *sizes in sorted(launches):
        blocks, threads = map(int, sizes)
        for group, text in ptx.by_blocks(kernels[name], blocks):
            narrow = ptx.narrow_accesses(text, group[len(group) // 2])
            if len(group) * threads * sum(access.width for access in narrow) >= LARGE_BYTES:
                yield f"{name} has {len(narrow)} like {narrow[0].instruction}"
                break


def check_hsaco(job: Job, image: Path) -> int:
    """Reads the metadata and the instructions of an HSACO, and gives the number of its kernels."""
    architecture = job.target.removeprefix("rocm:")
    notes = run(LLVM / "llvm-readelf", "--notes", "--dyn-syms", "--wide", image)
    code = run(LLVM / "llvm-objdump", "--disassemble", image)
    require(f"amdgcn-amd-amdhsa--{architecture}\n" in notes, "the metadata names another GPU")
    require(not re.search(r"<unknown>|\.long", code), "an instruction cannot be read")

    def field(name: str) -> list[str]:
        return re.findall(rf"^ {{4}}\.{name}: +(\S+)", notes, re.MULTILINE)

    names = field("name")
    descriptors = re.findall(r"OBJECT +GLOBAL .* (\w+)\.kd$", notes, re.MULTILINE)
    functions = re.findall(r"<(\w+)>:$", code, re.MULTILINE)
    require(sorted(names) == sorted(descriptors) == sorted(functions), "the kernels' names differ")
    require(field("wavefront_size") == [str(WARPS[architecture])] * len(names), "a wrong warp")
    frames = zip(names, field("private_segment_fixed_size"), strict=True)
    spilling = [name for name, size in frames if size != "0"]
    require(not (job.is_benchmark and spilling), f"these spill: {spilling}")
    return len(names)


def check(hloom: Path, job: Job) -> int | None:
    """The number of kernels that pass, or else nothing."""
    form = "ptx" if job.target in CUDA else "hsaco"
    with tempfile.TemporaryDirectory() as folder:
        image = Path(folder, f"kernels.{form}")
        try:
            run(hloom, "compile", job.program, "--target", job.target, "--emit", form, "-o", image)
            return check_ptx(hloom, job, image) if form == "ptx" else check_hsaco(job, image)
        except Failure as failure:
            print(f"{job.program.name} for {job.target}: {failure}", flush=True)
            return None


def benchmarks(workloads: Path, folder: Path) -> Iterator[Path]:
    """Writes the program of each workload."""
    sys.path.append(str(workloads.parent))
    for workload in runpy.run_path(str(workloads))["WORKLOADS"]:
        function, inputs, donated = workload.build(np.random.default_rng(0))
        jitted = jax.jit(function, donate_argnums=tuple(donated), keep_unused=True)
        path = folder / f"{workload.name}.mlir"
        with jax.enable_x64(
            any(it.dtype in (np.float64, np.int64, np.complex128) for it in inputs)
        ):
            path.write_text(jitted.lower(*inputs).as_text())
        yield path


def sample(conformance: Path, count: int) -> list[Path]:
    """Files of one program each, evenly spread over the names, which start with their ops'."""
    suites = ("programs", "quantized", "math")
    paths = [path for suite in suites for path in sorted(conformance.glob(f"{suite}/*.mlir"))]
    if not paths:
        sys.exit(f"{conformance} holds no conformance files")
    chosen = paths[:: math.ceil(len(paths) / count)]
    return [path for path in chosen if SEPARATOR not in path.read_text()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("hloom", type=Path)
    add("--workloads", type=Path, nargs="+", default=WORKLOADS)
    add("--targets", nargs="+", choices=CUDA + ROCM, default=[CUDA[0], ROCM[0]], help="for those")
    add("--conformance", type=Path, default=os.environ.get("HLOOM_CONFORMANCE") or None)
    add("--files", type=int, default=120, help="how many of those, for each target in turn")
    args = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = [
            Job(path, target, True, file == WORKLOADS[0])
            for file in args.workloads
            for path in benchmarks(file, Path(folder))
            for target in args.targets
        ]
        for turn, path in enumerate(
            sample(args.conformance, args.files) if args.conformance else []
        ):
            jobs += [Job(path, targets[turn % len(targets)], False) for targets in (CUDA, ROCM)]
        counts = list(pool.map(lambda job: check(args.hloom, job), jobs))
    failed, kernels = counts.count(None), sum(filter(None, counts))
    print(f"{len(jobs) - failed} images of {kernels} kernels passed, {failed} failed")
    return int(failed > 0 or kernels == 0)


if __name__ == "__main__":
    sys.exit(main())
