//! The QR iteration for large matrices, after Braman, Byers and Mathias.
//!
//! *Early deflation* finds the Schur form of a window at the bottom, and with it eigenvalues that
//! have converged though no subdiagonal element is small. The window's other eigenvalues are the
//! shifts of a *chain* of bulges. Both work near the diagonal, and reach the rest by products.

use std::ops::Range;

use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{MatMut, MatRef};
use num_complex::Complex;
use num_traits::{Float, Zero};

use super::clear_below_subdiagonal;
use super::form::{Form, PATIENCE, block_before};
use crate::Side;
use crate::field::{self, Field, double, safe_minimum};
use crate::host::{Host, Result};
use crate::matrix::{copy, set_identity};
use crate::product::{Update, adjoint, multiply, plain};
use crate::reduction::{hessenberg_basis, reduce_to_hessenberg};
use crate::scratch::{Scratch, ScratchMatrix};
use crate::work::{Work, volume};

/// Up to this size, one bulge at a time is faster.
const SINGLE_BULGE_LIMIT: usize = 75;

const MOST_BULGES: usize = 32;

/// A round nearly always finds eigenvalues; after this many without one, none will.
const MAX_ROUNDS: usize = 2 * PATIENCE;

/// One round in so many without an eigenvalue takes exceptional shifts, to break a cycle.
const EXCEPTIONAL_PERIOD: usize = 6;

/// Two shifts, which for a real matrix are both real or each other's conjugates.
type Pair<R> = [Complex<R>; 2];

impl<T: Field> Form<'_, T> {
    /// Takes `h` to Schur form, and tells whether that converged.
    pub fn converge(&mut self, host: &dyn Host) -> Result<bool> {
        if self.h.nrows() <= SINGLE_BULGE_LIMIT {
            return Ok(self.converge_by_single_bulges());
        }
        let (mut end, mut rounds) = (self.h.nrows(), 0);
        while end > 0 && rounds < MAX_ROUNDS {
            let block = self.unreduced_block(end, rounds > PATIENCE / 2);
            if block.len() == 1 {
                (end, rounds) = (block.start, 0);
                continue;
            }
            let bulges = bulge_count(block.len());
            let size = match block.len() {
                whole @ ..=SINGLE_BULGE_LIMIT => whole,
                _ => 3 * bulges + rounds.min(10),
            };
            let mut shifts = [Complex::zero(); 3 * MOST_BULGES + 10];
            let Some(left) = self.deflate_early(host, block.clone(), &mut shifts[..size])? else {
                return Ok(false);
            };
            let found = size - left;
            (end, rounds) = (end - found, if found > 0 { 0 } else { rounds + 1 });
            // While windows go on finding many, a sweep would be wasted.
            if 7 * found > size || end - block.start <= SINGLE_BULGE_LIMIT {
                continue;
            }
            let mut pairs = [[Complex::zero(); 2]; MOST_BULGES];
            let count = if rounds > 0 && rounds % EXCEPTIONAL_PERIOD == 0 {
                let shifts = (0..bulges).map(|bulge| self.exceptional_shift(end - 1 - 2 * bulge));
                pairs.iter_mut().zip(shifts).map(|(pair, it)| *pair = [it, it.conj()]).count()
            } else {
                choose_pairs::<T>(&mut shifts[..left], &mut pairs[..bulges])
            };
            self.chase_chain(host, block.start..end, &pairs[..count])?;
        }
        Ok(end == 0)
    }

    /// Splits off what has converged in a window as large as `shifts`, at the bottom of `block`.
    /// Leaves the other eigenvalues first in `shifts` and counts them, unless they cannot be found.
    fn deflate_early(
        &mut self,
        host: &dyn Host,
        block: Range<usize>,
        shifts: &mut [Complex<T::Re>],
    ) -> Result<Option<usize>> {
        let size = shifts.len();
        let window = block.end - size..block.end;
        let top = window.start;
        let coupling = if top > block.start { self.h[(top, top - 1)] } else { T::zero() };
        // The column before the window's own is for the spike: the coupling, in the new basis.
        let mut bordered = ScratchMatrix::zeros(host, size + 1, size + 1)?;
        let mut basis = ScratchMatrix::zeros(host, size, size)?;
        let (mut bordered, mut basis) = (bordered.view(), basis.view());
        let mut local = Form { h: bordered.rb_mut().get_mut(1.., 1..), z: basis.rb_mut() };
        copy(local.h.rb_mut(), self.h.rb().get(window.clone(), window.clone()));
        set_identity(local.z.rb_mut());
        if !local.converge(host)? {
            return Ok(None);
        }
        let left = local.sink_converged(coupling.size());
        local.eigenvalues(&mut shifts[..left]);
        if left == size {
            return Ok(Some(left));
        }

        (0..left).for_each(|i| bordered[(i + 1, 0)] = coupling * basis[(0, i)].conjugate());
        let mut taus = Scratch::zeros(host, size)?;
        reduce_to_hessenberg(host, bordered.rb_mut(), 0..left + 1, &mut taus)?;
        let q = hessenberg_basis(bordered.rb(), 0..left + 1, &taus);
        q.apply(host, Side::Right, basis.rb_mut().get_mut(.., ..left))?;
        clear_below_subdiagonal(bordered.rb_mut());
        if top > block.start {
            self.h[(top, top - 1)] = bordered[(1, 0)];
        }
        copy(self.h.rb_mut().get_mut(window.clone(), window.clone()), bordered.rb().get(1.., 1..));
        self.change_basis_around(host, window, basis.rb(), self.reach(block))?;
        Ok(Some(left))
    }

    /// Reorders a window's Schur form so that the blocks whose part of the spike is negligible come
    /// last, and counts the rows before them.
    fn sink_converged(&mut self, coupling: T::Re) -> usize {
        let (mut kept, mut end) = (0, self.h.nrows());
        while kept < end {
            let block = block_before(self.h.rb(), end);
            let mut size = self.h[(end - 1, end - 1)].size();
            if block.len() == 2 {
                let [_, b, c, _] = self.block(block.start);
                size += b.size().sqrt() * c.size().sqrt();
            }
            let size = if size.is_zero() { coupling } else { size };
            let negligible = (size * T::Re::epsilon()).max(safe_minimum());
            if block.clone().all(|j| coupling * self.z[(0, j)].size() <= negligible) {
                end = block.start;
            } else if self.raise(block.clone(), kept) {
                kept += block.len();
            } else {
                break;
            }
        }
        end
    }

    /// One sweep with a bulge for each pair of shifts. They follow each other three rows apart.
    fn chase_chain(
        &mut self,
        host: &dyn Host,
        block: Range<usize>,
        pairs: &[Pair<T::Re>],
    ) -> Result {
        let Range { start, end } = block;
        // At time `t`, the leading bulge is in row `start + t` and the last is `length` rows behind.
        let (length, stride) = (3 * (pairs.len() - 1), 3 * pairs.len());
        let duration = end - 1 - start + length;
        let mut room = ScratchMatrix::zeros(host, 2 * stride, 2 * stride)?;
        for first in (0..duration).step_by(stride) {
            let times = first..duration.min(first + stride);
            let window = start + first.saturating_sub(length)..end.min(start + times.end + 2);
            let mut basis = room.view().get_mut(..window.len(), ..window.len());
            set_identity(basis.rb_mut());
            for time in times {
                for (bulge, &shifts) in pairs.iter().enumerate().take(time / 3 + 1) {
                    let k = start + time - 3 * bulge;
                    if k + 1 >= end {
                        continue;
                    }
                    let reflector = match k == start {
                        true => self.start_bulge(k, shifts),
                        false => self.chase(k, 3.min(end - k)),
                    };
                    reflector.turn_rows(self.h.rb_mut().get_mut(.., k..window.end), k);
                    let rows = window.start..end.min(k + 4);
                    reflector.turn_columns(self.h.rb_mut().get_mut(rows, ..), k);
                    // The other rows of these columns of the basis are still zero.
                    let entered = start + first.saturating_sub(3 * bulge) - window.start;
                    let rows = entered..window.end.min(start + time + 3) - window.start;
                    reflector.turn_columns(basis.rb_mut().get_mut(rows, ..), k - window.start);
                }
            }
            self.change_basis_around(host, window, basis.rb(), self.reach(start..end))?;
        }
        Ok(())
    }

    /// Makes a change of basis, which has been made within `window`, in the rest of `reach` too.
    fn change_basis_around(
        &mut self,
        host: &dyn Host,
        window: Range<usize>,
        basis: MatRef<T>,
        reach: Range<usize>,
    ) -> Result {
        let turn_columns = |a: MatMut<T>| {
            let old = ScratchMatrix::copy_of(host, a.rb())?;
            multiply(host, a, Update::Replace, plain(old.read()), plain(basis))
        };
        turn_columns(self.h.rb_mut().get_mut(reach.start..window.start, window.clone()))?;
        turn_columns(self.z.rb_mut().get_mut(.., window.clone()))?;
        let beyond = self.h.rb_mut().get_mut(window.clone(), window.end..reach.end);
        let old = ScratchMatrix::copy_of(host, beyond.rb())?;
        multiply(host, beyond, Update::Replace, adjoint(basis), plain(old.read()))
    }
}

fn bulge_count(size: usize) -> usize {
    (size / 20).clamp(5, MOST_BULGES)
}

impl Work {
    /// A round finds about one eigenvalue for each bulge, with a window and a sweep.
    pub(super) fn converge(&mut self, n: usize, has_vectors: bool) {
        let mut left = n;
        while left > SINGLE_BULGE_LIMIT {
            let bulges = bulge_count(left);
            let (window, reach) = (6 * bulges, if has_vectors { n } else { left });
            self.serial(volume([12, 3 * bulges, 3 * bulges, 3 * bulges]));
            self.serial(volume([8, left, bulges, window]));
            // The products above the window, beside it, and with the vectors.
            for _ in 0..left.div_ceil(3 * bulges) {
                self.multiply([reach / 2, window, window]);
                self.multiply([window, reach / 2, window]);
                self.multiply([if has_vectors { n } else { 0 }, window, window]);
            }
            left -= bulges;
        }
        self.serial(volume([if has_vectors { 10 } else { 4 }, left, left, left]));
    }
}

/// Pairs up the least of `shifts`, and counts the pairs.
fn choose_pairs<T: Field>(shifts: &mut [Complex<T::Re>], pairs: &mut [Pair<T::Re>]) -> usize {
    let size = |shift: &Complex<T::Re>| double(field::size(*shift));
    shifts.sort_unstable_by(|x, y| size(x).total_cmp(&size(y)));
    let mut single = None;
    let found = shifts.iter().filter_map(|&shift| match T::IS_REAL && !shift.im.is_zero() {
        true => shift.im.is_sign_positive().then_some([shift, shift.conj()]),
        false => match single.take() {
            Some(other) => Some([other, shift]),
            None => single.replace(shift).and(None),
        },
    });
    pairs.iter_mut().zip(found).map(|(pair, found)| *pair = found).count()
}
