"""Programs of real libraries give XLA's numbers with only `JAX_PLATFORMS` changed."""

import json
import subprocess
import sys

import numpy as np
import pytest
from support import environment
from test_processes import JOIN, LAUNCHERS, free_address

pytestmark = pytest.mark.slow

START = "import json, jax, jax.numpy as jnp, numpy as np\n"
END = "\nif jax.process_index() == 0: print(json.dumps(np.ravel(result).tolist()))"

MJX = """
import mujoco
from mujoco import mjx
model = mjx.put_model(mujoco.MjModel.from_xml_string('''<mujoco><worldbody>
  <geom type="plane" size="1 1 .1"/>
  <body pos="0 0 .15" euler="20 30 0"><freejoint/><geom type="capsule" size=".05 .1"/></body>
</worldbody></mujoco>'''))
step, data = jax.jit(mjx.step), mjx.make_data(model)
for _ in range(100):
    data = step(model, data)
result = data.qpos
"""

FINUFFT = """
from jax_finufft import nufft1
x, c = np.random.default_rng(0).uniform(-3, 3, (2, 500)).astype(np.float32)
power = lambda x: jnp.abs(nufft1(32, c.astype(np.complex64), x, eps=1e-6)).mean()
result = jax.jit(jax.grad(power))(x)
"""

# The steps are few and fixed, or rounding would send the chains apart.
NUMPYRO = """
import numpyro, numpyro.distributions as dist
from numpyro.infer import HMC, MCMC
def model(y):
    numpyro.sample("y", dist.Normal(numpyro.sample("mean", dist.Normal(0, 5)), 1), obs=y)
kernel = HMC(model, step_size=0.1, num_steps=4, adapt_step_size=False, adapt_mass_matrix=False)
mcmc = MCMC(
    kernel, num_warmup=5, num_samples=20, num_chains=2, chain_method="parallel", progress_bar=False
)
mcmc.run(jax.random.key(0), np.arange(9.0))
assert mcmc.chain_method == "parallel"
result = mcmc.get_samples()["mean"]
"""

FLAX = """
import flax.linen as nn
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P
mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("data", "model"))
cut = lambda *axes: nn.with_partitioning(nn.initializers.normal(), axes)
up, down = cut(None, "model"), cut("model", None)
model = nn.Sequential([nn.Dense(64, kernel_init=up), nn.gelu, nn.Dense(16, kernel_init=down)])
batch = lambda: jax.random.normal(jax.random.key(1), (32, 16))
start = lambda: model.init(jax.random.key(0), batch())
shardings = nn.get_sharding(jax.eval_shape(start), mesh)
weights, result = jax.jit(start, out_shardings=shardings)(), []
@jax.jit
def step(weights):
    x = jax.lax.with_sharding_constraint(batch(), NamedSharding(mesh, P("data")))
    error = lambda it: ((model.apply(it, x) - jnp.sin(x)) ** 2).mean()
    loss, slopes = jax.value_and_grad(error)(weights)
    return jax.tree.map(lambda w, g: w - 3 * g, weights, slopes), loss
for _ in range(20):
    weights, loss = step(weights)
    result.append(float(loss))
assert weights["params"]["layers_0"]["kernel"].value.addressable_data(0).shape == (16, 32)
"""


def result(code: str, platform: str, processes: int = 1) -> np.ndarray:
    command = [sys.executable, "-c", START + code + END]
    if processes > 1:
        command = [
            *LAUNCHERS[0].split(),
            "-n",
            "2",
            *command[:2],
            JOIN + command[2],
            free_address(),
        ]
    settings = environment(JAX_PLATFORMS=platform, JAX_NUM_CPU_DEVICES=str(4 // processes))
    return np.array(json.loads(subprocess.check_output(command, env=settings).splitlines()[-1]))


@pytest.mark.parametrize("code", [NUMPYRO, FLAX], ids=["numpyro", "flax"])
def test_several_devices_in_one_process_and_in_two(code: str) -> None:
    expected = result(code, "cpu")
    for processes in 1, 2:
        np.testing.assert_allclose(result(code, "hloom", processes), expected, rtol=1e-4)


@pytest.mark.parametrize(("library", "code"), [("mujoco", MJX), ("jax_finufft", FINUFFT)])
def test_a_library_that_asks_for_the_cpu(library: str, code: str) -> None:
    pytest.importorskip(library, reason="only the latest JAX's environment has it")
    np.testing.assert_allclose(result(code, "hloom"), result(code, "cpu"), atol=1e-4)
