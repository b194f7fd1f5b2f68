//! Balancing: a similarity `D⁻¹ Pᵀ A P D` that is exact, and makes eigenvalues easier to find.
//!
//! The QR iteration errs in proportion to the norm of the matrix, which for a badly scaled one can
//! be far above its eigenvalues.

use std::ops::Range;

use faer::MatMut;
use faer::reborrow::{Reborrow, ReborrowMut};
use num_traits::{Float, One, Zero};

use crate::Side;
use crate::field::{Field, real, safe_minimum};
use crate::host::{Host, Result};
use crate::matrix::{slice, slice_mut, swap_columns};
use crate::scaling::{power_of_two, scale};
use crate::scratch::Scratch;
use crate::vector::norm;

pub struct Balance<T: Field> {
    /// The matrix is upper triangular but for these rows and columns.
    pub active: Range<usize>,
    /// Where each row came from.
    origins: Scratch<usize>,
    /// The diagonal of D.
    factors: Scratch<T::Re>,
}

impl<T: Field> Balance<T> {
    /// Moves each row or column whose diagonal element is plainly an eigenvalue to an end.
    pub fn permute(host: &dyn Host, mut a: MatMut<T>) -> Result<Self> {
        let n = a.nrows();
        let mut origins = Scratch::from_fn(host, n, |i| i)?;
        let mut counts = Scratch::zeros(host, n)?;
        let end = isolate_rows(a.rb_mut(), 0..n, &mut counts, |i, j| origins.swap(i, j));
        // Columns are the rows of the transpose, whose ends change places if it is also reversed.
        let mirrored = a.transpose_mut().reverse_rows_and_cols_mut();
        let swap = |i, j| origins.swap(n - 1 - i, n - 1 - j);
        let start = n - isolate_rows(mirrored, n - end..n, &mut counts, swap);
        Ok(Self {
            active: start..end,
            origins,
            factors: Scratch::from_fn(host, n, |_| One::one())?,
        })
    }

    /// Scales by powers of two until each active row is about as long as its column.
    ///
    /// The lengths include the diagonal, which stops the scaling where it no longer helps the
    /// values and would harm the vectors (James, Langou and Lowery).
    pub fn equilibrate(&mut self, host: &dyn Host, mut a: MatMut<T>) -> Result {
        let Range { start, end } = self.active;
        let mut row = Scratch::zeros(host, end - start)?;
        let safe = safe_minimum::<T::Re>()..=safe_minimum::<T::Re>().recip();
        // Each sweep lessens the norm, but along a chain it may do so slowly.
        for _ in 0..100 + 10 * row.len() {
            let mut has_changed = false;
            for k in start..end {
                row.iter_mut().zip(start..).for_each(|(x, j)| *x = a[(k, j)]);
                let (across, down) = (norm(&row), norm(slice(a.rb().get(start..end, k))));
                if across.min(down).is_zero()
                    || across.max(down) < real::<T::Re>(2.0) * across.min(down)
                {
                    continue;
                }
                let factor = power_of_two(real::<T::Re>(2f64.sqrt()) * across.sqrt() / down.sqrt());
                let helps = down * factor + across / factor < real::<T::Re>(0.95) * (down + across);
                let stays_finite = || {
                    let above = a.rb().get(..start, k).iter().map(|x| x.size() * factor);
                    let beyond = a.rb().get(k, end..).iter().map(|x| x.size() / factor);
                    above.chain(beyond).all(|size| size <= *safe.end())
                };
                if helps && safe.contains(&(self.factors[k] * factor)) && stays_finite() {
                    let diagonal = std::mem::replace(&mut a[(k, k)], T::zero());
                    scale(a.rb_mut().subcols_mut(k, 1), factor);
                    scale(a.rb_mut().subrows_mut(k, 1), factor.recip());
                    a[(k, k)] = diagonal;
                    self.factors[k] *= factor;
                    has_changed = true;
                }
            }
            if !has_changed {
                break;
            }
        }
        Ok(())
    }

    pub fn has_scaled(&self) -> bool {
        !self.factors.iter().all(One::is_one)
    }

    /// Takes eigenvectors of the balanced matrix to those of the original.
    pub fn restore_vectors(&self, host: &dyn Host, mut x: MatMut<T>, side: Side) -> Result {
        if !self.has_scaled() {
            return self.restore_rows(host, x);
        }
        let factors = Scratch::from_fn(host, x.nrows(), |i| match side {
            Side::Left => self.factors[i].recip(),
            Side::Right => self.factors[i],
        })?;
        for column in x.rb_mut().col_iter_mut() {
            slice_mut(column).iter_mut().zip(&*factors).for_each(|(x, &by)| *x = x.scaled(by));
        }
        self.restore_rows(host, x)
    }

    /// Undoes the permutation.
    pub fn restore_rows(&self, host: &dyn Host, x: MatMut<T>) -> Result {
        if self.origins.is_sorted() {
            return Ok(());
        }
        let mut moved = Scratch::zeros(host, x.nrows())?;
        for column in x.col_iter_mut().map(slice_mut) {
            moved.copy_from_slice(column);
            self.origins.iter().zip(&*moved).for_each(|(&origin, &x)| column[origin] = x);
        }
        Ok(())
    }
}

/// Moves to the end of `active` each row that has only its diagonal element within what is left of
/// it, and gives the new end. `counts` is room for the number of each row's other elements.
fn isolate_rows<T: Field>(
    mut a: MatMut<T>,
    Range { start, mut end }: Range<usize>,
    counts: &mut [usize],
    mut record_swap: impl FnMut(usize, usize),
) -> usize {
    let couples = |a: &MatMut<T>, i, j| usize::from(i != j && !a[(i, j)].is_zero());
    if (start..end).all(|i| (start..end).any(|j| couples(&a, i, j) == 1)) {
        return end;
    }
    (start..end).for_each(|i| counts[i] = (start..end).map(|j| couples(&a, i, j)).sum());
    while let Some(row) = (start..end).rfind(|&i| counts[i] == 0) {
        end -= 1;
        swap_columns(a.rb_mut(), row, end);
        swap_columns(a.rb_mut().transpose_mut(), row, end);
        counts.swap(row, end);
        record_swap(row, end);
        (start..end).for_each(|i| counts[i] -= couples(&a, i, end));
    }
    end
}
