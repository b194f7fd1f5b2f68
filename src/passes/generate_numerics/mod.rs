//! Writes small factorisations, solves and Fourier transforms as plain ops on whole batches.
//!
//! The runtime's routines for them run on the host, so a GPU would wait and copy for each. A call
//! that is larger, or malformed, is left to them.

mod factorisations;
mod fft;

use itertools::{Itertools, izip};

use self::factorisations::{Triangle, cholesky, form_q, lu, qr, solve};
use super::expand::expand_block;
use super::rewrite::array::Array;
use super::rewrite::edit::inverse;
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::{CustomCall, OpKind};
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Value};
use crate::types::ElementType::{self, C64, C128, F32, F64, I32};
use crate::types::{Result, Shape};

/// Each step passes over the whole batch, so the work per matrix grows faster than the host's.
const LONGEST_SIDE: i64 = 64;

pub fn run(module: Op) -> Result<()> {
    let (settings, entry) = (Settings::of(module)?, Entry::of(module)?);
    if !settings.optimize || settings.gpu.is_none() {
        return Ok(());
    }
    let mut has_changed = false;
    for op in entry.function.nested().into_iter().filter(|op| op.is(Opcode::CustomCall)) {
        if let OpKind::CustomCall(call) = OpKind::of(op)? {
            has_changed |= Call::read(op, &call).and_then(Call::replace).is_some();
        }
    }
    if has_changed { expand_block(entry.body) } else { Ok(()) }
}

/// A call on arrays that are not empty, with their axes in the order in which its handler sees them.
struct Call<'a> {
    op: Op,
    call: &'a CustomCall,
    operands: Vec<Shape>,
    results: Vec<Shape>,
}

impl<'a> Call<'a> {
    fn read(op: Op, call: &'a CustomCall) -> Option<Self> {
        let shapes = |values: Vec<Value>, layouts| {
            let shape = |(position, value): (usize, Value)| {
                let shape = value.ty().shape().filter(|shape| shape.count() > 0)?;
                let order = inverse(&major_first(layouts, position, shape.rank()));
                Some(shape.with_dims(order.iter().map(|&axis| shape.dims()[axis]).collect_vec()))
            };
            values.into_iter().enumerate().map(shape).collect::<Option<_>>()
        };
        let (operands, results) = (
            shapes(op.operands(), &call.operand_layouts)?,
            shapes(op.results(), &call.result_layouts)?,
        );
        Some(Self { op, call, operands, results })
    }

    fn replace(self) -> Option<()> {
        let results = match self.routine()? {
            "hloom.fft" => self.fft()?,
            name => self.factorisation(name)?,
        };
        let laid_out = izip!(0.., results, &self.results).map(|(position, result, shape)| {
            result
                .reshape(shape.dims())
                .transpose(&major_first(&self.call.result_layouts, position, shape.rank()))
                .value
        });
        self.op.replace_with(&laid_out.collect_vec());
        Some(())
    }

    /// The target, less LAPACK's letter for the type, which must be that of the first operand.
    fn routine(&self) -> Option<&'a str> {
        let letters: [(ElementType, _); 4] = [(F32, "s"), (F64, "d"), (C64, "c"), (C128, "z")];
        let (element, target) = (self.operands.first()?.element(), &self.call.target);
        let (_, letter) = letters.into_iter().find(|it| it.0 == element)?;
        let lapack = target.strip_prefix("lapack_").and_then(|name| name.strip_suffix("_ffi"));
        lapack.map_or(target.starts_with("hloom.").then_some(target), |name| {
            name.strip_prefix(letter)
        })
    }

    /// An operand with one axis for its batch, and then so many of its last.
    fn operand(&self, position: usize, kept: usize) -> Array {
        let shape = &self.operands[position];
        let order = inverse(&major_first(&self.call.operand_layouts, position, shape.rank()));
        let (batch, rest) = shape.dims().split_at(shape.rank() - kept);
        let operand = Cursor::before(self.op).wrap(self.op.operand(position)).transpose(&order);
        operand.reshape(&[&[batch.iter().product()], rest].concat())
    }

    fn attribute(&self, name: &str) -> Option<Attr> {
        self.call
            .backend_config?
            .as_dictionary()?
            .into_iter()
            .find(|it| it.0 == name)
            .map(|it| it.1)
    }

    /// The position of an option among its `letters`.
    fn option(&self, name: &str, letters: &str) -> Option<usize> {
        let given = self.attribute(name)?.as_i64()?;
        letters.bytes().position(|letter| i64::from(letter) == given)
    }

    fn fft(&self) -> Option<Vec<Array>> {
        let kind = self.attribute("kind")?.as_str()?.parse().ok()?;
        let ([operand], [result]) = (&self.operands[..], &self.results[..]) else { return None };
        let lengths = [*operand.dims().last()?, *result.dims().last()?];
        let (batch, is_real) = (operand.count() / lengths[0], !result.element().is_complex());
        let plan = fft::Plan::new(kind, lengths, operand.element())?;
        let is_well_formed = result.count() == batch * lengths[1]
            && result.element().real() == operand.element().real();
        (is_well_formed && is_real == plan.gives_reals())
            .then(|| vec![plan.transform(self.operand(0, 1))])
    }

    fn factorisation(&self, name: &str) -> Option<Vec<Array>> {
        let a = &self.operands[0];
        let &[ref batch @ .., m, n] = a.dims() else { return None };
        let shape = |element, dims: &[i64]| Shape::new(element, [batch, dims].concat());
        let (status, diagonal) = (shape(I32, &[]), |element| shape(element, &[m.min(n)]));
        let gives = |results: &[&Shape]| self.results.iter().eq(results.iter().copied());
        let triangle = || {
            self.option("uplo", "LU")
                .map(|at| [Triangle::Lower, Triangle::Upper][at])
                .filter(|_| m == n)
        };
        Some(match (name, &self.operands[1..]) {
            _ if m.max(n) > LONGEST_SIDE => return None,
            ("potrf", []) if gives(&[a, &status]) => {
                let triangle = triangle()?;
                cholesky(self.operand(0, 2), triangle).into()
            }
            ("hloom.cholesky", []) if gives(&[a]) => {
                let triangle = triangle()?;
                vec![factorisations::clear_or_fail(
                    cholesky(self.operand(0, 2), triangle),
                    triangle,
                )]
            }
            ("trsm" | "hloom.triangular_solve", [b]) if gives(&[b]) => {
                let (triangle, side) = (triangle()?, self.option("side", "LR")?);
                let (transposition, is_unit) =
                    (self.option("trans_x", "NTC")?, self.option("diag", "NU")? == 1);
                let sizes: [i64; 2] = b.dims().strip_prefix(batch)?.try_into().ok()?;
                (sizes[side] == n && b.element() == a.element()).then_some(())?;
                // On the right side, it is the system of the transposes.
                let turned =
                    |x: Array, turns: bool| if turns { x.transpose(&[0, 2, 1]) } else { x };
                let (a, turns) = (self.operand(0, 2), (transposition > 0) != (side == 1));
                let a = turned(
                    if transposition == 2 { factorisations::conjugate(a) } else { a },
                    turns,
                );
                let is_lower = (triangle == Triangle::Lower) != turns;
                vec![turned(
                    solve(a, turned(self.operand(1, 2), side == 1), is_lower, is_unit),
                    side == 1,
                )]
            }
            ("getrf", []) if gives(&[a, &diagonal(I32), &status]) => lu(self.operand(0, 2)).into(),
            ("geqrf", []) if gives(&[a, &diagonal(a.element())]) => qr(self.operand(0, 2)).into(),
            ("orgqr" | "ungqr", [taus]) if gives(&[a]) && m >= n => {
                let count = taus.dims().last().copied().filter(|&count| count <= n)?;
                (*taus == shape(a.element(), &[count])).then_some(())?;
                vec![form_q(self.operand(0, 2), self.operand(1, 1))]
            }
            _ => return None,
        })
    }
}

/// The axes of an array of a call, in the order in which they lie in memory.
fn major_first(layouts: &Option<Vec<Vec<usize>>>, position: usize, rank: usize) -> Vec<usize> {
    let layout = layouts.as_ref().and_then(|all| all.get(position)).filter(|it| it.len() == rank);
    layout.map_or_else(|| (0..rank).collect(), |layout| layout.iter().rev().copied().collect())
}
