#!/usr/bin/env python3
"""Compare sharded programs on hloom's plugin and on XLA: collectives, memory and speed.

Each platform runs in processes of its own. A collective counts with the larger of its operand and
its result, on one device. Memory is the arguments, results and temporaries of one device.
"""

import argparse
import ctypes
import json
import math
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax._src import distributed, xla_bridge
from jax.sharding import AbstractMesh, AxisType, Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxlib import _jax

DEVICES, SAMPLE_S = 8, 1.0
LAYERS, WIDTH, HEADS, BATCH, TOKENS, WORDS, GRID = 2, 256, 8, 16, 128, 1024, 2048
REDUCED_FLOATS = 16 << 20
LAUNCHER = (
    "mpiexec.openmpi -n 2 --allow-run-as-root --oversubscribe --bind-to none"
    " --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo"
)
COLLECTIVE = re.compile(
    r"= (.*?) (all-reduce|all-gather|reduce-scatter|all-to-all|collective-permute)\(.*"
)

# A function that gives its first argument anew, its arguments, and how they lie on the mesh.
Program = tuple[Callable[..., Any], tuple[Any, ...], tuple[Any, ...]]


def loss(weights: dict[str, Any], tokens: jax.Array) -> jax.Array:
    x = weights["table"][tokens]
    for layer in weights["layers"]:
        normal = jax.nn.standardize(x) * layer["scale"]
        q, k, v = (jnp.einsum("btd,dhk->bthk", normal, layer[name]) for name in "qkv")
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x += jnp.einsum("bthk,hkd->btd", mixed, layer["out"])
        x += jax.nn.gelu(jax.nn.standardize(x) @ layer["up"]) @ layer["down"]
    odds = jax.nn.log_softmax(x @ weights["table"].T)
    return -jnp.take_along_axis(odds, jnp.roll(tokens, -1, 1)[..., None], -1).mean()


def train(weights: dict[str, Any], tokens: jax.Array) -> Any:
    return jax.tree.map(lambda w, g: w - 0.01 * g, weights, jax.grad(loss)(weights, tokens))


def transformer(strategy: str, batch: int = BATCH, width: int = WIDTH) -> Program:
    # Each weight's shape, and the dimension that tensor parallelism cuts.
    layer = {name: ((width, HEADS, width // HEADS), 1) for name in "qkv"} | {
        "out": ((HEADS, width // HEADS, width), 0),
        "up": ((width, 4 * width), 1),
        "down": ((4 * width, width), 0),
        "scale": ((width,), None),
    }

    def each(make: Callable[[tuple[int, ...], int | None], Any]) -> dict[str, Any]:
        layers = [{name: make(*it) for name, it in layer.items()} for _ in range(LAYERS)]
        return {"table": make((WORDS, width), None), "layers": layers}

    def spec(shape: tuple[int, ...], cut: int | None) -> P:
        dim = {"data": None, "tensor": cut, "fully": shape.index(width)}[strategy]
        return P() if dim is None else P(*[None] * dim, "x")

    random = np.random.default_rng(0)
    weights = each(lambda shape, _: random.standard_normal(shape, np.float32) / 16)
    tokens = random.integers(WORDS, size=(batch, TOKENS), dtype=np.int32)
    return train, (weights, tokens), (each(spec), P() if strategy == "tensor" else P("x"))


def stencil() -> Program:
    def diffuse(u: jax.Array) -> jax.Array:
        for _ in range(4):
            around = sum(jnp.roll(u, shift, axis) for shift in (1, -1) for axis in (0, 1))
            u = 0.6 * u + 0.1 * around
        return u

    return diffuse, (np.random.default_rng(0).random((GRID, GRID), np.float32),), (P("x"),)


PROGRAMS: dict[str, Callable[[], Program]] = {
    "data-parallel": partial(transformer, "data"),
    "tensor-parallel": partial(transformer, "tensor"),
    "fully-sharded": partial(transformer, "fully"),
    "stencil": stencil,
}


def lower(program: Program, mesh: Any) -> Any:
    function, arguments, specs = program
    shardings = jax.tree.map(partial(NamedSharding, mesh), specs)
    types = jax.tree.map(
        lambda it, sharding: jax.ShapeDtypeStruct(it.shape, it.dtype, sharding=sharding),
        arguments,
        shardings,
    )
    traced = jax.jit(function, out_shardings=shardings[0]).trace(*types)
    return traced.lower(lowering_platforms=("cpu",) if isinstance(mesh, AbstractMesh) else None)


def median_ms(call: Callable[[], Any], calls: int | None = None) -> float:
    """Several processes must agree on the number of `calls`."""
    call()
    times: list[float] = []
    while len(times) < (calls or 5) or (calls is None and sum(times) < SAMPLE_S):
        start = time.perf_counter()
        jax.block_until_ready(call())
        times.append(time.perf_counter() - start)
    return 1e3 * float(np.median(times))


def collective_bytes(text: str) -> int:
    """From hloom's report, or from XLA's HLO."""
    total = sum(map(int, re.findall(r"for each device: (\d+) bytes", text)))
    for found in COLLECTIVE.finditer(text):
        shapes = re.findall(r"[a-z]+(\d*)\[([\d,]*)\]", found[1])
        size = sum(int(b or 8) // 8 * math.prod(map(int, re.findall(r"\d+", d))) for b, d in shapes)
        total += size * (jax.device_count() if found[2] == "reduce-scatter" else 1)
    return total


def measure(name: str) -> dict[str, float]:
    program, mesh = PROGRAMS[name](), Mesh(np.array(jax.devices()), ("x",))
    compiled = lower(program, mesh).compile()
    arguments = jax.tree.map(
        lambda it, spec: jax.make_array_from_callback(
            it.shape, NamedSharding(mesh, spec), it.__getitem__
        ),
        *program[1:],
    )
    memory, results = compiled.memory_analysis(), jax.tree.leaves(compiled(*arguments))
    return {
        "ms": median_ms(lambda: compiled(*arguments), 9 if jax.process_count() > 1 else None),
        "memory": sum(
            getattr(memory, f"{it}_size_in_bytes") for it in ("argument", "output", "temp")
        ),
        "collectives": collective_bytes(compiled.as_text()),
        "check": sum(float(np.abs(it.addressable_data(0)).sum(dtype=float)) for it in results),
    }


def measure_all_reduce() -> dict[str, float]:
    """hloom's, and that of the MPI which it has started."""
    mesh = Mesh(np.array(jax.devices()), ("x",))
    own = np.ones(REDUCED_FLOATS, np.float32)
    x = jax.make_array_from_process_local_data(NamedSharding(mesh, P("x")), own)
    total = partial(jax.lax.psum, axis_name="x")
    reduce = jax.jit(jax.shard_map(total, mesh=mesh, in_specs=P("x"), out_specs=P()))
    mpi, result = ctypes.CDLL("libmpi.so.40"), np.zeros_like(own)
    names = ("ompi_mpi_float", "ompi_mpi_op_sum", "ompi_mpi_comm_world")
    handles = [ctypes.byref(ctypes.c_char.in_dll(mpi, name)) for name in names]
    theirs = partial(mpi.MPI_Allreduce, own.ctypes, result.ctypes, own.size, *handles)
    times = {"ms": median_ms(lambda: reduce(x), 15), "mpi_ms": median_ms(theirs, 15)}
    np.testing.assert_array_equal(reduce(x).addressable_data(0), result)
    return times


def serve(name: str, address: str | None) -> None:
    rank = int(os.environ["OMPI_COMM_WORLD_RANK"]) if address else 0
    if address:
        jax.distributed.initialize(
            address,
            2,
            rank,
            cluster_detection_method="deactivate",
            coordinator_bind_address=address,
        )
        if os.environ["JAX_PLATFORMS"] == "cpu":
            gloo = _jax.make_gloo_tcp_collectives(distributed.global_state.client, "127.0.0.1")
            xla_bridge.register_backend_factory("cpu", partial(xla_bridge.make_cpu_client, gloo))
    figures = measure_all_reduce() if name == "all-reduce" else measure(name)
    if rank == 0:
        print(json.dumps(figures))


def run(name: str, platform: str, devices: int, is_pair: bool = False) -> dict[str, float]:
    command = [sys.executable, __file__, "--serve", name]
    if is_pair:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"127.0.0.1:{probe.getsockname()[1]}"
        command = [*LAUNCHER.split(), *command, "--address", address]
    settings = {"JAX_PLATFORMS": platform, "JAX_NUM_CPU_DEVICES": str(devices // (1 + is_pair))}
    printed = subprocess.check_output(command, env=os.environ | settings, text=True)
    return dict(json.loads(printed.splitlines()[-1]))


def best_of_both(name: str, devices: int, is_pair: bool, count: int) -> list[dict[str, float]]:
    rounds = [[run(name, it, devices, is_pair) for it in ("cpu", "hloom")] for _ in range(count)]
    xla, ours = (min(own, key=lambda it: it["ms"]) for own in zip(*rounds, strict=True))
    np.testing.assert_allclose(ours["check"], xla["check"], rtol=1e-5)
    return [xla, ours]


def inspect(hloom: Path, program: Program, devices: int) -> tuple[float, dict[str, int]]:
    """The seconds that it takes to compile, and the bytes of one device by what they are for."""
    with tempfile.NamedTemporaryFile("w", suffix=".mlir") as file:
        print(
            lower(program, AbstractMesh((devices,), ("x",), (AxisType.Auto,))).as_text(),
            file=file,
            flush=True,
        )
        start = time.perf_counter()
        report = subprocess.check_output([hloom, "inspect", file.name], text=True)
    sizes = {use: int(size) for size, use in re.findall(r"(\d+) bytes of (\w+)", report)}
    return time.perf_counter() - start, sizes | {"collectives": collective_bytes(report)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hloom", type=Path, default=Path("target/release/hloom"))
    parser.add_argument("--only", default="", help="the rows whose names have this")
    parser.add_argument("--rounds", type=int, default=3, help="each platform gets its best")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--address", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        return serve(options.serve, options.address)

    print("| Program | XLA ms | hloom ms | Speed | Bytes of collectives | Memory |")
    for name, is_pair in [*((it, False) for it in PROGRAMS), ("data-parallel", True)]:
        title, devices = (f"{name}, two processes", 2) if is_pair else (name, DEVICES)
        if options.only in title:
            xla, ours = best_of_both(name, devices, is_pair, options.rounds)
            cells = [f"{it['ms']:.1f}" for it in (xla, ours)] + [f"{xla['ms'] / ours['ms']:.2f}x"]
            cells += [f"{ours[it] / xla[it]:.2f}x" for it in ("collectives", "memory")]
            print("|", " | ".join([title, *cells]), "|", flush=True)
    if options.only in "all-reduce":
        times = run("all-reduce", "hloom", 2, is_pair=True)
        share = times["mpi_ms"] / times["ms"]
        print(f"all-reduce of 64 MB: {times['ms']:.1f} ms, {share:.0%} of MPI's own speed")
    if options.only in "compile":
        for devices in (DEVICES, 1024):
            program = transformer("fully", batch=1024, width=1024)
            seconds, sizes = inspect(options.hloom, program, devices)
            print(f"compile for {devices} devices: {seconds:.2f} s; bytes of each: {sizes}")


if __name__ == "__main__":
    main()
