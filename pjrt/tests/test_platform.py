"""How the platform is chosen, each time in a new process, and the commands in the library."""

from pathlib import Path

import pytest
from support import command, python

TRANSFORMER = Path(__file__).parents[2] / "examples" / "transformer.mlir"


def test_hloom_is_offered_quietly_and_is_not_the_default() -> None:
    code = "import jax; print(jax.default_backend(), jax.devices('hloom')[0])"
    done = python(code, JAX_PLATFORMS="")
    assert (done.stdout, done.stderr) == ("cpu hloom:0\n", "")


def test_an_untested_jax_and_an_unknown_device_are_named() -> None:
    done = python("import jax; jax.__version__ = '9.9'; jax.devices()", HLOOM_DEVICE="abacus")
    assert "not with 9.9" in done.stderr and "there is no platform `abacus`" in done.stderr


@pytest.mark.parametrize(
    ("version", "warns"),
    [
        ("0.10.1", True),
        ("0.10.2", False),
        ("0.11.2", False),
        ("0.12.9.dev1", False),
        ("0.13.0", True),
    ],
)
def test_only_a_jax_outside_the_range_is_warned_of(version: str, warns: bool) -> None:
    done = python(f"import jax; jax.__version__ = '{version}'; jax.devices()")
    assert done.returncode == 0 and (f"not with {version}" in done.stderr) == warns


def test_an_emulated_gpu() -> None:
    code = "import jax.numpy as jnp; x = jnp.arange(4.0) * 2; print(x, x.device.device_kind)"
    done = python(code, HLOOM_DEVICE="gpu-emu")
    assert done.stdout.startswith("[0. 2. 4. 6.] hloom") and "cpu" not in done.stdout, done.stderr


def test_a_second_process_finds_the_program_in_the_cache(tmp_path: Path) -> None:
    def entries() -> list[int]:
        code = "import jax; print(jax.jit(lambda x: x * 3)(2.0))"
        done = python(code, HLOOM_CACHE_DIR=str(tmp_path), HLOOM_CACHE_LIMIT="1M")
        assert done.stdout == "6.0\n", done.stderr
        # A miss would replace the file.
        return [entry.stat().st_ino for entry in tmp_path.glob("*.hloom")]

    first = entries()
    assert first and entries() == first


@pytest.mark.parametrize(
    ("entry", "arguments", "status", "text"),
    [
        ("hloom", ["run", "absent.mlir"], 1, "absent.mlir"),
        ("hloom", ["walk"], 2, "Usage"),
        ("hloom_opt", [TRANSFORMER], 0, "stablehlo.dot_general"),
    ],
)
def test_commands(entry: str, arguments: list[str], status: int, text: str) -> None:
    done = command(entry, *arguments)
    assert done.returncode == status and text in done.stdout + done.stderr
