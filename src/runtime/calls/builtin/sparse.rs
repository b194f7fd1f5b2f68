//! A sparse matrix in compressed rows, times a dense vector or matrix.
//!
//! The operands are the stored entries, the first entry of each row and the end of the last, the
//! column of each entry, and the dense factor.

use std::num::Wrapping;
use std::ops::Mul;

use hloom_numerics::for_each;
use itertools::Itertools;
use num_complex::Complex;
use num_traits::Zero;

use super::host::with_host;
use crate::runtime::CustomCall;
use crate::types::{Element, ElementType, Result, invalid, unsupported};

/// So many columns of a row of the result are summed at a time.
const STRIP: usize = 16;

pub(super) fn csr_times_dense(call: &CustomCall<'_>) -> Result<()> {
    match call.operand_shape(1)?.element() {
        ElementType::I64 => with_indices::<i64>(call),
        _ => with_indices::<i32>(call),
    }
}

/// Sums of single precision are carried in double, since a row may be of any length.
fn with_indices<I: Element + Into<i64>>(call: &CustomCall<'_>) -> Result<()> {
    match call.operand_shape(0)?.element() {
        ElementType::I32 => multiply::<I, i32, _>(call, Wrapping, |sum| sum.0),
        ElementType::I64 => multiply::<I, i64, _>(call, Wrapping, |sum| sum.0),
        ElementType::F32 => multiply::<I, f32, _>(call, f64::from, |sum| sum as f32),
        ElementType::F64 => multiply::<I, f64, _>(call, |x| x, |sum| sum),
        ElementType::C64 => multiply::<I, Complex<f32>, _>(
            call,
            |z| Complex::<f64>::new(z.re.into(), z.im.into()),
            |sum| Complex::new(sum.re as f32, sum.im as f32),
        ),
        ElementType::C128 => multiply::<I, Complex<f64>, _>(call, |z| z, |sum| sum),
        other => Err(unsupported!("a sparse matrix cannot have entries of {other}")),
    }
}

fn multiply<I: Element + Into<i64>, T: Element, Sum: Copy + Zero + Mul<Output = Sum>>(
    call: &CustomCall<'_>,
    widen: impl Fn(T) -> Sum + Sync,
    narrow: impl Fn(Sum) -> T + Sync,
) -> Result<()> {
    let (entries, dense) = (call.operand::<T>(0)?, call.operand::<T>(3)?);
    let (starts, columns) = (call.operand::<I>(1)?, call.operand::<I>(2)?);
    let (rows, inner, width) = sizes(call)?;
    let starts_fit = starts.len() == rows + 1
        && starts.iter().map(|&start| start.into()).is_sorted()
        && starts[0].into() >= 0
        && starts[rows].into() <= entries.len().min(columns.len()) as i64;
    if !starts_fit {
        return Err(invalid!(
            "{rows} rows need {} starts, which ascend within the {} entries",
            rows + 1,
            entries.len()
        ));
    }
    if width == 0 {
        return Ok(());
    }

    let spans = starts.iter().map(|&start| start.into() as usize).tuple_windows();
    let work = (2 * entries.len() / rows.max(1) + 1).saturating_mul(width);
    let tasks = call.result::<T>(0)?.chunks_mut(width).zip(spans);
    let fill_row = |(row, (start, end)): (&mut [T], (usize, usize))| {
        for (strip, first) in row.chunks_mut(STRIP).zip((0..).step_by(STRIP)) {
            let mut sums = [Sum::zero(); STRIP];
            for (&entry, &column) in entries[start..end].iter().zip(&columns[start..end]) {
                // JAX pads a matrix with entries that lie outside it.
                let Some(column) = usize::try_from(column.into()).ok().filter(|&it| it < inner)
                else {
                    continue;
                };
                let factors = &dense[column * width + first..][..strip.len()];
                for (sum, &factor) in sums.iter_mut().zip(factors) {
                    *sum = *sum + widen(entry) * widen(factor);
                }
            }
            strip.iter_mut().zip(sums).for_each(|(result, sum)| *result = narrow(sum));
        }
        Ok(())
    };
    with_host(call.device(), |host| for_each(host, rows, work, tasks, fill_row))
}

/// The rows and columns of the sparse matrix, and the columns of the dense one.
fn sizes(call: &CustomCall<'_>) -> Result<(usize, usize, usize)> {
    let (dense, result) = (call.operand_shape(3)?, call.result_shape(0)?);
    if [call.operand_layout(3)?, call.result_layout(0)?].contains(&&[0, 1][..]) {
        return Err(unsupported!("the dense matrices must be row-major"));
    }
    match (dense.dims(), result.dims()) {
        (&[inner], &[rows]) => Ok((rows as usize, inner as usize, 1)),
        (&[inner, width], &[rows, same]) if width == same => {
            Ok((rows as usize, inner as usize, width as usize))
        }
        _ => Err(invalid!("no matrix times {dense} gives {result}")),
    }
}
