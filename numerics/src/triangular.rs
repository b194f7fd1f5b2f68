//! Triangular systems of equations.
//!
//! faer's solver cannot use the host's threads, and multiplies by reciprocals, which overflow for
//! a subnormal diagonal.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Conj, MatMut};

use crate::field::Field;
use crate::host::{Host, Result, for_each};
use crate::matrix::{SMALL, first_half, strips};
use crate::product::{Factor, Update, multiply, plain};
use crate::simd::vectorised;
use crate::work::{Work, volume};
use crate::{Matrix, Side, Transposition, Triangle};

/// Up to this size a system is shared out by right-hand sides, and beyond it by tiles of products.
const BLOCK: usize = 128;

/// The number of right-hand sides that a thread takes at once.
const STRIP: usize = 64;

/// The number of right-hand sides that share the vectors of the processor.
const LANES: usize = 16;

/// The form of `op(A) X = B` or `X op(A) = B`.
#[derive(Clone, Copy, Debug)]
pub struct TriangularSystem {
    /// Where A stands.
    pub side: Side,
    /// The half of A that is read.
    pub triangle: Triangle,
    /// What `op` does.
    pub transposition: Transposition,
    /// Whether A's diagonal is taken to be ones.
    pub unit_diagonal: bool,
}

/// Transposes and reverses the views until the system is a lower one, with A on the left.
pub fn solve_triangular<T: Field>(
    host: &dyn Host,
    system: TriangularSystem,
    a: Matrix<&[T]>,
    b: Matrix<&mut [T]>,
) -> Result {
    let (mut a, mut b) = (a.view(), b.view());
    let on_right = system.side == Side::Right;
    let transposed = (system.transposition != Transposition::None) != on_right;
    if on_right {
        b = b.transpose_mut();
    }
    if transposed {
        a = a.transpose();
    }
    if (system.triangle == Triangle::Upper) != transposed {
        (a, b) = (a.reverse_rows_and_cols(), b.reverse_rows_mut());
    }
    let conj = if system.transposition == Transposition::Adjoint { Conj::Yes } else { Conj::No };
    solve_lower(host, Factor { elements: a, conj }, system.unit_diagonal, b)
}

#[inline]
pub fn solve_lower<T: Field>(
    host: &dyn Host,
    a: Factor<T>,
    unit_diagonal: bool,
    b: MatMut<T>,
) -> Result {
    if b.nrows() <= SMALL && b.ncols() < LANES / 2 {
        substitute_singly(a, unit_diagonal, b);
        return Ok(());
    }
    if b.nrows() > BLOCK || b.ncols() <= STRIP {
        return solve_by_halves(host, a, unit_diagonal, b);
    }
    let (count, work) = (b.ncols().div_ceil(STRIP), b.nrows().pow(2) * STRIP);
    for_each(host, count, work, strips(b, STRIP), |(_, b)| {
        solve_by_halves(host, a, unit_diagonal, b)
    })
}

fn solve_by_halves<T: Field>(
    host: &dyn Host,
    a: Factor<T>,
    unit_diagonal: bool,
    b: MatMut<T>,
) -> Result {
    if b.nrows() <= SMALL {
        vectorised(
            #[inline(always)]
            || substitute(a, unit_diagonal, b),
        );
        return Ok(());
    }
    let half = first_half(b.nrows());
    let (first, _, below, second) = a.elements.split_at(half, half);
    let [first, below, second] = [first, below, second].map(|elements| Factor { elements, ..a });
    let (mut top, mut bottom) = b.split_at_row_mut(half);
    solve_lower(host, first, unit_diagonal, top.rb_mut())?;
    multiply(host, bottom.rb_mut(), Update::Subtract, below, plain(top.rb()))?;
    solve_lower(host, second, unit_diagonal, bottom)
}

fn substitute_singly<T: Field>(a: Factor<T>, unit_diagonal: bool, b: MatMut<T>) {
    for mut x in b.col_iter_mut() {
        for i in 0..x.nrows() {
            let rest = (0..i).fold(x[i], |rest, k| rest - a.at(i, k) * x[k]);
            x[i] = if unit_diagonal { rest } else { rest.over(a.at(i, i)) };
        }
    }
}

/// The same arithmetic, for several columns side by side.
#[inline(always)]
fn substitute<T: Field>(a: Factor<T>, unit_diagonal: bool, mut b: MatMut<T>) {
    let (n, last) = (b.nrows(), b.ncols().saturating_sub(1));
    let mut solved = [[T::zero(); LANES]; SMALL];
    for first in (0..b.ncols()).step_by(LANES) {
        for i in 0..n {
            // The lanes beyond the last column repeat it.
            let mut row: [T; LANES] = std::array::from_fn(|lane| b[(i, last.min(first + lane))]);
            for (k, earlier) in solved[..i].iter().enumerate() {
                let factor = a.at(i, k);
                row.iter_mut().zip(earlier).for_each(|(x, &earlier)| *x -= factor * earlier);
            }
            if !unit_diagonal {
                let pivot = a.at(i, i);
                row.iter_mut().for_each(|x| *x = x.over(pivot));
            }
            solved[i] = row;
        }
        for (lane, j) in (first..=last).take(LANES).enumerate() {
            (0..n).for_each(|i| b[(i, j)] = solved[i][lane]);
        }
    }
}

impl Work {
    /// A triangle of size `n` with `count` right-hand sides, which are rows if it is on the right.
    pub fn solve_triangular(&mut self, side: Side, n: usize, count: usize) {
        if n <= BLOCK {
            let all = volume([n, n, count]) / 2.0;
            return self.for_each(count.div_ceil(STRIP), n.pow(2) * STRIP, all);
        }
        let half = first_half(n);
        self.solve_triangular(side, half, count);
        self.multiply(if side == Side::Left {
            [n - half, count, half]
        } else {
            [count, n - half, half]
        });
        self.solve_triangular(side, n - half, count);
    }
}
