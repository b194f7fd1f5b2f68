//! The QR factorisation, and products with its Q.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};

use crate::field::Field;
use crate::host::{Host, Result};
use crate::householder::{
    Reflectors, block_size, is_worth_a_block, make_reflector, reflect_columns,
};
use crate::matrix::{SMALL, position_of_largest, slice, slice_mut, swap_columns};
use crate::scaling::{range_for_sums, scale_into, scale_upper};
use crate::scratch::{ScratchMatrix, by_columns};
use crate::vector::norm;
use crate::work::{Work, volume};
use crate::{Matrix, Side};

pub fn qr<T: Field>(host: &dyn Host, a: Matrix<&mut [T]>, taus: &mut [T]) -> Result {
    scaled(host, a.view(), |a| factor(host, a, taus))
}

/// Runs a factorisation on `a` as scaled into a safe range. Only R depends on the scale.
fn scaled<T: Field>(
    host: &dyn Host,
    a: MatMut<T>,
    factor: impl FnOnce(MatMut<T>) -> Result,
) -> Result {
    by_columns(host, a, |mut a| {
        let scale = scale_into(a.rb_mut(), range_for_sums());
        factor(a.rb_mut())?;
        scale.into_iter().for_each(|scale| scale_upper(a.rb_mut(), 0, scale));
        Ok(())
    })
}

/// Factors a panel at a time, and a wide panel in turn by narrower ones.
pub fn factor<T: Field>(host: &dyn Host, mut a: MatMut<T>, taus: &mut [T]) -> Result {
    let Some(width) = panel_width(a.nrows(), a.ncols()) else {
        for (k, tau) in taus.iter_mut().enumerate() {
            *tau = clear_first_column(host, a.rb_mut().get_mut(k.., k..))?;
        }
        return Ok(());
    };
    for (taus, start) in taus.chunks_mut(width).zip((0..).step_by(width)) {
        let (mut panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(taus.len());
        factor(host, panel.rb_mut(), taus)?;
        Reflectors::new(panel.rb(), taus).adjoint().apply(host, Side::Left, rest)?;
    }
    Ok(())
}

/// There is none if the matrix is best factored a column at a time.
fn panel_width(rows: usize, columns: usize) -> Option<usize> {
    let width = if columns <= 8 * SMALL { SMALL } else { block_size(columns) };
    (columns > SMALL && rows > 2 * SMALL).then_some(width)
}

fn clear_first_column<T: Field>(host: &dyn Host, a: MatMut<T>) -> Result<T> {
    let (first, rest) = a.split_at_col_mut(1);
    let first = slice_mut(first.col_mut(0));
    let tau = make_reflector(first);
    reflect_columns(host, &first[1..], tau.conjugate(), rest)?;
    Ok(tau)
}

/// Measures the columns afresh at each step, since lengths that are updated lose their digits.
pub fn pivoted_qr<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    order: &mut [i32],
    taus: &mut [T],
) -> Result {
    scaled(host, a.view(), |mut a| {
        let mut fixed = 0;
        for j in 0..order.len() {
            if std::mem::replace(&mut order[j], j as i32 + 1) != 0 {
                order.swap(fixed, j);
                swap_columns(a.rb_mut(), fixed, j);
                fixed += 1;
            }
        }
        for (k, tau) in taus.iter_mut().enumerate() {
            if k >= fixed {
                let lengths = a.rb().get(k.., k..).col_iter().map(|column| norm(slice(column)));
                let longest = k + position_of_largest(lengths);
                order.swap(k, longest);
                swap_columns(a.rb_mut(), k, longest);
            }
            *tau = clear_first_column(host, a.rb_mut().get_mut(k.., k..))?;
        }
        Ok(())
    })
}

pub fn form_q<T: Field>(host: &dyn Host, a: Matrix<&mut [T]>, taus: &[T]) -> Result {
    by_columns(host, a.view(), |a| {
        if !is_worth_a_block(a.nrows(), a.ncols()) {
            return form_in_place(host, a, taus);
        }
        let vectors = ScratchMatrix::copy_of(host, a.rb().get(.., ..taus.len()))?;
        Reflectors::new(vectors.read(), taus).form(host, a)
    })
}

/// From the last reflector to the first, each gives way to its own column of Q.
fn form_in_place<T: Field>(host: &dyn Host, mut a: MatMut<T>, taus: &[T]) -> Result {
    for k in (0..a.ncols()).rev() {
        let (earlier, later) = a.rb_mut().split_at_col_mut(k + 1);
        let column = slice_mut(earlier.col_mut(k));
        let Some(&tau) = taus.get(k) else {
            column
                .iter_mut()
                .enumerate()
                .for_each(|(i, x)| *x = if i == k { T::one() } else { T::zero() });
            continue;
        };
        let (upper, tail) = column.split_at_mut(k + 1);
        reflect_columns(host, tail, tau, later.get_mut(k.., ..))?;
        tail.iter_mut().for_each(|x| *x = if tau.is_zero() { tau } else { -tau * *x });
        upper.fill(T::zero());
        upper[k] = T::one() - tau;
    }
    Ok(())
}

pub fn multiply_by_q<T: Field>(
    host: &dyn Host,
    reflectors: Matrix<&[T]>,
    taus: &[T],
    side: Side,
    adjoint: bool,
    c: Matrix<&mut [T]>,
) -> Result {
    let mut copy = None;
    let vectors = match reflectors.view() {
        vectors if vectors.row_stride() == 1 => vectors,
        vectors => copy.insert(ScratchMatrix::copy_of(host, vectors)?).read(),
    };
    let q = Reflectors::new(vectors, taus);
    by_columns(host, c.view(), |c| if adjoint { q.adjoint() } else { q }.apply(host, side, c))
}

impl Work {
    /// `geqrf`.
    pub fn qr(&mut self, rows: usize, columns: usize) {
        let steps = rows.min(columns);
        let Some(width) = panel_width(rows, columns) else {
            return (0..steps).for_each(|k| self.clear_first_column(rows - k, columns - k));
        };
        for start in (0..steps).step_by(width) {
            let panel @ [length, count] = [rows - start, width.min(steps - start)];
            self.qr(length, count);
            self.multiply_by_q(Side::Left, panel, columns - start - count);
        }
    }

    /// `geqp3`.
    pub fn pivoted_qr(&mut self, rows: usize, columns: usize) {
        for k in 0..rows.min(columns) {
            self.serial(volume([rows - k, columns - k]));
            self.clear_first_column(rows - k, columns - k);
        }
    }

    fn clear_first_column(&mut self, rows: usize, columns: usize) {
        self.serial(1.5 * rows as f64);
        self.reflect_columns(rows, columns - 1);
    }
}
