#!/usr/bin/env python3
"""Time the examples in examples/jax, and JAX's eager mode, on hloom's plugin and on XLA.

Both run in this process, in alternating rounds, and each is credited with its best.
"""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from compare import elapsed_ms, median_ms

sys.path.append(str(Path(__file__).parents[1] / "examples" / "jax"))

PLATFORMS = ("cpu", "hloom")
PAUSE_S = 0.05  # for the other platform's threads to stop spinning
PROMPT_TOKENS, NEW_TOKENS = 8, 32
CHAINS = 4

# One round on the default device, which gives milliseconds.
Measure = Callable[[], float]

# What JAX compiles a program for, each time that a user without `jit` calls it on a new shape.
EAGER: dict[str, Callable[[Any], Any]] = {
    "add": lambda x: x + x,
    "astype": lambda x: x.astype(jnp.int32),
    "broadcast": lambda x: jnp.broadcast_to(x, (4, *x.shape)),
    "reshape": lambda x: x.reshape(-1),
    "transpose": lambda x: x.T,
    "slice": lambda x: x[1:, :5],
    "concatenate": lambda x: jnp.concatenate([x, x]),
    "where": lambda x: jnp.where(x > 0, x, 0),
    "exp": jnp.exp,
    "tanh": jnp.tanh,
    "sin": jnp.sin,
    "sum": jnp.sum,
    "mean": lambda x: x.mean(1),
    "argmax": lambda x: x.argmax(1),
    "cumsum": lambda x: x.cumsum(1),
    "matmul": lambda x: x @ x.T,
    "take": lambda x: x[jnp.arange(0, 8, 2)],
    "update": lambda x: x.at[2].set(0),
    "sort": jnp.sort,
    "normal": lambda x: x + jax.random.normal(jax.random.key(0), x.shape),
}
X = np.random.default_rng(0).standard_normal((10, 30), np.float32)


def decoding(model: str) -> Measure:
    """A token of GPT-2, after the prompt."""
    import gpt2

    config, stored = gpt2.load(gpt2.find(model))
    weights = {name: jnp.array(array) for name, array in stored.items()}

    def measure() -> float:
        tokens = gpt2.generate(config, weights, range(PROMPT_TOKENS), 1 + NEW_TOKENS)
        next(tokens)
        return statistics.median(elapsed_ms(partial(next, tokens)) for _ in range(NEW_TOKENS))

    return measure


def solving() -> Measure:
    """An equation's solution and its gradient."""
    import ode

    rates = jnp.array(ode.RATES)
    return lambda: median_ms(lambda: jax.block_until_ready(ode.mean_prey(rates)))


def sampling() -> Measure:
    """The mean of several chains, since rounding changes how many steps each of them takes."""
    import nuts

    data, keys = jax.device_put(nuts.observations()), [*jax.random.split(jax.random.key(0), CHAINS)]

    def chain(key: jax.Array) -> float:
        return elapsed_ms(lambda: nuts.sample_weights(key, *data).block_until_ready())

    return lambda: statistics.mean(map(chain, keys))


def training() -> Measure:
    """A step of a small network."""
    import train

    return lambda: elapsed_ms(lambda: train.train(100)) / 100


def calling() -> Measure:
    """A thousand calls of a tiny program that is already compiled."""
    x, add = jnp.array(X), jax.jit(jnp.add)
    return lambda: median_ms(lambda: [add(x, x) for _ in range(1000)][-1].block_until_ready())


def compiling(function: Callable[[Any], Any]) -> Measure:
    """From JAX's module to an executable."""

    def measure() -> float:
        jax.clear_caches()
        return elapsed_ms(jax.jit(function).lower(X).compile)

    return measure


def compare(name: str, prepare: Callable[[], Measure], rounds: int) -> float:
    """Print a row of the table, and give its speed-up."""
    measures: dict[str, Measure] = {}
    times: dict[str, list[float]] = {platform: [] for platform in PLATFORMS}
    for _ in range(1 + rounds):
        for platform in PLATFORMS:
            with jax.default_device(jax.devices(platform)[0]):
                if platform not in measures:
                    measures[platform] = prepare()
                time.sleep(PAUSE_S)
                times[platform].append(measures[platform]())
    theirs, ours = (min(times[platform][1:]) for platform in PLATFORMS)
    print(f"{name:<24}{theirs:10.3f}{ours:10.3f}{theirs / ours:#9.3g}x", flush=True)
    return theirs / ours


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ["gpt2", "diffrax", "nuts", "flax", "calls", "compile"]
    parser.add_argument("--only", choices=names, nargs="+", default=names)
    parser.add_argument("--rounds", type=int, default=3, help="after one that warms up")
    parser.add_argument("--model", default="distilbert/distilgpt2", help="or a folder")
    args = parser.parse_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    os.environ["HLOOM_CACHE_LIMIT"] = "0"
    jax.config.update("jax_platforms", ",".join(PLATFORMS))
    jax.config.update("jax_enable_compilation_cache", False)

    print(f"{'':<24}{'xla ms':>10}{'hloom ms':>10}{'speed-up':>10}")
    runs: dict[str, Callable[[], Measure]] = {
        "gpt2": partial(decoding, args.model),
        "diffrax": solving,
        "nuts": sampling,
        "flax": training,
        "calls": calling,
    }
    for name in filter(runs.__contains__, args.only):
        compare(name, runs[name], args.rounds)
    if "compile" in args.only:
        ratios = [
            compare(f"compile {name}", partial(compiling, function), args.rounds)
            for name, function in EAGER.items()
        ]
        print(
            f"compiling: mean {statistics.geometric_mean(ratios):#.3g}x, worst {min(ratios):#.3g}x"
        )


if __name__ == "__main__":
    main()
