"""The examples, which use real libraries, on hloom and on XLA."""

import json
import os
import subprocess
from pathlib import Path

import gpt2
import jax
import numpy as np
import pytest
from support import assert_close, on_both


@pytest.mark.slow
def test_flax_and_optax() -> None:
    import train

    ours, theirs = on_both(lambda: train.train(30))
    assert_close(ours, theirs, 1e-3)
    assert ours[-1] < 0.8 * ours[0]


@pytest.mark.slow
def test_diffrax() -> None:
    import ode

    assert_close(*on_both(lambda: ode.mean_prey(ode.RATES)), 1e-3)


@pytest.mark.slow
def test_nuts() -> None:
    """Rounding sends two chains apart, so only their distributions can agree."""
    import nuts

    ours, theirs = on_both(lambda: nuts.sample_weights(jax.random.key(0), *nuts.observations()))
    np.testing.assert_allclose(ours.mean(0), theirs.mean(0), atol=0.25 * float(theirs.std(0).min()))
    np.testing.assert_allclose(ours.std(0), theirs.std(0), rtol=0.2)


def generate_on_both(folder: Path, prompt: list[int], count: int) -> list[int]:
    config, weights = gpt2.load(folder)
    ours, theirs = on_both(lambda: [*gpt2.generate(config, jax.device_put(weights), prompt, count)])
    assert ours == theirs
    return ours


def generate_from_rust(folder: Path, program: Path, prompt: str, count: int) -> str:
    program.write_bytes(gpt2.export(*gpt2.load(folder)))
    command = [os.environ["HLOOM_GPT2"], str(program), str(folder), prompt, str(count)]
    return subprocess.check_output(command, text=True).removesuffix("\n")


def test_a_tiny_gpt2_from_jax_and_from_rust(tmp_path: Path) -> None:
    from safetensors.numpy import save_file

    pieces, width, random = (
        [*"abcdefghijklmnopqrstuvwxyz", "ab", "abc"],
        16,
        np.random.default_rng(0),
    )
    shapes = {"wte.weight": [len(pieces), width], "wpe.weight": [gpt2.CONTEXT, width]}
    layers = {"ln_1": [1], "ln_2": [1], "attn.c_attn": [1, 3], "attn.c_proj": [1, 1]}
    layers |= {"mlp.c_fc": [1, 4], "mlp.c_proj": [4, 1]}
    for name, dims in ({f"h.0.{it}": dims for it, dims in layers.items()} | {"ln_f": [1]}).items():
        shapes[f"{name}.weight"] = [width * dim for dim in dims]
        shapes[f"{name}.bias"] = [width * dims[-1]]
    shapes["h.0.attn.bias"] = [1]
    weights = {name: random.standard_normal(shape, np.float32) for name, shape in shapes.items()}
    weights["wpe.weight"] *= 30  # or the model soon repeats one token
    save_file(weights, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(gpt2.Config(1, 2, width, 1e-5)._asdict()))
    (tmp_path / "vocab.json").write_text(json.dumps({it: at for at, it in enumerate(pieces)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\na b\nab c\n")

    tokens = generate_on_both(tmp_path, [pieces.index(it) for it in ("z", "abc", "ab")], 20)
    assert len(set(tokens)) > 3
    text = generate_from_rust(tmp_path, tmp_path / "step.mlirbc", "zabcab", 20)
    assert text == "zabcab" + "".join(pieces[token] for token in tokens)


@pytest.mark.slow
def test_published_gpt2_from_jax_and_from_rust(tmp_path: Path) -> None:
    from tokenizers import Tokenizer

    folder, prompt = gpt2.find(gpt2.MODEL), "In 1843,  Ada's notes (café, naïve) said:\nThe engine"
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()
    tokens = generate_on_both(folder, [*tokenizer.encode(prompt).ids], 40)
    text = generate_from_rust(folder, tmp_path / "step.mlirbc", prompt, 40)
    assert text == prompt + tokenizer.decode(tokens, skip_special_tokens=False)
