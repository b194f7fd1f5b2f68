//! The QR factorisation, and products with its Q.

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};

use crate::field::Field;
use crate::householder::{BLOCK, make_reflector, norm, reflect_by_block, reflect_columns};
use crate::matrix::{fill, position_of_largest, set_identity, update};
use crate::scratch::with_matrix;
use crate::{Matrix, Side};

pub fn qr<T: Field>(a: Matrix<&mut [T]>, taus: &mut [T]) {
    let mut a = a.view();
    for (block, taus) in taus.chunks_mut(BLOCK).enumerate() {
        let start = block * BLOCK;
        let (mut panel, rest) = a.rb_mut().get_mut(start.., start..).split_at_col_mut(taus.len());
        for (k, tau) in taus.iter_mut().enumerate() {
            *tau = clear_first_column(panel.rb_mut().get_mut(k.., k..));
        }
        reflect_by_block(panel.rb(), taus, true, rest);
    }
}

fn clear_first_column<T: Field>(a: MatMut<T>) -> T {
    let (mut first, rest) = a.split_at_col_mut(1);
    let tau = make_reflector(first.rb_mut().col_mut(0));
    reflect_columns(first.rb().get(1.., 0), tau.conjugate(), rest);
    tau
}

pub fn pivoted_qr<T: Field>(a: Matrix<&mut [T]>, order: &mut [i32], taus: &mut [T]) {
    let mut a = a.view();
    let swap = |a: &mut MatMut<T>, order: &mut [i32], j: usize, k: usize| {
        order.swap(j, k);
        (0..a.nrows()).for_each(|i| (a[(i, j)], a[(i, k)]) = (a[(i, k)], a[(i, j)]));
    };
    let mut fixed = 0;
    for j in 0..order.len() {
        if std::mem::replace(&mut order[j], j as i32 + 1) != 0 {
            swap(&mut a, order, fixed, j);
            fixed += 1;
        }
    }
    for (k, tau) in taus.iter_mut().enumerate() {
        if k >= fixed {
            let longest = position_of_largest(a.rb().get(k.., k..).col_iter().map(norm));
            swap(&mut a, order, k, k + longest);
        }
        *tau = clear_first_column(a.rb_mut().get_mut(k.., k..));
    }
}

pub fn form_q<T: Field>(a: Matrix<&mut [T]>, taus: &[T]) {
    let mut a = a.view();
    with_matrix(a.nrows(), taus.len(), |mut reflectors| {
        fill(reflectors.rb_mut(), |i, j| a[(i, j)]);
        set_identity(a.rb_mut());
        for (block, taus) in taus.chunks(BLOCK).enumerate().rev() {
            let start = block * BLOCK;
            let corner = a.rb_mut().get_mut(start.., start..);
            reflect_by_block(reflectors.rb().get(start.., start..), taus, false, corner);
        }
    });
}

pub fn multiply_by_q<T: Field>(
    reflectors: Matrix<&[T]>,
    taus: &[T],
    side: Side,
    adjoint: bool,
    c: Matrix<&mut [T]>,
) {
    let reflectors = reflectors.view();
    let from_left = |adjoint: bool, mut c: MatMut<T>| {
        let blocks = taus.chunks(BLOCK).enumerate();
        let apply = |(block, taus): (usize, &[T])| {
            let start = block * BLOCK;
            let rows = c.rb_mut().get_mut(start.., ..);
            reflect_by_block(reflectors.get(start.., start..), taus, adjoint, rows);
        };
        if adjoint { blocks.for_each(apply) } else { blocks.rev().for_each(apply) }
    };
    let mut c = c.view();
    match side {
        Side::Left => from_left(adjoint, c),
        // C Q = (Qᴴ Cᴴ)ᴴ.
        Side::Right => {
            update(c.rb_mut(), T::conjugate);
            from_left(!adjoint, c.rb_mut().transpose_mut());
            update(c, T::conjugate);
        }
    }
}
