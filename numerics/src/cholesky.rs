//! The Cholesky factorisation. faer does the blocks on the diagonal, but cannot use the host's
//! threads for a large matrix.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut, Par};
use num_traits::{Float, Zero};

use crate::field::Field;
use crate::host::{Error, Host, Result};
use crate::matrix::{SMALL, first_half};
use crate::product::{Factor, adjoint, plain, prepare_thread, subtract_lower};
use crate::scratch::by_columns;
use crate::triangular::solve_lower;
use crate::work::{Work, volume};
use crate::{Info, Matrix, Side, Triangle};

/// Up to this size, one thread is as fast as several.
const BLOCK: usize = 160;

/// A wider panel gains nothing in its products, and has fewer tasks in its triangular system.
const WIDEST_PANEL: usize = 256;

pub fn cholesky<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    triangle: Triangle,
) -> Result<Info> {
    // If A = UᴴU, then Aᵀ = LLᴴ with L = Uᵀ.
    let a = match triangle {
        Triangle::Lower => a.view(),
        Triangle::Upper => a.view().transpose_mut(),
    };
    let failed = if a.nrows() <= SMALL { factor_small(a) } else { factor(host, a)? };
    Ok(failed.map_or(0, |column| column as Info + 1))
}

/// Gives the first column that is not positive definite.
fn factor<T: Field>(host: &dyn Host, mut a: MatMut<T>) -> Result<Option<usize>> {
    let mut done = 0;
    while a.nrows() > BLOCK {
        let width = first_half(a.nrows()).min(WIDEST_PANEL);
        let (mut first, _, mut below, mut rest) = a.split_at_mut(width, width);
        if let Some(column) = factor(host, first.rb_mut())? {
            return Ok(Some(done + column));
        }
        let conjugated = Factor { elements: first.rb(), conj: Conj::Yes };
        solve_lower(host, conjugated, false, below.rb_mut().transpose_mut())?;
        subtract_lower(host, rest.rb_mut(), plain(below.rb()), adjoint(below.rb()))?;
        (a, done) = (rest, done + width);
    }
    Ok(by_columns(host, a, factor_block)?.map(|column| done + column))
}

fn factor_block<T: Field>(a: MatMut<T>) -> Result<Option<usize>> {
    prepare_thread()?;
    let needed = cholesky_in_place_scratch::<T>(a.nrows(), Par::Seq, Default::default());
    let mut memory =
        MemBuffer::try_new(needed).map_err(|_| Error::OutOfMemory(needed.size_bytes()))?;
    let stack = MemStack::new(&mut memory);
    let outcome = cholesky_in_place(a, Default::default(), Par::Seq, stack, Default::default());
    Ok(outcome.err().map(|LltError::NonPositivePivot { index }| index))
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

impl Work {
    /// `potrf`.
    pub fn cholesky(&mut self, mut n: usize) {
        while n > BLOCK {
            let width = first_half(n).min(WIDEST_PANEL);
            n -= width;
            self.cholesky(width);
            self.solve_triangular(Side::Right, width, n);
            self.subtract_lower(n, width);
        }
        self.serial(volume([n; 3]) / 6.0);
    }
}
