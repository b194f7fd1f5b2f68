//! `hloom.fft`, which transforms along the last axis. Its attribute `kind` is the op's.

use hloom_numerics::{Direction, Fourier};
use num_complex::Complex;

use super::batch::for_each;
use crate::runtime::CustomCall;
use crate::types::{Element, ElementType, Result, Shape, invalid};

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
    let width = |shape: &Shape| shape.dims().last().map_or(0, |&size| size as usize);
    let (from, to) = (width(call.operand_shape(0)?), width(call.result_shape(0)?));
    if from == 0 || to == 0 {
        call.result_bytes(0)?.fill(0);
        return Ok(());
    }
    let length = from.max(to);
    let per_task = POINTS_PER_TASK.div_ceil(length);
    let (whole, half) = (per_task * length, per_task * (length / 2 + 1));
    let work = 4 * whole * length.ilog2() as usize;
    match call.attributes().string("kind")? {
        kind @ ("FFT" | "IFFT") => {
            let direction = if kind == "FFT" { Direction::Forward } else { Direction::Inverse };
            let tasks = call.update(0, 0)?.chunks_mut(whole);
            for_each(call, tasks.len(), work, tasks, |data| R::fft(data, length, direction))
        }
        "RFFT" => {
            let tasks = call.operand(0)?.chunks(whole).zip(call.result(0)?.chunks_mut(half));
            for_each(call, tasks.len(), work, tasks, |(from, to)| R::rfft(from, to, length))
        }
        "IRFFT" => {
            let tasks = call.operand(0)?.chunks(half).zip(call.result(0)?.chunks_mut(whole));
            for_each(call, tasks.len(), work, tasks, |(from, to)| R::irfft(from, to, length))
        }
        kind => Err(invalid!("`{kind}` is no kind of Fourier transform")),
    }
}
