//! Eigenvalues and singular values, by faer.
//!
//! Invariant: faer sees only finite matrices whose largest element is near 1, so its iterations
//! neither overflow nor run to their limit. Anything else gives NaN and a status of 1.

use faer::diag::DiagMut;
use faer::linalg::evd::{self, ComputeEigenvectors};
use faer::linalg::svd::{self, ComputeSvdVectors};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::traits::RealField;
use faer::{MatMut, MatRef, Par};
use num_complex::Complex;
use num_traits::Float;

use crate::eigenvectors::{Vectors, are_accurate, by_schur_form, standardise};
use crate::field::Field;
use crate::matrix::{fill, normalise, set_identity, update};
use crate::scratch::{with_matrix, with_stack, with_zeros};
use crate::{Info, Matrix, Triangle};

/// Runs `decompose` on a normalised matrix with these elements, and gives the scale if it succeeds.
fn on_normalised<T: Field>(
    (rows, columns): (usize, usize),
    element: impl Fn(usize, usize) -> T,
    decompose: impl FnOnce(MatRef<T>) -> bool,
) -> Option<T::Re> {
    with_matrix(rows, columns, |mut a| {
        fill(a.rb_mut(), element);
        normalise(a.rb_mut()).filter(|_| decompose(a.rb()))
    })
}

fn poison<T: Field>(a: MatMut<T>) {
    update(a, |_| T::new(Float::nan(), Float::nan()));
}

/// Writes the values of the matrix as it was before it was normalised.
fn report<T: Field>(found: &[T], scale: Option<T::Re>, values: &mut [T::Re]) -> Info {
    for (value, found) in values.iter_mut().zip(found) {
        *value = found.re() * scale.unwrap_or_else(Float::nan);
    }
    Info::from(scale.is_none())
}

pub fn hermitian_eigen<T: Field>(
    a: Matrix<&mut [T]>,
    triangle: Triangle,
    values: &mut [T::Re],
) -> Info {
    let (n, mut a) = (a.rows, a.view());
    if n == 0 {
        return 0;
    }
    let needed = evd::self_adjoint_evd_scratch::<T>(
        n,
        ComputeEigenvectors::Yes,
        Par::Seq,
        Default::default(),
    );
    with_matrix(n, n, |mut lower| {
        fill(lower.rb_mut(), |i, j| match triangle {
            _ if i < j => T::zero(),
            _ if i == j => T::of_real(a[(i, i)].re()),
            Triangle::Lower => a[(i, j)],
            Triangle::Upper => a[(j, i)].conjugate(),
        });
        with_zeros(n, |found| {
            let scale = normalise(lower.rb_mut()).filter(|_| {
                let (found, vectors) = (DiagMut::from_slice_mut(found), Some(a.rb_mut()));
                with_stack(needed, |stack| {
                    let (lower, defaults) = (lower.rb(), Default::default());
                    evd::self_adjoint_evd(lower, found, vectors, Par::Seq, stack, defaults).is_ok()
                })
            });
            if scale.is_none() {
                poison(a);
            }
            report(found, scale, values)
        })
    })
}

pub fn svd<T: Field>(
    a: Matrix<&[T]>,
    values: &mut [T::Re],
    vectors: Option<[Matrix<&mut [T]>; 2]>,
) -> Info {
    let a = a.view();
    let (mut u, mut v) = vectors.map(|[u, vh]| (u.view(), vh.view().transpose_mut())).unzip();
    // For the full vectors of a tall matrix, faer counts on zeros that it does not write.
    u.rb_mut().into_iter().chain(v.rb_mut()).for_each(set_identity);
    if values.is_empty() {
        return 0;
    }
    let [of_u, of_v] = [&u, &v].map(|vectors| match vectors {
        None => ComputeSvdVectors::No,
        Some(vectors) if vectors.ncols() > values.len() => ComputeSvdVectors::Full,
        Some(_) => ComputeSvdVectors::Thin,
    });
    let needed =
        svd::svd_scratch::<T>(a.nrows(), a.ncols(), of_u, of_v, Par::Seq, Default::default());
    with_zeros(values.len(), |found| {
        let decompose = |a: MatRef<T>| {
            let (found, u, v) = (DiagMut::from_slice_mut(found), u.rb_mut(), v.rb_mut());
            with_stack(needed, |stack| {
                svd::svd(a, found, u, v, Par::Seq, stack, Default::default()).is_ok()
            })
        };
        let scale = on_normalised(a.shape(), |i, j| a[(i, j)], decompose);
        match scale {
            Some(_) => v.into_iter().for_each(|v| update(v, T::conjugate)),
            None => u.into_iter().chain(v).for_each(poison),
        }
        report(found, scale, values)
    })
}

pub fn eigen<T: Field>(
    a: Matrix<&[T]>,
    values: &mut [Complex<T::Re>],
    left: Option<Matrix<&mut [Complex<T::Re>]>>,
    right: Option<Matrix<&mut [Complex<T::Re>]>>,
) -> Info
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let a = a.view();
    let [mut left, mut right] = [left, right].map(|vectors| vectors.map(|vectors| vectors.view()));
    let decompose = |a: MatRef<T>| {
        if values.is_empty() {
            return true;
        }
        if !T::decompose(a, values, left.rb_mut(), right.rb_mut()) {
            return false;
        }
        let both = left.rb_mut().into_iter().chain(right.rb_mut());
        both.flat_map(MatMut::col_iter_mut).for_each(standardise);
        let is_accurate = right.rb().is_none_or(|x| are_accurate(a, values, |i, k| x[(i, k)]))
            && left
                .rb()
                .is_none_or(|y| are_accurate(a.transpose(), values, |i, k| y[(i, k)].conj()));
        is_accurate || by_schur_form(a, values, left.rb_mut(), right.rb_mut())
    };
    let scale = on_normalised(a.shape(), |i, j| a[(i, j)], decompose);
    values.iter_mut().for_each(|value| *value = value.scale(scale.unwrap_or_else(Float::nan)));
    if scale.is_none() {
        left.into_iter().chain(right).for_each(poison);
    }
    Info::from(scale.is_none())
}

/// The general eigenproblem, for which faer has one routine for real matrices and one for complex.
pub trait Eigen<R>: Sized {
    /// Tells whether it converged.
    fn decompose(
        a: MatRef<Self>,
        values: &mut [Complex<R>],
        left: Vectors<Complex<R>>,
        right: Vectors<Complex<R>>,
    ) -> bool;
}

fn wanted<T>(vectors: &Vectors<T>) -> ComputeEigenvectors {
    if vectors.is_some() { ComputeEigenvectors::Yes } else { ComputeEigenvectors::No }
}

impl<R: RealField> Eigen<R> for Complex<R> {
    fn decompose(
        a: MatRef<Self>,
        values: &mut [Self],
        left: Vectors<Self>,
        right: Vectors<Self>,
    ) -> bool {
        let (n, values) = (a.nrows(), DiagMut::from_slice_mut(values));
        let needed = evd::evd_scratch::<Self>(
            n,
            wanted(&left),
            wanted(&right),
            Par::Seq,
            Default::default(),
        );
        with_stack(needed, |stack| {
            evd::evd_cplx(a, values, left, right, Par::Seq, stack, Default::default()).is_ok()
        })
    }
}

impl<R: RealField + Float> Eigen<R> for R {
    fn decompose(
        a: MatRef<R>,
        values: &mut [Complex<R>],
        left: Vectors<Complex<R>>,
        right: Vectors<Complex<R>>,
    ) -> bool {
        let n = a.nrows();
        let needed =
            evd::evd_scratch::<R>(n, wanted(&left), wanted(&right), Par::Seq, Default::default());
        with_matrix(n, 2 * n + 2, |packed: MatMut<R>| {
            let (parts, vectors) = packed.split_at_col_mut(2);
            let (mut re, mut im) = parts.two_cols_mut(0, 1);
            let (mut packed_left, mut packed_right) = vectors.split_at_col_mut(n);
            let outcome = with_stack(needed, |stack| {
                evd::evd_real(
                    a,
                    re.rb_mut().as_diagonal_mut(),
                    im.rb_mut().as_diagonal_mut(),
                    left.is_some().then_some(packed_left.rb_mut()),
                    right.is_some().then_some(packed_right.rb_mut()),
                    Par::Seq,
                    stack,
                    Default::default(),
                )
            });
            (0..n).for_each(|k| values[k] = Complex::new(re[k], im[k]));
            for (vectors, packed) in [(left, packed_left), (right, packed_right)] {
                vectors.into_iter().for_each(|vectors| unpack(packed.rb(), values, vectors));
            }
            outcome.is_ok()
        })
    }
}

/// Two conjugate vectors are packed as the real and the imaginary part of the first.
fn unpack<R: Float>(packed: MatRef<R>, values: &[Complex<R>], mut vectors: MatMut<Complex<R>>) {
    let mut j = 0;
    while j < values.len() {
        let is_pair = !values[j].im.is_zero() && j + 1 < values.len();
        for i in 0..values.len() {
            let im = if is_pair { packed[(i, j + 1)] } else { R::zero() };
            vectors[(i, j)] = Complex::new(packed[(i, j)], im);
            if is_pair {
                vectors[(i, j + 1)] = vectors[(i, j)].conj();
            }
        }
        j += 1 + usize::from(is_pair);
    }
}
