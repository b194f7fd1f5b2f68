//! Replaces quantized types by their storage types, and the ops on them by ordinary arithmetic.
//!
//! An op that only moves elements moves the stored integers. A product of quantized factors sums
//! integers, exactly. Any other op is done on the real values, between dequantizing and quantizing.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Block, Cursor, Op, Quantization, Type, Value};
use crate::passes::analysis::constant::limits;
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::rebuild;
use crate::types::ElementType::{F64, I32, I64};
use crate::types::{ElementType, Result, Scalar, Shape, unsupported};

pub fn to_storage(entry: Op) -> Result<()> {
    let ops = entry.nested();
    let arguments =
        ops.iter().chain([&entry]).flat_map(|op| op.regions()).flat_map(Block::arguments);
    let mut types = Types::default();
    for value in arguments.chain(ops.iter().flat_map(|op| op.results())) {
        types.0.extend(value.ty().scalar().quantization().map(|quantized| (value, quantized)));
        value.set_type(stored(value.ty()));
    }
    // Users come first, while their operands are still the values that `types` knows.
    for op in ops.into_iter().rev() {
        if op.operands().iter().chain(&op.results()).any(|value| types.0.contains_key(value))
            && let Some(results) = types.expand(op).map_err(|error| op.blame(error))?
        {
            op.replace_with(&results);
        }
    }
    Ok(())
}

/// `ty` as it lies in memory: with storage types, and with no encoding.
fn stored(ty: Type) -> Type {
    let context = ty.context();
    if let Some(members) = ty.tuple_members() {
        return Type::tuple(context, &members.into_iter().map(stored).collect_vec());
    }
    let Some(dims) = ty.dims().filter(|_| ty.is_tensor()) else { return ty };
    let storage =
        ty.scalar().quantization().map(|quantized| Type::of_element(context, quantized.storage));
    storage.unwrap_or(ty.scalar()).tensor_of(&dims, None)
}

/// The quantized type that each value had.
#[derive(Default)]
struct Types(FxHashMap<Value, Quantization>);

impl Types {
    fn expand(&self, op: Op) -> Result<Option<Vec<Value>>> {
        use OpKind::*;
        let cursor = Cursor::before(op);
        match OpKind::of(op)? {
            Constant(stored) => {
                let constant = cursor.op(Constant(stored), &[], &[])?.result(0);
                Ok(Some(values([cursor.wrap(constant).convert(op.result(0).shape().element())])))
            }
            UniformQuantize | UniformDequantize => {
                let real = self.real(cursor, op.operand(0));
                Ok(Some(values([self.like(cursor, real, op.result(0))])))
            }
            Elementwise(self::Elementwise::BitcastConvert) => Ok(None),
            DotGeneral(_) | Dot { .. } | Convolution(_) if self.sums_integers(op) => {
                Ok(Some(self.integer_product(cursor, op)))
            }
            Elementwise(_)
            | Broadcasting { .. }
            | Iota { .. }
            | DotGeneral(_)
            | Dot { .. }
            | Convolution(_)
            | Einsum { .. }
            | UnaryEinsum { .. }
            | RaggedDot(_)
            | BatchNormGrad(_)
            | BatchNormInference(_)
            | BatchNormTraining(_)
            | Cholesky { .. }
            | TriangularSolve(_)
            | CrossReplicaSum(_)
            | Rng(_) => Ok(Some(self.on_real_values(cursor, op))),
            Concatenate { .. } | Pad(_) | DynamicUpdateSlice => {
                self.requantize(
                    op,
                    (0..op.operand_count()).map(|position| (position, op.result(0))),
                );
                Ok(None)
            }
            Reduce { .. } | ReduceWindow(_) | Scatter(_) => {
                let second = op.operand_count() - op.result_count();
                let results = op.results().into_iter().enumerate();
                self.requantize(op, results.flat_map(|(at, to)| [(at, to), (second + at, to)]));
                Ok(None)
            }
            AllReduce(_) | CollectiveReduce { .. } | ReduceScatter { .. } => {
                self.requantize(op, op.results().into_iter().enumerate());
                Ok(None)
            }
            SelectAndScatter(_) => {
                self.requantize(op, [(1, op.result(0)), (2, op.result(0))]);
                Ok(None)
            }
            Fft { .. } => Err(unsupported!("`{}` of quantized arrays is not supported", op.name())),
            _ => Ok(None),
        }
    }

    /// Brings each quantized operand at a position to the type of the value that is paired with it.
    fn requantize(&self, op: Op, pairs: impl IntoIterator<Item = (usize, Value)>) {
        let cursor = Cursor::before(op);
        for (position, model) in pairs {
            let operand = op.operand(position);
            if self.0.get(&operand).is_some_and(|own| Some(own) != self.0.get(&model)) {
                op.set_operand(
                    position,
                    self.like(cursor, self.real(cursor, operand), model).value,
                );
            }
        }
    }

    fn on_real_values(&self, cursor: Cursor, op: Op) -> Vec<Value> {
        let operands = values(op.operands().into_iter().map(|operand| self.real(cursor, operand)));
        let real_type = |result: Value| match self.0.get(&result) {
            Some(ty) => Type::tensor(cursor.context(), &result.shape().with_element(ty.expressed)),
            None => result.ty(),
        };
        let real = rebuild(op, &operands, &op.results().into_iter().map(real_type).collect_vec());
        if real.attribute("compare_type").is_some() {
            real.remove_attribute("compare_type");
        }
        let results = izip!(cursor.wrap_all(&real.results()), op.results());
        values(results.map(|(real, result)| self.like(cursor, real, result)))
    }

    /// Whether one scale serves all the terms of each sum, so that it can be applied afterwards.
    fn sums_integers(&self, op: Op) -> bool {
        let [lhs, rhs] = [0, 1].map(|position| self.0.get(&op.operand(position)));
        let is_narrow = |ty: &Quantization| ty.storage.bits() <= 16;
        lhs.is_some_and(|lhs| lhs.axis.is_none() && is_narrow(lhs))
            && rhs.is_some_and(|rhs| {
                is_narrow(rhs) && (rhs.axis.is_none() || result_axis(op, rhs).is_some())
            })
    }

    fn integer_product(&self, cursor: Cursor, op: Op) -> Vec<Value> {
        let [lhs, rhs] = [0, 1].map(|position| &self.0[&op.operand(position)]);
        let wide = if lhs.storage.bits().max(rhs.storage.bits()) <= 8 { I32 } else { I64 };
        let factors = izip!(op.operands(), [lhs, rhs])
            .map(|(factor, ty)| centered(cursor, cursor.wrap(factor), ty, wide));
        let shape = op.result(0).shape();
        let ty = Type::tensor(cursor.context(), &shape.with_element(wide));
        let sums = cursor.wrap(rebuild(op, &values(factors), &[ty]).result(0));
        let scales = rhs.scales.iter().map(|scale| scale * lhs.scales[0]).collect_vec();
        // Usually the result's type is chosen so that it holds the sums as they are.
        let holds_sums = |ty: &Quantization| {
            (ty.storage, ty.axis, &ty.scales) == (wide, result_axis(op, rhs), &scales)
                && (ty.min.into(), ty.max.into()) == limits(wide)
                && ty.zero_points.iter().all(|&point| point == 0)
        };
        if self.0.get(&op.result(0)).is_some_and(holds_sums) {
            return values([sums]);
        }
        let scales = scales.into_iter().map(Scalar::Float);
        let real = sums.convert(F64) * parameter(cursor, sums, F64, result_axis(op, rhs), scales);
        values([self.like(cursor, real, op.result(0))])
    }

    /// The real numbers that `value` stands for.
    fn real(&self, cursor: Cursor, value: Value) -> Array {
        let array = cursor.wrap(value);
        let Some(ty) = self.0.get(&value) else { return array };
        let wide = if ty.storage.bits() < 32 { I32 } else { I64 };
        let scales = ty.scales.iter().copied().map(Scalar::Float);
        centered(cursor, array, ty, wide).convert(ty.expressed)
            * parameter(cursor, array, ty.expressed, ty.axis, scales)
    }

    /// `real` in the element type that `model` had.
    fn like(&self, cursor: Cursor, real: Array, model: Value) -> Array {
        let Some(ty) = self.0.get(&model) else { return real.convert(model.shape().element()) };
        let scales = ty.scales.iter().copied().map(Scalar::Float);
        let zero_points = ty.zero_points.iter().map(|&point| Scalar::Float(point as f64));
        let steps = real / parameter(cursor, real, real.element(), ty.axis, scales)
            + parameter(cursor, real, real.element(), ty.axis, zero_points);
        let clamped = steps.max(ty.min as f64).min(ty.max as f64);
        clamped.unary(Elementwise::RoundNearestEven).convert(ty.storage)
    }
}

/// The axis of a product's result along which the scales of its `rhs` vary.
fn result_axis(op: Op, rhs: &Quantization) -> Option<usize> {
    let (axis, rank) = (rhs.axis?, op.operand(1).shape().rank());
    match OpKind::of(op).ok()? {
        OpKind::Convolution(convolution) if axis == convolution.kernel.output_feature => {
            Some(convolution.output.feature)
        }
        OpKind::DotGeneral(dot) => {
            let from_last = dot.rhs_free(rank).iter().rev().position(|&free| free == axis)?;
            Some(op.result(0).shape().rank() - 1 - from_last)
        }
        _ => None,
    }
}

/// The stored integers less their zero points, in the type `wide`.
fn centered(cursor: Cursor, stored: Array, ty: &Quantization, wide: ElementType) -> Array {
    let zero_points = ty.zero_points.iter().map(|&point| Scalar::Integer(point.into()));
    stored.convert(wide) - parameter(cursor, stored, wide, ty.axis, zero_points)
}

/// One number for all of `array`, or one for each position along `axis`.
fn parameter(
    cursor: Cursor,
    array: Array,
    element: ElementType,
    axis: Option<usize>,
    numbers: impl Iterator<Item = Scalar>,
) -> Array {
    let numbers = numbers.collect_vec();
    let dims = Vec::from_iter(axis.map(|_| numbers.len() as i64));
    cursor
        .wrap(cursor.array(&Shape::new(element, dims), numbers))
        .broadcast(&array.dims(), axis.as_slice())
}
