//! Decomposes a diagonal matrix D with a term of rank one, which is given by a vector z.
//!
//! First it *deflates*: an element of D is a value already if its element of z is negligible, or can
//! be turned into that of an element that is nearly equal. The others are the *poles* of a secular
//! equation, whose roots are the remaining values.
//!
//! Invariant: the poles are distinct and each has weight. So there is just one root after each.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use num_traits::Float;

use super::qr_iteration::{Rotation, largest};
use super::secular::{Equation, Root};
use crate::field::{Field, double, real};
use crate::host::{Host, Result, for_each};
use crate::matrix::{copy, slice_mut, strips};
use crate::product::{Update, multiply, plain};
use crate::scaling::power_of_two;
use crate::scratch::{Scratch, ScratchMatrix};
use crate::simd::vectorised;
use crate::vector::norm;
use crate::work::{Work, volume};

/// Stands in for a zero that would break the invariant. It is too small to matter beside 1, and too
/// large for its powers to underflow.
const NEARLY_ZERO: f64 = f64::EPSILON * f64::EPSILON;

/// The number of vectors that a thread works out at once.
const STRIP: usize = 32;

#[derive(Clone, Copy)]
pub enum Problem {
    /// The eigenvalues of `D + z zᵀ / length`, where that is the length of z.
    Eigen { length: f64 },
    /// The singular values of D with z in the place of this row, where D has a zero.
    Singular { row: usize },
}

/// Bits that tell on which side of the cut a column of the vectors has elements.
const ABOVE: u8 = 1;
const BELOW: u8 = 2;

/// Overwrites `d` with the values, and multiplies each of `vectors` by the problem's own: the right
/// ones and then the left, for singular values. Each is block diagonal, and divides before `cut`.
pub fn merge<R: Field + Float>(
    host: &dyn Host,
    problem: Problem,
    cut: usize,
    d: &mut [f64],
    z: &mut [f64],
    vectors: &mut [MatMut<R>],
) -> Result {
    let size = largest(d, &[norm(z)]);
    if size == 0.0 {
        return Ok(());
    }
    let mut sides = Scratch::from_fn(host, d.len(), |j| if j < cut { ABOVE } else { BELOW })?;
    let mut order = Scratch::from_fn(host, d.len(), |j| j)?;
    order.sort_unstable_by(|&j, &k| d[j].total_cmp(&d[k]).then(j.cmp(&k)));
    let mut fixed = 0;
    if let Problem::Singular { row } = problem {
        // The row's own zero is always the first pole.
        let position = order.iter().position(|&j| j == row).expect("the row is in the matrix");
        order[..=position].rotate_right(1);
        (sides[row], fixed) = (ABOVE | BELOW, 1);
    }
    let tolerance = 2.0 * double(R::epsilon()) * size;
    let count = fixed + deflate(&mut order[fixed..], d, z, &mut sides, tolerance, vectors);
    let kept = &order[..count];
    if kept.is_empty() {
        return Ok(());
    }

    let scale = power_of_two(size);
    let mut poles = Scratch::from_fn(host, count, |k| d[kept[k]] / scale)?;
    let mut weights = Scratch::from_fn(host, count, |k| (z[kept[k]] / scale).powi(2))?;
    match problem {
        Problem::Eigen { length } => weights.iter_mut().for_each(|w| *w /= length / scale),
        Problem::Singular { .. } => {
            weights[0] = weights[0].max(NEARLY_ZERO.powi(2));
            poles.iter_mut().skip(1).for_each(|pole| *pole = pole.max(NEARLY_ZERO));
        }
    }
    let equation = Equation { poles: &poles, weights: &weights, is_squared: fixed > 0 };
    let roots = equation.roots(host)?;
    let exact_z = equation.z_with_these_roots(host, &roots)?;

    // With the columns grouped by their sides, each half of the rows skips those that are zero there.
    let mut grouped = Scratch::from_fn(host, count, |k| k)?;
    let group =
        |k: usize| [ABOVE, ABOVE | BELOW, BELOW].iter().position(|&it| it == sides[kept[k]]);
    grouped.sort_unstable_by_key(|&k| (group(k), k));
    let reaching = |side: u8| kept.iter().filter(|&&j| sides[j] & side != 0).count();
    let halves = [0..reaching(ABOVE), count - reaching(BELOW)..count];
    let grouped_poles = Scratch::from_fn(host, count, |i| poles[grouped[i]])?;
    let mut numerators =
        Scratch::from_fn(host, count, |i| exact_z[grouped[i]].copysign(z[kept[grouped[i]]]))?;

    // The new vectors take the first columns, so the deflated ones there move to where poles were.
    let mut is_kept = Scratch::<u8>::zeros(host, d.len())?;
    kept.iter().for_each(|&j| is_kept[j] = 1);
    let n = d.len();
    let moves =
        || (0..count).filter(|&j| is_kept[j] == 0).zip((count..n).filter(|&j| is_kept[j] == 1));
    moves().for_each(|(from, to)| d[to] = d[from]);
    d.iter_mut().zip(&*roots).for_each(|(d, &root)| *d = equation.value(root) * scale);

    let mut own = ScratchMatrix::arbitrary(host, count, count)?;
    let mut old = ScratchMatrix::arbitrary(host, vectors[0].nrows(), count)?;
    for (is_left, vectors) in [false, true].into_iter().zip(vectors) {
        if is_left {
            numerators.iter_mut().zip(&*grouped_poles).for_each(|(z, pole)| *z *= pole);
        }
        let minus_one = grouped.iter().position(|&k| is_left && k == 0);
        let terms = Terms { equation, poles: &grouped_poles, numerators: &numerators, minus_one };
        terms.write_vectors(host, &roots, own.view())?;

        let mut old = old.view().get_mut(..vectors.nrows(), ..);
        for (i, &k) in grouped.iter().enumerate() {
            copy(old.rb_mut().subcols_mut(i, 1), vectors.as_ref().subcols(kept[k], 1));
        }
        for (from, to) in moves() {
            let (from, to) = vectors.rb_mut().two_cols_mut(from, to);
            slice_mut(to).copy_from_slice(slice_mut(from));
        }
        for (rows, used) in [0..cut, cut..old.nrows()].into_iter().zip(halves.clone()) {
            let new = vectors.rb_mut().get_mut(rows.clone(), ..count);
            let (old, own) = (old.rb().get(rows, used.clone()), own.read().get(used, ..));
            multiply(host, new, Update::Replace, plain(old), plain(own))?;
        }
    }
    Ok(())
}

/// Moves the poles to the front of `order`, which sorts `d`, and counts them. No step changes the
/// matrix by more than `tolerance`.
fn deflate<R: Float>(
    order: &mut [usize],
    d: &mut [f64],
    z: &mut [f64],
    sides: &mut [u8],
    tolerance: f64,
    vectors: &mut [MatMut<R>],
) -> usize {
    let mut count = 0;
    for position in 0..order.len() {
        let j = order[position];
        if z[j].abs() <= tolerance {
            continue;
        }
        if let Some(&i) = order[..count].last() {
            let (rotation, length) = Rotation::onto_first(z[j], z[i]);
            let (Rotation { c, s }, gap) = (rotation, d[j] - d[i]);
            if (gap * c * s).abs() <= tolerance {
                vectors.iter_mut().for_each(|a| rotation.turn_columns(a.rb_mut(), j, i));
                (d[i], d[j]) = (d[i] + s * s * gap, d[i] + c * c * gap);
                z[j] = length;
                sides[j] |= sides[i];
                count -= 1;
            }
        }
        order[count] = j;
        count += 1;
    }
    count
}

/// An element of a root's vector is a numerator over the distance from the root to a pole.
struct Terms<'a> {
    equation: Equation<'a>,
    poles: &'a [f64],
    numerators: &'a [f64],
    /// The element of a left singular vector that is -1 instead.
    minus_one: Option<usize>,
}

impl Terms<'_> {
    fn write_vectors<R: Field + Float>(
        &self,
        host: &dyn Host,
        roots: &[Root],
        a: MatMut<R>,
    ) -> Result {
        let n = roots.len();
        for_each(host, n.div_ceil(STRIP), 16 * STRIP * n, strips(a, STRIP), |(first, strip)| {
            let mut x = Scratch::zeros(host, n)?;
            for (column, &root) in strip.col_iter_mut().zip(&roots[first..]) {
                self.write_vector(root, &mut x, slice_mut(column));
            }
            Ok(())
        })
    }

    fn write_vector<R: Float>(&self, root: Root, x: &mut [f64], unit: &mut [R]) {
        vectorised(
            #[inline(always)]
            || {
                for ((x, &pole), numerator) in x.iter_mut().zip(self.poles).zip(self.numerators) {
                    *x = numerator / self.equation.distance(pole, root);
                }
            },
        );
        if let Some(i) = self.minus_one {
            x[i] = -1.0;
        }
        // Elements that cannot matter are dropped, since products with subnormal numbers are slow.
        let (factor, negligible) = (norm(x).recip(), double(R::epsilon()).powi(2));
        for (unit, x) in unit.iter_mut().zip(x) {
            let x = *x * factor;
            *unit = real(if x.abs() < negligible { 0.0 } else { x });
        }
    }
}

impl Work {
    /// A merge in which nothing deflates.
    pub(super) fn merge(&mut self, n: usize, sets: usize) {
        self.secular_roots(n);
        self.for_each(n.div_ceil(STRIP), 16 * STRIP * n, volume([3 * sets, n, n]));
        (0..2 * sets).for_each(|_| self.multiply([n / 2, n, n / 2]));
    }
}
