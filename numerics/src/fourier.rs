//! Fourier transforms over the last axes of row-major arrays, with any batch before them.

use std::cell::RefCell;

use num_complex::Complex;
use num_traits::Float;
use realfft::RealFftPlanner;
use rustfft::{FftDirection, FftNum, FftPlanner};

use crate::field::real;
use crate::scratch::with_zeros;

/// Which way a transform goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From a signal to its spectrum.
    Forward,
    /// Back again, dividing by the number of points.
    Inverse,
}

/// The real types that transforms work in. `lengths` are the signal's sizes along the last axes.
pub trait Fourier: Sized {
    /// Transforms complex data in place.
    fn fft(data: &mut [Complex<Self>], lengths: &[usize], direction: Direction);
    /// Gives the first `n / 2 + 1` frequencies along the last axis, which determine the rest.
    fn rfft(signal: &[Self], spectrum: &mut [Complex<Self>], lengths: &[usize]);
    /// The inverse of [`Fourier::rfft`]. Imaginary parts that no real signal has are ignored.
    fn irfft(spectrum: &[Complex<Self>], signal: &mut [Self], lengths: &[usize]);
}

/// Planners remember their plans, so each thread keeps its own.
struct Plans<R: FftNum> {
    complex: FftPlanner<R>,
    real: RealFftPlanner<R>,
}

macro_rules! implement {
    ($real:ty, $plans:ident) => {
        thread_local! {
            static $plans: RefCell<Plans<$real>> =
                RefCell::new(Plans { complex: FftPlanner::new(), real: RealFftPlanner::new() });
        }

        impl Fourier for $real {
            #[inline(never)]
            fn fft(data: &mut [Complex<Self>], lengths: &[usize], direction: Direction) {
                $plans.with_borrow_mut(|plans| plans.fft(data, lengths, direction));
            }

            #[inline(never)]
            fn rfft(signal: &[Self], spectrum: &mut [Complex<Self>], lengths: &[usize]) {
                $plans.with_borrow_mut(|plans| plans.rfft(signal, spectrum, lengths));
            }

            #[inline(never)]
            fn irfft(spectrum: &[Complex<Self>], signal: &mut [Self], lengths: &[usize]) {
                $plans.with_borrow_mut(|plans| plans.irfft(spectrum, signal, lengths));
            }
        }
    };
}

implement!(f32, SINGLE_PLANS);
implement!(f64, DOUBLE_PLANS);

/// The number of strided lines that are gathered at once, so that whole cache lines are used.
const LINES: usize = 16;

impl<R: FftNum + Float> Plans<R> {
    fn fft(&mut self, data: &mut [Complex<R>], lengths: &[usize], direction: Direction) {
        if direction == Direction::Forward {
            return self.transform_axes(data, lengths, 1, FftDirection::Forward);
        }
        self.transform_axes(data, lengths, 1, FftDirection::Inverse);
        let factor = inverse_scale(lengths);
        data.iter_mut().for_each(|x| *x = x.scale(factor));
    }

    fn rfft(&mut self, signal: &[R], spectrum: &mut [Complex<R>], lengths: &[usize]) {
        let Some((&length, outer)) = lengths.split_last().filter(|_| !signal.is_empty()) else {
            return spectrum.fill(Complex::from(R::zero()));
        };
        let plan = self.real.plan_fft_forward(length);
        let rows = signal.chunks_exact(length).zip(spectrum.chunks_exact_mut(plan.complex_len()));
        with_zeros(plan.get_scratch_len(), |scratch| {
            with_zeros(length, |line| {
                for (signal, spectrum) in rows {
                    line.copy_from_slice(signal);
                    plan.process_with_scratch(line, spectrum, scratch).expect("the lengths fit");
                }
            });
        });
        self.transform_axes(spectrum, outer, plan.complex_len(), FftDirection::Forward);
    }

    fn irfft(&mut self, spectrum: &[Complex<R>], signal: &mut [R], lengths: &[usize]) {
        let Some((&length, outer)) = lengths.split_last().filter(|_| !signal.is_empty()) else {
            return;
        };
        let plan = self.real.plan_fft_inverse(length);
        let (width, factor) = (plan.complex_len(), inverse_scale::<R>(lengths));
        let lines: usize = outer.iter().product();
        let items =
            spectrum.chunks_exact(lines * width).zip(signal.chunks_exact_mut(lines * length));
        with_zeros(lines * width + plan.get_scratch_len(), |memory| {
            let (copy, scratch) = memory.split_at_mut(lines * width);
            for (spectrum, signal) in items {
                copy.copy_from_slice(spectrum);
                self.transform_axes(copy, outer, width, FftDirection::Inverse);
                for (line, signal) in
                    copy.chunks_exact_mut(width).zip(signal.chunks_exact_mut(length))
                {
                    line[0].im = R::zero();
                    if length % 2 == 0 {
                        line[width - 1].im = R::zero();
                    }
                    plan.process_with_scratch(line, signal, scratch).expect("the lengths fit");
                    signal.iter_mut().for_each(|x| *x = *x * factor);
                }
            }
        });
    }

    /// Transforms the axes with these lengths, after which come `inner` elements that are left apart.
    fn transform_axes(
        &mut self,
        data: &mut [Complex<R>],
        lengths: &[usize],
        inner: usize,
        direction: FftDirection,
    ) {
        if data.is_empty() {
            return;
        }
        let mut stride = inner;
        for &length in lengths.iter().rev() {
            let plan = self.complex.plan_fft(length, direction);
            with_zeros(plan.get_inplace_scratch_len(), |scratch| {
                let transform =
                    |lines: &mut [Complex<R>]| plan.process_with_scratch(lines, scratch);
                on_lines(data, length, stride, transform);
            });
            stride *= length;
        }
    }
}

/// Lets `transform` change, as contiguous runs, all lines of `length` elements `stride` apart.
fn on_lines<R: FftNum>(
    data: &mut [Complex<R>],
    length: usize,
    stride: usize,
    mut transform: impl FnMut(&mut [Complex<R>]),
) {
    if stride == 1 {
        return transform(data);
    }
    with_zeros(LINES.min(stride) * length, |gathered| {
        for plane in data.chunks_exact_mut(length * stride) {
            for first in (0..stride).step_by(LINES) {
                let columns = first..stride.min(first + LINES);
                let lines = &mut gathered[..columns.len() * length];
                for (i, row) in plane.chunks_exact(stride).enumerate() {
                    let cells = row[columns.clone()].iter().enumerate();
                    cells.for_each(|(line, &x)| lines[line * length + i] = x);
                }
                transform(lines);
                for (i, row) in plane.chunks_exact_mut(stride).enumerate() {
                    let cells = row[columns.clone()].iter_mut().enumerate();
                    cells.for_each(|(line, x)| *x = lines[line * length + i]);
                }
            }
        }
    });
}

fn inverse_scale<R: Float>(lengths: &[usize]) -> R {
    real(lengths.iter().map(|&length| length as f64).product::<f64>().recip())
}
