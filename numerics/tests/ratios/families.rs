//! Families of matrices that have defeated numerical routines, in any shape.

use std::cell::Cell;
use std::f64::consts::TAU;

use faer::Mat;

use crate::dense::{C, Dense, Format, ZERO, adjoint, largest, map, masked, times_diagonal};

/// Makes the members of one shape and type, from a seed.
pub struct Maker {
    m: usize,
    n: usize,
    format: Format,
    state: Cell<u64>,
}

pub type Family = (&'static str, fn(&Maker) -> Dense);

pub const FAMILIES: &[Family] = &[
    ("gaussian", Maker::gaussian),
    ("positive", |it| it.real(|_, _| it.uniform())),
    ("small integers", |it| it.real(|_, _| it.below(5) as f64 - 2.0)),
    // Rank-deficient.
    ("zero", |it| it.real(|_, _| 0.0)),
    ("ones", |it| it.real(|_, _| 1.0)),
    ("checkerboard", |it| it.real(|i, j| ((i + j) % 2) as f64)),
    ("counting", |it| it.real(|i, j| (i * it.n + j) as f64)),
    ("blocks of ones", |it| it.ones_where(|i, j| i / 7 == j / 7)),
    ("rank one", |it| it.random(it.m, 1) * it.random(1, it.n)),
    ("half rank", |it| it.random(it.m, it.n / 2) * it.random(it.n / 2, it.n)),
    ("repeated columns", |it| {
        let a = it.gaussian();
        map(&a, |i, j, _| a[(i, j / 3)])
    }),
    ("zero rows and columns", |it| masked(&it.gaussian(), |i, j| i % 3 != 0 && j % 4 != 1)),
    // Chosen spectra.
    ("identity", |it| it.ones_where(|i, j| i == j)),
    ("unitary", |it| it.with_singular_values(|_| 1.0)),
    ("projection", |it| it.with_eigenvalues(|t| (2.0 * t).floor().min(1.0))),
    ("few values", |it| it.with_eigenvalues(|t| (5.0 * t).round() - 2.0)),
    ("cluster", |it| it.with_eigenvalues(|_| 1.0 + 100.0 * it.format.epsilon * it.uniform())),
    ("clusters", |it| {
        it.with_eigenvalues(|t| (4.0 * t).floor() + it.format.epsilon.powf(it.uniform()) / 9.0)
    }),
    ("arithmetic", |it| it.with_singular_values(|t| 1.0 - t)),
    ("geometric", |it| it.with_singular_values(|t| it.format.epsilon.powf(t))),
    ("geometric with signs", |it| it.with_eigenvalues(|t| it.sign() * it.format.epsilon.powf(t))),
    ("one large value", |it| {
        it.with_eigenvalues(|t| if t == 0.0 { 1.0 } else { it.format.epsilon })
    }),
    ("one small value", |it| {
        it.with_singular_values(|t| if t == 0.0 { it.format.epsilon } else { 1.0 })
    }),
    // Zeros and ones.
    ("one-hot rows", |it| {
        let hot: Vec<usize> = (0..it.m).map(|_| it.below(it.n)).collect();
        it.ones_where(|i, j| hot[i] == j)
    }),
    ("sparse", |it| it.ones_where(|_, _| it.below(it.n) < 2)),
    ("permutation", |it| {
        let mut order: Vec<usize> = (0..it.m).collect();
        order.sort_by_cached_key(|_| it.below(usize::MAX));
        it.ones_where(|i, j| order[i] == j)
    }),
    ("cycle", |it| it.ones_where(|i, j| i == (j + 1) % it.m)),
    ("exchange", |it| it.ones_where(|i, j| i + j + 1 == it.n)),
    ("star", |it| it.ones_where(|i, j| (i == 0) != (j == 0))),
    ("grid", |it| it.ones_where(|i, j| i.abs_diff(j) == 8 || i.abs_diff(j) == 1 && i / 8 == j / 8)),
    ("hadamard", |it| it.real(|i, j| 1.0 - 2.0 * ((i & j).count_ones() % 2) as f64)),
    // Graded and badly scaled.
    ("graded rows", |it| it.graded(|s, _| 2.0 * s)),
    ("graded columns", |it| it.graded(|_, t| 2.0 - 2.0 * t)),
    ("graded downwards", |it| it.graded(|s, t| s + t)),
    ("graded upwards", |it| it.graded(|s, t| 2.0 - s - t)),
    ("badly scaled similarity", |it| it.graded(|s, t| 2.0 * (s - t))),
    ("graded hessenberg", |it| masked(&it.graded(|s, t| s - t), |i, j| i <= j + 1)),
    ("nearly triangular", |it| it.graded(|s, t| if s > t { 2.0 } else { 0.0 })),
    ("wild elements", |it| map(&it.gaussian(), |_, _, x| x * it.wild())),
    ("wild band", |it| it.band(|_| it.wild(), |_| it.wild(), |_| it.wild())),
    ("wild bidiagonal", |it| it.band(|_| 0.0, |_| it.wild(), |_| it.wild())),
    ("graded band", |it| {
        let size = |k| it.format.least_normal.powf(k as f64 / it.n as f64);
        it.band(size, size, size)
    }),
    ("valley band", |it| {
        let size =
            |k| it.format.least_normal.powf(1.0 - (2.0 * k as f64 / it.n as f64 - 1.0).abs());
        it.band(size, |_| 0.0, size)
    }),
    // At the ends of the range.
    ("near overflow", |it| it.with_largest(it.format.largest / (8 * (it.m + it.n + 1)) as f64)),
    ("one element near overflow", |it| {
        map(&it.gaussian(), |i, j, x| if i + j == 0 { C::from(0.6 * it.format.largest) } else { x })
    }),
    ("squares overflow", |it| it.with_largest(4.0 * it.format.largest.sqrt())),
    ("squares underflow", |it| it.with_largest(it.format.least_normal.sqrt() / 4096.0)),
    ("near underflow", |it| it.with_largest(16.0 * it.format.least_normal)),
    ("subnormal", |it| it.with_largest(it.format.least_normal / 256.0)),
    // Defective, or nearly.
    ("jordan", |it| it.band(|_| 0.0, |_| 1.0, |_| 1.0)),
    ("nilpotent", |it| it.band(|_| 1.0, |_| 0.0, |_| 0.0)),
    ("perturbed jordan", |it| {
        let corner = |i, j| i + 1 == it.m && j == 0;
        it.real(|i, j| if corner(i, j) { it.format.epsilon } else { f64::from(j == i + 1) })
    }),
    ("hidden jordan blocks", |it| {
        it.rotated(&it.band(|_| 0.0, |_| 2.0, |k| f64::from(k % 4 != 3)))
    }),
    ("defective pairs", |it| {
        let rotation = |i: usize, j: usize| if i ^ 1 == j { j as f64 - i as f64 } else { 0.0 };
        it.real(|i, j| rotation(i, j) + f64::from(j == i + 2))
    }),
    ("coupled swaps", |it| {
        let coupling = |i: usize, j: usize| i.is_multiple_of(2) && i == (j + 1) % it.m;
        it.real(|i, j| f64::from(i ^ 1 == j) + 1e-3 * f64::from(coupling(i, j)))
    }),
    ("companion", |it| {
        map(&it.gaussian(), |i, j, x| if i == 0 { x } else { f64::from(i == j + 1).into() })
    }),
    ("graded companion", |it| {
        map(
            &it.graded(|_, t| 3.0 * t),
            |i, j, x| if i == 0 { x } else { f64::from(i == j + 1).into() },
        )
    }),
    ("triangular", |it| masked(&it.gaussian(), |i, j| i <= j)),
    ("skew", |it| it.band(|_| -1.0, |_| 0.0, |_| 1.0)),
    // Known by name.
    ("second difference", |it| it.band(|_| -1.0, |_| 2.0, |_| -1.0)),
    ("wilkinson", |it| it.band(|_| 1.0, |k| (k as f64 - (it.n / 2) as f64).abs(), |_| 1.0)),
    ("glued wilkinson", |it| {
        let glue = |k| if k % 21 == 20 { it.format.epsilon.sqrt() } else { 1.0 };
        it.band(glue, |k| ((k % 21) as f64 - 10.0).abs(), glue)
    }),
    ("glued bidiagonal", |it| {
        let glue = |k| if k % 9 == 8 { 100.0 * it.format.epsilon } else { 1.0 };
        it.band(|_| 0.0, |k| 1.0 + 10.0 * ((k % 9) as f64 - 4.0).abs(), glue)
    }),
    ("clement", |it| it.band(|k| (k + 1) as f64, |_| 0.0, |k| it.n as f64 - 1.0 - k as f64)),
    ("hilbert", |it| it.real(|i, j| 1.0 / (i + j + 1) as f64)),
    ("kahan", |it| {
        let (sine, cosine) = 1.2f64.sin_cos();
        let row = |i, j| if i < j { -cosine } else { f64::from(i == j) };
        it.real(|i, j| sine.powi(i as i32) * row(i, j))
    }),
    ("frank", |it| it.real(|i, j| if i <= j + 1 { (it.m + it.n - i.max(j)) as f64 } else { 0.0 })),
    ("grcar", |it| it.real(|i, j| f64::from((i..i + 4).contains(&j)) - f64::from(i == j + 1))),
    ("vandermonde", |it| it.real(|i, j| (i as f64 / it.m as f64).powi(j as i32))),
    ("fourier", |it| {
        Mat::from_fn(it.m, it.n, |i, j| C::cis(TAU * (i * j % it.n) as f64 / it.n as f64))
    }),
];

impl Maker {
    pub fn new(m: usize, n: usize, format: Format, seed: u64) -> Self {
        Self { m, n, format, state: Cell::new(seed ^ (m as u64) << 40 ^ (n as u64) << 20) }
    }

    /// By SplitMix64.
    fn uniform(&self) -> f64 {
        let mut x = self.state.get().wrapping_add(0x9e37_79b9_7f4a_7c15);
        self.state.set(x);
        x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((x ^ x >> 31) >> 11) as f64 / (1u64 << 53) as f64
    }

    fn below(&self, end: usize) -> usize {
        (self.uniform() * end as f64) as usize
    }

    fn sign(&self) -> f64 {
        if self.uniform() < 0.5 { -1.0 } else { 1.0 }
    }

    /// A number of any size from ε² to 1 / ε².
    fn wild(&self) -> f64 {
        self.sign() * self.format.epsilon.powf(4.0 * self.uniform() - 2.0)
    }

    pub fn random(&self, m: usize, n: usize) -> Dense {
        Mat::from_fn(m, n, |_, _| {
            let x =
                C::from_polar((-2.0 * (1.0 - self.uniform()).ln()).sqrt(), TAU * self.uniform());
            if self.format.is_complex { x } else { x.re.into() }
        })
    }

    pub fn gaussian(&self) -> Dense {
        self.random(self.m, self.n)
    }

    fn real(&self, element: impl Fn(usize, usize) -> f64) -> Dense {
        Mat::from_fn(self.m, self.n, |i, j| element(i, j).into())
    }

    fn ones_where(&self, is_one: impl Fn(usize, usize) -> bool) -> Dense {
        self.real(|i, j| is_one(i, j).into())
    }

    fn band(
        &self,
        below: impl Fn(usize) -> f64,
        middle: impl Fn(usize) -> f64,
        above: impl Fn(usize) -> f64,
    ) -> Dense {
        self.real(|i, j| match j as isize - i as isize {
            -1 => below(j),
            0 => middle(i),
            1 => above(i),
            _ => 0.0,
        })
    }

    /// Elements about as large as ε to a power, which depends on their place from 0 to 1.
    fn graded(&self, power: impl Fn(f64, f64) -> f64) -> Dense {
        let size = |i, j| power(i as f64 / self.m as f64, j as f64 / self.n as f64);
        map(&self.gaussian(), |i, j, x| x * self.format.epsilon.powf(size(i, j)))
    }

    fn with_largest(&self, size: f64) -> Dense {
        let a = self.gaussian();
        let largest = largest(&a);
        map(&a, |_, _, x| x / largest * size)
    }

    /// Random orthonormal columns, by Gram and Schmidt's method done twice.
    fn orthonormal(&self, m: usize, n: usize) -> Dense {
        let mut q = self.random(m, n);
        for j in (0..n).flat_map(|j| [j, j]) {
            let (earlier, x) = (q.get(.., ..j), q.subcols(j, 1));
            let x = x - earlier * (earlier.adjoint() * x);
            let length = x.col_as_slice(0).iter().map(C::norm_sqr).sum::<f64>().sqrt();
            (0..m).for_each(|i| q[(i, j)] = x[(i, 0)] / length);
        }
        q
    }

    /// `value` takes the place in the spectrum, from 0 to 1.
    fn spectrum(&self, value: impl Fn(f64) -> f64) -> Vec<C> {
        let count = self.m.min(self.n);
        (0..count).map(|k| value(k as f64 / (count.max(2) - 1) as f64).into()).collect()
    }

    fn with_singular_values(&self, value: impl Fn(f64) -> f64) -> Dense {
        let values = self.spectrum(value);
        let [u, v] = [self.m, self.n].map(|rows| self.orthonormal(rows, values.len()));
        times_diagonal(&u, &values) * adjoint(&v)
    }

    /// Hermitian, if it is square.
    pub fn with_eigenvalues(&self, value: impl Fn(f64) -> f64) -> Dense {
        let values = self.spectrum(value);
        self.rotated(&Mat::from_fn(self.m, self.n, |i, j| if i == j { values[i] } else { ZERO }))
    }

    /// Similar to `a`, if that is square.
    pub fn rotated(&self, a: &Dense) -> Dense {
        let count = self.m.min(self.n);
        let u = self.orthonormal(self.m, count);
        let v = if self.m == self.n { u.clone() } else { self.orthonormal(self.n, count) };
        u * a.get(..count, ..count) * adjoint(&v)
    }
}
