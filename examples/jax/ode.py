#!/usr/bin/env python3
"""Solve the equations of predators and prey with Diffrax, and differentiate the solution."""

import diffrax
import jax
import jax.numpy as jnp
import numpy as np

RATES = np.array([1.5, 1.0, 3.0, 1.0], np.float32)


def lotka_volterra(_time: object, population: jax.Array, rates: jax.Array) -> jax.Array:
    prey, predators = population
    birth, hunt, death, growth = rates
    return jnp.stack([prey * (birth - hunt * predators), predators * (growth * prey - death)])


@jax.jit
@jax.value_and_grad
def mean_prey(rates: jax.Array) -> jax.Array:
    """The mean number of prey over ten years, by adaptive steps, and its gradient."""
    solution = diffrax.diffeqsolve(
        diffrax.ODETerm(lotka_volterra),
        diffrax.Tsit5(),
        t0=0.0,
        t1=10.0,
        dt0=0.01,
        y0=jnp.ones(2),
        args=rates,
        saveat=diffrax.SaveAt(ts=jnp.linspace(0, 10, 100)),
        stepsize_controller=diffrax.PIDController(rtol=1e-6, atol=1e-6),
    )
    return jnp.asarray(solution.ys)[:, 0].mean()


if __name__ == "__main__":
    print(*mean_prey(RATES))
