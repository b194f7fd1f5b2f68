//! Swaps neighbouring blocks of a Schur form, by the direct method of Bai and Demmel.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_traits::{Float, Zero};

use super::form::{Form, Reflector, block_before};
use crate::field::{Field, real};
use crate::lu::factor_small;
use crate::matrix::{copy, fill, slice_mut};
use crate::scaling::largest_part;

impl<T: Field> Form<'_, T> {
    /// Moves a block up to row `top`. It stops, and says so, where a swap would not be accurate.
    pub fn raise(&mut self, mut block: Range<usize>, top: usize) -> bool {
        while block.start > top {
            let above = block_before(self.h.rb(), block.start);
            if !self.swap(above.start, above.len(), block.len()) {
                return false;
            }
            block = above.start..above.start + block.len();
        }
        true
    }

    /// Swaps the block of size `p` at `k` with the one of size `q` after it.
    fn swap(&mut self, k: usize, p: usize, q: usize) -> bool {
        let (end, all) = (k + p + q, 0..self.h.nrows());
        if p + q == 2 {
            let [a, b, _, d] = self.block(k);
            self.reflect(k, Reflector::onto_first(&mut [b, d - a]), &all);
            (self.h[(k, k)], self.h[(k + 1, k)], self.h[(k + 1, k + 1)]) = (d, T::zero(), a);
            return true;
        }
        let both = self.h.rb().get(k..end, k..end);
        let reflectors = &invariant_basis(both, p, q)[..q];
        let turn = |mut h: MatMut<T>, k: usize| {
            for (j, reflector) in reflectors.iter().flatten().enumerate() {
                reflector.turn_rows(h.rb_mut().get_mut(.., k..), k + j);
                reflector.turn_columns(h.rb_mut().get_mut(..k + p + q, ..), k + j);
            }
        };

        let mut trial = [T::zero(); 16];
        let mut trial =
            MatMut::from_column_major_slice_mut(&mut trial[..(p + q).pow(2)], p + q, p + q);
        copy(trial.rb_mut(), both);
        turn(trial.rb_mut(), 0);
        let sizes = largest_part(trial.rb().get(q.., ..q)).zip(largest_part(both));
        if !sizes.is_some_and(|(left, size)| left <= real::<T::Re>(10.0) * T::Re::epsilon() * size)
        {
            return false;
        }

        turn(self.h.rb_mut(), k);
        for (j, reflector) in reflectors.iter().flatten().enumerate() {
            reflector.turn_columns(self.z.rb_mut(), k + j);
        }
        fill(self.h.rb_mut().get_mut(k + q..end, k..k + q), |_, _| T::zero());
        for (start, size) in [(k, q), (k + q, p)] {
            if size == 2 {
                self.standardise(start);
            }
        }
        true
    }
}

/// For `t = [A C; 0 B]`, the reflectors whose first columns span the invariant subspace of B. That
/// is spanned by `[X; I]`, where `X B - A X = C`. They are not finite if that has no solution.
fn invariant_basis<T: Field>(t: MatRef<T>, p: usize, q: usize) -> [Option<Reflector<T>>; 2] {
    let n = p * q;
    let mut system = [T::zero(); 20];
    let mut system = MatMut::from_column_major_slice_mut(&mut system[..n * (n + 1)], n, n + 1);
    fill(system.rb_mut(), |equation, unknown| {
        let ((i, j), (k, l)) = ((equation % p, equation / p), (unknown % p, unknown / p));
        if unknown == n {
            return t[(i, p + j)];
        }
        let of_b = if i == k { t[(p + l, p + j)] } else { Zero::zero() };
        of_b - if j == l { t[(i, k)] } else { Zero::zero() }
    });
    factor_small(system.rb_mut(), &mut [0; 4][..n]);
    let mut x = [T::zero(); 4];
    for i in (0..n).rev() {
        let rest = (i + 1..n).fold(system[(i, n)], |rest, j| rest - system[(i, j)] * x[j]);
        x[i] = rest.over(system[(i, i)]);
    }

    let mut basis = [T::zero(); 8];
    let mut basis = MatMut::from_column_major_slice_mut(&mut basis[..(p + q) * q], p + q, q);
    fill(basis.rb_mut(), |i, j| match i {
        _ if i < p => x[i + p * j],
        _ if i == p + j => T::one(),
        _ => T::zero(),
    });
    std::array::from_fn(|j| {
        (j < q).then(|| {
            let reflector =
                Reflector::onto_first(slice_mut(basis.rb_mut().get_mut(j..j + p + 1, j)));
            reflector.turn_rows(basis.rb_mut().get_mut(.., j + 1..), j);
            reflector
        })
    })
}
