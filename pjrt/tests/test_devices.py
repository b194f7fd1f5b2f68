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


PROGRAMS = {
    "sum": lambda x: x.sum(0),
    "product": lambda x: jnp.tanh(x / 32) @ x.T,
    "roll": lambda x: jnp.roll(x, (1, -3), (0, 1)),
    "uneven": lambda x: x[1:, 2:7].cumsum(1),
    "sort": lambda x: jnp.sort(-x, 0),
    "random": lambda x: x + jax.random.normal(jax.random.key(1), x.shape),
    "solve": lambda x: jnp.linalg.inv(x.reshape(4, 2, 2, 2) + 50 * jnp.eye(2)),
    "scan": lambda x: lax.scan(lambda total, row: (total + row, total), x[0], x),
    "gradient": jax.grad(lambda x: jax.nn.logsumexp(x[jnp.array([3, 0, 3])] / 8)),
    "callback": lambda x: jax.pure_callback(np.flipud, x, x) + x,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_jit_partitions_as_xla_does(name: str) -> None:
    def run(platform: str) -> Any:
        x = jax.device_put(X, NamedSharding(mesh(platform), P("rows", "columns")))
        return jax.device_get(jax.jit(PROGRAMS[name])(x))

    assert_close(run("hloom"), run("cpu"), 1e-5)


def test_jax_is_told_the_shardings_that_were_chosen() -> None:
    x = jax.device_put(X, NamedSharding(mesh(), P("rows", "columns")))
    assert jnp.sin(x).sharding == x.sharding
    assert x.T.sum(1).sharding.spec == P("columns")
    seen: list[Any] = []
    jax.jit(lambda x: (jax.debug.inspect_array_sharding(y := x.T, callback=seen.append), y))(x)
    assert [it.spec for it in seen] == [P("columns", "rows")]
    assert jax.pmap(jnp.sum)(X)[1] == X[1].sum()


def test_explicit_axes_and_unreduced_terms() -> None:
    with jax.set_mesh(jax.make_mesh((4,), ("x",), (jax.sharding.AxisType.Explicit,))):
        x = jax.device_put(X, P(None, "x"))
        terms = jnp.einsum("ik,jk->ij", x, x, out_sharding=P(unreduced={"x"}))
        np.testing.assert_array_equal(terms.addressable_data(0), X[:, :2] @ X[:, :2].T)
        np.testing.assert_array_equal(jax.reshard(terms, P()), X @ X.T)
