"""Checks hloom's reader of portable artifacts against StableHLO's own, which jaxlib holds.

Usage: compare_vhlo.py PATH_TO_HLOOM_OPT FILE_OR_FOLDER...
       compare_vhlo.py --samples FOLDER

jaxlib writes each case, and some programs of JAX, at several versions of StableHLO. hloom must find
in each artifact the program that jaxlib finds. What a version cannot express is skipped.
`--samples` writes the artifacts that the Rust tests read instead.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from compare_syntax import SEPARATOR, cases_in
from jax.interpreters import mlir
from jaxlib.mlir.dialects import stablehlo

EMPTY_WINDOW = "stride = [], pad = [], lhs_dilate = [], rhs_dilate = [], reverse = []"
SHARDING_RULE = re.compile(r'(?<=sdy.sharding_rule = ")[^"]*')
SMALL_FLOATS = (
    "float8_e5m2 float8_e4m3 float8_e4m3fn float8_e5m2fnuz float8_e4m3fnuz float8_e4m3b11fnuz "
    "float8_e3m4 float8_e8m0fnu float4_e2m1fn"
)
VERSIONS = ["1.0.0", "1.5.0", "1.9.0", "1.13.7", stablehlo.get_current_version()]


def sample(x: jax.Array) -> jax.Array:
    mask = np.arange(12) % 3 == 0
    rows = jax.lax.fori_loop(0, 2, lambda i, x: x.at[i].add(x[i + 1]), x)
    return jnp.sort(jnp.where(mask.reshape(3, 4), rows, -rows) @ x.T).sum(0) + jnp.exp(x[0, 0])


def exported_sample() -> jax.export.Exported:
    # Locations name the file without its folder.
    jax.config.update("jax_hlo_source_file_canonicalization_regex", ".*/")
    return jax.export.export(jax.jit(sample))(np.zeros((3, 4), np.float32))


def exports() -> Iterator[jax.export.Exported]:
    """Programs with what only JAX writes: Shardy's ops, LAPACK calls and unknown dimensions."""
    mesh = jax.sharding.Mesh(jax.devices()[:1], "x")
    split = jax.P("x")

    def sharded(x: jax.Array) -> Any:
        x = jax.lax.with_sharding_constraint(x, jax.NamedSharding(mesh, split))
        total = jax.shard_map(
            lambda x: jax.lax.psum(x, "x"), mesh=mesh, in_specs=split, out_specs=jax.P()
        )
        return total(x)

    def export(function: Any, shape: Any, dtype: Any = np.float32) -> jax.export.Exported:
        return jax.export.export(jax.jit(function))(jax.ShapeDtypeStruct(shape, dtype))

    yield exported_sample()
    for dtype in (np.float32, np.uint8, jnp.bfloat16, np.complex64, *SMALL_FLOATS.split()):
        yield export(sharded, (4,), dtype)
    yield export(lambda x: (jnp.linalg.qr(x), jax.lax.top_k(x, 2)), (3, 3))
    yield export(lambda x: jax.random.normal(jax.random.key(x), (3,)), (), np.int32)
    yield export(lambda x: jnp.cumsum(x[1:]).reshape(-1, 1), jax.export.symbolic_shape("n + 1"))


def serialized(text: str, version: str) -> bytes | None:
    """The artifact of a program, unless jaxlib refuses it or the version lacks a part of it."""
    try:
        module = mlir.ir.Module.parse(text)
        return bytes(stablehlo.serialize_portable_artifact(module, version, "sdy." in text))
    except (mlir.ir.MLIRError, ValueError):
        return None


def read(opt: str, program: bytes) -> str:
    """What hloom finds in a program, or its error."""
    done = subprocess.run([opt], input=program, capture_output=True)
    return (done.stdout or done.stderr).decode()


def main(opt: str, *paths: str) -> int:
    trials = [(f"export {at}", it.mlir_module_serialized) for at, it in enumerate(exports())]
    with mlir.make_ir_context() as context:
        context.attach_diagnostic_handler(lambda _: True)
        for name, case in cases_in(paths):
            artifacts = ((version, serialized(case, version)) for version in VERSIONS)
            trials += [(f"{name}, at {version}", it) for version, it in artifacts if it]
        texts = [str(stablehlo.deserialize_portable_artifact(context, it)) for _, it in trials]
    # jaxlib keeps the empty lists of a window without axes, which are the defaults.
    source = f"\n{SEPARATOR}\n".join(texts).replace(EMPTY_WINDOW, "")
    expected = subprocess.check_output([opt, "--split-input-file"], input=source, text=True)
    # The partitioner has its own rules, so the reader leaves those of custom calls undecoded.
    expected = SHARDING_RULE.sub("", expected)

    failed = 0
    for (name, artifact), wanted in zip(trials, expected.split(SEPARATOR), strict=True):
        found = read(opt, artifact)
        if found.strip() != wanted.strip():
            print(f"{name}: hloom reads\n{found}\ninstead of\n{wanted}")
            failed += 1
    print(f"{len(trials) - failed} agree, {failed} differ")
    return int(failed > 0)


def write_samples(folder: Path) -> None:
    exported = exported_sample()
    (folder / "sample.export").write_bytes(exported.serialize())
    with mlir.make_ir_context():
        artifact = serialized(exported.mlir_module(), VERSIONS[0])
    assert artifact, "the sample is within the oldest version"
    (folder / "sample-1.0.vhlo").write_bytes(artifact)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--samples", folder]:
            write_samples(Path(folder))
        case [opt, *paths] if paths:
            sys.exit(main(opt, *paths))
        case _:
            sys.exit(__doc__)
