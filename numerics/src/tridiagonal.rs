//! Tridiagonal systems of equations, by Gaussian elimination with row swaps. faer has none.

use faer::MatMut;
use faer::reborrow::ReborrowMut;
use num_traits::{Float, Zero};

use crate::field::Field;
use crate::host::{Host, Result};
use crate::matrix::swap_columns;
use crate::scratch::Scratch;
use crate::work::{Work, volume};
use crate::{Info, Matrix};

pub fn solve_tridiagonal<T: Field>(
    _: &dyn Host,
    [below, diagonal, above]: [&mut [T]; 3],
    b: Matrix<&mut [T]>,
) -> Result<Info> {
    let mut b = b.view();
    eliminate([below, diagonal, above], b.rb_mut());
    if let Some(k) = diagonal.iter().position(T::is_zero) {
        return Ok(k as Info + 1);
    }
    substitute([diagonal, above, below], b, T::over);
    Ok(0)
}

pub fn solve_tridiagonal_perturbed<T: Field>(
    host: &dyn Host,
    diagonals: [&[T]; 3],
    b: Matrix<&mut [T]>,
) -> Result {
    let [below, diagonal, above] = diagonals.map(|x| Scratch::from_fn(host, x.len(), |k| x[k]));
    let (mut below, mut diagonal, mut above, mut b) = (below?, diagonal?, above?, b.view());
    eliminate([&mut below, &mut diagonal, &mut above], b.rb_mut());
    let u = [&*diagonal, &above, &below];
    let largest = u.into_iter().flatten().fold(T::Re::zero(), |most, x| most.max(x.modulus()));
    let epsilon = T::Re::epsilon();
    let least = if largest.is_zero() { epsilon } else { largest * epsilon };
    let is_finite = |x: T| x.re().is_finite() && x.im().is_finite();
    substitute(u, b, |rest, mut pivot| {
        let mut step = least.max(Float::min_positive_value()).copysign(pivot.re());
        while is_finite(rest) && is_finite(pivot) && !is_finite(rest.over(pivot)) {
            pivot += T::of_real(step);
            step += step;
        }
        rest.over(pivot)
    });
    Ok(())
}

/// A swap fills in a second diagonal above, which takes the place of the one eliminated below.
fn eliminate<T: Field>([below, diagonal, above]: [&mut [T]; 3], mut b: MatMut<T>) {
    for k in 0..below.len() {
        let next_above = above.get(k + 1).copied().unwrap_or_else(T::zero);
        let mut upper = [diagonal[k], above[k], T::zero()];
        let mut lower = [below[k], diagonal[k + 1], next_above];
        if lower[0].size() > upper[0].size() {
            (upper, lower) = (lower, upper);
            swap_columns(b.rb_mut().transpose_mut(), k, k + 1);
        }
        let factor = if lower[0].is_zero() { T::zero() } else { lower[0].over(upper[0]) };
        [diagonal[k], above[k], below[k]] = upper;
        diagonal[k + 1] = lower[1] - factor * upper[1];
        if let Some(next) = above.get_mut(k + 1) {
            *next = lower[2] - factor * upper[2];
        }
        for mut x in b.rb_mut().col_iter_mut() {
            x[k + 1] = x[k + 1] - factor * x[k];
        }
    }
}

fn substitute<T: Field>(
    [diagonal, first, second]: [&[T]; 3],
    b: MatMut<T>,
    divide: impl Fn(T, T) -> T,
) {
    let n = diagonal.len();
    for mut x in b.col_iter_mut() {
        for k in (0..n).rev() {
            let mut rest = x[k];
            if k + 1 < n {
                rest -= first[k] * x[k + 1];
            }
            if k + 2 < n {
                rest -= second[k] * x[k + 2];
            }
            x[k] = divide(rest, diagonal[k]);
        }
    }
}

impl Work {
    /// `gtsv`, with `count` right-hand sides.
    pub fn solve_tridiagonal(&mut self, n: usize, count: usize) {
        self.serial(volume([3, n]) + volume([4, n, count]));
    }
}
