//! Building ops, in general and by terse helpers for the passes.
//!
//! The helpers are for programs that are verified, static and unquantized. They panic if a pass
//! misuses them, and give back their operand where the op would change nothing.

use itertools::Itertools;

use super::write::Spelling;
use super::*;
use crate::ir::{Block, Cursor, Op, Type, Value};
use crate::types::{ElementType, Result, Shape};

impl Cursor {
    /// Builds an op whose result types follow from its rule.
    pub fn op(self, kind: OpKind, operands: &[Value], regions: &[Block]) -> Result<Op> {
        self.checked(&kind, operands, &[], regions, Spelling::Core)
    }

    /// Builds an op with these result types, and checks nothing.
    pub fn op_typed(
        self,
        kind: OpKind,
        operands: &[Value],
        results: &[Type],
        regions: &[Block],
    ) -> Op {
        self.written(&kind, operands, results, regions, Spelling::Core)
    }

    /// Builds an op of a user's program. For `declared`, see [`OpKind::infer`].
    pub fn portable_op(
        self,
        kind: OpKind,
        operands: &[Value],
        declared: &[Type],
        regions: &[Block],
    ) -> Result<Op> {
        self.checked(&kind, operands, declared, regions, Spelling::Portable)
    }

    fn checked(
        self,
        kind: &OpKind,
        operands: &[Value],
        declared: &[Type],
        regions: &[Block],
        spelling: Spelling,
    ) -> Result<Op> {
        let results = kind.infer(self.context(), operands, regions, declared);
        let results = results.map_err(|error| error.at(self.location().source()))?;
        Ok(self.written(kind, operands, &results, regions, spelling))
    }

    fn written(
        self,
        kind: &OpKind,
        operands: &[Value],
        results: &[Type],
        regions: &[Block],
        spelling: Spelling,
    ) -> Op {
        let attributes = kind.attributes(self.context(), operands.len(), spelling);
        self.create(&kind.spelled(spelling), operands, results, &attributes, regions)
    }

    /// The results of an op that is known to meet its rule.
    #[track_caller]
    pub fn values(self, kind: OpKind, operands: &[Value], regions: &[Block]) -> Vec<Value> {
        self.op(kind, operands, regions).expect("a pass builds valid ops").results()
    }

    /// The result of an op without regions that is known to meet its rule.
    #[track_caller]
    pub fn apply(self, kind: OpKind, operands: &[Value]) -> Value {
        self.values(kind, operands, &[])[0]
    }

    /// Likewise, where the operands leave the shape open.
    #[track_caller]
    pub fn apply_as(self, kind: OpKind, operands: &[Value], shape: &Shape) -> Value {
        let declared = [Type::tensor(self.context(), shape)];
        let op = self.checked(&kind, operands, &declared, &[], Spelling::Core);
        op.expect("a pass builds valid ops").result(0)
    }

    #[track_caller]
    pub fn elementwise(self, op: Elementwise, operands: &[Value]) -> Value {
        self.apply(OpKind::Elementwise(op), operands)
    }

    #[track_caller]
    pub fn unary(self, op: Elementwise, operand: Value) -> Value {
        self.elementwise(op, &[operand])
    }

    #[track_caller]
    pub fn binary(self, op: Elementwise, lhs: Value, rhs: Value) -> Value {
        self.elementwise(op, &[lhs, rhs])
    }

    #[track_caller]
    pub fn add(self, lhs: Value, rhs: Value) -> Value {
        self.binary(Elementwise::Add, lhs, rhs)
    }

    #[track_caller]
    pub fn sub(self, lhs: Value, rhs: Value) -> Value {
        self.binary(Elementwise::Subtract, lhs, rhs)
    }

    #[track_caller]
    pub fn mul(self, lhs: Value, rhs: Value) -> Value {
        self.binary(Elementwise::Multiply, lhs, rhs)
    }

    #[track_caller]
    pub fn div(self, lhs: Value, rhs: Value) -> Value {
        self.binary(Elementwise::Divide, lhs, rhs)
    }

    #[track_caller]
    pub fn compare(self, direction: Direction, lhs: Value, rhs: Value) -> Value {
        self.binary(Elementwise::compare(direction), lhs, rhs)
    }

    #[track_caller]
    pub fn select(self, predicate: Value, on_true: Value, on_false: Value) -> Value {
        self.elementwise(Elementwise::Select, &[predicate, on_true, on_false])
    }

    pub fn convert(self, operand: Value, element: ElementType) -> Value {
        self.retyped(Elementwise::Convert, operand, element)
    }

    /// Between types of different widths, a last axis comes or goes.
    pub fn bitcast(self, operand: Value, element: ElementType) -> Value {
        self.retyped(Elementwise::BitcastConvert, operand, element)
    }

    fn retyped(self, op: Elementwise, operand: Value, element: ElementType) -> Value {
        if operand.shape().element() == element {
            return operand;
        }
        self.apply_as(OpKind::Elementwise(op), &[operand], &Shape::scalar(element))
    }

    pub fn iota(self, shape: &Shape, axis: usize) -> Value {
        self.apply_as(OpKind::Iota { axis }, &[], shape)
    }

    #[track_caller]
    pub fn reshape(self, operand: Value, dims: &[i64]) -> Value {
        let shape = operand.shape();
        if shape.dims() == dims {
            return operand;
        }
        self.apply_as(OpKind::Reshape, &[operand], &shape.with_dims(dims))
    }

    /// Axis `i` of the operand becomes axis `axes[i]` of a result with these dimensions.
    #[track_caller]
    pub fn broadcast(self, operand: Value, dims: &[i64], axes: &[usize]) -> Value {
        let shape = operand.shape();
        if shape.dims() == dims && axes.is_sorted() {
            return operand;
        }
        self.apply_as(
            OpKind::BroadcastInDim { axes: axes.into() },
            &[operand],
            &shape.with_dims(dims),
        )
    }

    #[track_caller]
    pub fn transpose(self, operand: Value, permutation: &[usize]) -> Value {
        if permutation.is_sorted() {
            return operand;
        }
        self.apply(OpKind::Transpose { permutation: permutation.into() }, &[operand])
    }

    #[track_caller]
    pub fn slice(self, operand: Value, axes: &[SliceAxis]) -> Value {
        if operand
            .shape()
            .dims()
            .iter()
            .map(|&size| SliceAxis::range(0, size))
            .eq(axes.iter().copied())
        {
            return operand;
        }
        self.apply(OpKind::Slice(axes.into()), &[operand])
    }

    /// The positions from `start` up to `limit` along one axis, and all along the others.
    #[track_caller]
    pub fn slice_along(self, operand: Value, axis: usize, start: i64, limit: i64) -> Value {
        let mut axes =
            operand.shape().dims().iter().map(|&size| SliceAxis::range(0, size)).collect_vec();
        axes[axis] = SliceAxis::range(start, limit);
        self.slice(operand, &axes)
    }

    #[track_caller]
    pub fn pad(self, operand: Value, fill: Value, axes: &[PadAxis]) -> Value {
        if axes.iter().all(|axis| *axis == PadAxis::default()) {
            return operand;
        }
        self.apply(OpKind::Pad(axes.into()), &[operand, fill])
    }

    #[track_caller]
    pub fn concatenate(self, operands: &[Value], axis: usize) -> Value {
        match operands {
            [sole] => *sole,
            _ => self.apply(OpKind::Concatenate { axis }, operands),
        }
    }

    /// A region for an op that is yet to be built, which returns what `body` gives.
    pub fn region(
        self,
        arguments: &[Type],
        body: impl FnOnce(Cursor, &[Value]) -> Vec<Value>,
    ) -> Block {
        let block = Block::new(arguments, self.location());
        let inside = Cursor::at_end(block, self.location());
        let results = body(inside, &block.arguments());
        inside.op_typed(OpKind::Return, &results, &[], &[]);
        block
    }

    /// A region that takes a scalar of each of these types.
    pub fn scalar_region(
        self,
        elements: &[ElementType],
        body: impl FnOnce(Cursor, &[Value]) -> Vec<Value>,
    ) -> Block {
        let scalar = |&element| Type::tensor(self.context(), &Shape::scalar(element));
        self.region(&elements.iter().map(scalar).collect_vec(), body)
    }

    /// A region that applies `op` to two scalars.
    pub fn combiner(self, op: Elementwise, element: ElementType) -> Block {
        self.scalar_region(&[element; 2], |inside, pair| vec![inside.elementwise(op, pair)])
    }

    #[track_caller]
    pub fn reduce(self, operand: Value, initial: Value, axes: &[usize], op: Elementwise) -> Value {
        let combiner = self.combiner(op, initial.shape().element());
        self.values(OpKind::Reduce { axes: axes.into() }, &[operand, initial], &[combiner])[0]
    }

    /// The values that are carried when `condition` first fails.
    #[track_caller]
    pub fn while_loop(
        self,
        initial: &[Value],
        condition: impl FnOnce(Cursor, &[Value]) -> Value,
        body: impl FnOnce(Cursor, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let types = initial.iter().map(|value| value.ty()).collect_vec();
        let condition = self.region(&types, |inside, carried| vec![condition(inside, carried)]);
        self.values(OpKind::While, initial, &[condition, self.region(&types, body)])
    }
}
