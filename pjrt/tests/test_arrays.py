"""Arrays on their way to and from the plugin, and their donation."""

import gc
import weakref
from typing import Any

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest

TYPES: list[Any] = [
    *[bool, np.int8, np.uint16, np.int32, np.uint64, np.float16, np.float64, np.complex128],
    *[ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float4_e2m1fn, ml_dtypes.int4],
]

add_in_place = jax.jit(jnp.add, donate_argnums=0)


def aligned(count: int, offset: int = 0) -> np.ndarray:
    """The numbers up to `count`, at `offset` bytes from a multiple of 64."""
    raw = np.zeros(4 * count + 128, np.uint8)
    array = raw[-raw.ctypes.data % 64 + offset :][: 4 * count].view(np.float32)
    array[:] = np.arange(count)
    return array


@pytest.mark.parametrize("dtype", TYPES)
def test_arrays_of_any_type_and_strides_come_back(dtype: Any) -> None:
    whole = (np.arange(24).reshape(2, 3, 4) % 7 - 3).astype(dtype)
    spread = np.broadcast_to(whole[0, 0], (5, 4))
    with jax.enable_x64():
        for array in whole, whole.T, whole[::-1, :, ::2], whole[:0], whole[1, 1, 1], spread:
            held = jax.device_put(array)
            assert held.device.platform == "hloom"
            np.testing.assert_array_equal(np.asarray(held), array, strict=True)


def test_aligned_memory_is_shared_until_the_array_is_gone() -> None:
    array = aligned(1000)
    held, alive = jax.device_put(array), weakref.ref(array.base)
    assert held.unsafe_buffer_pointer() == array.ctypes.data == np.asarray(held).ctypes.data
    del array
    gc.collect()
    assert alive() is not None
    del held
    jax.device_put(0)  # JAX lets go of Python's objects on a later call
    gc.collect()
    assert alive() is None


def test_other_memory_is_copied() -> None:
    array = aligned(1000, offset=4)
    held = jax.device_put(array)
    array[:] = 0
    assert np.asarray(held)[999] == 999


def test_a_donated_array_is_deleted_and_its_memory_used_again() -> None:
    x = jnp.arange(1000.0)
    address = x.unsafe_buffer_pointer()
    y = add_in_place(x, 1.0)
    assert x.is_deleted() and y.unsafe_buffer_pointer() == address
    np.testing.assert_array_equal(y, np.arange(1000.0) + 1)
    with pytest.raises((RuntimeError, ValueError), match="deleted"):
        add_in_place(x, 1.0)


def test_donation_overwrites_nothing_that_is_still_seen() -> None:
    source, x, twice = aligned(1000), jnp.arange(1000.0), jnp.arange(1000.0)
    view = np.asarray(x)
    for donated in jax.device_put(source), x:
        np.testing.assert_array_equal(add_in_place(donated, 1.0), np.arange(1000.0) + 1)
    for seen in source, view:
        np.testing.assert_array_equal(seen, np.arange(1000.0))
    mirrored = jax.jit(lambda a, b: a + b[::-1], donate_argnums=0)(twice, twice)
    np.testing.assert_array_equal(mirrored, np.full(1000, 999.0))


def test_arrays_move_between_devices_and_platforms() -> None:
    x = jax.device_put(np.arange(5.0))
    for device in jax.devices()[2], jax.devices("cpu")[0], jax.devices()[1]:
        x = jax.device_put(x, device) * 2
        assert x.device == device
    np.testing.assert_array_equal(x, np.arange(5.0) * 8)


def test_memory_is_accounted_for() -> None:
    x = np.ones(1000, np.float32)
    stats: Any = add_in_place.lower(x, x).compile().memory_analysis()
    sizes = stats.argument_size_in_bytes, stats.output_size_in_bytes, stats.alias_size_in_bytes
    assert sizes == (8000, 4000, 4000)


def test_an_absurd_array_is_an_error() -> None:
    with pytest.raises((RuntimeError, ValueError), match="RESOURCE_EXHAUSTED"):
        jnp.ones((1 << 30, 1 << 20)).block_until_ready()
