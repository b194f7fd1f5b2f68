//! One long transform on many threads, which rustfft does not offer, by the four-step method.
//!
//! The signal is read as a matrix by rows. Each of two passes transforms the columns of a matrix, a
//! strip at a time, and between them each point is turned by a *twiddle factor*.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::MatMut;
use num_complex::Complex;
use rustfft::{Fft, FftPlanner};

use super::plans::{cached, plan_bytes};
use super::{Direction, POINTS_PER_TASK, Real, multiply_adds, transform_work};
use crate::field::real;
use crate::host::{Host, MOST_TASKS, Result, for_each};
use crate::matrix::{slice_mut, strips};
use crate::scratch::Scratch;
use crate::simd::vectorised;
use crate::work::Work;

/// Fewer points stay in the caches, where rustfft is faster than two passes.
const LEAST_LENGTH: usize = 1 << 21;

/// The number of columns in a strip: two cache lines of the narrower type.
const STRIP: usize = 16;

/// The sides of the matrix, if so many signals of this length are best transformed this way.
pub fn sides(signals: usize, length: usize) -> Option<[usize; 2]> {
    if length < LEAST_LENGTH || signals >= MOST_TASKS / 2 {
        return None;
    }
    let rows = (2 * STRIP..=length.isqrt()).rfind(|&rows| length.is_multiple_of(rows))?;
    Some([rows, length / rows])
}

pub struct FourStep<R> {
    passes: [Arc<dyn Fft<R>>; 2],
    /// For each column of the signal, the factor of each of its frequencies.
    twiddles: Vec<Complex<R>>,
    /// The factors that tell apart the even and the odd points of a real signal.
    real_twiddles: Vec<Complex<R>>,
}

impl<R: Real> FourStep<R> {
    /// For a real signal, the matrix holds its points in pairs.
    pub fn plan(sides: [usize; 2], direction: Direction, is_real: bool) -> Result<Arc<Self>> {
        let [rows, columns] = sides;
        let length = rows * columns;
        let bytes = || {
            2 * length * size_of::<Complex<R>>() + plan_bytes::<R>(rows) + plan_bytes::<R>(columns)
        };
        // No other plan of this type has the key.
        cached((2 * length + usize::from(is_real), direction), bytes, || {
            let (sign, scale) = match direction {
                Direction::Forward => (-1.0, 1.0),
                Direction::Inverse => (1.0, (length as f64).recip()),
            };
            let factor = |turns: f64, size: f64| {
                let Complex { re, im } = Complex::from_polar(size, sign * TAU * turns);
                Complex::new(real(re), real(im))
            };
            let turns = |steps: usize| steps as f64 / length as f64;
            let pairs = if is_real { length.div_ceil(2) } else { 0 };
            Arc::new(Self {
                passes: sides.map(|side| FftPlanner::new().plan_fft(side, direction.into())),
                twiddles: (0..length)
                    .map(|k| factor(turns(k / rows * (k % rows)), scale))
                    .collect(),
                real_twiddles: (0..pairs).map(|k| factor(0.25 + turns(k) / 2.0, 0.5)).collect(),
            })
        })
    }

    pub fn fft(&self, host: &dyn Host, data: &mut [Complex<R>]) -> Result {
        self.second_pass(host, &self.first_pass(host, data)?, data)
    }

    pub fn rfft(&self, host: &dyn Host, signal: &[R], spectrum: &mut [Complex<R>]) -> Result {
        let (last, others) = spectrum.split_last_mut().expect("the spectrum is long");
        self.second_pass(host, &self.first_pass(host, cast_slice(signal))?, others)?;
        let Complex { re, im } = others[0];
        (others[0], *last) = ((re + im).into(), (re - im).into());
        self.mix_mirror_images(host, others)
    }

    pub fn irfft(&self, host: &dyn Host, spectrum: &[Complex<R>], signal: &mut [R]) -> Result {
        let pairs: &mut [Complex<R>] = cast_slice_mut(signal);
        let chunks = pairs.chunks_mut(POINTS_PER_TASK).zip(spectrum.chunks(POINTS_PER_TASK));
        for_each(host, chunks.len(), POINTS_PER_TASK, chunks, |(to, from)| {
            to.copy_from_slice(&from[..to.len()]);
            Ok(())
        })?;
        let (first, last) = (spectrum[0].re, spectrum[pairs.len()].re);
        pairs[0] = Complex::new(first + last, first - last).scale(real(0.5));
        self.mix_mirror_images(host, pairs)?;
        self.fft(host, pairs)
    }

    /// Gives the transformed columns as rows.
    fn first_pass(&self, host: &dyn Host, signal: &[Complex<R>]) -> Result<Scratch<Complex<R>>> {
        let [rows, columns] = [self.passes[0].len(), self.passes[1].len()];
        let mut turned = Scratch::arbitrary(host, signal.len())?;
        let tasks = turned.chunks_mut(STRIP * rows).zip(self.twiddles.chunks(STRIP * rows));
        let (count, work) = (tasks.len(), transform_work(STRIP, rows));
        for_each(host, count, work, tasks.enumerate(), |(strip, (lines, twiddles))| {
            transform_columns(host, &*self.passes[0], &signal[strip * STRIP..], columns, lines)?;
            vectorised(
                #[inline(always)]
                || lines.iter_mut().zip(twiddles).for_each(|(x, &twiddle)| *x = *x * twiddle),
            );
            Ok(())
        })?;
        Ok(turned)
    }

    fn second_pass(
        &self,
        host: &dyn Host,
        turned: &[Complex<R>],
        spectrum: &mut [Complex<R>],
    ) -> Result {
        let [rows, columns] = [self.passes[0].len(), self.passes[1].len()];
        let tasks = strips(MatMut::from_row_major_slice_mut(spectrum, columns, rows), STRIP);
        let work = transform_work(STRIP, columns);
        for_each(host, rows.div_ceil(STRIP), work, tasks, |(first, strip)| {
            let mut lines = Scratch::arbitrary(host, strip.ncols() * columns)?;
            let lines = &mut *lines;
            transform_columns(host, &*self.passes[1], &turned[first..], rows, lines)?;
            let mut square = [[Complex::new(R::zero(), R::zero()); STRIP]; STRIP];
            for (first, rows) in strips(strip.transpose_mut(), STRIP) {
                for (j, line) in lines.chunks_exact(columns).enumerate().take(STRIP) {
                    square.iter_mut().zip(&line[first..]).for_each(|(row, &x)| row[j] = x);
                }
                for (to, row) in rows.col_iter_mut().map(slice_mut).zip(&square) {
                    match to.first_chunk_mut() {
                        Some(whole) => *whole = *row,
                        None => to.copy_from_slice(&row[..to.len()]),
                    }
                }
            }
            Ok(())
        })
    }

    /// Takes the spectrum of the pairs of a real signal to the signal's own, or back. The first
    /// frequency, which has no mirror image, is left alone.
    fn mix_mirror_images(&self, host: &dyn Host, x: &mut [Complex<R>]) -> Result {
        let twiddles = &self.real_twiddles[1..];
        let (low, rest) = x[1..].split_at_mut(twiddles.len());
        let (middle, high) = rest.split_at_mut(rest.len() - low.len());
        middle.iter_mut().for_each(|x| *x = x.conj());
        let chunks = low.chunks_mut(POINTS_PER_TASK).zip(high.rchunks_mut(POINTS_PER_TASK));
        let tasks = chunks.zip(twiddles.chunks(POINTS_PER_TASK));
        for_each(host, tasks.len(), 16 * POINTS_PER_TASK, tasks, |((low, high), twiddles)| {
            vectorised(
                #[inline(always)]
                || {
                    for ((a, b), &twiddle) in
                        low.iter_mut().zip(high.iter_mut().rev()).zip(twiddles)
                    {
                        let (even, odd) =
                            ((*a + b.conj()).scale(real(0.5)), (*a - b.conj()) * twiddle);
                        (*a, *b) = (even + odd, (even - odd).conj());
                    }
                },
            );
            Ok(())
        })
    }
}

/// Fills `lines` with the transforms of the first columns of a matrix whose rows are `stride` apart.
fn transform_columns<R: Real>(
    host: &dyn Host,
    plan: &dyn Fft<R>,
    matrix: &[Complex<R>],
    stride: usize,
    lines: &mut [Complex<R>],
) -> Result {
    // A square at a time, since neither side's cache lines would last from one row to the next.
    let (length, count) = (plan.len(), lines.len() / plan.len());
    let mut square = [[Complex::new(R::zero(), R::zero()); STRIP]; STRIP];
    for first in (0..length).step_by(STRIP) {
        let height = STRIP.min(length - first);
        for (row, from) in square.iter_mut().zip(matrix[first * stride..].chunks(stride)) {
            match from.first_chunk() {
                Some(whole) => *row = *whole,
                None => row[..count].copy_from_slice(&from[..count]),
            }
        }
        for (j, line) in lines.chunks_exact_mut(length).enumerate().take(STRIP) {
            line[first..first + height].iter_mut().zip(&square).for_each(|(x, row)| *x = row[j]);
        }
    }
    plan.process_with_scratch(
        lines,
        &mut Scratch::arbitrary(host, plan.get_inplace_scratch_len())?,
    );
    Ok(())
}

impl Work {
    pub(super) fn four_step(&mut self, signals: usize, [rows, columns]: [usize; 2]) {
        for (count, length) in [(columns, rows), (rows, columns)] {
            let all = multiply_adds(signals * count, length);
            self.for_each(count.div_ceil(STRIP), transform_work(STRIP, length), all);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Block, Fourier};

    struct OneThread;

    impl Host for OneThread {
        fn parallel(&self, tasks: usize, task: &(dyn Fn() + Sync)) -> Result {
            (0..tasks).for_each(|_| task());
            Ok(())
        }

        fn allocate(&self, bytes: usize) -> Result<Block> {
            Ok(Box::new(vec![u8::MAX; bytes]))
        }
    }

    #[test]
    fn two_passes_agree_with_one() -> Result {
        let assert_near = |found: &[f64], expected: &[f64]| {
            assert!(found.iter().zip(expected).all(|(x, y)| (x - y).abs() < 1e-11));
        };
        for sides @ [rows, columns] in [[32, 32], [33, 45], [40, 515]] {
            let (host, length) = (&OneThread, rows * columns);
            let plan = |direction, is_real| FourStep::<f64>::plan(sides, direction, is_real);
            let signal: Vec<f64> = (0..2 * length).map(|k| ((k * k) as f64).sin()).collect();
            for direction in [Direction::Forward, Direction::Inverse] {
                let (mut found, mut expected) = (signal.clone(), signal.clone());
                plan(direction, false)?.fft(host, cast_slice_mut(&mut found))?;
                f64::fft(host, cast_slice_mut(&mut expected), length, direction)?;
                assert_near(&found, &expected);
            }
            let [mut found, mut expected] = [(); 2].map(|()| vec![Complex::ZERO; length + 1]);
            plan(Direction::Forward, true)?.rfft(host, &signal, &mut found)?;
            f64::rfft(host, &signal, &mut expected, 2 * length)?;
            assert_near(cast_slice(&found), cast_slice(&expected));
            let mut restored = vec![0.0; 2 * length];
            plan(Direction::Inverse, true)?.irfft(host, &found, &mut restored)?;
            assert_near(&restored, &signal);
        }
        Ok(())
    }
}
