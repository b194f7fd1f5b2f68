//! Adds ops to the program, at the location of the user's call.
//!
//! Invariant: once there is an error no op is added, and each result is the placeholder. So callers
//! go on with what they are given, and never ask whether it has failed.

use itertools::Itertools;

use super::receiver::{Declared, Request};
use super::{Builder, Value};
use crate::ir::ops::{OpKind, check_type};
use crate::ir::{self, Attr, Block, Cursor, Location, Type};
use crate::types::{Error, HostArray, Result, Shape, ValueType, invalid};

impl Builder {
    #[track_caller]
    pub(super) fn cursor(&self) -> Cursor {
        let block = *self.state.borrow().open.last().expect("a function is always open");
        Cursor::at_end(block, Location::caller(self.program.context()))
    }

    pub(super) fn wrap(&self, handle: ir::Value) -> Value<'_> {
        Value { builder: self, handle }
    }

    /// Keeps `error` if it is the first.
    #[track_caller]
    pub(super) fn fail(&self, error: Error) -> Value<'_> {
        let error = error.at(self.cursor().location().source());
        self.state.borrow_mut().error.get_or_insert(error);
        self.wrap(self.placeholder)
    }

    #[track_caller]
    pub(super) fn checked(&self, ty: Result<Type>) -> Type {
        match ty.and_then(|ty| check_type(ty).map(|()| ty)) {
            Ok(ty) => ty,
            Err(error) => self.fail(error).handle.ty(),
        }
    }

    #[track_caller]
    pub(super) fn ty(&self, ty: &ValueType) -> Type {
        self.checked(Type::of_value(self.program.context(), ty))
    }

    pub(super) fn dense(&self, array: &HostArray) -> Attr {
        Attr::dense(Type::tensor(self.program.context(), array.shape()), array.as_bytes())
    }

    /// The handles of `values`, which must be usable where the next op goes.
    #[track_caller]
    pub(super) fn handles(&self, values: &[Value]) -> Vec<ir::Value> {
        let is_open = |block| self.state.borrow().open.contains(&block);
        if !values.iter().all(|value| std::ptr::eq(value.builder, self)) {
            self.fail(invalid!("a value of another builder cannot be used"));
        } else if !values.iter().all(|value| value.handle.block().is_some_and(is_open)) {
            self.fail(invalid!("a value cannot be used outside the region that it was made in"));
        }
        let has_failed = self.status().is_err();
        values
            .iter()
            .map(|value| if has_failed { self.placeholder } else { value.handle })
            .collect()
    }

    /// The types of `values`, and their leaves.
    #[track_caller]
    pub(super) fn flatten(&self, values: &[Value]) -> (Vec<Type>, Vec<ir::Value>) {
        let (handles, cursor) = (self.handles(values), self.cursor());
        (types_of(&handles), handles.iter().flat_map(|&handle| cursor.leaves(handle)).collect())
    }

    /// The inverse of [`Self::flatten`].
    #[track_caller]
    pub(super) fn assemble(&self, trees: &[Type], leaves: &[ir::Value]) -> Vec<Value<'_>> {
        let (cursor, mut leaves) =
            (self.cursor(), leaves.iter().copied().chain(std::iter::repeat(self.placeholder)));
        trees.iter().map(|&tree| self.wrap(cursor.assemble(tree, &mut leaves))).collect()
    }

    /// The results of a new op, or none if there is an error.
    #[track_caller]
    pub(super) fn emit(
        &self,
        kind: OpKind,
        operands: &[ir::Value],
        declared: &[Type],
        regions: &[Block],
    ) -> Vec<ir::Value> {
        let cursor = self.cursor();
        match self.status().and_then(|()| cursor.portable_op(kind, operands, declared, regions)) {
            Ok(op) => match op.result_types().into_iter().try_for_each(check_type) {
                Ok(()) => return op.results(),
                Err(error) => _ = self.fail(error),
            },
            Err(error) => {
                self.fail(error);
                // The regions need an owner that frees them.
                if !regions.is_empty() {
                    cursor.op_typed(OpKind::Case, &[self.placeholder], &[], regions);
                }
            }
        }
        Vec::new()
    }

    /// `count` values: `results`, unless their op has failed.
    pub(super) fn results(&self, mut results: Vec<ir::Value>, count: usize) -> Vec<Value<'_>> {
        results.resize(count, self.placeholder);
        results.into_iter().map(|handle| self.wrap(handle)).collect()
    }

    /// The result of a new op that has no region.
    #[track_caller]
    pub(super) fn one(&self, kind: OpKind, operands: &[Value], declared: &[Type]) -> Value<'_> {
        self.results(self.emit(kind, &self.handles(operands), declared, &[]), 1)[0]
    }

    /// A region that takes the leaves of `takes` and returns those of what `body` gives, with the
    /// types that these have as trees.
    #[track_caller]
    pub(super) fn region<'b>(
        &'b self,
        takes: &[Type],
        body: impl FnOnce(Vec<Value<'b>>) -> Vec<Value<'b>>,
    ) -> (Block, Vec<Type>) {
        let block = Block::new(
            &takes.iter().flat_map(|tree| tree.leaves()).collect_vec(),
            self.cursor().location(),
        );
        self.state.borrow_mut().open.push(block);
        let (trees, leaves) = self.flatten(&body(self.assemble(takes, &block.arguments())));
        self.cursor().op_typed(OpKind::Return, &leaves, &[], &[]);
        self.state.borrow_mut().open.pop();
        (block, trees)
    }

    #[track_caller]
    pub(crate) fn request<'b>(&'b self, request: &Request, operands: &[Value]) -> Vec<Value<'b>> {
        let Request { kind, declared, bodies, results } = request;
        let mut operands = self.handles(operands);
        if matches!(kind, OpKind::Elementwise(_)) {
            self.broadcast_scalars(&mut operands);
        }
        let declared = self.declared(declared, &operands);
        let mut regions = Vec::new();
        for body in bodies {
            let scalar = |&position: &usize| with_dims(operands[position].ty(), &[]);
            let takes = body.arguments.iter().map(scalar).collect_vec();
            regions.push(self.region(&takes, |arguments| body.build.call(self, &arguments)).0);
        }
        self.results(self.emit(kind.clone(), &operands, &declared, &regions), *results)
    }

    /// Broadcasts the operands of rank 0 to the dimensions of the others.
    #[track_caller]
    pub(super) fn broadcast_scalars(&self, operands: &mut [ir::Value]) {
        let Some(dims) =
            operands.iter().filter_map(|operand| operand.ty().dims()).find(|dims| !dims.is_empty())
        else {
            return;
        };
        for operand in operands.iter_mut().filter(|operand| operand.ty().dims() == Some(Vec::new()))
        {
            let (kind, ty) =
                (OpKind::BroadcastInDim { axes: Vec::new() }, with_dims(operand.ty(), &dims));
            *operand = self.one(kind, &[self.wrap(*operand)], &[ty]).handle;
        }
    }

    #[track_caller]
    fn declared(&self, declared: &Declared, operands: &[ir::Value]) -> Vec<Type> {
        let first = operands[0].ty();
        match declared {
            Declared::Nothing => Vec::new(),
            Declared::Dims(dims) if dims.iter().any(|&size| size < 0 && size != Shape::UNKNOWN) => {
                vec![self.checked(Err(invalid!("the dimensions {dims:?} cannot be negative")))]
            }
            Declared::Dims(dims) => vec![self.checked(Ok(with_dims(first, dims)))],
            Declared::Element(element) => vec![self.ty(&Shape::scalar(*element).into())],
            Declared::Second(shape) => vec![first, self.ty(&shape.clone().into())],
            Declared::Quantized(quantizer) => vec![self.checked(quantizer.ty(first))],
        }
    }
}

/// A tensor of the elements of `ty`. What is not a tensor stays, for the op's rule to refuse.
fn with_dims(ty: Type, dims: &[i64]) -> Type {
    if ty.is_tensor() { ty.scalar().tensor_of(dims, None) } else { ty }
}

pub(super) fn types_of(values: &[ir::Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty()).collect()
}
