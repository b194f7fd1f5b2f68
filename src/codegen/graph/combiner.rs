//! The scalar function in the region of a reduction, a scan, a scatter or a sort.

use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{constant_bits, little_endian};
use crate::codegen::element::{self, Element};
use crate::codegen::emit::Emitter;
use crate::ir::Block;
use crate::ir::ops::{Elementwise, MathFunction, OpKind};
use crate::types::{ElementClass, ElementType, Result, Scalar, internal};

/// A fold of narrow floats that is no longer than this rounds after each step, as it is written.
pub const LONGEST_NARROW_FOLD: i64 = 32;

/// The type in which a long sum of `ty` is kept.
pub fn widened(ty: ElementType) -> ElementType {
    if ty.is_float() && ty.bits() < 32 { ElementType::F32 } else { ty }
}

/// One op of a region. Its operands are positions among the arguments and the steps before it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub enum Step {
    Constant(ElementType, u128),
    Apply(ElementType, Elementwise, Vec<usize>),
}

/// A region as plain data.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub arguments: usize,
    pub steps: Vec<Step>,
    pub results: Vec<usize>,
}

impl Function {
    pub fn read(region: Block) -> Result<Self> {
        let mut positions: FxHashMap<_, _> = region.arguments().into_iter().zip(0..).collect();
        let mut steps = Vec::new();
        for op in region.ops().into_iter().filter(|&op| Some(op) != region.terminator()) {
            let ty = op.result(0).shape().element();
            steps.push(match OpKind::of(op)? {
                OpKind::Constant(value) => Step::Constant(ty, constant_bits(value)?),
                OpKind::Elementwise(function) => {
                    Step::Apply(ty, function, op.operands().iter().map(|v| positions[v]).collect())
                }
                _ => return Err(op.blame(internal!("`{}` is left in a scalar region", op.name()))),
            });
            positions.insert(op.result(0), positions.len());
        }
        let results = region.yielded().iter().map(|value| positions[value]).collect();
        Ok(Self { arguments: region.argument_count(), steps, results })
    }

    /// The same on f32 in the place of narrower floats, unless it looks at their encodings.
    fn widened(&self) -> Option<Self> {
        let widen = |step: &Step| match *step {
            Step::Constant(ty, bits) => {
                let value = Scalar::decode(ty, &bits.to_le_bytes()[..ty.bytes()]);
                Some(Step::Constant(widened(ty), little_endian(&value.encode(widened(ty)))))
            }
            Step::Apply(_, Elementwise::BitcastConvert, _)
            | Step::Apply(_, Elementwise::Math(MathFunction::NextAfter), _) => None,
            Step::Apply(ty, op, ref operands) => {
                Some(Step::Apply(widened(ty), op, operands.clone()))
            }
        };
        let steps = self.steps.iter().map(widen).collect::<Option<_>>()?;
        Some(Self { arguments: self.arguments, steps, results: self.results.clone() })
    }

    /// The step that gives the value at `position`; none for an argument.
    pub fn step(&self, position: usize) -> Option<&Step> {
        self.steps.get(position.checked_sub(self.arguments)?)
    }

    pub fn emit<'e>(&self, emitter: &'e Emitter, arguments: &[Element<'e>]) -> Vec<Element<'e>> {
        let values = self.values(emitter, arguments);
        self.results.iter().map(|&at| values[at]).collect()
    }

    /// Emits all its values: the arguments, and then those of the steps.
    pub fn values<'e>(&self, emitter: &'e Emitter, arguments: &[Element<'e>]) -> Vec<Element<'e>> {
        let mut values = arguments.to_vec();
        for step in &self.steps {
            values.push(match step {
                Step::Constant(ty, bits) => Element::constant(emitter, *ty, *bits),
                Step::Apply(ty, op, operands) => {
                    element::apply(*op, &operands.iter().map(|&at| values[at]).collect_vec(), *ty)
                }
            });
        }
        values
    }
}

/// Joins two tuples of elements into one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    /// One associative and commutative op for each member, so that any order will do.
    Monoid(Vec<Elementwise>),
    General(Rc<Function>),
}

impl Combiner {
    pub fn sum() -> Self {
        Self::Monoid(vec![Elementwise::Add])
    }

    pub fn read(region: Block) -> Result<Self> {
        use Elementwise::*;
        let function = Function::read(region)?;
        let width = function.results.len();
        let op_of = |(member, &result): (usize, &usize)| match function.step(result)? {
            Step::Apply(
                ty,
                op @ (Add | Multiply | Maximum | Minimum | And | Or | Xor),
                operands,
            ) if operands.iter().sorted().eq(&[member, width + member])
                && (*op == Add || !ty.is_complex()) =>
            {
                Some(*op)
            }
            _ => None,
        };
        let ops = function.results.iter().enumerate().map(op_of).collect::<Option<_>>();
        Ok(ops.map_or_else(|| Self::General(Rc::new(function)), Self::Monoid))
    }

    pub fn is_sum(&self) -> bool {
        matches!(self, Self::Monoid(ops) if ops.iter().all(|&op| op == Elementwise::Add))
    }

    /// Whether it rounds totals of these types, so that the grouping of a fold's steps shows.
    pub fn rounds(&self, types: &[ElementType]) -> bool {
        let is_float = |ty: &ElementType| ty.real().is_float();
        match self {
            Self::Monoid(ops) => {
                ops.iter().any(|op| matches!(op, Elementwise::Add | Elementwise::Multiply))
                    && types.iter().any(is_float)
            }
            Self::General(_) => types.iter().any(is_float) && !self.selects(),
        }
    }

    /// The same on f32 in the place of narrower floats, if a fold of `length` steps over `types`
    /// would otherwise stall or drift.
    pub fn widened(&self, types: &[ElementType], length: i64) -> Option<Self> {
        let is_narrow = types.iter().any(|&ty| widened(ty) != ty);
        if !is_narrow || length <= LONGEST_NARROW_FOLD || !self.rounds(types) {
            return None;
        }
        Some(match self {
            Self::Monoid(_) => self.clone(),
            Self::General(function) => Self::General(Rc::new(function.widened()?)),
        })
    }

    /// Whether each result is one of its two operands, as in an argmax.
    pub fn selects(&self) -> bool {
        let Self::General(function) = self else { return false };
        let width = function.results.len();
        function.results.iter().enumerate().all(|(member, &result)| {
            matches!(function.step(result), Some(Step::Apply(_, Elementwise::Select, operands))
                if operands[1..].iter().sorted().eq(&[member, width + member]))
        })
    }

    /// A rough count of instructions.
    pub fn cost(&self) -> i64 {
        match self {
            Self::Monoid(ops) => ops.len() as i64,
            Self::General(function) => function.steps.len() as i64,
        }
    }

    pub fn emit<'e>(
        &self,
        emitter: &'e Emitter,
        left: &[Element<'e>],
        right: &[Element<'e>],
    ) -> Vec<Element<'e>> {
        match self {
            Self::Monoid(ops) => itertools::izip!(ops, left, right)
                .map(|(&op, &a, &b)| element::apply(op, &[a, b], a.ty()))
                .collect(),
            Self::General(function) => function.emit(emitter, &[left, right].concat()),
        }
    }

    /// The elements of these types that change nothing, if they are known.
    pub fn identity<'e>(
        &self,
        emitter: &'e Emitter,
        types: &[ElementType],
    ) -> Option<Vec<Element<'e>>> {
        let bits = self.identity_bits(types)?;
        let constant = |(&ty, bits)| Element::constant(emitter, ty, bits);
        Some(types.iter().zip(bits).map(constant).collect())
    }

    pub fn identity_bits(&self, types: &[ElementType]) -> Option<Vec<u128>> {
        let Self::Monoid(ops) = self else { return None };
        ops.iter().zip(types).map(|(&op, &ty)| identity(op, ty)).collect()
    }
}

fn identity(op: Elementwise, ty: ElementType) -> Option<u128> {
    use Elementwise::*;
    let ones = u128::MAX >> (128 - ty.bits());
    let float = |value: f64| match ty.real() {
        ElementType::F64 => Some(value.to_bits().into()),
        ElementType::F32 => Some((value as f32).to_bits().into()),
        ElementType::F16 => Some(half::f16::from_f64(value).to_bits().into()),
        ElementType::BF16 => Some(half::bf16::from_f64(value).to_bits().into()),
        _ => None,
    };
    match (ty.class(), op) {
        (ElementClass::Complex, _) => float(-0.0).map(|part: u128| part | part << ty.real().bits()),
        (ElementClass::Float, Add) => float(-0.0),
        (ElementClass::Float, Multiply) => float(1.0),
        (ElementClass::Float, Maximum) => float(f64::NEG_INFINITY),
        (ElementClass::Float, _) => float(f64::INFINITY),
        (ElementClass::Signed, Maximum) => Some(ones / 2 + 1),
        (ElementClass::Signed, Minimum) => Some(ones / 2),
        (_, Multiply) => Some(1),
        (_, Minimum | And) => Some(ones),
        _ => Some(0),
    }
}
