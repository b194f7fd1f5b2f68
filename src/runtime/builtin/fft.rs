//! `hloom.fft`, whose attributes are the op's: `kind` and `lengths`.

use hloom_numerics::{Direction, Fourier};
use num_complex::Complex;
use smallvec::SmallVec;

use super::batch::for_each;
use crate::runtime::CustomCall;
use crate::types::{Element, ElementType, Result, invalid};

/// About this many points are transformed together, on one thread.
const POINTS_PER_TASK: usize = 1 << 13;

pub(super) fn fft(call: &CustomCall<'_>) -> Result<()> {
    match call.result_shape(0)?.element().real() {
        ElementType::F64 => transform::<f64>(call),
        _ => transform::<f32>(call),
    }
}

fn transform<R: Fourier + Element>(call: &CustomCall<'_>) -> Result<()>
where
    Complex<R>: Element,
{
    let lengths = call.attributes().slice::<i64>("lengths")?;
    let lengths: SmallVec<[usize; 3]> = lengths.iter().map(|&length| length as usize).collect();
    let points = lengths.iter().copied().fold(1, usize::saturating_mul);
    let (Some(&last), 1..) = (lengths.last(), points) else {
        call.result_bytes(0)?.fill(0);
        return Ok(());
    };
    let per_task = POINTS_PER_TASK.div_ceil(points);
    let (whole, half) = (per_task * points, per_task * (points / last) * (last / 2 + 1));
    let work = 4 * whole * points.ilog2() as usize;
    match call.attributes().string("kind")? {
        kind @ ("FFT" | "IFFT") => {
            let direction = if kind == "FFT" { Direction::Forward } else { Direction::Inverse };
            let tasks = call.update(0, 0)?.chunks_mut(whole);
            for_each(call, tasks.len(), work, tasks, |data| R::fft(data, &lengths, direction))
        }
        "RFFT" => {
            let tasks = call.operand(0)?.chunks(whole).zip(call.result(0)?.chunks_mut(half));
            for_each(call, tasks.len(), work, tasks, |(from, to)| R::rfft(from, to, &lengths))
        }
        "IRFFT" => {
            let tasks = call.operand(0)?.chunks(half).zip(call.result(0)?.chunks_mut(whole));
            for_each(call, tasks.len(), work, tasks, |(from, to)| R::irfft(from, to, &lengths))
        }
        kind => Err(invalid!("`{kind}` is no kind of Fourier transform")),
    }
}
