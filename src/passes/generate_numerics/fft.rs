//! Fourier transforms of rows, in Stockham's order, which needs no reversal of digits.
//!
//! Each stage is elementwise: a result is a short sum of inputs, times a root of unity.

use std::f64::consts::FRAC_PI_2;

use itertools::iproduct;

use super::factorisations::conjugate;
use crate::ir::ops::{Elementwise, FftKind, OpKind};
use crate::ir::{Attr, Cursor, Type};
use crate::passes::rewrite::array::Array;
use crate::types::ElementType::{self, C64, C128, F32};
use crate::types::Shape;

/// The tables of roots are constants of the program, about as long as a row.
const LONGEST_ROW: i64 = 4096;
const LARGEST_RADIX: i64 = 8;

pub struct Plan {
    kind: FftKind,
    length: i64,
    radices: Vec<i64>,
}

impl Plan {
    /// For rows of `element`s with these lengths before and after, if they are short and smooth.
    pub fn new(kind: FftKind, [before, after]: [i64; 2], element: ElementType) -> Option<Self> {
        let (length, is_well_formed) = match kind {
            FftKind::Fft | FftKind::Ifft => (before, after == before),
            FftKind::Rfft => (before, after == before / 2 + 1),
            FftKind::Irfft => (after, before == after / 2 + 1),
        };
        (is_well_formed
            && length <= LONGEST_ROW
            && element.is_complex() != (kind == FftKind::Rfft))
            .then_some(())?;
        let (mut radices, mut rest) = (Vec::new(), length);
        while rest > 1 {
            let radix = (2..=LARGEST_RADIX).rfind(|radix| rest % radix == 0)?;
            radices.push(radix);
            rest /= radix;
        }
        Some(Self { kind, length, radices })
    }

    pub fn gives_reals(&self) -> bool {
        self.kind == FftKind::Irfft
    }

    /// `x` is a matrix of the rows.
    pub fn transform(&self, x: Array) -> Array {
        let (cursor, n, half) = (x.cursor(), self.length, self.length / 2 + 1);
        let inverse = |x: Array| {
            let y = conjugate(self.forward(conjugate(x)));
            [Elementwise::Real, Elementwise::Imag].map(|part| y.unary(part) / n)
        };
        match self.kind {
            FftKind::Fft => self.forward(x),
            FftKind::Ifft => {
                let [re, im] = inverse(x);
                re.binary(Elementwise::Complex, im)
            }
            FftKind::Rfft => self
                .forward(x.convert(if x.element() == F32 { C64 } else { C128 }))
                .narrow(1, 0, half),
            FftKind::Irfft => {
                let mirrored = cursor.apply(
                    OpKind::Reverse { axes: vec![1] },
                    &[conjugate(x).narrow(1, 1, n - half + 1).value],
                );
                inverse(cursor.wrap(cursor.concatenate(&[x.value, mirrored], 1)))[0]
            }
        }
    }

    fn forward(&self, mut x: Array) -> Array {
        let (rows, cursor, element) = (x.dims()[0], x.cursor(), x.element());
        let mut stride = 1;
        for &radix in &self.radices {
            let rest = self.length / stride / radix;
            let (parts, dims) =
                (x.reshape(&[rows, radix, rest, stride]), [rows, rest, radix, stride]);
            let butterfly = roots(cursor, element, [radix, radix], radix);
            let term = |part| parts.at(1, part).broadcast(&dims, &[0, 1, 3]);
            x = (1..radix).fold(term(0), |sum, part| {
                sum + term(part) * butterfly.at(0, part).broadcast(&dims, &[2])
            });
            if rest > 1 {
                x = x * roots(cursor, element, [rest, radix], rest * radix)
                    .broadcast(&dims, &[1, 2]);
            }
            stride *= radix;
        }
        x.reshape(&[rows, self.length])
    }
}

/// The matrix of `exp(-2πi row column / period)`.
fn roots(cursor: Cursor, element: ElementType, dims: [i64; 2], period: i64) -> Array {
    let parts = iproduct!(0..dims[0], 0..dims[1]).flat_map(|(row, column)| {
        // Whole quarters of a turn are taken out, and so are exact.
        let (quarters, rest) = (4 * row * column / period, 4 * row * column % period);
        let (sin, cos) = (FRAC_PI_2 * rest as f64 / period as f64).sin_cos();
        [[cos, -sin], [-sin, -cos], [-cos, sin], [sin, cos]][quarters as usize % 4]
    });
    let bytes: Vec<u8> = match element {
        C64 => parts.flat_map(|part| (part as f32).to_le_bytes()).collect(),
        _ => parts.flat_map(f64::to_le_bytes).collect(),
    };
    let ty = Type::tensor(cursor.context(), &Shape::new(element, dims));
    cursor.wrap(cursor.apply(OpKind::Constant(Attr::dense(ty, &bytes)), &[]))
}
