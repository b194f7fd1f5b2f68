"""Compares hloom's results with XLA's, on the programs of the random-program test.

Usage: compare_random.py [--cases N] [--seed N] [--folder FOLDER]

The test runs first, and leaves each program in FOLDER with its arguments and results. A FOLDER that
holds programs already is compared as it is. The arithmetic is exact, so results must be equal.
Where they are not, XLA is asked again without its known faults, and then StableHLO's interpreter.
"""

import argparse
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import jax
import jax.extend
import numpy as np
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from jaxlib.mlir.passmanager import PassManager
from numpy.typing import NDArray

Arrays = list[NDArray[Any]]
Peer = Callable[[str, Arrays], Arrays]

DTYPES = {
    "i1": "bool",
    "f8E4M3FN": "float8_e4m3fn",
    "bf16": "bfloat16",
    "complex<f32>": "complex64",
    "complex<f64>": "complex128",
}
KINDS = {"i": "int", "ui": "uint", "f": "float"}
TENSOR = re.compile(r"tensor<((?:\d+x)*)(complex<\w+>|\w+)>")
DONATION = re.compile(r" \{(?:tf\.aliasing_output|jax\.buffer_donor)[^}]*\}")
HOLDS_ARRAYS = {"func.func", "stablehlo.while", "stablehlo.case", "stablehlo.if"}


def load(case: Path, prefix: str, types: str) -> Arrays:
    """The arrays that the test saved under this prefix, given the text of their types."""
    arrays = []
    for position, (dims, element) in enumerate(TENSOR.findall(types)):
        kind = element.rstrip("0123456789")
        dtype = DTYPES.get(element) or element.replace(kind, KINDS[kind])
        flat = np.fromfile(case / f"{prefix}{position}.bin", np.dtype(dtype))
        arrays.append(flat.reshape([int(size) for size in dims.split("x")[:-1]]))
    return arrays


def on_xla(text: str, arguments: Arrays, skipped_passes: str = "") -> Arrays:
    jax.config.update("jax_enable_x64", True)
    backend = jax.extend.backend.get_backend("cpu")
    options = jax.extend.backend.get_compile_options(num_replicas=1, num_partitions=1)
    options.executable_build_options.debug_options.xla_disable_hlo_passes = skipped_passes
    executable = backend.compile_and_load(text, backend.devices()[:1], options)
    return [np.asarray(it) for it in executable.execute([jax.device_put(it) for it in arguments])]


def on_plain_xla(text: str, arguments: Arrays) -> Arrays:
    """XLA checks bounds in an index's own type, which can wrap, and its simplifier has faults."""

    def make_plain(op: Any) -> Any:
        if op.name.startswith("stablehlo.") and op.parent.name in HOLDS_ARRAYS:
            with ir.InsertionPoint(op):
                for position, value in enumerate(list(op.operands)):
                    if is_index(op, position):
                        wide = ir.IntegerType.get_signless(64)
                        ty = ir.RankedTensorType.get(value.type.shape, wide)
                        value = stablehlo.convert(ty, value)
                    op.operands[position] = stablehlo.OptimizationBarrierOp([value]).results[0]
        return ir.WalkResult.ADVANCE

    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        module.operation.walk(make_plain)
        return on_xla(str(module), arguments, skipped_passes="algsimp")


def is_index(op: Any, position: int) -> bool:
    """Whether that operand of `op` says where to read or write."""
    return {
        "stablehlo.gather": position == 1,
        "stablehlo.scatter": position == len(op.results),
        "stablehlo.dynamic_slice": position >= 1,
        "stablehlo.dynamic_update_slice": position >= 2,
    }.get(op.name, False)


def on_interpreter(text: str, arguments: Arrays) -> Arrays:
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(text)
        stablehlo.register_stablehlo_passes()
        lowering = "builtin.module(func.func(chlo-legalize-to-stablehlo))"
        PassManager.parse(lowering).run(module.operation)
        results = stablehlo.eval_module(module, [mlir.ir_attribute(it) for it in arguments])
        return [to_array(result) for result in results]


def to_array(dense: Any) -> NDArray[Any]:
    """By way of a program, since the bindings give NumPy only the common types."""
    body = f"%0 = stablehlo.constant {dense}\nreturn %0 : {dense.type}"
    return on_xla(f"func.func @main() -> {dense.type} {{ {body} }}", [])[0]


def difference(case: Path, peer: Peer) -> str | None:
    """Where the results of one program differ from the peer's."""
    text = DONATION.sub("", (case / "program.mlir").read_text())
    parameters, results = text.splitlines()[0].split(" -> ")
    pairs = zip(
        load(case, "result", results), peer(text, load(case, "arg", parameters)), strict=True
    )
    for result, (ours, theirs) in enumerate(pairs):
        if not np.array_equal(ours, theirs):
            index = tuple(np.argwhere(ours != theirs)[0].tolist())
            return f"result {result} at {index} is {ours[index]}, not {theirs[index]}"
    return None


def verdicts(cases: list[Path]) -> Iterator[tuple[Path, str, str | None]]:
    """Compares in another process, since XLA aborts on some programs."""
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(1, context)

    def ask(case: Path, peer: Peer) -> str | None:
        nonlocal pool
        try:
            return pool.submit(difference, case, peer).result()
        except (BrokenProcessPool, jax.errors.JaxRuntimeError) as error:
            pool = ProcessPoolExecutor(1, context)
            return f"no result: {str(error).splitlines()[0]}"

    for case in cases:
        if not (of_xla := ask(case, on_xla)):
            yield case, "equal", None
        elif not ask(case, on_plain_xla):
            yield case, "equal to plain XLA", f"XLA: {of_xla}"
        elif of_interpreter := ask(case, on_interpreter):
            yield case, "different", f"XLA: {of_xla}; the interpreter: {of_interpreter}"
        else:
            yield case, "equal to the interpreter alone", f"XLA: {of_xla}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", default="1000")
    parser.add_argument("--seed", default="1")
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    folder = (options.folder or Path(tempfile.mkdtemp(prefix="hloom-random-"))).resolve()
    if not any(folder.glob("*/program.mlir")):
        settings = {
            "HLOOM_RANDOM_CASES": options.cases,
            "HLOOM_RANDOM_SEED": options.seed,
            "HLOOM_RANDOM_EXPORT": str(folder),
        }
        command = ["cargo", "test", "--test", "hloom", "random::programs_agree"]
        project = Path(__file__).parent.parent
        if subprocess.run(command, cwd=project, env=os.environ | settings, check=False).returncode:
            return 1

    tally: Counter[str] = Counter()
    cases = sorted(result.parent for result in folder.glob("*/result0.bin"))
    for case, verdict, reason in verdicts(cases):
        tally[verdict] += 1
        if reason:
            print(f"{case}: {verdict}: {reason}", flush=True)
    print(", ".join(f"{count} {verdict}" for verdict, count in tally.most_common()))
    return int(tally["different"] > 0 or tally["equal"] == 0)


if __name__ == "__main__":
    sys.exit(main())
