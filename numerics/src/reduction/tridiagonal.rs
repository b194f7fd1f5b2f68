//! A Hermitian matrix as `Q T Qᴴ`, with T real and tridiagonal.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_traits::One;

use super::{Deferred, UNDEFERRED, in_strips, panel_width, unpack, vectors, zeros};
use crate::field::{Field, real};
use crate::host::{Host, Result};
use crate::householder::make_reflector;
use crate::matrix::{fill, hermitian_element, slice_mut};
use crate::product::subtract_lower;
use crate::scaling::{range_for_sums, scale_into};
use crate::scratch::ScratchMatrix;
use crate::vector::{GROUP, Pass, add_multiple, add_multiples, columns, dot};
use crate::{Matrix, Triangle};

pub fn tridiagonalise<T: Field>(
    host: &dyn Host,
    a: Matrix<&mut [T]>,
    triangle: Triangle,
    diagonal: &mut [T::Re],
    off_diagonal: &mut [T::Re],
    taus: &mut [T],
) -> Result {
    // The upper form is the lower one, read from the far corner.
    let (n, mut a) = match triangle {
        Triangle::Lower => (a.rows, a.view()),
        Triangle::Upper => (a.rows, a.view().reverse_rows_and_cols_mut()),
    };
    let mut lower = ScratchMatrix::zeros(host, n, n)?;
    let mut lower = lower.view();
    fill(lower.rb_mut(), |i, j| hermitian_element(a.rb(), Triangle::Lower, i, j));
    let scale = scale_into(lower.rb_mut(), range_for_sums()).unwrap_or_else(One::one);
    reduce_to_tridiagonal(host, lower.rb_mut(), taus)?;
    for j in 0..n {
        diagonal[j] = lower[(j, j)].re() * scale;
        a[(j, j)] = T::of_real(diagonal[j]);
        if j + 1 < n {
            off_diagonal[j] = lower[(j + 1, j)].re() * scale;
            a[(j + 1, j)] = T::of_real(off_diagonal[j]);
        }
        (j + 2..n).for_each(|i| a[(i, j)] = lower[(i, j)]);
    }
    if triangle == Triangle::Upper {
        diagonal.reverse();
        off_diagonal.reverse();
        taus.reverse();
    }
    Ok(())
}

/// Works on the lower triangle, and leaves the reflectors below the subdiagonal.
pub fn reduce_to_tridiagonal<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    taus: &mut [T],
) -> Result {
    let n = a.nrows();
    let (mut room, mut both) = (Deferred::room(host, n, n)?, ScratchMatrix::zeros(host, n, 2)?);
    let (mut deferred, [v, w]) = (Deferred::new(&mut room, n), vectors(&mut both));
    for k in 0..n {
        let (first, rest) = a.rb_mut().get_mut(k.., k..).split_at_col_mut(1);
        let (column, mut rest) = (slice_mut(first.col_mut(0)), rest.get_mut(1.., ..));
        deferred.correct_column(column, k);
        let Some(tau) = taus.get_mut(k) else { break };
        *tau = make_reflector(&mut column[1..]);

        // Hᴴ A H = A - v wᴴ - w vᴴ.
        let (v, w) = (unpack(v, &column[1..]), zeros(w, n - k - 1));
        if !tau.is_zero() {
            add_hermitian_product(host, w, rest.rb(), v)?;
            deferred.correct_product(w, v);
            w.iter_mut().for_each(|w| *w *= *tau);
            let correction = tau.scaled(real(0.5)) * dot(w, v);
            add_multiple(w, v, -correction);
            if n <= UNDEFERRED {
                for (j, column) in rest.rb_mut().col_iter_mut().enumerate() {
                    let factors = [-w[j].conjugate(), -v[j].conjugate()];
                    add_multiples(&mut slice_mut(column)[j..], [&v[j..], &w[j..]], factors);
                }
            } else {
                deferred.push(v, w);
                deferred.push(w, v);
            }
        }
        if deferred.rank == 2 * panel_width(n) {
            let (p, q) = deferred.factors(rest.shape());
            subtract_lower(host, rest, p, q)?;
            deferred.clear();
        }
    }
    Ok(())
}

/// `y += a x`, from the lower triangle of `a`.
fn add_hermitian_product<T: Field>(host: &dyn Host, y: &mut [T], a: MatRef<T>, x: &[T]) -> Result {
    in_strips(host, y, &mut vec![(); x.len()], |first, strip, y| {
        let (end, grouped) = (first + strip.len(), first + strip.len() / GROUP * GROUP);
        (first..grouped).step_by(GROUP).for_each(|j| add_columns::<T, GROUP>(y, a, x, j));
        (grouped..end).for_each(|j| add_columns::<T, 1>(y, a, x, j));
    })
}

/// The part of the product that comes from `N` columns of the triangle, and from their mirror image.
#[inline(always)]
fn add_columns<T: Field, const N: usize>(y: &mut [T], a: MatRef<T>, x: &[T], first: usize) {
    let whole: [&[T]; N] = columns(a.get(first.., ..), first);
    let ((x_near, x), (y_near, y)) = (x[first..].split_at(N), y[first..].split_at_mut(N));
    let (below, factors) = (whole.map(|column| &column[N..]), std::array::from_fn(|k| x_near[k]));
    let dots = Pass { dotted: below, x, added: below, factors, y }.run();
    for j in 0..N {
        y_near[j] += dots[j] + x_near[j].scaled(whole[j][j].re());
        for i in j + 1..N {
            y_near[i] += whole[j][i] * x_near[j];
            y_near[j] += whole[j][i].conjugate() * x_near[i];
        }
    }
}
