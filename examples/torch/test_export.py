"""The three commands of docs/pytorch.md give what PyTorch gives. `make test-torch` runs this."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModel

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def test_a_frozen_model_matches_pytorch(tmp_path: Path) -> None:
    def run(*command: str | Path) -> str:
        return subprocess.check_output(command, cwd=tmp_path, text=True).strip()

    weights = run(sys.executable, Path(__file__).with_name("export.py"), MODEL, "model", "in.npz")
    compiler, runtime = os.environ["HLOOM"], os.environ["HLOOM_RUNTIME"]
    run(
        compiler,
        "compile",
        "model",
        "--inputs",
        weights,
        "--freeze",
        "weights",
        "-o",
        "model.hloom",
    )
    run(runtime, "run", "model.hloom", "--inputs", "in.npz", "--output", "out.npy")

    inputs = {name: torch.tensor(ids).long() for name, ids in np.load(tmp_path / "in.npz").items()}
    expected = AutoModel.from_pretrained(MODEL)(**inputs).last_hidden_state.detach()
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), expected, atol=2e-5)
