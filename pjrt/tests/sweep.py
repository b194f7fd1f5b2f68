"""The functions of the sweep. The name of each parameter says what it is given; see `ARGUMENTS`."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax, nn, random
from jax.numpy import fft, linalg
from jax.scipy import fft as scipy_fft
from jax.scipy import integrate, ndimage, signal, special, stats
from jax.scipy import linalg as scipy_linalg
from jax.scipy.sparse import linalg as iterative

Cases = dict[str, Callable[..., Any]]

HALF = ["bfloat16", "float16"]
REAL = ["float32", "float64"]
COMPLEX = ["complex64", "complex128"]
INTEGER = ["int8", "uint16", "int32", "uint64"]


def _numbers(shape: Any, low: float, high: float) -> Callable[[np.random.Generator, Any], Any]:
    def make(source: np.random.Generator, dtype: Any) -> Any:
        values = source.uniform(low, high, shape)
        if dtype.kind in "biu":
            return np.ceil(values * 3).astype(np.int64).astype(dtype)
        return (values + 1j * source.uniform(-1, 1, shape) if dtype.kind == "c" else values).astype(
            dtype
        )

    return make


def _square(source: np.random.Generator, dtype: Any) -> Any:
    return (_numbers((6, 6), -0.5, 0.5)(source, dtype) + np.diag(np.arange(3, 15, 2))).astype(dtype)


def _definite(source: np.random.Generator, dtype: Any) -> Any:
    square = _square(source, dtype)
    return ((square + square.conj().T) / 2).astype(dtype)


ARGUMENTS: dict[str, Callable[[np.random.Generator, Any], Any]] = {
    **dict.fromkeys("xy", _numbers((6, 19), -2, 2)),
    **dict.fromkeys("pq", _numbers((6, 19), 1.1, 4)),
    "u": _numbers((6, 19), 0.05, 0.95),
    **dict.fromkeys("vw", _numbers(37, -2, 2)),
    "a": _square,
    "s": _definite,
    "image": _numbers((2, 3, 9, 10), -1, 1),
    "kernel": _numbers((6, 3, 3, 2), -1, 1),
    "i": lambda source, _: source.integers(0, 6, 11, np.int32),
    "mask": lambda source, _: source.random((6, 19)) < 0.5,
    "key": lambda source, _: source.integers(0, 1 << 32, 2, np.uint32),
}

# How a function that is listed by name alone is called.
CALLS: dict[str, Callable[[Any], Callable[..., Any]]] = {
    "x": lambda f: lambda x: f(x),
    "p": lambda f: lambda p: f(p),
    "u": lambda f: lambda u: f(u),
    "v": lambda f: lambda v: f(v),
    "a": lambda f: lambda a: f(a),
    "s": lambda f: lambda s: f(s),
    "xy": lambda f: lambda x, y: f(x, y),
    "xp": lambda f: lambda x, p: f(x, p),
    "pq": lambda f: lambda p, q: f(p, q),
    "vw": lambda f: lambda v, w: f(v, w),
    "axes": lambda f: lambda x: (f(x, axis=0), f(x, axis=1)),
    "key": lambda f: lambda key, p: f(key, shape=(50,), dtype=p.dtype),
    "key_p": lambda f: lambda key, p: f(key, p, dtype=p.dtype),
}


def named(module: Any, call: str, names: str) -> Cases:
    prefix = module.__name__.rpartition(".")[2]
    return {f"{prefix}.{name}": CALLS[call](getattr(module, name)) for name in names.split()}


def _convolve(image: Any, kernel: Any, **options: Any) -> Any:
    options = {"window_strides": (1, 1), "padding": "SAME"} | options
    return lax.conv_general_dilated(image, kernel, **options)


def _recur(carry: Any, row: Any) -> Any:
    return jnp.sin(carry) * row + 1, carry.sum()


MOVEMENT: Cases = {
    **named(jnp, "x", "flip fliplr rot90 tril triu diag diagonal trace ravel transpose"),
    **named(jnp, "axes", "sort argsort cumsum max argmin any count_nonzero diff sum"),
    **named(jnp, "xy", "maximum less_equal not_equal logical_xor kron isin append add multiply"),
    **named(jnp, "vw", "outer dot convolve"),
    "roll": lambda x, i: (jnp.roll(x, 5), jnp.roll(x, i[0], 1)),
    "tile": lambda x: (jnp.tile(x, (2, 3)), jnp.repeat(x, 3, 1)),
    "stack": lambda x, y: (
        jnp.stack([x, y], 2),
        jnp.block([[x, y], [y, x]]),
        jnp.split(x, [2, 7], 1),
    ),
    "pad": lambda x: [jnp.pad(x, (2, 7), it) for it in ("constant", "edge", "reflect", "wrap")],
    "lax.pad": lambda x: lax.pad(x, x[0, 0], [(-1, 2, 1), (3, -4, 2)]),
    "slices": lambda x: (x[::-2, 3::5], x[None, 2:, -1], x.T.reshape(3, -1)[1:]),
    "index": lambda x, i: (x[i], x[:, i], x[i, i * 3], x[i[:, None], i]),
    "take": lambda x, i: [jnp.take(x, i * 2 - 3, 0, mode=it) for it in ("fill", "clip", "wrap")],
    "take_along_axis": lambda x, i: jnp.take_along_axis(x, i[:6, None], 1),
    "at.set": lambda x, y, i: (x.at[i[0]].set(y[0]), x.at[1::2, ::3].set(y[::2, :7])),
    "at.add": lambda x, y, i: (x.at[i].add(y[i]), x.at[i + 3, i].add(y[0, :11], mode="drop")),
    "at.max": lambda x, y, i: x.at[:, i].max(y[:, :11]),
    "dynamic": lambda x, y, i: lax.dynamic_update_slice(
        y, lax.dynamic_slice(x, i[:2], (3, 4)), i[2:4]
    ),
    "where": lambda mask, x, y: (jnp.where(mask, x, y), jnp.select([mask, x == y], [x, y])),
    "nonzero": lambda mask, x: x[jnp.nonzero(mask, size=30)],
    "unique": lambda v: jnp.unique(v, size=20, return_counts=True, return_inverse=True),
    "lexsort": lambda x: jnp.lexsort(x),
    "astype": lambda p: [p.real.astype(it) for it in [*HALF, *REAL, *INTEGER, "bool", "complex64"]],
    "matmul": lambda x, y: (x @ y.T, x.T @ y, x @ y[0], jnp.einsum("ij,kj,kl->li", x, y, y[:, :2])),
    "cond": lambda x, y, i: lax.switch(i[0], [jnp.add, jnp.maximum, lambda x, y: y[::-1]], x, y),
    "empty": lambda x: (x[:0].sum(0), x[:, :0] @ x[:, :0].T, jnp.concatenate([x[:0], x])),
}

ORDERED: Cases = {
    **named(jnp, "xp", "floor_divide mod fmod copysign heaviside"),
    **named(jnp, "x", "abs sign negative square rint floor signbit"),
    **named(jnp, "axes", "mean var median ptp nanargmax"),
    **named(lax, "axes", "cummax cummin"),
    "clip": lambda x, y: jnp.clip(x, y, 1),
    "top_k": lambda x: (lax.top_k(x, 4), jnp.partition(x, 3), lax.sort_key_val(x, x[::-1])),
    "searchsorted": lambda v, x: [
        jnp.searchsorted(jnp.sort(v), x, method=it) for it in ("scan", "sort", "compare_all")
    ],
    "segments": lambda x, i: (jax.ops.segment_sum(x, i[:6], 4), jax.ops.segment_min(x, i[:6], 7)),
    "bincount": lambda i, v: jnp.bincount(i, v[:11], length=5),
    "associative_scan": lambda x: lax.associative_scan(jnp.maximum, x, axis=1, reverse=True),
    "while": lambda x: lax.fori_loop(0, 9, lambda at, x: x.at[at % 6].add(x[(at + 1) % 6] // 2), x),
}

BITWISE: Cases = {
    **named(jnp, "xy", "bitwise_and bitwise_xor left_shift right_shift gcd floor_divide remainder"),
    **named(jnp, "x", "invert bitwise_count packbits"),
    **named(lax, "x", "clz population_count"),
    **named(lax, "xy", "shift_right_logical shift_right_arithmetic div rem"),
    **named(jnp, "axes", "prod cumprod"),
    "power": lambda x, p: (x**p, x**5),
    "view": lambda x: (x.view(jnp.uint8), x[:, :16].view(jnp.int64)),
    "unravel_index": lambda p: jnp.unravel_index(p, (2, 3, 2)),
}

ANALYTIC: Cases = {
    **named(jnp, "x", "exp expm1 exp2 sin cos sinh cosh tanh arcsinh arctan sinc angle conj"),
    **named(jnp, "p", "log log1p log10 sqrt reciprocal arccosh"),
    **named(jnp, "u", "tan arcsin arccos arctanh"),
    **named(jnp, "pq", "power divide logaddexp"),
    **named(lax, "p", "rsqrt logistic"),
    **named(jnp, "axes", "prod cumprod std nanmean gradient"),
    **named(linalg, "axes", "norm"),
    **named(special, "axes", "logsumexp"),
    "polyval": lambda v, u: jnp.polyval(v[:5], u),
    "scan": lambda x: lax.scan(jax.checkpoint(_recur), x[0], x, reverse=True, unroll=2),
    "conv": lambda image, kernel: _convolve(image, kernel),
    "conv.strided": lambda image, kernel: _convolve(
        image, kernel, window_strides=(2, 3), padding=((-1, 2), (3, 0)), rhs_dilation=(2, 1)
    ),
    "conv.grouped": lambda image, kernel: _convolve(image, kernel[:, :1], feature_group_count=3),
    "conv.transposed": lambda image, kernel: _convolve(
        image, kernel, padding=((2, 2), (1, 1)), lhs_dilation=(2, 3)
    ),
    "pool.sum": lambda image: lax.reduce_window(
        image, image.dtype.type(0), lax.add, (1, 2, 3, 2), (1, 1, 2, 2), "SAME"
    ),
}

NEURAL: Cases = {
    **named(nn, "x", "relu gelu silu elu softplus log_sigmoid hard_swish mish softmax log_softmax"),
    **named(nn, "x", "standardize"),
    **named(jnp, "x", "cbrt frexp modf nan_to_num spacing unwrap cov corrcoef"),
    **named(jnp, "xy", "arctan2 hypot nextafter fmax isclose"),
    **named(special, "x", "erf erfc"),
    **named(lax, "axes", "cumlogsumexp"),
    **named(random, "key", "uniform normal exponential gumbel laplace"),
    "ldexp": lambda v, i: jnp.ldexp(v[:11], i),
    "reduce_precision": lambda x: lax.reduce_precision(x, 4, 3),
    "pool.max": lambda image: lax.reduce_window(
        image, -np.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), "SAME"
    ),
    "resize": lambda x: [
        jax.image.resize(x, (9, 8), it) for it in ("nearest", "cubic", "lanczos3")
    ],
}

SCIENTIFIC: Cases = {
    **named(special, "p", "gammaln digamma gamma i0 i0e i1 i1e exp1 expi entr spence"),
    **named(special, "u", "erfinv ndtri logit"),
    **named(special, "x", "ndtr log_ndtr expit fresnel"),
    **named(special, "pq", "gammainc gammaincc betaln zeta xlogy rel_entr poch"),
    **named(stats, "axes", "rankdata sem"),
    **named(scipy_fft, "x", "dct idct dctn"),
    **named(signal, "vw", "correlate fftconvolve"),
    **named(signal, "x", "detrend"),
    **named(integrate, "xy", "trapezoid"),
    **named(fft, "x", "rfft rfft2 ihfft"),
    **named(random, "key_p", "gamma loggamma dirichlet chisquare"),
    "betainc": lambda p, q, u: special.betainc(lax.stop_gradient(p), lax.stop_gradient(q), u),
    "polygamma": lambda p: special.polygamma(2, p),
    "hyp1f1": lambda p, q, u: special.hyp1f1(p, q, u),
    "bessel_jn": lambda p: special.bessel_jn(p[0], v=3, n_iter=15),
    "densities": lambda x, p, u: (stats.t.logpdf(x, p), stats.beta.pdf(u, p, 2), stats.norm.cdf(x)),
    "kde": lambda x: stats.gaussian_kde(x[:2]).logpdf(x[2:4]),
    "convolve2d": lambda x, a: signal.convolve2d(x, a[:3, :4], mode="same"),
    "welch": lambda v: signal.welch(v, nperseg=8),
    "map_coordinates": lambda x, p, q: ndimage.map_coordinates(x, [p, q * 5], 1, mode="mirror"),
    "interp": lambda x, v, w: jnp.interp(x, jnp.sort(v), w),
    "histogram": lambda v, w: jnp.histogram(v, 7, (-2, 2), weights=w),
    "quantile": lambda x: jnp.quantile(x, jnp.array([0.1, 0.6]), axis=1),
    "polyfit": lambda v, w: jnp.polyfit(v, w, 2),
    "tridiagonal_solve": lambda x, u: lax.linalg.tridiagonal_solve(u[0], u[1] + 3, u[2], x.T),
    "draws": lambda key, p: (
        random.randint(key, (9,), -5, 100),
        random.permutation(key, p, axis=1),
        random.categorical(key, p),
        random.poisson(key, p * 4),
        random.binomial(key, 30, 1 / p),
    ),
    "rbg": lambda key: random.bits(random.wrap_key_data(jnp.tile(key, 2), impl="rbg"), (7, 3)),
    "approx_max_k": lambda x: lax.approx_max_k(x, 3),
    "ragged_dot": lambda x, image: lax.ragged_dot(x[:, :9], image[0], jnp.array([1, 3, 2])),
}


def _product(left: Any, values: Any, right: Any) -> Any:
    """Signs and phases of vectors are free, but not the matrix that they make."""
    return values, (left * jnp.sqrt(values)) @ right


MATRICES: Cases = {
    **named(linalg, "a", "inv det slogdet qr pinv svdvals cond matrix_rank"),
    **named(linalg, "s", "cholesky eigvalsh"),
    **named(scipy_linalg, "a", "lu lu_factor polar"),
    **named(fft, "x", "fft ifft fft2 irfft hfft"),
    "solve": lambda a, x: (linalg.solve(a, x), linalg.lstsq(a[:, :4], x)[0]),
    "solve_triangular": lambda a, x: [
        scipy_linalg.solve_triangular(a, x, lower=it == "T", trans=it) for it in "NTC"
    ],
    "cho_solve": lambda s, x: scipy_linalg.cho_solve(scipy_linalg.cho_factor(s), x),
    "expm": lambda a: (scipy_linalg.expm(a / 8), linalg.matrix_power(a / 8, 5)),
    "eigh": lambda s: (lambda values, it: _product(it, values, it.conj().T))(*linalg.eigh(s)),
    "svd": lambda x: _product(*linalg.svd(x, full_matrices=False)),
    "eigvals": lambda a: jnp.poly(linalg.eigvals(a / 8)),
    "sqrtm": lambda a: scipy_linalg.sqrtm(a),
    "hessenberg": lambda a: scipy_linalg.hessenberg(a, calc_q=True),
    "tridiagonal": lambda s: lax.linalg.tridiagonal(s)[1:3],
    "pivoted_qr": lambda a: scipy_linalg.qr(a, pivoting=True),
    "cg": lambda s, x: iterative.cg(partial(jnp.dot, s), x[:, 0], tol=1e-12, maxiter=6)[0],
    "gmres": lambda a, x: iterative.gmres(a, x[:, 0], maxiter=2)[0],
}

# JAX takes its softmax in float32 whatever the type, so float64 has no more digits to compare.
ATTENTION: Cases = {
    "attention": lambda image: nn.dot_product_attention(image, image * 2, -image, is_causal=True),
}

GROUPS = [
    (MOVEMENT, ["float32", "bfloat16", "int8", "uint64", "bool", "complex64"]),
    (ORDERED, ["float32", "float16", "int32", "uint16"]),
    (BITWISE, INTEGER),
    (ANALYTIC, [*REAL, "bfloat16", "complex64"]),
    (NEURAL, [*REAL, *HALF]),
    (ATTENTION, [*HALF, "float32"]),
    (SCIENTIFIC, REAL),
    (MATRICES, [*REAL, *COMPLEX]),
]


def cases() -> Iterator[tuple[str, Callable[..., Any], str]]:
    """The name, the function and the element type of each case."""
    for functions, dtypes in GROUPS:
        yield from ((name, it, dtype) for name, it in functions.items() for dtype in dtypes)
