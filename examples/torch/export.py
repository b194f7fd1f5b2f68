#!/usr/bin/env python3
"""Export a text encoder from the Hugging Face hub, through torchax, and print its weights' path."""

import argparse
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torchax
from huggingface_hub import hf_hub_download
from transformers import AutoModel, AutoTokenizer


def export(model: Any, inputs: dict[str, Any]) -> bytes:
    """The program's parameters have the names of the model's weights, and of its inputs."""
    states, function = torchax.extract_jax(model)
    weights = {name: states.pop(name) for name, _ in model.named_parameters()}

    def encode(weights: dict[str, Any], inputs: dict[str, Any]) -> Any:
        # What is left of the states is in no checkpoint, and becomes part of the program.
        return function(weights | states, (), inputs | {"return_dict": False})[0]

    return bytes(jax.export.export(jax.jit(encode))(weights, inputs).serialize())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("program", type=Path, help="where to write the program")
    parser.add_argument("inputs", type=Path, help="where to write the text's tokens, as .npz")
    parser.add_argument("--text", default="A loom weaves cloth from thread.")
    parser.add_argument("--tokens", type=int, default=32, help="the length that the program takes")
    options = parser.parse_args()

    tokens = AutoTokenizer.from_pretrained(options.model)(
        [options.text], padding="max_length", truncation=True, max_length=options.tokens
    )
    inputs: dict[str, Any] = {name: np.array(ids, np.int32) for name, ids in tokens.items()}
    np.savez(options.inputs, **inputs)
    options.program.write_bytes(export(AutoModel.from_pretrained(options.model).eval(), inputs))
    print(hf_hub_download(options.model, "model.safetensors"))


if __name__ == "__main__":
    main()
