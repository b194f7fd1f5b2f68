//! The secular equation `1 + Σ wᵢ / (dᵢ - λ) = 0`, with ascending poles `d` and positive weights `w`.
//!
//! It has one root between each two poles, and one after the last. A root may be closer to a pole
//! than rounding could tell, so it is kept as an offset from the nearer one.

use crate::host::{Host, Result, for_each};
use crate::scratch::Scratch;
use crate::simd::vectorised;
use crate::work::{Work, volume};

/// A root takes three or four rational steps. After this many, bisection finishes it.
const MAX_RATIONAL_STEPS: usize = 64;

/// The number of roots that a thread takes at once.
const CHUNK: usize = 16;

#[derive(Clone, Copy)]
pub struct Equation<'a> {
    pub poles: &'a [f64],
    pub weights: &'a [f64],
    /// Whether the equation is in the squares of the poles and of the root, as for singular values.
    pub is_squared: bool,
}

/// A pole, and the offset from it. In an equation of squares, that is the offset of the square.
pub type Root = [f64; 2];

/// A sum of terms, and its derivative.
#[derive(Clone, Copy)]
struct Sum {
    value: f64,
    slope: f64,
}

impl Equation<'_> {
    pub fn value(self, [pole, offset]: Root) -> f64 {
        if self.is_squared { (pole * pole + offset).sqrt() } else { pole + offset }
    }

    /// `d - λ`, to nearly all its digits however small it is.
    #[inline(always)]
    pub fn distance(self, pole: f64, [origin, offset]: Root) -> f64 {
        (pole - origin) * if self.is_squared { pole + origin } else { 1.0 } - offset
    }

    pub fn roots(self, host: &dyn Host) -> Result<Scratch<Root>> {
        let n = self.poles.len();
        let mut roots = Scratch::zeros(host, n)?;
        let chunks = roots.chunks_mut(CHUNK).enumerate();
        for_each(host, n.div_ceil(CHUNK), 64 * CHUNK * n, chunks, |(chunk, roots)| {
            roots.iter_mut().zip(chunk * CHUNK..).for_each(|(root, j)| *root = self.root(j));
            Ok(())
        })?;
        Ok(roots)
    }

    /// The square roots of the weights with which these roots would be exact, by Löwner's formula.
    /// Vectors made from them are orthogonal even where the roots crowd together.
    pub fn z_with_these_roots(self, host: &dyn Host, roots: &[Root]) -> Result<Scratch<f64>> {
        const WIDTH: usize = 64;
        let n = self.poles.len();
        let mut z = Scratch::from_fn(host, n, |_| 1.0)?;
        let chunks = z.chunks_mut(WIDTH).zip(self.poles.chunks(WIDTH));
        for_each(host, n.div_ceil(WIDTH), 16 * WIDTH * n, chunks, |(z, poles)| {
            vectorised(
                #[inline(always)]
                || {
                    for (&root, &other) in roots.iter().zip(self.poles) {
                        for (z, &pole) in z.iter_mut().zip(poles) {
                            let gap = self.distance(pole, [other, 0.0]);
                            *z *= self.distance(pole, root) / if pole == other { 1.0 } else { gap };
                        }
                    }
                },
            );
            z.iter_mut().for_each(|z| *z = z.abs().sqrt());
            Ok(())
        })?;
        Ok(z)
    }

    /// The root after pole `j`.
    ///
    /// Each step stands one pole in for those on either side, with the same value and slope, and
    /// solves that equation. The root stays bracketed, and a step that leaves the bracket bisects it.
    fn root(self, j: usize) -> Root {
        let n = self.poles.len();
        if n == 1 {
            return [self.poles[0], self.weights[0]];
        }
        // The two poles of the model are those on either side of `cut`.
        let is_last = j + 1 == n;
        let cut = if is_last { j } else { j + 1 };
        let gap = self.distance(self.poles[cut], [self.poles[cut - 1], 0.0]);
        let mut offset = if is_last { self.weights.iter().sum() } else { gap / 2.0 };
        let mut origin = self.poles[j];
        let [mut before, mut after] = self.sums(cut, [origin, offset]);
        if !is_last && 1.0 + before.value + after.value < 0.0 {
            (origin, offset) = (self.poles[cut], -offset);
        }
        let starts_at_cut = origin == self.poles[cut];
        let other_pole = if starts_at_cut { -gap } else { gap };

        // The bracket holds magnitudes of the offset.
        let (sign, mut low, mut high) = (offset.signum(), 0.0, offset.abs());
        for step in 0.. {
            let value = 1.0 + before.value + after.value;
            if value.abs() <= f64::EPSILON * (1.0 + before.value.abs() + after.value.abs()) {
                break;
            }
            *(if value * sign > 0.0 { &mut high } else { &mut low }) = offset.abs();
            let (near, far) = if starts_at_cut { (after, before) } else { (before, after) };
            let model = Model::fit(near, far, offset, other_pole);
            let mut next = sign * if is_last { model.root_beyond() } else { model.root_between() };
            if (next - offset.abs()).abs() <= 2.0 * f64::EPSILON * offset.abs() {
                break;
            }
            if step >= MAX_RATIONAL_STEPS {
                // Halfway in the order of all floats, so that 64 steps leave none between.
                next = f64::from_bits(low.to_bits().midpoint(high.to_bits()));
            } else if !(low < next && next < high) {
                next = low.midpoint(high);
            }
            if !(low < next && next < high) {
                break;
            }
            offset = sign * next;
            [before, after] = self.sums(cut, [origin, offset]);
        }
        [origin, offset]
    }

    /// The sums of the terms before `cut`, and from there on.
    fn sums(self, cut: usize, at: Root) -> [Sum; 2] {
        let (poles, weights) = (self.poles.split_at(cut), self.weights.split_at(cut));
        vectorised(
            #[inline(always)]
            || [self.sum(poles.0, weights.0, at), self.sum(poles.1, weights.1, at)],
        )
    }

    #[inline(always)]
    fn sum(self, poles: &[f64], weights: &[f64], at: Root) -> Sum {
        const LANES: usize = 4;
        let (mut values, mut slopes) = ([0.0; LANES], [0.0; LANES]);
        let (poles, weights) = (poles.as_chunks::<LANES>(), weights.as_chunks::<LANES>());
        for (poles, weights) in poles.0.iter().zip(weights.0) {
            for lane in 0..LANES {
                let reciprocal = self.distance(poles[lane], at).recip();
                values[lane] += weights[lane] * reciprocal;
                slopes[lane] += weights[lane] * reciprocal * reciprocal;
            }
        }
        let mut sum = Sum { value: values.iter().sum(), slope: slopes.iter().sum() };
        for (&pole, weight) in poles.1.iter().zip(weights.1) {
            let reciprocal = self.distance(pole, at).recip();
            sum.value += weight * reciprocal;
            sum.slope += weight * reciprocal * reciprocal;
        }
        sum
    }
}

/// The equation `c - near / x + far / (gap - x) = 0`. With `x = gap t` it is the quadratic
/// `a t² - b t + near = 0`, whose roots are taken in the forms that do not cancel.
struct Model {
    a: f64,
    b: f64,
    near: f64,
    gap: f64,
    root_of_discriminant: f64,
}

impl Model {
    fn fit(near: Sum, far: Sum, x: f64, gap: f64) -> Self {
        let c = 1.0 + (near.value + x * near.slope) + (far.value - (gap - x) * far.slope);
        let (a, near, far) = (c * gap, x * x * near.slope, (gap - x).powi(2) * far.slope);
        let root_of_discriminant = ((a - near + far).powi(2) + 4.0 * near * far).sqrt();
        Self { a, b: a + near + far, near, gap, root_of_discriminant }
    }

    fn root_between(self) -> f64 {
        let Self { a, b, near, gap, root_of_discriminant: root } = self;
        gap * if b > 0.0 { 2.0 * near / (b + root) } else { (b - root) / (2.0 * a) }
    }

    fn root_beyond(self) -> f64 {
        let Self { a, b, near, gap, root_of_discriminant: root } = self;
        gap * if b > 0.0 { (b + root) / (2.0 * a) } else { 2.0 * near / (b - root) }
    }
}

impl Work {
    /// A root takes about five sums, with three multiply-adds to a term.
    pub(super) fn secular_roots(&mut self, n: usize) {
        self.for_each(n.div_ceil(CHUNK), 64 * CHUNK * n, volume([15, n, n]));
    }
}
