#!/usr/bin/env python3
"""Generate text with GPT-2, from its published weights: `JAX_PLATFORMS=hloom gpt2.py PROMPT`."""

import argparse
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from safetensors.numpy import load_file

MODEL = "distilbert/distilgpt2"
CONTEXT = 256  # tokens in the key-value cache

# What a checkpoint may hold beside the weights: attention's masks, and the embedding again.
NOT_WEIGHTS = (".attn.bias", ".attn.masked_bias", "lm_head.weight")

Weights = Mapping[str, Any]
Cache = list[jax.Array]  # the keys and then the values of each layer, as [head, position, feature]


class Config(NamedTuple):
    """The sizes of a model, by their names in its config.json."""

    n_layer: int
    n_head: int
    n_embd: int
    layer_norm_epsilon: float

    def empty_cache(self) -> Cache:
        shape = (self.n_head, CONTEXT, self.n_embd // self.n_head)
        return [jnp.zeros(shape, jnp.float32) for _ in range(2 * self.n_layer)]


def find(model: str) -> Path:
    """The folder `model`, or else that of the model of this name on the Hugging Face hub."""
    if Path(model).is_dir():
        return Path(model)
    from huggingface_hub import hf_hub_download

    files = ["config.json", "merges.txt", "model.safetensors", "tokenizer.json", "vocab.json"]
    return [Path(hf_hub_download(model, name)).parent for name in files][0]


def load(folder: Path) -> tuple[Config, Weights]:
    """The model in a folder."""
    stated = json.loads((folder / "config.json").read_text())
    weights = {
        name.removeprefix("transformer."): array
        for name, array in load_file(folder / "model.safetensors").items()
        if not name.endswith(NOT_WEIGHTS)
    }
    return Config(*(stated[name] for name in Config._fields)), weights


@partial(jax.jit, static_argnums=0, donate_argnums=2)
def step(
    config: Config, weights: Weights, cache: Cache, tokens: Any, start: Any
) -> tuple[Cache, jax.Array]:
    """Read `tokens`, which follow `start` others, into the cache; give the likeliest next one."""

    def linear(name: str, x: jax.Array) -> jax.Array:
        return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]

    def norm(name: str, x: jax.Array) -> jax.Array:
        x = jax.nn.standardize(x, epsilon=config.layer_norm_epsilon)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    count, cache = len(tokens), list(cache)
    positions = start + jnp.arange(count)
    is_visible = jnp.arange(CONTEXT) <= positions[:, None]
    x = weights["wte.weight"][tokens] + weights["wpe.weight"][positions]
    for layer in range(config.n_layer):
        mixed = linear(f"h.{layer}.attn.c_attn", norm(f"h.{layer}.ln_1", x))
        query, *new = mixed.reshape(count, 3, config.n_head, -1).transpose(1, 2, 0, 3)
        slots = slice(2 * layer, 2 * layer + 2)
        keys, values = cache[slots] = [
            jax.lax.dynamic_update_slice_in_dim(old, part, start, axis=1)
            for old, part in zip(cache[slots], new, strict=True)
        ]
        scores = jnp.einsum("hqf,hkf->hqk", query, keys) / query.shape[-1] ** 0.5
        attention = jax.nn.softmax(jnp.where(is_visible, scores, -jnp.inf))
        seen = jnp.einsum("hqk,hkf->qhf", attention, values).reshape(count, -1)
        x += linear(f"h.{layer}.attn.c_proj", seen)
        hidden = jax.nn.gelu(linear(f"h.{layer}.mlp.c_fc", norm(f"h.{layer}.ln_2", x)))
        x += linear(f"h.{layer}.mlp.c_proj", hidden)
    logits = weights["wte.weight"] @ norm("ln_f", x[-1])
    return cache, jnp.argmax(logits, keepdims=True)


def generate(config: Config, weights: Weights, prompt: Sequence[int], count: int) -> Iterator[int]:
    """The `count` tokens that follow `prompt`, each the likeliest."""
    if not prompt or len(prompt) + count > CONTEXT:
        raise ValueError(f"give a prompt, and ask for at most {CONTEXT} tokens with it")
    cache, tokens, start = config.empty_cache(), jnp.array(prompt, jnp.int32), 0
    for _ in range(count):
        cache, following = step(config, weights, cache, tokens, np.int32(start))
        tokens, start = following, start + len(tokens)
        yield tokens.item()


def export(config: Config, weights: Weights) -> bytes:
    """`step` for one token, as examples/gpt2 runs it. The weights come first, sorted by name."""
    arguments = config, weights, config.empty_cache(), np.zeros(1, np.int32), np.int32(0)
    return bytes(jax.export.export(step, platforms=["cpu"])(*arguments).mlir_module_serialized)


def main() -> None:
    from tokenizers import Tokenizer

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt", nargs="?", default="The best way to learn a language is")
    parser.add_argument("--model", default=MODEL, help="a folder, or a name on the hub")
    parser.add_argument("--tokens", type=int, default=40, help="how many to generate")
    parser.add_argument("--export", type=Path, help="write the program, and name the folder")
    args = parser.parse_args()
    folder = find(args.model)
    config, weights = load(folder)
    if args.export:
        args.export.write_bytes(export(config, weights))
        return print(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    prompt = [*tokenizer.encode(args.prompt).ids]
    generated = generate(config, jax.device_put(weights), prompt, args.tokens)
    print(tokenizer.decode([*prompt, *generated], skip_special_tokens=False))


if __name__ == "__main__":
    main()
