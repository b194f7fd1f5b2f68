"""Calls out of a program: into Python, and into handlers written for XLA's FFI."""

import ctypes
import subprocess
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify, io_callback

X = np.arange(6, dtype=np.float32).reshape(2, 3)


def test_pure_callback() -> None:
    def host(x: Any, empty: Any) -> Any:
        return np.asarray(x).T * 2, np.asarray(x) > 2, empty

    @jax.jit
    def call(x: jax.Array) -> Any:
        return jax.pure_callback(host, (x.T, x > 0, x[:0]), x + 1, x[:0])

    for got, want in zip(call(X), host(X + 1, X[:0]), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_ordered_callbacks_keep_their_order() -> None:
    seen: list[int] = []

    def note(value: Any) -> np.int32:
        seen.append(int(value))
        return np.int32(len(seen))

    @jax.jit
    def count(start: jax.Array) -> jax.Array:
        def body(_: int, value: jax.Array) -> jax.Array:
            return value + io_callback(note, value, value, ordered=True)

        return jax.lax.fori_loop(0, 3, body, start)

    assert count(count(np.int32(10))) == 31
    jax.effects_barrier()
    assert seen == [10, 11, 13, 16, 20, 25]


def test_debug_print(capsys: pytest.CaptureFixture[str]) -> None:
    @jax.jit
    def talk(x: jax.Array) -> None:
        jax.debug.print("hello", ordered=True)
        jax.debug.print("sum {}", x.sum(), ordered=True)
        jax.lax.cond(x[0, 0] > 0, lambda: jax.debug.print("never"), lambda: None)

    talk(X)
    jax.effects_barrier()
    assert capsys.readouterr().out == "hello\nsum 15.0\n"


def test_a_failing_callback_is_an_error_that_leaves_hloom_usable() -> None:
    def fail(x: Any) -> Any:
        raise ValueError("no luck")

    with pytest.raises(RuntimeError, match="no luck"):
        jax.pure_callback(fail, X, X).block_until_ready()
    with pytest.raises(RuntimeError, match="Incorrect output shape"):
        jax.pure_callback(np.transpose, X, X).block_until_ready()
    assert jnp.sum(X) == 15


def test_checkify() -> None:
    error, _ = jax.jit(checkify.checkify(jnp.log, checkify.float_checks))(-X)
    assert "nan generated" in str(error.get())


@pytest.fixture(scope="module")
def handlers(tmp_path_factory: pytest.TempPathFactory) -> ctypes.CDLL:
    library, source = (
        tmp_path_factory.mktemp("ffi") / "scale.so",
        Path(__file__).with_name("scale.c"),
    )
    command = ["cc", "-shared", "-fPIC", "-I", jax.ffi.include_dir(), source, "-o", library]
    subprocess.run(list(map(str, command)), check=True)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize("platform", ["cpu", "hloom"])
def test_ffi_target(handlers: ctypes.CDLL, platform: str) -> None:
    name = f"scale_for_{platform}"
    jax.ffi.register_ffi_target(name, jax.ffi.pycapsule(handlers.scale), platform)

    def scale(x: jax.Array) -> Any:
        return jax.ffi.ffi_call(name, x)(x, factor=np.float32(3))

    scaled = jax.jit(lambda x: jax.lax.platform_dependent(x, cpu=scale, cuda=jnp.negative))(X)
    assert scaled.device.platform == "hloom"
    np.testing.assert_array_equal(scaled, X * 3)


def test_a_target_with_no_handler_is_an_error_that_consumes_nothing() -> None:
    x = jnp.arange(3.0)
    with pytest.raises(RuntimeError, match="no handler is registered for the custom call `absent`"):
        jax.jit(lambda x: jax.ffi.ffi_call("absent", x)(x), donate_argnums=0)(x)
    np.testing.assert_array_equal(x, [0, 1, 2])
