//! The Cholesky factorisation.

use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::{MatMut, Par};
use num_traits::{Float, Zero};

use crate::field::Field;
use crate::matrix::SMALL;
use crate::scratch::with_stack;
use crate::{Info, Matrix, Triangle};

pub fn cholesky<T: Field>(a: Matrix<&mut [T]>, triangle: Triangle) -> Info {
    // If A = UᴴU, then Aᵀ = LLᴴ with L = Uᵀ.
    let a = match triangle {
        Triangle::Lower => a.view(),
        Triangle::Upper => a.view().transpose_mut(),
    };
    let failed_column = if a.nrows() <= SMALL { factor_small(a) } else { factor_large(a) };
    failed_column.map_or(0, |column| column as Info + 1)
}

fn factor_small<T: Field>(mut a: MatMut<T>) -> Option<usize> {
    for j in 0..a.nrows() {
        let reduced = |a: &MatMut<T>, i: usize| {
            (0..j).fold(a[(i, j)], |rest, k| rest - a[(i, k)] * a[(j, k)].conjugate())
        };
        let square = reduced(&a, j).re();
        if square <= T::Re::zero() || square.is_nan() {
            return Some(j);
        }
        let root = square.sqrt();
        a[(j, j)] = T::of_real(root);
        for i in j + 1..a.nrows() {
            a[(i, j)] = reduced(&a, i).scaled(root.recip());
        }
    }
    None
}

fn factor_large<T: Field>(a: MatMut<T>) -> Option<usize> {
    let needed = cholesky_in_place_scratch::<T>(a.nrows(), Par::Seq, Default::default());
    let outcome = with_stack(needed, |stack| {
        cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default())
    });
    outcome.err().map(|LltError::NonPositivePivot { index }| index)
}
