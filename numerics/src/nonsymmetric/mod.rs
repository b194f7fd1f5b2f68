//! The Schur form and the eigenvectors of a general matrix.
//!
//! Both balance the matrix, reduce it to Hessenberg form, and run the QR iteration on that.
//! faer neither balances nor gives its Schur form.
//!
//! Invariant: the iteration sees only finite matrices, scaled so that no product of two elements
//! overflows. Anything else gives NaN and a status of 1.

mod balance;
mod eigenvectors;
mod form;
mod multishift;
mod refine;
mod reorder;
mod single_bulge;

use std::ops::Range;

use balance::Balance;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use form::Form;
use num_complex::Complex;
use num_traits::Float;

use crate::field::Field;
use crate::host::{Host, Result};
use crate::matrix::{poison, set_identity, slice_mut};
use crate::reduction::{hessenberg_basis, reduce_to_hessenberg};
use crate::scaling::{range_for_products, range_for_sums, scale, scale_into};
use crate::scratch::{Scratch, ScratchMatrix, by_columns};
use crate::work::{Work, volume};
use crate::{Info, Matrix, Side};

type Vectors<'a, R> = Option<Matrix<&'a mut [Complex<R>]>>;

pub fn schur<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    vectors: Matrix<&mut [T]>,
    values: &mut [Complex<T::Re>],
) -> Result<Info> {
    by_columns(host, a.view(), |mut t| {
        by_columns(host, vectors.view(), |mut z| {
            if let Some(factor) = scale_into(t.rb_mut(), range_for_products()) {
                // Scaling rows and columns would not leave the vectors orthogonal.
                let balance = Balance::permute(host, t.rb_mut())?;
                if decompose(host, t.rb_mut(), balance.active.clone(), z.rb_mut(), values)? {
                    balance.restore_rows(host, z)?;
                    scale(t, factor);
                    values.iter_mut().for_each(|value| *value = value.scale(factor));
                    return Ok(0);
                }
            }
            poison(t);
            poison(z);
            Ok(fail(values))
        })
    })
}

pub fn eigen<T: Field>(
    host: &dyn Host,
    a: Matrix<&[T]>,
    values: &mut [Complex<T::Re>],
    left: Vectors<T::Re>,
    right: Vectors<T::Re>,
) -> Result<Info>
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let wanted = [(Side::Left, left), (Side::Right, right)];
    let mut wanted = wanted.map(|(side, vectors)| Some((side, vectors?.view())));
    // For a rare matrix, balancing does more harm than good.
    for may_scale in [true, false] {
        if try_eigen(host, a.view(), may_scale, values, &mut wanted)? {
            return Ok(0);
        }
    }
    wanted.into_iter().flatten().for_each(|(_, vectors)| poison(vectors));
    Ok(fail(values))
}

type Wanted<'a, R> = Option<(Side, MatMut<'a, Complex<R>>)>;

/// Tells whether it succeeded.
fn try_eigen<T: Field>(
    host: &dyn Host,
    a: MatRef<T>,
    may_scale: bool,
    values: &mut [Complex<T::Re>],
    wanted: &mut [Wanted<T::Re>],
) -> Result<bool>
where
    Complex<T::Re>: Field<Re = T::Re>,
{
    let n = values.len();
    let rows = if wanted.iter().any(Option::is_some) { n } else { 0 };
    let (mut t, mut z) =
        (ScratchMatrix::copy_of(host, a)?, ScratchMatrix::arbitrary(host, rows, n)?);
    let (mut t, mut z) = (t.view(), z.view());

    // The narrower range comes after balancing, which may raise elements that it would lose.
    let Some(first) = scale_into(t.rb_mut(), range_for_sums()) else { return Ok(false) };
    let mut balance = Balance::permute(host, t.rb_mut())?;
    if may_scale {
        balance.equilibrate(host, t.rb_mut())?;
    }
    let Some(second) = scale_into(t.rb_mut(), range_for_products()) else { return Ok(false) };
    if !decompose(host, t.rb_mut(), balance.active.clone(), z.rb_mut(), values)? {
        return Ok(false);
    }
    for (side, vectors) in wanted.iter_mut().flatten() {
        let mut packed = eigenvectors::of_schur_form(host, t.rb(), z.rb(), values, *side)?;
        balance.restore_vectors(host, packed.view(), *side)?;
        if balance.has_scaled()
            && !refine::refine(host, a, values, [first, second], *side, packed.view())?
        {
            return Ok(false);
        }
        by_columns(host, vectors.rb_mut(), |vectors| {
            eigenvectors::unpack(packed.read(), values, vectors);
            Ok(())
        })?;
    }
    values.iter_mut().for_each(|value| *value = value.scale(second).scale(first));
    Ok(true)
}

fn fail<R: Float>(values: &mut [Complex<R>]) -> Info {
    values.fill(Complex::new(R::nan(), R::nan()));
    1
}

/// Overwrites `a`, which is triangular outside `active`, with its Schur form. Tells whether that
/// converged. If `z` has no rows, only the values are found.
fn decompose<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    active: Range<usize>,
    mut z: MatMut<T>,
    values: &mut [Complex<T::Re>],
) -> Result<bool> {
    set_identity(z.rb_mut());
    if active.len() > 2 {
        let mut taus = Scratch::zeros(host, a.nrows() - 1)?;
        reduce_to_hessenberg(host, a.rb_mut(), active.clone(), &mut taus)?;
        if z.nrows() > 0 {
            let moved = active.start + 1..active.end;
            let q = z.rb_mut().get_mut(moved.clone(), moved);
            hessenberg_basis(a.rb(), active, &taus).form(host, q)?;
        }
        clear_below_subdiagonal(a.rb_mut());
    }
    let mut form = Form { h: a.rb_mut(), z: z.rb_mut() };
    let has_converged = form.converge(host)?;
    form.eigenvalues(values);
    Ok(has_converged)
}

fn clear_below_subdiagonal<T: Field>(a: MatMut<T>) {
    for (j, column) in a.col_iter_mut().enumerate() {
        slice_mut(column).iter_mut().skip(j + 2).for_each(|x| *x = T::zero());
    }
}

impl Work {
    /// `gees`, or `geev` with no vectors.
    pub fn schur(&mut self, n: usize, has_vectors: bool) {
        self.hessenberg(n);
        if has_vectors {
            self.form_q([n.saturating_sub(1); 2], n.saturating_sub(1));
        }
        self.converge(n, has_vectors);
    }

    /// `geev`, with vectors on so many sides.
    pub fn eigen(&mut self, n: usize, sides: usize) {
        self.schur(n, sides > 0);
        for _ in 0..sides {
            self.for_each(n, n.pow(2) / 2, volume([n; 3]) / 6.0);
            self.multiply([n; 3]);
        }
    }
}
