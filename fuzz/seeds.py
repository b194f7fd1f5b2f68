#!/usr/bin/env python3
"""Fill fuzz/corpus with the project's test programs in each format, and with small arrays.

Usage: seeds.py HLOOM
"""

import io
import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from jax._src.lib import _jax
from jax.interpreters import mlir

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT / "scripts"))
from compare_syntax import cases_in  # noqa: E402
from compare_vhlo import VERSIONS, serialized  # noqa: E402

LONGEST = 2500


def save(target: str, seeds: Iterable[bytes | None]) -> None:
    folder = ROOT / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    for seed in filter(None, seeds):
        (folder / f"seed-{zlib.crc32(seed):08x}").write_bytes(seed)


def programs(pattern: str) -> list[str]:
    cases = cases_in(str(folder) for folder in sorted(ROOT.glob(pattern)))
    texts = [re.sub(r"(?m)^\s*//.*\n", "", text) for _, text in cases]
    return [text for text in texts if len(text) <= LONGEST]


def without_checks(text: str) -> str:
    return re.sub(r"(?s)\bcheck\.expect.*?tensor<[^\n]*\n", "\n", text)


def save_as_hlo(text: str) -> None:
    """In a process of its own, because XLA aborts on some programs."""
    if os.fork() == 0:
        try:
            os.close(sys.stderr.fileno())
            save("hlo", [_jax.mlir.mlir_module_to_xla_computation(text).as_hlo_text(True).encode()])
        finally:
            os._exit(0)
    os.wait()


def arrays() -> Iterator[bytes]:
    values = np.arange(6).reshape(2, 3)
    for array in [
        *(values.astype(kind) for kind in ("<f4", ">i2", "?", "<c8", "<f2", ">u8")),
        np.asfortranarray(values),
        np.zeros((2, 0), "V2"),
        np.array(1.5),
    ]:
        for write in (np.save, np.savez, np.savez_compressed):
            write(file := io.BytesIO(), array)
            yield file.getvalue()
    entries = {
        "a": {"dtype": "BF16", "shape": [2, 2], "data_offsets": [0, 8]},
        "b": {"dtype": "BOOL", "shape": [0, 3], "data_offsets": [8, 8]},
    }
    header = json.dumps(entries).encode()
    yield len(header).to_bytes(8, "little") + header + bytes(8)


def artifacts(hloom: str, texts: list[str]) -> Iterator[bytes]:
    """Whole files, and their manifests alone."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "seed.hloom")
        for text, target in zip(texts, ["cpu", "cuda:sm_90"] * len(texts), strict=False):
            command = [hloom, "compile", "-", "--target", target, "-o", str(path)]
            if subprocess.run(command, input=text.encode(), capture_output=True).returncode == 0:
                yield (file := path.read_bytes())
                yield file[56:][: int.from_bytes(file[24:32], "little")]


def main(hloom: str) -> None:
    texts = programs("tests/passes/*") + programs("tests/programs/*")
    save("mlir", (text.encode() for text in texts))
    save("compile", (text.encode() for text in texts))
    plain = [without_checks(text) for text in texts]
    for text in plain:
        save_as_hlo(text)
    save("hlo", (path.read_bytes() for path in ROOT.glob("tests/passes/hlo/*.hlo")))
    with mlir.make_ir_context() as context:
        context.attach_diagnostic_handler(lambda _: True)
        save("vhlo", map(serialized, plain, list(VERSIONS) * len(plain)))
    save("vhlo", (path.read_bytes() for path in ROOT.glob("tests/files/sample*")))
    save("arrays", arrays())
    save("artifact", artifacts(hloom, programs("tests/passes/[ae]*")[::2]))


if __name__ == "__main__":
    main(*sys.argv[1:])
