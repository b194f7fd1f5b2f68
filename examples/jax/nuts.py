#!/usr/bin/env python3
"""Sample the posterior of a Bayesian logistic regression with NumPyro's NUTS."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS

TRUE_WEIGHTS = np.linspace(-1.5, 1.5, 8, dtype=np.float32)


def observations(count: int = 500) -> tuple[np.ndarray, np.ndarray]:
    """Features, and the labels that the true weights give them by chance."""
    random = np.random.default_rng(0)
    features = random.standard_normal((count, len(TRUE_WEIGHTS)), np.float32)
    return features, random.random(count) < 1 / (1 + np.exp(-features @ TRUE_WEIGHTS))


def model(features: jax.Array, labels: jax.Array) -> None:
    scale = numpyro.sample("scale", distributions.HalfNormal(2.0))
    weights = numpyro.sample("weights", distributions.Normal(jnp.zeros(features.shape[1]), scale))
    numpyro.sample("labels", distributions.Bernoulli(logits=features @ weights), obs=labels)


@jax.jit
def sample_weights(key: jax.Array, features: jax.Array, labels: jax.Array) -> jax.Array:
    """A thousand draws of the weights, after 500 that tune the sampler."""
    chain = MCMC(NUTS(model), num_warmup=500, num_samples=1000, progress_bar=False)
    chain.run(key, features, labels)
    return chain.get_samples()["weights"]


if __name__ == "__main__":
    draws = sample_weights(jax.random.key(0), *observations())
    print(f"true {TRUE_WEIGHTS}\nmean {draws.mean(0)}\nspread {draws.std(0)}")
