//! Fourier transforms of the rows of an array.

use std::cell::RefCell;

use num_complex::Complex;
use num_traits::Float;
use realfft::RealFftPlanner;
use rustfft::{FftNum, FftPlanner};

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

/// The real types that transforms work in. `length`, which is not zero, is that of a row's signal.
pub trait Fourier: Sized {
    /// Transforms complex data in place.
    fn fft(data: &mut [Complex<Self>], length: usize, direction: Direction);
    /// Gives the first `length / 2 + 1` frequencies, which determine the rest.
    fn rfft(signal: &[Self], spectrum: &mut [Complex<Self>], length: usize);
    /// The inverse of [`Fourier::rfft`]. Imaginary parts that no real signal has are ignored.
    fn irfft(spectrum: &[Complex<Self>], signal: &mut [Self], length: usize);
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
            fn fft(data: &mut [Complex<Self>], length: usize, direction: Direction) {
                $plans.with_borrow_mut(|plans| plans.fft(data, length, direction));
            }

            #[inline(never)]
            fn rfft(signal: &[Self], spectrum: &mut [Complex<Self>], length: usize) {
                $plans.with_borrow_mut(|plans| plans.rfft(signal, spectrum, length));
            }

            #[inline(never)]
            fn irfft(spectrum: &[Complex<Self>], signal: &mut [Self], length: usize) {
                $plans.with_borrow_mut(|plans| plans.irfft(spectrum, signal, length));
            }
        }
    };
}

implement!(f32, SINGLE_PLANS);
implement!(f64, DOUBLE_PLANS);

impl<R: FftNum + Float> Plans<R> {
    fn fft(&mut self, data: &mut [Complex<R>], length: usize, direction: Direction) {
        let plan = match direction {
            Direction::Forward => self.complex.plan_fft_forward(length),
            Direction::Inverse => self.complex.plan_fft_inverse(length),
        };
        with_zeros(plan.get_inplace_scratch_len(), |scratch| {
            plan.process_with_scratch(data, scratch)
        });
        if direction == Direction::Inverse {
            let factor = inverse_scale(length);
            data.iter_mut().for_each(|x| *x = x.scale(factor));
        }
    }

    fn rfft(&mut self, signal: &[R], spectrum: &mut [Complex<R>], length: usize) {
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
    }

    fn irfft(&mut self, spectrum: &[Complex<R>], signal: &mut [R], length: usize) {
        let plan = self.real.plan_fft_inverse(length);
        let (width, factor) = (plan.complex_len(), inverse_scale::<R>(length));
        let rows = spectrum.chunks_exact(width).zip(signal.chunks_exact_mut(length));
        with_zeros(width + plan.get_scratch_len(), |memory| {
            let (line, scratch) = memory.split_at_mut(width);
            for (spectrum, signal) in rows {
                line.copy_from_slice(spectrum);
                line[0].im = R::zero();
                if length.is_multiple_of(2) {
                    line[width - 1].im = R::zero();
                }
                plan.process_with_scratch(line, signal, scratch).expect("the lengths fit");
                signal.iter_mut().for_each(|x| *x = *x * factor);
            }
        });
    }
}

fn inverse_scale<R: Float>(length: usize) -> R {
    real((length as f64).recip())
}
