//! Gaussian elimination with row swaps, of dense and of tridiagonal matrices.
//!
//! faer's own LU divides by a zero pivot. LAPACK's goes on past it, and determinants rely on that.

use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Conj, MatMut, Par};

use crate::field::Field;
use crate::matrix::{SMALL, position_of_largest, subtract_multiple};
use crate::triangular::solve_lower;
use crate::{Info, Matrix};

pub fn lu<T: Field>(a: Matrix<&mut [T]>, pivots: &mut [i32]) -> Info {
    let mut a = a.view();
    factor(a.rb_mut(), pivots);
    pivots.iter_mut().for_each(|pivot| *pivot += 1);
    (0..pivots.len()).find(|&k| a[(k, k)].is_zero()).map_or(0, |k| k as Info + 1)
}

/// Factors the left half, updates the right half with a matrix product, and factors that.
fn factor<T: Field>(a: MatMut<T>, pivots: &mut [i32]) {
    if pivots.len() <= SMALL {
        return factor_by_columns(a, pivots);
    }
    let half = pivots.len() / 2;
    let (early, late) = pivots.split_at_mut(half);
    let (mut left, mut right) = a.split_at_col_mut(half);
    factor(left.rb_mut(), early);
    swap_rows(right.rb_mut(), early);
    let (top_left, bottom_left) = left.split_at_row_mut(half);
    let (mut top_right, mut rest) = right.split_at_row_mut(half);
    solve_lower(top_left.rb(), Conj::No, true, top_right.rb_mut());
    matmul(rest.rb_mut(), Accum::Add, bottom_left.rb(), top_right.rb(), -T::one(), Par::Seq);
    factor(rest, late);
    swap_rows(bottom_left, late);
    late.iter_mut().for_each(|pivot| *pivot += half as i32);
}

fn factor_by_columns<T: Field>(mut a: MatMut<T>, pivots: &mut [i32]) {
    for (k, pivot) in pivots.iter_mut().enumerate() {
        let offset = position_of_largest((k..a.nrows()).map(|i| a[(i, k)].size()));
        *pivot = (k + offset) as i32;
        swap_rows(a.rb_mut().get_mut(k.., ..), &[offset as i32]);
        let (head, row, column, rest) = a.rb_mut().get_mut(k.., k..).split_at_mut(1, 1);
        let (head, mut column) = (head[(0, 0)], column.col_mut(0));
        if !head.is_zero() {
            column.rb_mut().iter_mut().for_each(|x| *x = x.over(head));
        }
        for (j, target) in rest.col_iter_mut().enumerate() {
            subtract_multiple(target, column.rb(), row[(0, j)]);
        }
    }
}

fn swap_rows<T: Field>(a: MatMut<T>, pivots: &[i32]) {
    for mut column in a.col_iter_mut() {
        for (i, &pivot) in pivots.iter().enumerate() {
            (column[i], column[pivot as usize]) = (column[pivot as usize], column[i]);
        }
    }
}

/// A swap fills in a second diagonal above, which takes the place of the one eliminated below.
pub fn solve_tridiagonal<T: Field>(
    below: &mut [T],
    diagonal: &mut [T],
    above: &mut [T],
    b: Matrix<&mut [T]>,
) -> Info {
    let (n, mut b) = (diagonal.len(), b.view());
    for k in 0..n.saturating_sub(1) {
        let next_above = above.get(k + 1).copied().unwrap_or_else(T::zero);
        let mut upper = [diagonal[k], above[k], T::zero()];
        let mut lower = [below[k], diagonal[k + 1], next_above];
        if lower[0].size() > upper[0].size() {
            (upper, lower) = (lower, upper);
            swap_rows(b.rb_mut().get_mut(k.., ..), &[1]);
        }
        if upper[0].is_zero() {
            return k as Info + 1;
        }
        let factor = lower[0].over(upper[0]);
        [diagonal[k], above[k], below[k]] = upper;
        diagonal[k + 1] = lower[1] - factor * upper[1];
        if let Some(next) = above.get_mut(k + 1) {
            *next = lower[2] - factor * upper[2];
        }
        for mut x in b.rb_mut().col_iter_mut() {
            x[k + 1] = x[k + 1] - factor * x[k];
        }
    }
    if diagonal.last().is_some_and(T::is_zero) {
        return n as Info;
    }
    for mut x in b.col_iter_mut() {
        for k in (0..n).rev() {
            let mut rest = x[k];
            if k + 1 < n {
                rest -= above[k] * x[k + 1];
            }
            if k + 2 < n {
                rest -= below[k] * x[k + 2];
            }
            x[k] = rest.over(diagonal[k]);
        }
    }
    0
}
