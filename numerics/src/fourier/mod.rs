//! Fourier transforms of the rows of an array, by rustfft.

mod four_step;
mod plans;

use bytemuck::Pod;
use four_step::FourStep;
use num_complex::Complex;
use num_traits::Float;
use plans::{cached, plan_bytes};
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};

use crate::field::real;
use crate::host::{Host, Result, for_each};
use crate::scratch::Scratch;
use crate::work::{Work, volume};

/// About this many points are transformed together, on one thread.
const POINTS_PER_TASK: usize = 1 << 13;

trait Real: FftNum + Float + Pod {}

impl<R: FftNum + Float + Pod> Real for R {}

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From a signal to its spectrum.
    Forward,
    /// Back again, dividing by the number of points.
    Inverse,
}

impl From<Direction> for FftDirection {
    fn from(direction: Direction) -> Self {
        match direction {
            Direction::Forward => Self::Forward,
            Direction::Inverse => Self::Inverse,
        }
    }
}

/// The real types that transforms work in. `length`, which is not zero, is that of a row's signal.
pub trait Fourier: Sized {
    /// Transforms complex data in place.
    fn fft(
        host: &dyn Host,
        data: &mut [Complex<Self>],
        length: usize,
        direction: Direction,
    ) -> Result;
    /// Gives the first `length / 2 + 1` frequencies, which determine the rest.
    fn rfft(
        host: &dyn Host,
        signal: &[Self],
        spectrum: &mut [Complex<Self>],
        length: usize,
    ) -> Result;
    /// The inverse of [`Fourier::rfft`]. Imaginary parts that no real signal has are ignored.
    fn irfft(
        host: &dyn Host,
        spectrum: &[Complex<Self>],
        signal: &mut [Self],
        length: usize,
    ) -> Result;
}

macro_rules! implement {
    ($($real:ty),*) => {$(
        impl Fourier for $real {
            #[inline(never)]
            fn fft(host: &dyn Host, x: &mut [Complex<Self>], n: usize, way: Direction) -> Result {
                fft(host, x, n, way)
            }

            #[inline(never)]
            fn rfft(host: &dyn Host, x: &[Self], y: &mut [Complex<Self>], n: usize) -> Result {
                rfft(host, x, y, n)
            }

            #[inline(never)]
            fn irfft(host: &dyn Host, x: &[Complex<Self>], y: &mut [Self], n: usize) -> Result {
                irfft(host, x, y, n)
            }
        }
    )*};
}

implement!(f32, f64);

fn fft<R: Real>(
    host: &dyn Host,
    data: &mut [Complex<R>],
    length: usize,
    direction: Direction,
) -> Result {
    if let Some(sides) = four_step::sides(data.len() / length, length) {
        let plan = FourStep::plan(sides, direction, false)?;
        return data.chunks_mut(length).try_for_each(|data| plan.fft(host, data));
    }
    let make = || FftPlanner::<R>::new().plan_fft(length, direction.into());
    let plan = cached((length, direction), || plan_bytes::<R>(length), make)?;
    let tasks = data.chunks_mut(rows_per_task(length) * length);
    for_each(host, tasks.len(), task_work(length), tasks, |data| {
        plan.process_with_scratch(
            data,
            &mut Scratch::arbitrary(host, plan.get_inplace_scratch_len())?,
        );
        if direction == Direction::Inverse {
            let factor = inverse_scale(length);
            data.iter_mut().for_each(|x| *x = x.scale(factor));
        }
        Ok(())
    })
}

fn rfft<R: Real>(
    host: &dyn Host,
    signal: &[R],
    spectrum: &mut [Complex<R>],
    length: usize,
) -> Result {
    if let Some(sides) = sides_of_pairs(signal.len() / length, length) {
        let plan = FourStep::plan(sides, Direction::Forward, true)?;
        let mut rows = signal.chunks(length).zip(spectrum.chunks_mut(length / 2 + 1));
        return rows.try_for_each(|(signal, spectrum)| plan.rfft(host, signal, spectrum));
    }
    let make = || RealFftPlanner::<R>::new().plan_fft_forward(length);
    let plan = cached((length, Direction::Forward), || plan_bytes::<R>(length), make)?;
    let (rows, width) = (rows_per_task(length), plan.complex_len());
    let tasks = signal.chunks(rows * length).zip(spectrum.chunks_mut(rows * width));
    for_each(host, tasks.len(), task_work(length), tasks, |(signal, spectrum)| {
        let mut memory = Scratch::arbitrary(host, width + plan.get_scratch_len())?;
        let (line, scratch) = memory.split_at_mut(width);
        let line = &mut bytemuck::cast_slice_mut(line)[..length];
        for (signal, spectrum) in signal.chunks_exact(length).zip(spectrum.chunks_exact_mut(width))
        {
            line.copy_from_slice(signal);
            plan.process_with_scratch(line, spectrum, scratch).expect("the lengths fit");
        }
        Ok(())
    })
}

fn irfft<R: Real>(
    host: &dyn Host,
    spectrum: &[Complex<R>],
    signal: &mut [R],
    length: usize,
) -> Result {
    if let Some(sides) = sides_of_pairs(signal.len() / length, length) {
        let plan = FourStep::plan(sides, Direction::Inverse, true)?;
        let mut rows = spectrum.chunks(length / 2 + 1).zip(signal.chunks_mut(length));
        return rows.try_for_each(|(spectrum, signal)| plan.irfft(host, spectrum, signal));
    }
    let make = || RealFftPlanner::<R>::new().plan_fft_inverse(length);
    let plan = cached((length, Direction::Inverse), || plan_bytes::<R>(length), make)?;
    let (rows, width, factor) = (rows_per_task(length), plan.complex_len(), inverse_scale(length));
    let tasks = spectrum.chunks(rows * width).zip(signal.chunks_mut(rows * length));
    for_each(host, tasks.len(), task_work(length), tasks, |(spectrum, signal)| {
        let mut memory = Scratch::arbitrary(host, width + plan.get_scratch_len())?;
        let (line, scratch) = memory.split_at_mut(width);
        for (spectrum, signal) in spectrum.chunks_exact(width).zip(signal.chunks_exact_mut(length))
        {
            line.copy_from_slice(spectrum);
            line[0].im = R::zero();
            if length.is_multiple_of(2) {
                line[width - 1].im = R::zero();
            }
            plan.process_with_scratch(line, signal, scratch).expect("the lengths fit");
            signal.iter_mut().for_each(|x| *x = *x * factor);
        }
        Ok(())
    })
}

/// A real signal is transformed as half as many complex points.
fn sides_of_pairs(signals: usize, length: usize) -> Option<[usize; 2]> {
    length.is_multiple_of(2).then(|| four_step::sides(signals, length / 2))?
}

fn rows_per_task(length: usize) -> usize {
    POINTS_PER_TASK.div_ceil(length)
}

fn task_work(length: usize) -> usize {
    transform_work(rows_per_task(length), length)
}

fn transform_work(rows: usize, length: usize) -> usize {
    (rows * length).saturating_mul(4 * length.ilog2() as usize)
}

fn inverse_scale<R: Float>(length: usize) -> R {
    real((length as f64).recip())
}

/// By the custom of counting `5 n log₂ n` flops.
fn multiply_adds(rows: usize, length: usize) -> f64 {
    2.5 * volume([rows, length]) * (length as f64).log2()
}

impl Work {
    /// Transforms of so many rows, in real multiply-adds. `length` is not zero.
    pub fn fft(&mut self, rows: usize, length: usize, is_real: bool) {
        let sides = if is_real { sides_of_pairs } else { four_step::sides };
        if let Some(sides) = sides(rows, length) {
            return self.four_step(rows, sides);
        }
        let all = multiply_adds(rows, length) / if is_real { 2.0 } else { 1.0 };
        self.for_each(rows.div_ceil(rows_per_task(length)), task_work(length), all);
    }
}
