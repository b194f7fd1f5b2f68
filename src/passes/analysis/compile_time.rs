//! What must be known when compiling, on which `place-on-host` and `refine-shapes` have to agree:
//! which operands an op needs, and which values are merely handed on.

use std::iter::zip;

use crate::ir::ops::{CustomCall, OpKind};
use crate::ir::{Attr, Block, Entry, Op, Opcode, Type, Value};
use crate::passes::rewrite::edit::producer;
use crate::passes::rewrite::functions::{DYNAMIC_REDUCE_WINDOW, Functions};
use crate::types::{Result, invalid};

pub const SHAPE_ASSERTION: &str = "shape_assertion";
pub const DYNAMIC_TOP_K: &str = "stablehlo.dynamic_top_k";
pub const DYNAMIC_RNG_BIT_GENERATOR: &str = "stablehlo.dynamic_rng_bit_generator";
/// The attribute of a custom call that lists an operand for each result, which holds its shape.
const SHAPE_OPERANDS: &str = "indices_of_shape_operands";

/// Whether the two passes have anything to do. Most programs are static, and pay only for this.
pub fn is_involved(module: Op) -> bool {
    let is_dynamic_call = |op: Op| {
        let target = op.attribute("call_target_name");
        let target = target.as_ref().and_then(Attr::as_str).unwrap_or_default();
        target == SHAPE_ASSERTION
            || target.starts_with("stablehlo.dynamic_")
            || op.attribute(SHAPE_OPERANDS).is_some()
    };
    module.attribute(Entry::PLATFORM_INDEX).is_some()
        || module.nested().into_iter().any(|op| {
            let is_dynamic = match op.opcode() {
                Opcode::Function => has_platform_index(op),
                Opcode::CustomCall => is_dynamic_call(op),
                Opcode::DynamicSlice | Opcode::DynamicUpdateSlice => false,
                _ => op.name().contains("dynamic_") || op.name().ends_with("_dimension_size"),
            };
            let mut arguments = op.regions().into_iter().flat_map(Block::arguments);
            is_dynamic || gives_dynamic(op) || arguments.any(|it| it.ty().is_dynamic())
        })
}

pub fn gives_dynamic(op: Op) -> bool {
    op.result_types().into_iter().any(Type::is_dynamic)
}

/// Whether the first parameter says which of the platforms that JAX exported for is meant.
pub fn has_platform_index(function: Op) -> bool {
    let first = function.attribute("arg_attrs").and_then(|all| all.as_array()?.first().copied());
    let role = first.and_then(|attributes| attributes.get("jax.global_constant"));
    role.is_some_and(|role| role.as_str() == Some("_platform_index"))
}

/// The values without which `op` cannot be compiled. A shape is not among them if the result's
/// type states it.
pub fn needed_by(op: Op, kind: &OpKind) -> Result<Vec<Value>> {
    use OpKind::*;
    let operands = op.operands();
    let last = |count: usize| operands[operands.len().saturating_sub(count)..].to_vec();
    Ok(match kind {
        DynamicTranspose | DynamicConv(_) => last(1),
        DynamicPad => last(3),
        DynamicBroadcastInDim { .. }
        | DynamicGather(_)
        | DynamicIota { .. }
        | DynamicReshape
        | Rng(_)
        | SetDimensionSize { .. } => last(gives_dynamic(op).into()),
        RealDynamicSlice if !gives_dynamic(op) => last(1),
        RealDynamicSlice => slice_lengths(op).map_or(last(3), |lengths| vec![lengths, operands[3]]),
        CustomCall(call) => match call.target.as_str() {
            SHAPE_ASSERTION => operands,
            DYNAMIC_REDUCE_WINDOW => last(5),
            DYNAMIC_TOP_K | DYNAMIC_RNG_BIT_GENERATOR => last(1),
            _ => shape_operands(op, call)?.into_iter().map(|at| operands[at]).collect(),
        },
        _ => Vec::new(),
    })
}

/// What a `real_dynamic_slice` adds to its starts to get its limits. The starts may then vary.
pub fn slice_lengths(slice: Op) -> Option<Value> {
    let (starts, limits) = (slice.operand(1), slice.operand(2));
    match limits.producer().filter(|op| op.is(Opcode::Add))?.operands()[..] {
        [first, lengths] | [lengths, first] if are_same(first, starts, &mut 200) => Some(lengths),
        _ => None,
    }
}

/// Whether a look at a few ops shows the values to be equal. Older exports compute a start twice.
fn are_same(a: Value, b: Value, fuel: &mut usize) -> bool {
    use OpKind::*;
    if a == b || *fuel == 0 {
        return a == b;
    }
    *fuel -= 1;
    let Some(((kind, left), (other, right))) = producer(a).zip(producer(b)) else { return false };
    matches!(kind, Constant(_) | Elementwise(_) | Concatenate { .. } | Reshape | Slice(_))
        && (kind, a.ty(), left.operand_count()) == (other, b.ty(), right.operand_count())
        && zip(left.operands(), right.operands()).all(|(a, b)| are_same(a, b, fuel))
}

/// The positions of the operands that hold the shapes of a custom call's results, if it has any.
pub fn shape_operands(op: Op, call: &CustomCall) -> Result<Vec<usize>> {
    let Some(listed) = op.attribute(SHAPE_OPERANDS) else { return Ok(Vec::new()) };
    let results = op.result_types().into_iter().flat_map(Type::leaves).count();
    let in_range = |at: i64| usize::try_from(at).ok().filter(|&at| at < op.operand_count());
    let positions = listed.as_integers().filter(|positions| positions.len() == results);
    positions.and_then(|positions| positions.into_iter().map(in_range).collect()).ok_or_else(|| {
        op.blame(invalid!(
            "`{SHAPE_OPERANDS}` of @{} must name an operand for each result",
            call.target
        ))
    })
}

/// An array or a token: a whole value, or else a part of a tuple, counted depth first.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Leaf {
    pub value: Value,
    pub index: usize,
}

fn count_leaves(types: impl IntoIterator<Item = Type>) -> usize {
    types.into_iter().flat_map(Type::leaves).count()
}

impl Leaf {
    pub fn whole(value: Value) -> Self {
        Self { value, index: 0 }
    }

    /// The leaf at `position` among those of all `values`.
    pub fn among(values: &[Value], position: usize) -> Option<Self> {
        let leaves = |&value: &Value| {
            (0..count_leaves([value.ty()])).map(move |index| Self { value, index })
        };
        values.iter().flat_map(leaves).nth(position)
    }

    /// The inverse of [`Self::among`], where `values` are all results or all arguments.
    pub fn position_among(self, values: &[Value]) -> usize {
        count_leaves(values[..self.value.position()].iter().map(|value| value.ty())) + self.index
    }

    pub fn ty(self) -> Type {
        self.value.ty().leaves()[self.index]
    }

    /// The same part of the one of `values` that stands where this value does.
    pub fn counterpart(self, values: &[Value]) -> Option<Self> {
        Some(Self { value: *values.get(self.value.position())?, ..self })
    }

    /// The operand that this result is, if its op only hands that on.
    pub fn forwarded(self, functions: &Functions) -> Option<Self> {
        let op = self.value.producer()?;
        match OpKind::of(op).ok()? {
            OpKind::Tuple => Self::among(&op.operands(), self.index),
            OpKind::GetTupleElement { index } => {
                let before = op.operand(0).ty().tuple_members()?.into_iter().take(index);
                Some(Self { value: op.operand(0), index: count_leaves(before) + self.index })
            }
            OpKind::OptimizationBarrier => self.counterpart(&op.operands()),
            OpKind::While if is_invariant(op, self.value.position(), functions) => {
                self.counterpart(&op.operands())
            }
            OpKind::Call { .. } => {
                let body = functions.callee(op).ok()??.region(0);
                let returned = self.counterpart(&body.yielded())?.origin(functions);
                let is_parameter = returned.value.producer().is_none();
                returned.counterpart(&op.operands()).filter(|_| is_parameter)
            }
            _ => None,
        }
    }

    fn origin(mut self, functions: &Functions) -> Self {
        while let Some(earlier) = self.forwarded(functions) {
            self = earlier;
        }
        self
    }
}

/// Whether what a `while` carries at `position` is the same on every trip.
pub fn is_invariant(repeat: Op, position: usize, functions: &Functions) -> bool {
    let body = repeat.region(1);
    let next = Leaf::whole(body.yielded()[position]).origin(functions).value;
    next == body.argument(position) || next == repeat.operand(position)
}
