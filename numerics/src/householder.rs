//! Householder reflectors as LAPACK defines them: `H = I - tau v vᴴ`, where `v` starts with a 1
//! that is not stored.
//!
//! A matrix of reflectors holds each below the diagonal, and Q is their product from left to right.
//! faer's reflectors have another `tau` and sign, which JAX would hand to the user.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_traits::{Float, Zero};

use crate::Side;
use crate::field::{Field, safe_minimum};
use crate::host::{Host, Result, for_each};
use crate::matrix::{SMALL, set_identity, slice, slice_mut, strips};
use crate::product::{Update, adjoint, multiply, plain};
use crate::scratch::{Scratch, ScratchMatrix};
use crate::vector::{GROUP, SHORT_BYTES, add_multiple, add_product, columns, dot, dots, norm};
use crate::work::{Work, volume};

/// A longer reflector is shared out by rows, since a few such columns overflow the cache anyway.
const LONG: usize = 1 << 14;

/// The number of reflectors that are applied together to a matrix with so many rows or columns.
pub fn block_size(breadth: usize) -> usize {
    if breadth < 384 { 32 } else { 96 }
}

/// Finds the reflector whose adjoint leaves only a real first element of `x`, and gives its `tau`.
/// That element is written first in `x`, and the stored part of `v` after it.
#[inline]
pub fn make_reflector<T: Field>(x: &mut [T]) -> T {
    if x[0].im().is_zero() && x[1..].iter().all(T::is_zero) {
        return T::zero();
    }
    let (mut length, mut scale) = (norm(x), None);
    // A subnormal length has too few digits to make the reflector orthogonal.
    if length < safe_minimum() {
        let small = safe_minimum::<T::Re>();
        x.iter_mut().for_each(|x| *x = x.scaled(small.recip()));
        (length, scale) = (norm(x), Some(small));
    }
    let (head, image) = (x[0], -length.copysign(x[0].re()));
    let lead = head - T::of_real(image);
    let factor = match lead.squared_modulus() {
        square if !T::IS_REAL && square.is_finite() && square > safe_minimum() => {
            T::new(lead.re() / square, -lead.im() / square)
        }
        _ => T::one().over(lead),
    };
    x[1..].iter_mut().for_each(|x| *x *= factor);
    x[0] = T::of_real(scale.map_or(image, |scale| image * scale));
    T::new((image - head.re()) / image, -head.im() / image)
}

/// `c = H c`.
#[inline]
pub fn reflect_columns<T: Field>(host: &dyn Host, tail: &[T], tau: T, c: MatMut<T>) -> Result {
    if tau.is_zero() {
        return Ok(());
    }
    if c.nrows() > LONG {
        return reflect_long_columns(host, tail, tau, c);
    }
    if c.ncols() <= SMALL {
        reflect_strip(tail, tau, c);
        return Ok(());
    }
    for_each(host, c.ncols().div_ceil(SMALL), 2 * SMALL * c.nrows(), strips(c, SMALL), |(_, c)| {
        reflect_strip(tail, tau, c);
        Ok(())
    })
}

fn reflect_long_columns<T: Field>(host: &dyn Host, tail: &[T], tau: T, c: MatMut<T>) -> Result {
    let (mut heads, tails) = c.split_at_row_mut(1);
    let v = MatRef::from_column_major_slice(tail, tail.len(), 1);
    let mut weights = ScratchMatrix::arbitrary(host, 1, tails.ncols())?;
    let mut weights = weights.view();
    multiply(host, weights.rb_mut(), Update::Replace, adjoint(v), plain(tails.rb()))?;
    for j in 0..tails.ncols() {
        weights[(0, j)] = tau * (heads[(0, j)] + weights[(0, j)]);
        heads[(0, j)] -= weights[(0, j)];
    }
    multiply(host, tails, Update::Subtract, plain(v), plain(weights.rb()))
}

fn reflect_strip<T: Field>(tail: &[T], tau: T, c: MatMut<T>) {
    if size_of_val(tail) < SHORT_BYTES {
        for column in c.col_iter_mut() {
            let (head, rest) = slice_mut(column).split_at_mut(1);
            let terms = tail.iter().zip(&*rest);
            let weight = tau * terms.fold(head[0], |sum, (v, &x)| sum + v.conjugate() * x);
            head[0] -= weight;
            rest.iter_mut().zip(tail).for_each(|(x, &v)| *x -= v * weight);
        }
        return;
    }
    let (mut heads, mut tails) = c.split_at_row_mut(1);
    let mut finish = |tails: &mut MatMut<T>, j: usize, overlap: T| {
        let weight = tau * (heads[(0, j)] + overlap.conjugate());
        heads[(0, j)] -= weight;
        add_multiple(slice_mut(tails.rb_mut().col_mut(j)), tail, -weight);
    };
    let grouped = tails.ncols() / GROUP * GROUP;
    for first in (0..grouped).step_by(GROUP) {
        let overlaps = dots::<T, GROUP>(columns(tails.rb(), first), tail);
        (0..GROUP).for_each(|k| finish(&mut tails, first + k, overlaps[k]));
    }
    for j in grouped..tails.ncols() {
        let overlap = dot(slice(tails.rb().col(j)), tail);
        finish(&mut tails, j, overlap);
    }
}

/// `c = c H`. `weights` is room for a column.
pub fn reflect_rows<T: Field>(tail: &[T], tau: T, c: MatMut<T>, weights: &mut [T]) {
    if tau.is_zero() {
        return;
    }
    let (head, rest) = c.split_at_col_mut(1);
    let head = slice_mut(head.col_mut(0));
    weights.copy_from_slice(head);
    add_product(weights, rest.rb(), |k| tail[k]);
    add_multiple(head, weights, -tau);
    for (column, v) in rest.col_iter_mut().zip(tail) {
        add_multiple(slice_mut(column), weights, -tau * v.conjugate());
    }
}

/// A product of reflectors, or its adjoint.
#[derive(Clone, Copy)]
pub struct Reflectors<'a, T> {
    vectors: MatRef<'a, T>,
    taus: &'a [T],
    is_adjoint: bool,
}

impl<'a, T: Field> Reflectors<'a, T> {
    pub fn new(vectors: MatRef<'a, T>, taus: &'a [T]) -> Self {
        Self { vectors, taus, is_adjoint: false }
    }

    pub fn adjoint(self) -> Self {
        Self { is_adjoint: !self.is_adjoint, ..self }
    }

    /// Multiplies `c` by the product, which stands on this side.
    pub fn apply(self, host: &dyn Host, side: Side, mut c: MatMut<T>) -> Result {
        let breadth = if side == Side::Left { c.ncols() } else { c.nrows() };
        self.blocks(side, block_size(breadth)).try_for_each(|(start, block)| {
            block.apply_block(host, side, part_from(start, side, c.rb_mut()))
        })
    }

    /// Writes the first columns of the product.
    pub fn form(self, host: &dyn Host, mut q: MatMut<T>) -> Result {
        set_identity(q.rb_mut());
        self.blocks(Side::Left, block_size(q.ncols())).try_for_each(|(start, block)| {
            block.apply_block(host, Side::Left, q.rb_mut().get_mut(start.., start..))
        })
    }

    /// Runs of reflectors in the order in which they apply, each with the position of its first.
    fn blocks(self, side: Side, size: usize) -> impl Iterator<Item = (usize, Self)> {
        let count = self.taus.len().div_ceil(size);
        let is_forward = self.is_adjoint == (side == Side::Left);
        (0..count).map(move |step| {
            let start = size * if is_forward { step } else { count - 1 - step };
            let end = self.taus.len().min(start + size);
            let (vectors, taus) = (self.vectors.get(start.., start..end), &self.taus[start..end]);
            (start, Self { vectors, taus, ..self })
        })
    }

    fn apply_block(self, host: &dyn Host, side: Side, mut c: MatMut<T>) -> Result {
        let (length, count) = self.vectors.shape();
        let breadth = if side == Side::Left { c.ncols() } else { c.nrows() };
        if !is_worth_a_block(length, breadth) {
            return self.apply_singly(host, side, c);
        }
        // The product is I - V T Vᴴ, with T upper triangular.
        let mut v = ScratchMatrix::copy_of(host, self.vectors)?;
        let mut v = v.view();
        for j in 0..count {
            slice_mut(v.rb_mut().get_mut(..j, j)).fill(T::zero());
            v[(j, j)] = T::one();
        }
        let (v, t) = (v.rb(), self.triangular_factor(host, v.rb())?);
        let t = if self.is_adjoint { adjoint(t.read()) } else { plain(t.read()) };
        let [rows, columns] = if side == Side::Left { [count, breadth] } else { [breadth, count] };
        let mut both = ScratchMatrix::arbitrary(host, rows, 2 * columns)?;
        let (mut overlaps, mut weights) = both.view().split_at_col_mut(columns);
        match side {
            Side::Left => {
                multiply(host, overlaps.rb_mut(), Update::Replace, adjoint(v), plain(c.rb()))?;
                multiply(host, weights.rb_mut(), Update::Replace, t, plain(overlaps.rb()))?;
                multiply(host, c.rb_mut(), Update::Subtract, plain(v), plain(weights.rb()))
            }
            Side::Right => {
                multiply(host, overlaps.rb_mut(), Update::Replace, plain(c.rb()), plain(v))?;
                multiply(host, weights.rb_mut(), Update::Replace, plain(overlaps.rb()), t)?;
                multiply(host, c.rb_mut(), Update::Subtract, plain(weights.rb()), adjoint(v))
            }
        }
    }

    fn triangular_factor(self, host: &dyn Host, v: MatRef<T>) -> Result<ScratchMatrix<T>> {
        let count = self.taus.len();
        let mut overlaps = ScratchMatrix::zeros(host, count, count)?;
        let mut overlaps = overlaps.view();
        multiply(host, overlaps.rb_mut(), Update::ReplaceInRuns, adjoint(v), plain(v))?;
        let mut t = ScratchMatrix::zeros(host, count, count)?;
        for (j, &tau) in self.taus.iter().enumerate() {
            let (earlier, later) = t.view().split_at_col_mut(j);
            let column = slice_mut(later.col_mut(0));
            add_product(&mut column[..j], earlier.rb().get(..j, ..), |k| -tau * overlaps[(k, j)]);
            column[j] = tau;
        }
        Ok(t)
    }

    fn apply_singly(self, host: &dyn Host, side: Side, mut c: MatMut<T>) -> Result {
        let mut weights =
            (side == Side::Right).then(|| Scratch::zeros(host, c.nrows())).transpose()?;
        for (k, Self { vectors, taus, .. }) in self.blocks(side, 1) {
            let tau = if self.is_adjoint { taus[0].conjugate() } else { taus[0] };
            let (tail, c) = (slice(vectors.get(1.., 0)), part_from(k, side, c.rb_mut()));
            match &mut weights {
                None => reflect_columns(host, tail, tau, c)?,
                Some(weights) => reflect_rows(tail, tau, c, weights),
            }
        }
        Ok(())
    }
}

/// The part of `c` that the reflectors from `start` on change.
fn part_from<T>(start: usize, side: Side, c: MatMut<'_, T>) -> MatMut<'_, T> {
    match side {
        Side::Left => c.get_mut(start.., ..),
        Side::Right => c.get_mut(.., start..),
    }
}

pub fn is_worth_a_block(length: usize, breadth: usize) -> bool {
    length > 2 * SMALL && breadth >= SMALL
}

impl Work {
    /// `ormqr`: `count` reflectors, of which the first has this length, on `breadth` vectors.
    pub fn multiply_by_q(&mut self, side: Side, [length, count]: [usize; 2], breadth: usize) {
        let size = block_size(breadth);
        for start in (0..count).step_by(size) {
            self.apply_block(side, [length - start, size.min(count - start)], breadth);
        }
    }

    /// `orgqr`.
    pub fn form_q(&mut self, [length, count]: [usize; 2], columns: usize) {
        let size = block_size(columns);
        for start in (0..count).step_by(size) {
            self.apply_block(
                Side::Left,
                [length - start, size.min(count - start)],
                columns - start,
            );
        }
    }

    fn apply_block(&mut self, side: Side, [length, count]: [usize; 2], breadth: usize) {
        if !is_worth_a_block(length, breadth) {
            return (0..count).for_each(|k| match side {
                Side::Left => self.reflect_columns(length - k, breadth),
                Side::Right => self.serial(volume([2, length - k, breadth])),
            });
        }
        self.multiply([count, count, length]);
        self.serial(volume([count; 3]) / 3.0);
        for [rows, depth] in [[count, length], [count, count], [length, count]] {
            self.multiply(if side == Side::Left {
                [rows, breadth, depth]
            } else {
                [breadth, rows, depth]
            });
        }
    }

    pub(crate) fn reflect_columns(&mut self, rows: usize, columns: usize) {
        if rows <= LONG {
            let all = volume([2, rows, columns]);
            return self.for_each(columns.div_ceil(SMALL), 2 * SMALL * rows, all);
        }
        self.multiply([1, columns, rows - 1]);
        self.multiply([rows - 1, columns, 1]);
    }
}
