//! Checks eigenvectors, and finds them anew from the Schur form.
//!
//! faer's substitution overflows if an eigenvalue is defective, and loses digits if the columns
//! differ widely in size. This one is slower, and does neither. Matrices here are normalised.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{ColMut, MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, One, Zero};

use crate::field::{Field, real};
use crate::householder::norm;
use crate::matrix::{position_of_largest, subtract_multiple, update};
use crate::schur::complex_schur;
use crate::scratch::with_matrix;

pub type Vectors<'a, T> = Option<MatMut<'a, T>>;

/// Gives a vector the length 1, and makes its largest component real.
pub fn standardise<T: Field>(mut x: ColMut<T>) {
    let largest = position_of_largest(x.rb().iter().map(|x| x.modulus()));
    let phase = x[largest].conjugate().scaled(x[largest].modulus().recip());
    let factor = phase.scaled(norm(x.rb()).recip());
    x.rb_mut().iter_mut().for_each(|x| *x *= factor);
    x[largest] = T::of_real(x[largest].re());
}

/// Whether `a x = λ x` for the unit vectors whose elements `vector` gives. It tests one mixture of
/// them all, which takes no product of matrices.
pub fn are_accurate<T: Field>(
    a: MatRef<T>,
    values: &[Complex<T::Re>],
    vector: impl Fn(usize, usize) -> Complex<T::Re>,
) -> bool
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let n = values.len();
    with_matrix(n, 2, |sums: MatMut<Complex<T::Re>>| {
        let (mut mixture, mut residual) = sums.two_cols_mut(0, 1);
        // The weights turn, so that the errors of two conjugate vectors do not cancel.
        let turn: Complex<T::Re> = Complex::new(real(0.6), real(0.8));
        let mut weight = turn;
        for (k, &value) in values.iter().enumerate() {
            for i in 0..n {
                let x = vector(i, k) * weight;
                mixture[i] += x;
                residual[i] -= x * value;
            }
            weight *= turn;
        }
        let mut size = T::Re::zero();
        for (j, column) in a.col_iter().enumerate() {
            size = size.hypot(norm(column));
            (0..n).for_each(|i| residual[i] += column[i].complex() * mixture[j]);
        }
        let tolerance = size * T::Re::epsilon() * real::<T::Re>(100.0);
        residual.rb().iter().all(|x| x.size() <= tolerance)
    })
}

/// Finds the values and standardised vectors of `a`, and tells whether that converged.
pub fn by_schur_form<T: Field>(
    a: MatRef<T>,
    values: &mut [Complex<T::Re>],
    mut left: Vectors<Complex<T::Re>>,
    mut right: Vectors<Complex<T::Re>>,
) -> bool
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let n = values.len();
    with_matrix(n, 2 * n, |both: MatMut<Complex<T::Re>>| {
        let (mut t, mut z) = both.split_at_col_mut(n);
        if !complex_schur(a, t.rb_mut(), z.rb_mut(), values) {
            return false;
        }
        if let Some(right) = right.rb_mut() {
            substitute(t.rb(), z.rb(), right);
        }
        // These are the right vectors of the adjoint, which is upper triangular from its far corner.
        if let Some(left) = left.rb_mut() {
            update(t.rb_mut(), Field::conjugate);
            let adjoint = t.rb().transpose().reverse_rows_and_cols();
            substitute(adjoint, z.rb().reverse_cols(), left.reverse_cols_mut());
        }
        if T::IS_REAL {
            for vectors in left.rb_mut().into_iter().chain(right.rb_mut()) {
                make_real_or_paired(values, vectors);
            }
        }
        true
    })
}

/// The right eigenvectors of `z t zᴴ`, for an upper triangular `t`.
fn substitute<T: Field>(t: MatRef<T>, z: MatRef<T>, vectors: MatMut<T>) {
    let epsilon = T::Re::epsilon();
    with_matrix(t.nrows(), 1, |x: MatMut<T>| {
        let mut x = x.col_mut(0);
        for (k, mut vector) in vectors.col_iter_mut().enumerate() {
            let (value, mut x) = (t[(k, k)], x.rb_mut().get_mut(..k + 1));
            let least_gap = epsilon * value.size().max(epsilon);
            x.fill(T::zero());
            x[k] = T::one();
            for i in (0..k).rev() {
                let solved = x[i + 1];
                subtract_multiple(x.rb_mut().get_mut(..i + 1), t.get(..i + 1, i + 1), solved);
                let gap = t[(i, i)] - value;
                x[i] = x[i].over(if gap.size() < least_gap { T::of_real(least_gap) } else { gap });
                // No solved element stays above 1, so the next quotient cannot overflow.
                let size = x[i].size();
                if size > T::Re::one() {
                    x.rb_mut().iter_mut().for_each(|x| *x = x.scaled(size.recip()));
                }
            }
            vector.fill(T::zero());
            (0..=k).for_each(|j| subtract_multiple(vector.rb_mut(), z.col(j), -x[j]));
            standardise(vector);
        }
    });
}

/// For a real matrix, a real value has a real vector, and conjugate values have conjugate ones.
fn make_real_or_paired<T: Field>(values: &[T], mut vectors: MatMut<T>) {
    for (k, value) in values.iter().enumerate() {
        if value.im().is_zero() {
            vectors.rb_mut().col_mut(k).iter_mut().for_each(|x| *x = T::of_real(x.re()));
            standardise(vectors.rb_mut().col_mut(k));
        } else if value.im() < T::Re::zero() {
            (0..values.len()).for_each(|i| vectors[(i, k)] = vectors[(i, k - 1)].conjugate());
        }
    }
}
