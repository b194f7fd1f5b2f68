//! Gaussian elimination with row swaps.
//!
//! faer's LU divides by a zero pivot. LAPACK's goes on past it, and determinants rely on that.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use num_traits::Zero;

use crate::field::{Field, larger};
use crate::host::{Host, Result, for_each};
use crate::matrix::{SMALL, first_half, position_of_largest, slice, slice_mut, strips};
use crate::product::{Update, multiply, plain};
use crate::scratch::by_columns;
use crate::simd::vectorised;
use crate::triangular::solve_lower;
use crate::vector::{add_multiple, add_product};
use crate::work::{Work, volume};
use crate::{Info, Matrix, Side};

pub fn lu<T: Field>(host: &dyn Host, a: Matrix<&mut [T]>, pivots: &mut [i32]) -> Result<Info> {
    let mut a = a.view();
    if a.nrows() <= SMALL && a.row_stride() == 1 {
        factor_small(a.rb_mut(), pivots);
    } else {
        by_columns(host, a.rb_mut(), |a| factor(host, a, pivots))?;
    }
    pivots.iter_mut().for_each(|pivot| *pivot += 1);
    Ok((0..pivots.len()).find(|&k| a[(k, k)].is_zero()).map_or(0, |k| k as Info + 1))
}

/// Factors the left half, updates the right half with a matrix product, and factors that.
fn factor<T: Field>(host: &dyn Host, a: MatMut<T>, pivots: &mut [i32]) -> Result {
    if pivots.len() <= SMALL {
        if a.nrows() <= 2 * SMALL {
            factor_small(a, pivots)
        } else {
            factor_by_columns(a, pivots)
        }
        return Ok(());
    }
    let half = first_half(pivots.len());
    let (early, late) = pivots.split_at_mut(half);
    let (mut left, mut right) = a.split_at_col_mut(half);
    factor(host, left.rb_mut(), early)?;
    swap_rows(host, right.rb_mut(), early)?;
    let (top_left, bottom_left) = left.split_at_row_mut(half);
    let (mut top_right, mut rest) = right.split_at_row_mut(half);
    solve_lower(host, plain(top_left.rb()), true, top_right.rb_mut())?;
    multiply(
        host,
        rest.rb_mut(),
        Update::Subtract,
        plain(bottom_left.rb()),
        plain(top_right.rb()),
    )?;
    factor(host, rest, late)?;
    swap_rows(host, bottom_left, late)?;
    late.iter_mut().for_each(|pivot| *pivot += half as i32);
    Ok(())
}

/// Updates the whole rest after each column, which takes the least set-up.
pub fn factor_small<T: Field>(mut a: MatMut<T>, pivots: &mut [i32]) {
    for (k, pivot) in pivots.iter_mut().enumerate() {
        let row = k + position_of_largest(slice(a.rb().col(k))[k..].iter().map(|x| x.size()));
        *pivot = row as i32;
        if row != k {
            a.rb_mut().col_iter_mut().for_each(|column| slice_mut(column).swap(k, row));
        }
        let (done, rest) = a.rb_mut().split_at_col_mut(k + 1);
        let (upper, lower) = slice_mut(done.col_mut(k)).split_at_mut(k + 1);
        if !upper[k].is_zero() {
            lower.iter_mut().for_each(|x| *x = x.over(upper[k]));
        }
        for column in rest.col_iter_mut() {
            let (upper, target) = slice_mut(column).split_at_mut(k + 1);
            let head = upper[k];
            // The compiler makes good vector code only of real products.
            match T::IS_REAL {
                true => target.iter_mut().zip(&*lower).for_each(|(x, &factor)| *x -= factor * head),
                false => add_multiple(target, lower, -head),
            }
        }
    }
}

/// Brings each column up to date only when its turn comes, so that it is written once.
fn factor_by_columns<T: Field>(mut a: MatMut<T>, pivots: &mut [i32]) {
    for j in 0..a.ncols() {
        let done = j.min(pivots.len());
        let (mut factored, later) = a.rb_mut().split_at_col_mut(j);
        let column = slice_mut(later.col_mut(0));
        swap_elements(column, &pivots[..done]);
        let (upper, lower) = column.split_at_mut(done);
        for i in 1..done {
            upper[i] = (0..i).fold(upper[i], |rest, k| rest - factored[(i, k)] * upper[k]);
        }
        let Some(pivot) = pivots.get_mut(j) else { continue };
        add_product(lower, factored.rb().get(j.., ..), |k| -upper[k]);
        let offset = position_of_pivot(lower);
        *pivot = (j + offset) as i32;
        lower.swap(0, offset);
        factored.rb_mut().col_iter_mut().for_each(|column| slice_mut(column).swap(j, j + offset));
        let head = lower[0];
        if !head.is_zero() {
            vectorised(
                #[inline(always)]
                || lower[1..].iter_mut().for_each(|x| *x = x.over(head)),
            );
        }
    }
}

/// The first of the largest elements. Independent lanes find its size in vector code.
fn position_of_pivot<T: Field>(x: &[T]) -> usize {
    let (whole, rest) = x.as_chunks::<SMALL>();
    let mut largest = rest.iter().map(|x| x.size()).fold(T::Re::zero(), larger);
    vectorised(
        #[inline(always)]
        || {
            let mut lanes = [largest; SMALL];
            for chunk in whole {
                (0..SMALL).for_each(|k| lanes[k] = larger(lanes[k], chunk[k].size()));
            }
            largest = lanes.into_iter().fold(largest, larger);
            let lacks =
                |chunk: &&[T; SMALL]| chunk.iter().fold(true, |all, x| all & (x.size() != largest));
            let start = SMALL * whole.iter().take_while(lacks).count();
            x[start..].iter().position(|x| x.size() == largest).map_or(0, |k| start + k)
        },
    )
}

fn swap_rows<T: Field>(host: &dyn Host, a: MatMut<T>, pivots: &[i32]) -> Result {
    // A swap waits for memory about as long as this many operations take.
    const COST: usize = 16;
    let (count, work) = (a.ncols().div_ceil(SMALL), COST * SMALL * pivots.len());
    for_each(host, count, work, strips(a, SMALL), |(_, strip)| {
        strip.col_iter_mut().for_each(|column| swap_elements(slice_mut(column), pivots));
        Ok(())
    })
}

fn swap_elements<T>(column: &mut [T], pivots: &[i32]) {
    pivots.iter().enumerate().for_each(|(i, &pivot)| column.swap(i, pivot as usize));
}

impl Work {
    /// `getrf`.
    pub fn lu(&mut self, rows: usize, columns: usize) {
        let steps = rows.min(columns);
        if steps <= SMALL {
            let longer = rows.max(columns);
            return self.serial(volume([longer, steps, steps]) / 2.0 - volume([steps; 3]) / 6.0);
        }
        let half = first_half(steps);
        self.lu(rows, half);
        self.solve_triangular(Side::Left, half, columns - half);
        self.multiply([rows - half, columns - half, half]);
        self.lu(rows - half, columns - half);
    }
}
