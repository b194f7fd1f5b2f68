"""Compares hloom's Fourier transforms and linear algebra with XLA's, on programs lowered by JAX.

Usage: compare_linalg.py PATH_TO_HLOOM [NAME...]

Where a factorisation is not unique, the program gives something that is, such as the product of
the factors.
"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.lax import linalg

jax.config.update("jax_enable_x64", True)
# XLA deadlocks once each of its threads waits for the others in a batched routine.
os.environ["PJRT_NPROC"] = "64"

TYPES = ["float32", "float64", "complex64", "complex128"]
# Either side of the sizes at which the routines change from plain loops to blocks and threads.
SHAPES = [(1, 1), (2, 5, 3), (3, 6), (70, 45), (2, 40, 75), (200, 140)]


def adjoint(a: Array) -> Array:
    return jnp.conj(a).mT


def square(a: Array) -> Array:
    n = min(a.shape[-2:])
    return a[..., :n, :n]


def definite(a: Array) -> Array:
    return a @ adjoint(a) + a.shape[-1] * jnp.eye(a.shape[-2], dtype=a.dtype)


def singular(a: Array) -> list[Array]:
    return [a * 0, a[..., :1] * a[..., :1, :], a.at[..., 0].set(0).at[..., 0, :].set(0)]


def fourier(a: Array) -> Any:
    axes = tuple(range(a.ndim))
    halves = [jnp.fft.irfftn(a, (*a.shape[:-1], n), axes) for n in (6, 7)]
    return jnp.fft.fft(a), jnp.fft.ifftn(a), jnp.fft.rfft2(a.real), halves


def triangular(a: Array) -> Any:
    names = ["left_side", "lower", "transpose_a", "conjugate_a", "unit_diagonal"]
    matrix = definite(a) / a.shape[-1] / 4 + jnp.tril(a[..., :1] / 100)
    return [
        linalg.triangular_solve(
            matrix, a if flags[0] else a.mT, **dict(zip(names, flags, strict=True))
        )
        for flags in itertools.product([False, True], repeat=len(names))
    ]


def tridiagonal(a: Array) -> Any:
    """An ULP in the input can move the last elements by thousands, so this multiplies out."""
    hermitian, n = square(a) + adjoint(square(a)), min(a.shape[-2:])

    def restored(lower: bool) -> Array:
        packed, middle, beside, taus = linalg.tridiagonal(hermitian, lower=lower)
        if not lower:
            packed = jnp.flip(packed, (-2, -1))
            middle, beside, taus = (jnp.flip(it, -1) for it in (middle, beside, taus))
        diagonal = jnp.vectorize(jnp.diag, signature="(k)->(n,n)", excluded={1})
        t = diagonal(middle, 0) + diagonal(beside, 1) + diagonal(beside, -1)
        q = jnp.broadcast_to(jnp.eye(n, dtype=a.dtype), t.shape)
        q = q.at[..., 1:, 1:].set(linalg.householder_product(packed[..., 1:, :-1], taus))
        return q @ t @ adjoint(q)

    return [restored(lower) for lower in (False, True)]


def tridiagonal_solve(a: Array) -> Any:
    below, above = a[..., 0].at[..., 0].set(0), a[..., -1].at[..., -1].set(0)
    return linalg.tridiagonal_solve(3 * below, a.sum(-1) + 1, above, a)


def perturbed_solve(a: Array) -> Any:
    below, above = a[..., 0].at[..., 0].set(0), a[..., -1].at[..., -1].set(0)
    return linalg.tridiagonal_solve(below, a.sum(-1) + 30, above, a, perturb_singular=True)


def reflectors(a: Array) -> Any:
    packed, taus = jnp.linalg.qr(a, mode="raw")
    return (
        packed,
        taus,
        [
            linalg.ormqr(packed.mT, taus, a if left else a.mT, left=left, transpose=transpose)
            for left, transpose in itertools.product([False, True], repeat=2)
        ],
    )


def eigh(a: Array) -> Any:
    pairs = [linalg.eigh(square(a), lower=lower, symmetrize_input=False) for lower in (False, True)]
    return [(w, v * w[..., None, :] @ adjoint(v)) for v, w in pairs]


def eig(a: Array) -> Any:
    a = square(a)
    w, left, right = linalg.eig(a)
    residuals = (
        a @ right - right * w[..., None, :],
        adjoint(left) @ a - w[..., None] * adjoint(left),
    )
    lengths = jnp.linalg.norm(left, axis=-2), jnp.linalg.norm(right, axis=-2)
    return jnp.sort(w.real), jnp.sort(jnp.linalg.eigvals(a).imag), residuals, lengths


def badly_scaled_eig(a: Array) -> Any:
    scales = np.logspace(0, 10, min(a.shape[-2:]))
    w = jnp.linalg.eigvals(square(a) * (scales[:, None] / scales).astype(a.dtype))
    return jnp.sort(w.real), jnp.sort(w.imag)


def schur(a: Array) -> Any:
    t, z = linalg.schur(square(a))
    blocks = jnp.sum(jnp.tril(t, -1) != 0)
    return z @ t @ adjoint(z), z @ adjoint(z), jnp.sort(jnp.linalg.diagonal(t).real), blocks


def svd(a: Array) -> Any:
    u, s, vh = jnp.linalg.svd(a, full_matrices=False)
    whole_u, _, whole_vh = jnp.linalg.svd(a)
    unitary = whole_u @ adjoint(whole_u), whole_vh @ adjoint(whole_vh)
    return u * s[..., None, :] @ vh, s, jnp.linalg.svdvals(a), unitary


PROGRAMS: dict[str, Callable[[Array], Any]] = {
    "fft": fourier,
    "cholesky": lambda a: [jnp.linalg.cholesky(sign * definite(a)) for sign in (1, -1)],
    "triangular": triangular,
    "lu": lambda a: (linalg.lu(a), linalg.lu(a.at[..., 0].set(0))),
    "tridiagonal_solve": tridiagonal_solve,
    "perturbed_solve": perturbed_solve,
    "qr": lambda a: (jnp.linalg.qr(a), jnp.linalg.qr(a, mode="complete")),
    "pivoted_qr": lambda a: linalg.qr(a, pivoting=True),
    "reflectors": reflectors,
    "hessenberg": lambda a: linalg.hessenberg(square(a)),
    "tridiagonal": tridiagonal,
    "eigh": eigh,
    "eig": eig,
    "badly_scaled_eig": badly_scaled_eig,
    "schur": schur,
    "svd": svd,
    "singular_svd": lambda a: [svd(it) for it in singular(a)],
    "singular_eigh": lambda a: [eigh(it @ adjoint(it)) for it in singular(a)],
}


def run_hloom(hloom: str, text: str, argument: np.ndarray) -> list[np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        inputs, outputs = Path(folder, "in.npz"), Path(folder, "out.npz")
        np.savez(inputs, arg0=argument)
        command = [hloom, "run", "-", "--no-cache", "-i", str(inputs), "-o", str(outputs)]
        subprocess.run(command, input=text, text=True, check=True, capture_output=True, timeout=600)
        with np.load(outputs) as results:
            return [results[f"result{index}"] for index in range(len(results))]


def difference(hloom: str, name: str, dtype: str, shape: tuple[int, ...]) -> str | None:
    real, imaginary = np.random.default_rng(0).normal(size=(2, *shape))
    argument = (real + 1j * imaginary if "complex" in dtype else real).astype(dtype)
    program = jax.jit(PROGRAMS[name], keep_unused=True)
    try:
        results = run_hloom(hloom, program.lower(argument).as_text(), argument)
    except subprocess.CalledProcessError as error:
        return str(error.stderr).strip()
    tolerance = 100 * max(shape) * float(np.finfo(dtype).eps)
    for index, (ours, theirs) in enumerate(
        zip(results, jax.tree.leaves(program(argument)), strict=True)
    ):
        scale = max(1.0, np.abs(np.nan_to_num(theirs)).max(initial=0))
        if not np.allclose(ours, theirs, rtol=0, atol=tolerance * scale, equal_nan=True):
            return f"result {index} is off by {np.abs(ours - theirs).max()}"
    return None


def main(hloom: str, *names: str) -> int:
    cases = list(itertools.product(names or PROGRAMS, TYPES, SHAPES))
    failed = 0
    for case in cases:
        if message := difference(hloom, *case):
            print(*case, message, flush=True)
            failed += 1
    print(f"{len(cases) - failed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
