"""Programs on several devices."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from support import assert_close

X = np.arange(32, dtype=np.float32).reshape(4, 8)


def mesh(platform: str = "hloom") -> Mesh:
    return Mesh(np.array(jax.devices(platform)[::-1]).reshape(2, 2), ("rows", "columns"))


def test_pmap_with_collectives_and_keys() -> None:
    def each(x: jax.Array, shared: jax.Array, key: jax.Array) -> Any:
        shifted = lax.ppermute(x, "i", [(i, (i + 1) % 4) for i in range(4)])
        own = shifted + lax.axis_index("i") + jax.random.uniform(key)
        return own, lax.all_gather(x, "i"), lax.psum(x * shared, "i")

    def run(platform: str) -> Any:
        with jax.default_device(jax.devices(platform)[0]):
            keys = jax.random.split(jax.random.key(0), 4)
        axes: Any = {"in_axes": (0, None, 0), "out_axes": (0, 1, None)}
        results = jax.pmap(each, "i", backend=platform, **axes)(X, X[1], keys)
        assert results[0].devices() == set(jax.devices(platform))
        return jax.device_get(results)

    assert_close(run("hloom"), run("cpu"), 1e-6)


def test_pmap_takes_and_donates_its_own_results() -> None:
    double = jax.pmap(lambda x: x * 2, donate_argnums=0)
    once = double(X)
    twice = double(once)
    assert once.is_deleted()
    np.testing.assert_array_equal(twice, X * 4)


def test_shard_maps_in_a_row_and_replicated_work() -> None:
    def run(platform: str) -> Any:
        def by(body: Any, in_specs: Any, out_specs: P) -> Any:
            return jax.shard_map(body, mesh=mesh(platform), in_specs=in_specs, out_specs=out_specs)

        @jax.jit
        def both(x: jax.Array) -> Any:
            summed = by(lambda x: lax.psum(x, "columns"), P("rows", "columns"), P("rows"))(x)
            return summed, by(lambda x: lax.pmax(x, "rows"), P("rows"), P())(summed) + 1

        results = both(X)
        return jax.device_get(results), [it.addressable_shards[0].data.shape for it in results]

    assert_close(run("hloom"), run("cpu"), 0)


@pytest.mark.parametrize("spec", [P("rows"), P(None, "columns"), P("columns", "rows"), P()])
def test_a_sharded_result_is_read_whole_and_by_shards(spec: P) -> None:
    negate = jax.jit(jax.shard_map(jnp.negative, mesh=mesh(), in_specs=spec, out_specs=spec))
    # The second call takes jaxlib's fast path.
    for result in negate(X), negate(X):
        np.testing.assert_array_equal(result, -X)
        for shard in result.addressable_shards:
            assert shard.data.shape == X[shard.index].shape
            np.testing.assert_array_equal(shard.data, -X[shard.index])


def test_each_device_makes_its_own_callback() -> None:
    def each(x: jax.Array) -> Any:
        return jax.pure_callback(lambda a, b: a * 10 + b, x, x, lax.axis_index("i") + 0 * x)

    np.testing.assert_array_equal(jax.pmap(each, "i")(X), X * 10 + np.arange(4)[:, None])


def test_what_needs_partitioning_is_refused() -> None:
    by_rows = NamedSharding(mesh(), P("rows"))
    x = jax.device_put(X, by_rows)
    across = jax.shard_map(jnp.negative, mesh=mesh(), in_specs=P("columns"), out_specs=P("columns"))
    for action, reason in [
        (lambda: x.sum(), "applies `stablehlo.reduce` to a sharded array"),
        (lambda: jax.jit(across)(x), "has to change its sharding"),
        (lambda: jax.jit(jnp.sin, out_shardings=by_rows)(X), "has to change its sharding"),
    ]:
        with pytest.raises(NotImplementedError, match=f"cannot partition .*{reason}"):
            action()


def test_the_plugin_itself_refuses_to_partition() -> None:
    from jax._src import compiler

    devices: Any = jax.devices()
    module = jax.jit(jnp.sin).lower(X).as_text()
    options = compiler.get_compile_options(1, 4, np.array([devices]))
    with pytest.raises(RuntimeError, match="partitioned across 4 devices"):
        devices[0].client.compile_and_load(module, devices, options)
