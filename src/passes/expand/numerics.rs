//! Hands Fourier transforms, Cholesky factorisations and triangular solves to the runtime.

use super::custom_call::{Effect, builtin};
use crate::ir::ops::{FftKind, OpKind, Transposition, TriangularSolve};
use crate::ir::{Attr, Cursor, Op, Type, Value};
use crate::types::ElementType;

/// The runtime transforms rows. Any other axis is made the last by transposes, which are threaded
/// and vectorised like all kernels.
pub fn fft(cursor: Cursor, op: Op, kind: FftKind, lengths: &[i64]) -> Vec<Value> {
    let (context, operand) = (cursor.context(), op.operand(0));
    let last = operand.shape().rank() - 1;
    if let [_] = lengths {
        let kind = Attr::string(context, <&str>::from(kind));
        return call(cursor, op, "fft", &[("kind", kind)]);
    }
    let rows = |x, kind, length| cursor.apply(OpKind::Fft { kind, lengths: vec![length] }, &[x]);
    let along_last = |x| rows(x, kind, lengths[lengths.len() - 1]);
    let along_others = |x: Value, kind| {
        (last + 1 - lengths.len()..last).rev().fold(x, |x, axis| {
            let mut order: Vec<usize> = (0..=last).collect();
            order.swap(axis, last);
            cursor
                .transpose(rows(cursor.transpose(x, &order), kind, x.shape().dims()[axis]), &order)
        })
    };
    vec![match kind {
        FftKind::Fft | FftKind::Rfft => along_others(along_last(operand), FftKind::Fft),
        FftKind::Ifft | FftKind::Irfft => along_last(along_others(operand, FftKind::Ifft)),
    }]
}

pub fn cholesky(cursor: Cursor, op: Op, lower: bool) -> Vec<Value> {
    call(cursor, op, "cholesky", &[("uplo", letter(cursor, if lower { b'L' } else { b'U' }))])
}

pub fn triangular_solve(cursor: Cursor, op: Op, system: TriangularSolve) -> Vec<Value> {
    let transposition = match system.transpose {
        Transposition::NoTranspose => b'N',
        Transposition::Transpose => b'T',
        Transposition::Adjoint => b'C',
    };
    let options = [
        ("side", if system.left_side { b'L' } else { b'R' }),
        ("uplo", if system.lower { b'L' } else { b'U' }),
        ("trans_x", transposition),
        ("diag", if system.unit_diagonal { b'U' } else { b'N' }),
    ];
    call(cursor, op, "triangular_solve", &options.map(|(name, code)| (name, letter(cursor, code))))
}

/// An option as LAPACK spells it.
fn letter(cursor: Cursor, code: u8) -> Attr {
    Attr::i64(cursor.context(), code.into())
}

/// The runtime has no routines narrower than `f32`, so those types are widened around the call.
fn call(cursor: Cursor, op: Op, target: &str, attributes: &[(&str, Attr)]) -> Vec<Value> {
    let wide = |element: ElementType| if element.bits() < 32 { ElementType::F32 } else { element };
    let widen = |value: Value| cursor.convert(value, wide(value.shape().element()));
    let operands: Vec<Value> = op.operands().into_iter().map(widen).collect();
    let shape = op.result(0).shape();
    let ty = Type::tensor(cursor.context(), &shape.with_element(wide(shape.element())));
    let result = builtin(cursor, target, &operands, &[ty], attributes, Effect::None)[0];
    vec![cursor.convert(result, shape.element())]
}
