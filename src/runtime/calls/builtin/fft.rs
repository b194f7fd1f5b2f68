//! `hloom.fft`, which transforms along the last axis. Its attribute `kind` is the op's.

use hloom_numerics::{Direction, Fourier};
use num_complex::Complex;

use super::host::with_host;
use crate::runtime::CustomCall;
use crate::types::{Element, ElementType, Result, Shape, invalid};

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
    let (length, device) = (from.max(to), call.device());
    match call.attributes().string("kind")? {
        kind @ ("FFT" | "IFFT") => {
            let direction = if kind == "FFT" { Direction::Forward } else { Direction::Inverse };
            let data = call.update(0, 0)?;
            with_host(device, |host| R::fft(host, data, length, direction))
        }
        "RFFT" => {
            let (signal, spectrum) = (call.operand(0)?, call.result(0)?);
            with_host(device, |host| R::rfft(host, signal, spectrum, length))
        }
        "IRFFT" => {
            let (spectrum, signal) = (call.operand(0)?, call.result(0)?);
            with_host(device, |host| R::irfft(host, spectrum, signal, length))
        }
        kind => Err(invalid!("`{kind}` is no kind of Fourier transform")),
    }
}
