"""The checks for a GPU, on the emulated one."""

import subprocess
import sys

import on_gpu
import pytest
from support import environment

SLOW = {on_gpu.the_gradient_of_attention_is_right: pytest.mark.slow}


@pytest.mark.parametrize(
    "name", [pytest.param(check.__name__, marks=SLOW.get(check, ())) for check in on_gpu.CHECKS]
)
def test_on_the_emulator(name: str) -> None:
    command = [sys.executable, on_gpu.__file__, name]
    variables = environment(HLOOM_DEVICE="gpu-emu", JAX_NUM_CPU_DEVICES="1")
    done = subprocess.run(command, env=variables, capture_output=True, text=True)
    assert done.stdout == f"{name}: passed\n", done.stdout + done.stderr
