"""Runs the same code on both platforms, or in a new process."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import jax
import numpy as np

T = TypeVar("T")


def on_both(action: Callable[[], T]) -> tuple[T, T]:
    """What `action` gives on hloom and on XLA, with its arrays on the host."""

    def on(platform: str) -> Any:
        with jax.default_device(jax.devices(platform)[0]):
            result = action()
        arrays = [leaf for leaf in jax.tree.leaves(result) if isinstance(leaf, jax.Array)]
        assert all(device.platform == platform for it in arrays for device in it.devices())
        return jax.device_get(result)

    return on("hloom"), on("cpu")


def assert_close(ours: Any, theirs: Any, tolerance: float) -> None:
    """Integers are equal, and floats within `tolerance` of each one's size plus their mean size."""
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for (path, got), want in zip(
        jax.tree.leaves_with_path(ours), jax.tree.leaves(theirs), strict=True
    ):
        got, want, where = np.asarray(got), np.asarray(want), jax.tree_util.keystr(path)
        assert (got.dtype, got.shape) == (want.dtype, want.shape), where
        if not jax.dtypes.issubdtype(want.dtype, np.inexact):
            np.testing.assert_array_equal(got, want, where)
            continue
        wide = np.complex128 if np.iscomplexobj(want) else np.float64
        sizes = np.abs(want.astype(wide)[np.isfinite(want)])
        slack = tolerance * float(sizes.mean()) if sizes.size else 0
        np.testing.assert_allclose(
            got.astype(wide), want.astype(wide), tolerance, slack, err_msg=where
        )


def environment(**variables: str) -> dict[str, str]:
    return os.environ | variables


def python(code: str, *arguments: str | Path, **variables: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=environment(**variables), capture_output=True, text=True)


def command(entry: str, *arguments: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs `hloom` or `hloom_opt` as the wheel's scripts do."""
    return python(f"from jax_plugins.hloom._library import {entry}; exit({entry}())", *arguments)
