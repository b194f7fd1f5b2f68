//! Reductions to condensed forms, by reflectors from both sides.
//!
//! Each step changes the rest of the matrix by a matrix of rank two. The changes of a panel of steps
//! are [`Deferred`], and then made by one product. So a step only reads the matrix, and does so once.
//! faer's reductions have other reflectors than LAPACK's, and cannot use the host's threads.

mod bidiagonal;
mod hessenberg;
mod tridiagonal;

pub use bidiagonal::reduce_to_bidiagonal;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
pub use hessenberg::{hessenberg, hessenberg_basis, reduce_to_hessenberg};
pub use tridiagonal::{reduce_to_tridiagonal, tridiagonalise};

use crate::field::Field;
use crate::host::{Host, Result, for_each};
use crate::matrix::{slice, slice_mut};
use crate::product::{Factor, adjoint, plain};
use crate::scratch::ScratchMatrix;
use crate::vector::{GROUP, add_multiple, add_product, adjoint_product};
use crate::work::{Work, volume};

/// The number of steps whose changes are made together, in a large matrix.
const WIDEST_PANEL: usize = 24;

/// Up to this size, it costs less to make each change at once.
const UNDEFERRED: usize = 48;

/// The number of steps in a panel. Each costs more than the last, which a small matrix feels.
fn panel_width(n: usize) -> usize {
    if n < 192 { 8 } else { WIDEST_PANEL }
}

/// Stands for `P Qᴴ`, which is yet to be subtracted from a matrix `A`.
///
/// Vectors end where the rows or columns of `A` do: a shorter one concerns only the last of them.
struct Deferred<'a, T> {
    p: MatMut<'a, T>,
    q: MatMut<'a, T>,
    rank: usize,
}

impl<'a, T: Field> Deferred<'a, T> {
    /// Room for the steps of a panel of a matrix with these sizes.
    fn room(host: &dyn Host, rows: usize, columns: usize) -> Result<ScratchMatrix<T>> {
        ScratchMatrix::zeros(host, rows + columns, 2 * panel_width(columns).min(columns))
    }

    fn new(room: &'a mut ScratchMatrix<T>, rows: usize) -> Self {
        let (p, q) = room.view().split_at_row_mut(rows);
        Self { p, q, rank: 0 }
    }

    /// Adds `p qᴴ`.
    fn push(&mut self, p: &[T], q: &[T]) {
        for (factor, vector) in [(self.p.rb_mut(), p), (self.q.rb_mut(), q)] {
            let start = factor.nrows() - vector.len();
            slice_mut(factor.get_mut(start.., self.rank)).copy_from_slice(vector);
        }
        self.rank += 1;
    }

    /// Corrects column `j` of `A`.
    fn correct_column(&self, column: &mut [T], j: usize) {
        add_product(column, self.last(&self.p, column.len()), |k| -self.q[(j, k)].conjugate());
    }

    /// Corrects the adjoint of row `i` of `A`.
    fn correct_row(&self, row: &mut [T], i: usize) {
        add_product(row, self.last(&self.q, row.len()), |k| -self.p[(i, k)].conjugate());
    }

    /// Corrects `y = A x`.
    fn correct_product(&self, y: &mut [T], x: &[T]) {
        subtract_product(y, self.last(&self.p, y.len()), self.last(&self.q, x.len()), x);
    }

    /// Corrects `y = Aᴴ x`.
    fn correct_adjoint_product(&self, y: &mut [T], x: &[T]) {
        subtract_product(y, self.last(&self.q, y.len()), self.last(&self.p, x.len()), x);
    }

    /// The factors of the change to the last rows and columns.
    fn factors(&self, (rows, columns): (usize, usize)) -> (Factor<'_, T>, Factor<'_, T>) {
        (plain(self.last(&self.p, rows)), adjoint(self.last(&self.q, columns)))
    }

    fn clear(&mut self) {
        self.rank = 0;
    }

    fn last<'b>(&self, factor: &'b MatMut<T>, rows: usize) -> MatRef<'b, T> {
        factor.rb().get(factor.nrows() - rows.., ..self.rank)
    }
}

/// `y -= a bᴴ x`.
fn subtract_product<T: Field>(y: &mut [T], a: MatRef<T>, b: MatRef<T>, x: &[T]) {
    if a.ncols() > 0 {
        let weights = &mut [T::zero(); 2 * WIDEST_PANEL][..a.ncols()];
        adjoint_product(weights, b, x);
        add_product(y, a, |k| -weights[k]);
    }
}

/// The number of elements that a thread reads in one task of a step.
const STRIP_ELEMENTS: usize = 1 << 16;

/// More strips would cost more to add up than they gain.
const MOST_STRIPS: usize = 32;

/// Cuts the columns of a step into strips, on threads. `pass` takes the position of a strip's first
/// column, the strip's part of `by_column`, and a vector that it adds to. Those are added to `sum`.
fn in_strips<T: Field, E: Send>(
    host: &dyn Host,
    sum: &mut [T],
    by_column: &mut [E],
    pass: impl Fn(usize, &mut [E], &mut [T]) + Sync,
) -> Result {
    let (rows, columns) = (sum.len(), by_column.len());
    let width = strip_width(rows, columns);
    if width >= columns {
        pass(0, by_column, sum);
        return Ok(());
    }
    let count = columns.div_ceil(width);
    let mut sums = ScratchMatrix::zeros(host, rows, count)?;
    let tasks = by_column.chunks_mut(width).enumerate().zip(sums.view().col_iter_mut());
    for_each(host, count, 4 * rows * width, tasks, |((strip, by_column), sum)| {
        pass(strip * width, by_column, slice_mut(sum));
        Ok(())
    })?;
    sums.read().col_iter().for_each(|part| add_multiple(sum, slice(part), T::one()));
    Ok(())
}

fn strip_width(rows: usize, columns: usize) -> usize {
    let wanted = (rows * columns / STRIP_ELEMENTS).clamp(1, MOST_STRIPS);
    columns.div_ceil(wanted).next_multiple_of(GROUP)
}

impl Work {
    /// `sytrd`.
    pub fn tridiagonalise(&mut self, n: usize) {
        self.reduce([n, n], 1.0, |work, [n, ..], rank| work.subtract_lower(n, rank));
    }

    /// `gehrd`.
    pub fn hessenberg(&mut self, n: usize) {
        self.reduce([n, n], 2.0, |work, [rows, columns], rank| {
            work.multiply([rows, columns, rank]);
            work.multiply_by_q(crate::Side::Right, [rows, rows.min(rank / 2)], n - rows);
        });
    }

    pub(crate) fn bidiagonalise(&mut self, rows: usize, columns: usize) {
        self.reduce([rows, columns], 2.0, |work, [m, n], rank| work.multiply([m, n, rank]));
    }

    /// Each step takes so many multiply-adds for each element, and each panel ends with `update`.
    fn reduce(
        &mut self,
        [m, n]: [usize; 2],
        each: f64,
        update: impl Fn(&mut Self, [usize; 2], usize),
    ) {
        let panel = panel_width(n);
        for done in (0..n).step_by(panel) {
            let (rows, columns, steps) = (m - done, n - done, panel.min(n - done));
            let width = strip_width(rows, columns);
            let strips = columns.div_ceil(width);
            self.for_each(strips, 4 * rows * width, each * volume([steps, rows, columns]));
            // The corrections, and the sum of the strips.
            self.serial(volume([steps, rows, 3 * steps + strips]));
            update(self, [rows - steps, columns - steps], 2 * steps);
        }
    }
}

/// Writes the whole vector of the reflector that [`make_reflector`] left in `stored`.
///
/// [`make_reflector`]: crate::householder::make_reflector
fn unpack<'a, T: Field>(room: &'a mut [T], stored: &[T]) -> &'a [T] {
    let v = &mut room[..stored.len()];
    v.copy_from_slice(stored);
    v[0] = T::one();
    v
}

fn zeros<T: Field>(room: &mut [T], length: usize) -> &mut [T] {
    room[..length].fill(T::zero());
    &mut room[..length]
}

/// The columns of a matrix, as room for so many vectors.
fn vectors<T: Field, const N: usize>(room: &mut ScratchMatrix<T>) -> [&mut [T]; N] {
    let mut columns = room.view().col_iter_mut().map(slice_mut);
    std::array::from_fn(|_| columns.next().expect("there is a column for each vector"))
}
