//! Francis's implicit QR iteration, for small matrices.

use std::ops::Range;

use num_complex::Complex;
use num_traits::Zero;

use super::form::{Form, PATIENCE, Reflector};
use crate::field::{Field, quotient, real, size};

/// An eigenvalue takes two or three sweeps; one that has taken this many never will converge.
const MAX_SWEEPS: usize = 300;

/// One sweep in so many without an eigenvalue takes an exceptional shift, to break a cycle.
const EXCEPTIONAL_PERIOD: usize = 10;

impl<T: Field> Form<'_, T> {
    /// Splits eigenvalues off the bottom, and tells whether all of them came.
    pub fn converge_by_single_bulges(&mut self) -> bool {
        let (mut end, mut sweeps) = (self.h.nrows(), 0);
        while end > 0 && sweeps < MAX_SWEEPS {
            let block = self.unreduced_block(end, sweeps > PATIENCE);
            match block.len() {
                1 => (end, sweeps) = (block.start, 0),
                2 if T::IS_REAL => {
                    self.standardise(block.start);
                    (end, sweeps) = (block.start, 0);
                }
                _ => {
                    sweeps += 1;
                    let shift = match (sweeps % EXCEPTIONAL_PERIOD, sweeps / EXCEPTIONAL_PERIOD % 2)
                    {
                        (0, 0) => self.exceptional_shift(block.start + 1),
                        (0, _) => self.exceptional_shift(end - 1),
                        _ => self.wilkinson_shift(end - 2),
                    };
                    self.sweep(block, shift);
                }
            }
        }
        end == 0
    }

    /// A shift of the right size for row `k`, and in no special place.
    pub fn exceptional_shift(&self, k: usize) -> Complex<T::Re> {
        let direction = Complex::new(real(0.75), real(0.66));
        self.h[(k, k)].complex() + direction.scale(self.h[(k, k - 1)].size())
    }

    /// The eigenvalue of the 2 by 2 block at `k` that is nearer to the block's last element.
    fn wilkinson_shift(&self, k: usize) -> Complex<T::Re> {
        let [a, b, c, d] = self.block(k).map(T::complex);
        let scale = size(a - d) + size(b) + size(c);
        let (half_gap, coupling) = ((a - d) / (scale + scale), (b / scale) * (c / scale));
        if coupling.is_zero() {
            return d;
        }
        let root = (half_gap * half_gap + coupling).sqrt();
        let is_aligned = (root.conj() * half_gap).re >= T::Re::zero();
        d - quotient(coupling, if is_aligned { half_gap + root } else { half_gap - root }) * scale
    }

    /// One step. A real matrix takes a shift and its conjugate together.
    fn sweep(&mut self, block: Range<usize>, shift: Complex<T::Re>) {
        let (Range { start, end }, reach) = (block.clone(), self.reach(block));
        let first = match self.block(start) {
            _ if T::IS_REAL => self.start_bulge(start, [shift, shift.conj()]),
            [a, _, c, _] => Reflector::onto_first(&mut [a - T::of_complex(shift), c]),
        };
        self.reflect(start, first, &reach);
        for k in start + 1..end - 1 {
            let reflector = self.chase(k, first.width.min(end - k));
            self.reflect(k, reflector, &reach);
        }
    }
}
