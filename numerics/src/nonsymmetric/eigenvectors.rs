//! Eigenvectors from the Schur form, by substitution.
//!
//! The vectors of a real matrix are *packed*: of two that are conjugates, the first is kept, with
//! its real part in one column and its imaginary part in the next.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use super::form::diagonal_blocks;
use crate::Side;
use crate::field::{Field, quotient, safe_minimum, size};
use crate::host::{Host, Result, for_each};
use crate::matrix::{copy, position_of_largest, slice, slice_mut, swap_columns, update};
use crate::product::{Update, multiply, plain};
use crate::scaling::scale;
use crate::scratch::ScratchMatrix;
use crate::vector::{add_multiple, norm};

/// The packed eigenvectors of `z t zᴴ`, of any length.
pub fn of_schur_form<T: Field>(
    host: &dyn Host,
    t: MatRef<T>,
    z: MatRef<T>,
    values: &[Complex<T::Re>],
    side: Side,
) -> Result<ScratchMatrix<T>> {
    let n = values.len();
    let (mut x, mut vectors) =
        (ScratchMatrix::zeros(host, n, n)?, ScratchMatrix::zeros(host, n, n)?);
    let mut x = x.view();
    match side {
        Side::Right => of_triangle(host, t, |k| values[k], x.rb_mut())?,
        // These are the right vectors of the adjoint.
        Side::Left => {
            mirrored_adjoint(vectors.view(), t);
            of_triangle(host, vectors.read(), |k| values[n - 1 - k].conj(), x.rb_mut())?;
            // A pair's columns come back in the other order, which makes `x + i y` into `y + i x`:
            // the conjugate times `i`, as the other eigenvalue needs.
            reverse_rows(x.rb_mut());
            (0..n / 2).for_each(|j| swap_columns(x.rb_mut(), j, n - 1 - j));
        }
    }
    multiply(host, vectors.view(), Update::Replace, plain(z), plain(x.rb()))?;
    Ok(vectors)
}

/// The adjoint of a Schur form is one too, when it is read from its far corner.
pub fn mirrored_adjoint<T: Field>(mut mirrored: MatMut<T>, t: MatRef<T>) {
    copy(mirrored.rb_mut(), t.transpose().reverse_rows_and_cols());
    update(mirrored, T::conjugate);
}

pub fn reverse_rows<T>(x: MatMut<T>) {
    x.col_iter_mut().for_each(|column| slice_mut(column).reverse());
}

/// Writes the packed right eigenvectors of `t` over the zeros in `x`.
fn of_triangle<T: Field>(
    host: &dyn Host,
    t: MatRef<T>,
    value: impl Fn(usize) -> Complex<T::Re> + Sync,
    x: MatMut<T>,
) -> Result {
    let tasks = diagonal_blocks(t).scan(Some(x), |rest, block| {
        let (earlier, columns) = rest.take()?.split_at_col_mut(block.start);
        *rest = Some(earlier);
        Some((block, columns))
    });
    for_each(host, diagonal_blocks(t).count(), t.nrows().pow(2) / 2, tasks, |(block, columns)| {
        let (k, value) = (block.start, value(block.start));
        let mut x = Packed(columns.get_mut(..block.end, ..));
        if block.len() == 1 {
            x.set(k, Complex::one());
        } else {
            // The standard block [a b; c a] takes (b, i ω) and (i ω, c) to multiples of themselves.
            let (b, c) = (t[(k, k + 1)].re(), t[(k + 1, k)].re());
            let (one, larger) = if b.abs() >= c.abs() { (k, b) } else { (k + 1, c) };
            x.set(one, Complex::one());
            x.set(2 * k + 1 - one, Complex::new(Zero::zero(), value.im / larger));
        }
        x.eliminate(t, block);
        x.substitute(t.get(..k, ..k), value);
        Ok(())
    })
}

/// An element of one packed vector.
pub fn element<T: Field>(x: MatRef<T>, i: usize) -> Complex<T::Re> {
    match x.ncols() {
        1 => x[(i, 0)].complex(),
        _ => Complex::new(x[(i, 0)].re(), x[(i, 1)].re()),
    }
}

/// One packed vector.
pub struct Packed<'a, T>(pub MatMut<'a, T>);

impl<T: Field> Packed<'_, T> {
    fn get(&self, i: usize) -> Complex<T::Re> {
        element(self.0.rb(), i)
    }

    fn set(&mut self, i: usize, x: Complex<T::Re>) {
        self.0[(i, 0)] = T::of_complex(x);
        if self.0.ncols() == 2 {
            self.0[(i, 1)] = T::of_real(x.im);
        }
    }

    /// Takes the terms of the solved elements in `block` to the right-hand side above them.
    fn eliminate(&mut self, t: MatRef<T>, block: std::ops::Range<usize>) {
        for part in self.0.rb_mut().col_iter_mut() {
            let (above, solved) = slice_mut(part).split_at_mut(block.start);
            for (j, &x) in block.clone().zip(&*solved) {
                add_multiple(above, slice(t.get(..block.start, j)), -x);
            }
        }
    }

    /// Overwrites the first elements with a multiple of the solution of `(t - value) x = self`, and
    /// scales the others to match. A pivot that is too small, as at a repeated eigenvalue, is raised.
    pub fn substitute(&mut self, t: MatRef<T>, value: Complex<T::Re>) {
        let least = (T::Re::epsilon() * size(value)).max(safe_minimum());
        let raised =
            |x: Complex<T::Re>| if size(x) < least { Complex::new(least, Zero::zero()) } else { x };
        let at =
            |i: usize, j: usize| t[(i, j)].complex() - if i == j { value } else { Zero::zero() };
        for block in diagonal_blocks(t) {
            let k = block.start;
            if block.len() == 1 {
                let pivot = raised(at(k, k));
                let [rest] = self.fit([self.get(k)], size(pivot));
                self.set(k, quotient(rest, pivot));
            } else {
                // Gaussian elimination from the largest of the four elements.
                let largest = position_of_largest((0..4).map(|n| size(at(k + n / 2, k + n % 2))));
                let ([i, j], [other_i, other_j]) = (
                    [k + largest / 2, k + largest % 2],
                    [k + 1 - largest / 2, k + 1 - largest % 2],
                );
                let pivot = raised(at(i, j));
                let (below, beside) =
                    (quotient(at(other_i, j), pivot), quotient(at(i, other_j), pivot));
                let last_pivot = raised(at(other_i, other_j) - below * at(i, other_j));
                let rests = [self.get(i), self.get(other_i) - below * self.get(i)];
                let [first, last] = self.fit(rests, size(pivot).min(size(last_pivot)));
                let last = quotient(last, last_pivot);
                self.set(other_j, last);
                self.set(j, quotient(first, pivot) - beside * last);
            }
            self.eliminate(t, block);
        }
    }

    /// Scales the vector, and `rests` with it, so that none of them is above `pivot`. Then no solved
    /// element is much above 1, and nothing overflows.
    fn fit<const N: usize>(
        &mut self,
        rests: [Complex<T::Re>; N],
        pivot: T::Re,
    ) -> [Complex<T::Re>; N] {
        let largest = rests.iter().fold(pivot, |most, rest| most.max(size(*rest)));
        if largest == pivot {
            return rests;
        }
        scale(self.0.rb_mut(), pivot / largest);
        rests.map(|rest| rest / largest * pivot)
    }
}

/// Writes each vector with length 1, and with its largest component real.
pub fn unpack<T: Field>(
    packed: MatRef<T>,
    values: &[Complex<T::Re>],
    mut vectors: MatMut<Complex<T::Re>>,
) where
    Complex<T::Re>: Field<Re = T::Re>,
{
    for (k, value) in values.iter().enumerate() {
        let (earlier, later) = vectors.rb_mut().split_at_col_mut(k);
        let x = slice_mut(later.col_mut(0));
        let is_paired = T::IS_REAL && !value.im.is_zero();
        if is_paired && value.im.is_sign_negative() {
            x.iter_mut()
                .zip(slice(earlier.rb().col(k - 1)))
                .for_each(|(x, first)| *x = first.conj());
            continue;
        }
        for (i, x) in x.iter_mut().enumerate() {
            *x = packed[(i, k)].complex();
            if is_paired {
                x.im = packed[(i, k + 1)].re();
            }
        }
        standardise(x);
    }
}

fn standardise<T: Field>(x: &mut [T]) {
    let length = norm(x);
    x.iter_mut().for_each(|x| *x = T::new(x.re() / length, x.im() / length));
    let largest = position_of_largest(x.iter().map(|x| x.squared_modulus()));
    let modulus = x[largest].modulus();
    let phase = T::new(x[largest].re() / modulus, -x[largest].im() / modulus);
    x.iter_mut().for_each(|x| *x *= phase);
    x[largest] = T::of_real(modulus);
}
