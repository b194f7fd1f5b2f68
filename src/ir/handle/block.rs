//! Blocks.

use mlir_sys::{MlirBlock, MlirRegion};

use super::{Location, Nullable, Op, Type, Value, handle, mlir};

handle! {
    /// A list of ops with arguments: the body of a region.
    Block(MlirBlock), printed by mlirBlockPrint
}

impl Block {
    /// An empty block that is in no region yet.
    pub fn new(arguments: &[Type], location: Location) -> Self {
        let locations = vec![location.0; arguments.len()];
        let count = arguments.len() as _;
        Self(mlir!(mlirBlockCreate(count, arguments.as_ptr().cast(), locations.as_ptr())))
    }

    /// A new region that holds this block, which leaves the region it was in.
    pub(super) fn into_region(self) -> MlirRegion {
        if !mlir!(mlirBlockGetParentRegion(self.0)).ptr.is_null() {
            mlir!(mlirBlockDetach(self.0));
        }
        let region = mlir!(mlirRegionCreate());
        mlir!(mlirRegionAppendOwnedBlock(region, self.0));
        region
    }

    pub fn parent(self) -> Option<Op> {
        Op::non_null(mlir!(mlirBlockGetParentOperation(self.0)))
    }

    /// The next block of the same region. Only MLIR's lower dialects may have one.
    pub fn next(self) -> Option<Block> {
        self.parent().and_then(|_| Self::non_null(mlir!(mlirBlockGetNextInRegion(self.0))))
    }

    /// A new block that follows this one in its region.
    pub fn add_next(self, arguments: &[Type], location: Location) -> Block {
        assert!(self.parent().is_some(), "the block is in no region");
        let (region, next) =
            (mlir!(mlirBlockGetParentRegion(self.0)), Self::new(arguments, location));
        mlir!(mlirRegionInsertOwnedBlockAfter(region, self.0, next.0));
        next
    }

    pub fn argument_count(self) -> usize {
        mlir!(mlirBlockGetNumArguments(self.0)) as usize
    }

    pub fn argument(self, position: usize) -> Value {
        assert!(position < self.argument_count(), "the block has no argument {position}");
        Value(mlir!(mlirBlockGetArgument(self.0, position as _)))
    }

    pub fn arguments(self) -> Vec<Value> {
        (0..self.argument_count()).map(|position| self.argument(position)).collect()
    }

    pub fn add_argument(self, ty: Type, location: Location) -> Value {
        Value(mlir!(mlirBlockAddArgument(self.0, ty.0, location.0)))
    }

    /// Removes an unused argument, whose handle the caller must forget.
    pub fn erase_argument(self, position: usize) {
        assert!(self.argument(position).is_unused(), "argument {position} is still used");
        mlir!(mlirBlockEraseArgument(self.0, position as _));
    }

    pub fn first(self) -> Option<Op> {
        Op::non_null(mlir!(mlirBlockGetFirstOperation(self.0)))
    }

    /// The ops as they are now, the terminator included.
    pub fn ops(self) -> Vec<Op> {
        std::iter::successors(self.first(), |op| op.next()).collect()
    }

    pub fn terminator(self) -> Option<Op> {
        Op::non_null(mlir!(mlirBlockGetTerminator(self.0)))
    }

    /// The operands of the terminator.
    pub fn yielded(self) -> Vec<Value> {
        self.terminator().map(Op::operands).unwrap_or_default()
    }

    /// Moves `op` here, before `next` or else to the end.
    pub(in crate::ir) fn insert(self, op: Op, next: Option<Op>) {
        assert!(next.is_none_or(|next| next != op && next.block() == Some(self)));
        op.detach();
        match next {
            Some(next) => mlir!(mlirBlockInsertOwnedOperationBefore(self.0, next.0, op.0)),
            None => mlir!(mlirBlockAppendOwnedOperation(self.0, op.0)),
        }
    }
}
