#!/usr/bin/env python3
"""Train a small Flax network with Optax to tell which quarter of an image is brightest."""

from functools import partial
from typing import Any

import jax
import numpy as np
import optax
from flax import linen


class Network(linen.Module):
    """A convolution, attention over its pixels, and a classifier."""

    @linen.compact
    def __call__(self, images: jax.Array) -> jax.Array:
        x = linen.BatchNorm(use_running_average=False)(
            linen.Conv(8, (3, 3), use_bias=False)(images)
        )
        x = linen.max_pool(linen.relu(x), (2, 2), (2, 2)).reshape(len(images), -1, 8)
        x += linen.MultiHeadAttention(num_heads=2, use_bias=False)(linen.LayerNorm()(x))
        x = linen.Dropout(0.1, deterministic=False)(linen.gelu(x))
        return linen.Dense(4)(x.reshape(len(images), -1))


OPTIMIZER = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(3e-3))


@partial(jax.jit, donate_argnums=(0, 1))
def update(variables: Any, state: Any, key: jax.Array, images: Any, labels: Any) -> Any:
    """One step of training: the new variables, the optimiser's new state, and the loss."""

    def loss_of(params: Any) -> Any:
        logits, changed = Network().apply(
            variables | {"params": params}, images, rngs={"dropout": key}, mutable="batch_stats"
        )
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean(), changed

    (loss, changed), gradient = jax.value_and_grad(loss_of, has_aux=True)(variables["params"])
    updates, state = OPTIMIZER.update(gradient, state, variables["params"])
    return changed | {"params": optax.apply_updates(variables["params"], updates)}, state, loss


def train(steps: int) -> list[float]:
    """The loss at each step."""
    images = np.random.default_rng(0).standard_normal((steps, 64, 8, 8, 1), np.float32)
    labels = images.reshape(steps, 64, 2, 4, 2, 4).sum((3, 5)).reshape(steps, 64, 4).argmax(-1)
    variables = jax.jit(Network().init)(jax.random.key(0), images[0])
    state, losses = jax.jit(OPTIMIZER.init)(variables["params"]), []
    for step, batch in enumerate(zip(images, labels, strict=True)):
        variables, state, loss = update(variables, state, jax.random.key(step), *batch)
        losses.append(float(loss))
    return losses


if __name__ == "__main__":
    print(*(f"{loss:.3f}" for loss in train(200)[::20]))
