//! A square matrix as `Q H Qᴴ`, with H zero below its subdiagonal.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};

use super::{Deferred, UNDEFERRED, in_strips, panel_width, unpack, vectors, zeros};
use crate::field::Field;
use crate::host::{Host, Result};
use crate::householder::{Reflectors, make_reflector, reflect_columns, reflect_rows};
use crate::matrix::slice_mut;
use crate::product::{Update, multiply};
use crate::scaling::{range_for_sums, scale_into, scale_upper};
use crate::scratch::{Scratch, ScratchMatrix, by_columns};
use crate::vector::{GROUP, Pass, add_multiple, columns, dot};
use crate::{Matrix, Side};

pub fn hessenberg<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    active: Range<usize>,
    taus: &mut [T],
) -> Result {
    by_columns(host, a.view(), |mut a| {
        let scale = scale_into(a.rb_mut(), range_for_sums());
        reduce_to_hessenberg(host, a.rb_mut(), active, taus)?;
        scale.into_iter().for_each(|scale| scale_upper(a.rb_mut(), 1, scale));
        Ok(())
    })
}

/// Reduces the rows and columns in `active`, and leaves the reflectors below the subdiagonal.
pub fn reduce_to_hessenberg<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    active: Range<usize>,
    taus: &mut [T],
) -> Result {
    taus.fill(T::zero());
    let Range { start, end } = active;
    if end < start + 2 {
        return Ok(());
    }
    if end - start <= UNDEFERRED {
        let mut weights = Scratch::arbitrary(host, end)?;
        for (tau, k) in taus[start..end - 1].iter_mut().zip(start..) {
            let (done, mut rest) = a.rb_mut().get_mut(..end, ..).split_at_col_mut(k + 1);
            let column = slice_mut(done.get_mut(k + 1.., k));
            *tau = make_reflector(column);
            reflect_rows(
                &column[1..],
                *tau,
                rest.rb_mut().get_mut(.., ..column.len()),
                &mut weights,
            );
            reflect_columns(host, &column[1..], tau.conjugate(), rest.get_mut(k + 1.., ..))?;
        }
        return Ok(());
    }
    let mut room = Deferred::room(host, end - start, end - start)?;
    let width = panel_width(end - start);
    for (taus, first) in taus[start..end - 1].chunks_mut(width).zip((start..).step_by(width)) {
        let (_, above, _, rest) = a.rb_mut().get_mut(..end, ..).split_at_mut(first, first);
        let (mut square, beyond) = rest.split_at_col_mut(end - first);
        let mut deferred = Deferred::new(&mut room, end - start);
        reduce_panel(host, square.rb_mut(), taus, &mut deferred)?;
        let q = Reflectors::new(square.rb().get(1.., ..), taus);
        q.apply(host, Side::Right, above.get_mut(.., 1..end - first))?;
        q.adjoint().apply(host, Side::Left, beyond.get_mut(1.., ..))?;
    }
    Ok(())
}

/// The Q of a matrix that [`reduce_to_hessenberg`] has reduced. It concerns the rows and columns in
/// `active` but for the first.
pub fn hessenberg_basis<'a, T: Field>(
    a: MatRef<'a, T>,
    Range { start, end }: Range<usize>,
    taus: &'a [T],
) -> Reflectors<'a, T> {
    Reflectors::new(a.get(start + 1..end, start..), &taus[start..end - 1])
}

fn reduce_panel<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    taus: &mut [T],
    deferred: &mut Deferred<T>,
) -> Result {
    let n = a.nrows();
    let skipped = deferred.q.nrows() - n;
    let mut room = ScratchMatrix::zeros(host, n, 3)?;
    let [padded, x, y] = vectors(&mut room);
    for (k, tau) in taus.iter_mut().enumerate() {
        let (done, rest) = a.rb_mut().split_at_col_mut(k + 1);
        let column = slice_mut(done.col_mut(k));
        deferred.correct_column(column, skipped + k);
        *tau = make_reflector(&mut column[k + 1..]);
        if tau.is_zero() {
            continue;
        }

        // A H = A - x vᴴ, and Hᴴ A H = A H - v yᴴ.
        padded[..=k].fill(T::zero());
        unpack(&mut padded[k + 1..], &column[k + 1..]);
        let (v, x, y) = (&padded[k + 1..], zeros(x, n), &mut y[k + 1..]);
        in_strips(host, x, y, |first, y, x| {
            let (groups, others) = y.as_chunks_mut::<GROUP>();
            for (group, y) in groups.iter_mut().enumerate() {
                *y = both_products(x, rest.rb(), padded, first + group * GROUP);
            }
            for (y, j) in others.iter_mut().zip(first + groups.len() * GROUP..) {
                [*y] = both_products(x, rest.rb(), padded, j);
            }
        })?;
        deferred.correct_product(x, v);
        deferred.correct_adjoint_product(y, v);
        x.iter_mut().for_each(|x| *x *= *tau);
        add_multiple(y, v, -dot(&x[k + 1..], v));
        y.iter_mut().for_each(|y| *y *= *tau);
        deferred.push(x, v);
        deferred.push(padded, y);
    }
    let rest = a.get_mut(.., taus.len()..);
    let (p, q) = deferred.factors(rest.shape());
    multiply(host, rest, Update::Subtract, p, q)
}

/// For `N` columns of `a`, adds their part of `a v` to `x`, and gives their part of `aᴴ v`. Where
/// `a` has more rows than columns, `v` starts with as many zeros.
#[inline(always)]
fn both_products<T: Field, const N: usize>(
    x: &mut [T],
    a: MatRef<T>,
    v: &[T],
    first: usize,
) -> [T; N] {
    let (group, offset) = (columns(a, first), a.nrows() - a.ncols() + first);
    let factors = std::array::from_fn(|k| v[offset + k]);
    Pass { dotted: group, x: v, added: group, factors, y: x }.run()
}
