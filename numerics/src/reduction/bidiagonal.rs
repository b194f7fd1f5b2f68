//! A matrix that is not wide as `Q B Pᴴ`, with B real and upper bidiagonal.

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_traits::Float;

use super::{Deferred, in_strips, panel_width, unpack, vectors, zeros};
use crate::field::Field;
use crate::host::{Host, Result};
use crate::householder::make_reflector;
use crate::matrix::{slice, slice_mut};
use crate::product::{Update, multiply};
use crate::scratch::{Scratch, ScratchMatrix};
use crate::vector::{GROUP, Pass, add_multiple, add_multiples, add_product, columns, dot, dots};

/// Leaves the diagonal of B in `a`, with the reflectors of Q below it. The rest of B is left on the
/// subdiagonal of `right`, with the reflectors of P below that.
///
/// Products of two elements of `a` must not overflow.
pub fn reduce_to_bidiagonal<T: Field>(
    host: &dyn Host,
    mut a: MatMut<T>,
    left_taus: &mut [T],
    mut right: MatMut<T>,
    right_taus: &mut [T],
) -> Result {
    let (m, n) = a.shape();
    let (mut room, mut four) = (Deferred::room(host, m, n)?, ScratchMatrix::zeros(host, m, 4)?);
    let (mut deferred, [u, v, x, y]) = (Deferred::new(&mut room, m), vectors(&mut four));
    let mut pairs = Scratch::<[T; 2]>::zeros(host, n)?;
    for k in 0..n {
        let (first, rest) = a.rb_mut().get_mut(k.., k..).split_at_col_mut(1);
        let column = slice_mut(first.col_mut(0));
        deferred.correct_column(column, k);
        left_taus[k] = make_reflector(column);
        if k + 1 == n {
            break;
        }

        // Hᴴ A = A - u yᴴ. The adjoint of its first row makes the reflector G.
        let (u, y) = (unpack(u, column), zeros(y, n - k - 1));
        let row = slice_mut(right.rb_mut().get_mut(k + 1.., k));
        row.iter_mut().enumerate().for_each(|(j, x)| *x = rest[(0, j)].conjugate());
        deferred.correct_row(row, k);
        deferred.correct_adjoint_product(y, u);
        let (x, pairs) = (zeros(x, m - k), &mut pairs[..row.len()]);
        pairs.iter_mut().enumerate().for_each(|(j, pair)| *pair = [y[j], row[j]]);
        let step = Step { a: rest.rb(), u, tau: left_taus[k] };
        step.finish(&mut pairs[..1], [dot(slice(rest.rb().col(0)), u)]);
        in_strips(host, x, &mut pairs[1..], |first, pairs, x| step.pass(first + 1, pairs, x))?;
        pairs.iter().enumerate().for_each(|(j, &pair)| [y[j], row[j]] = pair);
        deferred.push(u, y);

        // A G = A - x vᴴ. But for its first element v is a multiple of the row, so the pass has
        // nearly found A v, unless its products were so small as to underflow.
        let head = row[0];
        let tau = make_reflector(row);
        let (v, x, mut rest) = (unpack(v, row), &mut x[1..], rest.get_mut(1.., ..));
        if tau.is_zero() {
            x.fill(T::zero());
        } else if row[0].size() > T::Re::min_positive_value().sqrt() {
            let factor = T::one().over(head - row[0]);
            x.iter_mut().for_each(|x| *x *= factor);
            add_multiple(x, slice(rest.rb().col(0)), T::one());
        } else {
            x.fill(T::zero());
            add_product(x, rest.rb(), |j| v[j]);
        }
        deferred.correct_product(x, v);
        x.iter_mut().for_each(|x| *x *= tau);
        deferred.push(x, v);
        right_taus[k] = tau;

        if deferred.rank == 2 * panel_width(n) {
            let (p, q) = deferred.factors(rest.shape());
            multiply(host, rest.rb_mut(), Update::Subtract, p, q)?;
            deferred.clear();
        }
    }
    Ok(())
}

/// The reflector `u` from the left, on the columns `a` after its own. Each column has a pair: its
/// elements of `y` and of the row, which at first lack what depends on `aᴴ u`.
struct Step<'a, T> {
    a: MatRef<'a, T>,
    u: &'a [T],
    tau: T,
}

impl<T: Field> Step<'_, T> {
    /// Finishes the pairs of the columns from `first` on, and adds `a` times the row to `x`. A group
    /// of columns is added from the cache while the next comes from memory.
    fn pass(&self, first: usize, pairs: &mut [[T; 2]], x: &mut [T]) {
        let (groups, others) = pairs.as_chunks_mut::<GROUP>();
        let mut waiting: Option<([&[T]; GROUP], [T; GROUP])> = None;
        for (pairs, j) in groups.iter_mut().zip((first..).step_by(GROUP)) {
            let dotted = columns(self.a, j);
            let dots = match waiting {
                Some((added, factors)) => Pass { dotted, x: self.u, added, factors, y: x }.run(),
                None => dots(dotted, self.u),
            };
            waiting = Some((dotted, self.finish(pairs, dots)));
        }
        if let Some((added, factors)) = waiting {
            add_multiples(x, added, factors);
        }
        for (pair, j) in others.chunks_mut(1).zip(first + groups.len() * GROUP..) {
            let column = columns::<T, 1>(self.a, j);
            add_multiples(x, column, self.finish(pair, dots(column, self.u)));
        }
    }

    /// Gives the finished elements of the row.
    #[inline(always)]
    fn finish<const N: usize>(&self, pairs: &mut [[T; 2]], dots: [T; N]) -> [T; N] {
        std::array::from_fn(|k| {
            let [y, row] = &mut pairs[k];
            *y = self.tau * (*y + dots[k]);
            *row -= *y;
            *row
        })
    }
}
