"""hloom has each op and each CPU target that this jaxlib has, also where JAX does not help it."""

import importlib
import pkgutil
import re
from pathlib import Path

import jax
import jaxlib.cpu
from jax._src import xla_bridge
from jaxlib import _jax
from jaxlib.mlir.dialects import chlo, stablehlo
from support import command

SEPARATOR = "\n// -----\n"


def test_the_version_of_stablehlo() -> None:
    ours = xla_bridge.backend_stablehlo_version(jax.devices("hloom")[0].client)
    assert ours and list(ours) >= [int(it) for it in stablehlo.get_current_version().split(".")]


def test_ops(tmp_path: Path) -> None:
    classes = [*vars(stablehlo).values(), *vars(chlo).values()]
    names = {it.OPERATION_NAME for it in classes if hasattr(it, "OPERATION_NAME")}
    assert {"stablehlo.add", "chlo.erf"} <= names

    cases = (f'"{name}"() : () -> ()' for name in [*names, "stablehlo.absent"])
    (tmp_path / "ops.mlir").write_text(SEPARATOR.join(cases))
    errors = command("hloom_opt", "--split-input-file", tmp_path / "ops.mlir").stderr
    assert re.findall("unregistered operation '(.*?)'", errors) == ["stablehlo.absent"]


def test_cpu_targets(tmp_path: Path) -> None:
    jax.devices("cpu")
    names = set(_jax.custom_call_targets("Host"))
    for module in pkgutil.iter_modules(jaxlib.cpu.__path__):
        names |= set(importlib.import_module(f"jaxlib.cpu.{module.name}").registrations())
    # Python's callbacks mean nothing outside JAX, and other tests register targets of their own.
    names = {name for name in names if not re.search("python_cpu_callback|^scale_for", name)}
    assert {"lapack_sgetrf_ffi", "cpu_csr_sparse_dense_ffi"} <= names

    # A target that is there refuses these operands at worst.
    cases = (
        f"""func.func @main() {{
          %x = stablehlo.constant dense<1.0> : tensor<f32>
          %y = stablehlo.custom_call @{name}(%x) {{has_side_effect = true}}
            : (tensor<f32>) -> tensor<f32>
          return
        }}"""
        for name in [*names, "absent"]
    )
    (tmp_path / "targets.mlir").write_text(SEPARATOR.join(cases))
    report = command("hloom", "check", tmp_path / "targets.mlir").stdout
    assert re.findall("no handler is registered for the custom call `(.*?)`", report) == ["absent"]
