//! Operations.

use std::cell::RefCell;

use mlir_sys::{MlirOperation, MlirRegion};

use super::{
    Attr, Block, Context, Location, Nullable, Type, Value, bytes, handle, mlir, string_ref,
};
use crate::ir::Opcode;
use crate::types::Error;

handle! {
    /// An operation. Each of its regions has at most one block, so a region is given as its block.
    Op(MlirOperation), printed by mlirOperationPrint
}

thread_local! {
    static ERASED: RefCell<Vec<Op>> = const { RefCell::new(Vec::new()) };
}

impl Context {
    /// Whether a loaded dialect has an op of this full name.
    pub fn has_op(self, name: &str) -> bool {
        mlir!(mlirContextIsRegisteredOperation(self.0, string_ref(name)))
    }
}

impl Op {
    /// A new op that is in no block yet. It takes over `regions`, which must be detached blocks.
    pub(in crate::ir) fn new(
        name: &str,
        location: Location,
        operands: &[Value],
        results: &[Type],
        attributes: &[(&str, Attr)],
        regions: &[Block],
    ) -> Self {
        let regions: Vec<_> = regions.iter().map(|block| block.into_region()).collect();
        Self::build(name, location, operands, results, attributes, &regions, &[])
    }

    pub(in crate::ir) fn build(
        name: &str,
        location: Location,
        operands: &[Value],
        results: &[Type],
        attributes: &[(&str, Attr)],
        regions: &[MlirRegion],
        successors: &[Block],
    ) -> Self {
        assert!(location.context().has_op(name), "`{name}` is not an op of a loaded dialect");
        let attributes: Vec<_> = attributes.iter().map(|(name, value)| value.named(name)).collect();
        let state = &mut mlir!(mlirOperationStateGet(string_ref(name), location.0));
        mlir!(mlirOperationStateAddOperands(state, operands.len() as _, operands.as_ptr().cast()));
        mlir!(mlirOperationStateAddResults(state, results.len() as _, results.as_ptr().cast()));
        mlir!(mlirOperationStateAddAttributes(state, attributes.len() as _, attributes.as_ptr()));
        mlir!(mlirOperationStateAddOwnedRegions(state, regions.len() as _, regions.as_ptr()));
        let (count, successors) = (successors.len() as _, successors.as_ptr().cast());
        mlir!(mlirOperationStateAddSuccessors(state, count, successors));
        Self(mlir!(mlirOperationCreate(state)))
    }

    /// The full name, such as `stablehlo.add`.
    pub fn name(&self) -> &str {
        let name = mlir!(mlirIdentifierStr(mlir!(mlirOperationGetName(self.0))));
        str::from_utf8(bytes(name)).unwrap_or_default()
    }

    pub fn context(self) -> Context {
        Context(mlir!(mlirOperationGetContext(self.0)))
    }

    pub fn location(self) -> Location {
        Location(mlir!(mlirOperationGetLocation(self.0)))
    }

    /// `error`, placed at this op.
    pub fn blame(self, error: Error) -> Error {
        error.at(self.location().source())
    }

    pub fn operand_count(self) -> usize {
        mlir!(mlirOperationGetNumOperands(self.0)) as usize
    }

    pub fn operand(self, position: usize) -> Value {
        assert!(position < self.operand_count(), "`{}` has no operand {position}", self.name());
        Value(mlir!(mlirOperationGetOperand(self.0, position as _)))
    }

    pub fn operands(self) -> Vec<Value> {
        (0..self.operand_count()).map(|position| self.operand(position)).collect()
    }

    pub fn set_operand(self, position: usize, value: Value) {
        assert!(position < self.operand_count(), "`{}` has no operand {position}", self.name());
        mlir!(mlirOperationSetOperand(self.0, position as _, value.0));
    }

    pub fn set_operands(self, values: &[Value]) {
        mlir!(mlirOperationSetOperands(self.0, values.len() as _, values.as_ptr().cast()));
    }

    pub fn result_count(self) -> usize {
        mlir!(mlirOperationGetNumResults(self.0)) as usize
    }

    pub fn result(self, position: usize) -> Value {
        assert!(position < self.result_count(), "`{}` has no result {position}", self.name());
        Value(mlir!(mlirOperationGetResult(self.0, position as _)))
    }

    pub fn results(self) -> Vec<Value> {
        (0..self.result_count()).map(|position| self.result(position)).collect()
    }

    pub fn result_types(self) -> Vec<Type> {
        self.results().into_iter().map(Value::ty).collect()
    }

    pub fn attribute(self, name: &str) -> Option<Attr> {
        Attr::non_null(mlir!(mlirOperationGetAttributeByName(self.0, string_ref(name))))
    }

    /// Whether the op's definition lists such an attribute, be it set or not.
    pub fn defines_attribute(self, name: &str) -> bool {
        mlir!(mlirOperationHasInherentAttributeByName(self.0, string_ref(name)))
    }

    /// Every attribute, inherent or not.
    pub fn attributes(self) -> Vec<(String, Attr)> {
        (0..mlir!(mlirOperationGetNumAttributes(self.0)))
            .map(|position| Attr::entry(mlir!(mlirOperationGetAttribute(self.0, position))))
            .collect()
    }

    pub fn set_attribute(self, name: &str, value: Attr) {
        mlir!(mlirOperationSetAttributeByName(self.0, string_ref(name), value.0));
    }

    pub fn remove_attribute(self, name: &str) {
        mlir!(mlirOperationRemoveAttributeByName(self.0, string_ref(name)));
    }

    pub fn region_count(self) -> usize {
        mlir!(mlirOperationGetNumRegions(self.0)) as usize
    }

    /// The first block of each region that has one.
    pub fn regions(self) -> Vec<Block> {
        (0..self.region_count())
            .map(|position| mlir!(mlirOperationGetRegion(self.0, position as _)))
            .filter_map(|region| Block::non_null(mlir!(mlirRegionGetFirstBlock(region))))
            .collect()
    }

    pub fn region(self, position: usize) -> Block {
        self.regions()[position]
    }

    /// The block that holds the op; none for a module and for an erased op.
    pub fn block(self) -> Option<Block> {
        Block::non_null(mlir!(mlirOperationGetBlock(self.0)))
    }

    pub fn parent(self) -> Option<Op> {
        Self::non_null(mlir!(mlirOperationGetParentOperation(self.0)))
    }

    /// The op itself, then the ops around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Op> {
        std::iter::successors(Some(self), |op| op.parent())
    }

    /// The op of `block` that is this one or holds it.
    pub fn ancestor_in(self, block: Block) -> Option<Op> {
        self.ancestors().find(|op| op.block() == Some(block))
    }

    pub fn next(self) -> Option<Op> {
        self.block().and_then(|_| Self::non_null(mlir!(mlirOperationGetNextInBlock(self.0))))
    }

    /// All ops inside this one's regions, in program order, each before those that it holds.
    pub fn nested(self) -> Vec<Op> {
        let mut ops = Vec::new();
        let mut pending = vec![self];
        while let Some(op) = pending.pop() {
            ops.extend((op != self).then_some(op));
            pending.extend(op.regions().into_iter().flat_map(Block::ops).rev());
        }
        ops
    }

    /// The values from outside that the op's regions use, each once.
    pub fn captures(self) -> Vec<Value> {
        let is_inside = |value: Value| {
            let owner = value.block().and_then(Block::parent);
            owner.is_some_and(|owner| owner.ancestors().any(|op| op == self))
        };
        let used = self.nested().into_iter().flat_map(Op::operands);
        itertools::Itertools::unique(used.filter(|&value| !is_inside(value))).collect()
    }

    pub fn is_unused(self) -> bool {
        self.results().into_iter().all(Value::is_unused)
    }

    /// A copy with the same operands that is in no block yet.
    pub(in crate::ir) fn duplicate(self) -> Self {
        Self(mlir!(mlirOperationClone(self.0)))
    }

    pub(in crate::ir) fn detach(self) {
        if self.block().is_some() {
            mlir!(mlirOperationRemoveFromParent(self.0));
        }
    }

    /// Makes the users of the results use `values`, and erases the op.
    pub fn replace_with(self, values: &[Value]) {
        for (result, &value) in itertools::zip_eq(self.results(), values) {
            result.replace_uses_with(value);
        }
        self.erase();
    }

    /// Takes an unused op out of the program. Its handles stay valid until its pass ends.
    pub fn erase(self) {
        assert!(self.is_unused(), "`{}` is erased while it is still used", self.name());
        if self.block().is_none() {
            return;
        }
        for op in self.nested().into_iter().chain([self]) {
            op.set_operands(&[]);
        }
        self.detach();
        ERASED.with_borrow_mut(|erased| erased.push(self));
    }

    /// Whether the op, or one around it, has been erased.
    pub fn is_erased(self) -> bool {
        ERASED.with_borrow(|erased| !erased.is_empty())
            && self.ancestors().last().is_some_and(|root| !root.is(Opcode::Module))
    }

    /// Frees what has been erased in `context`, once nothing holds a handle to it.
    pub(in crate::ir) fn free_erased_in(context: Context) {
        // A context that a thread keeps may be dropped after the thread's list.
        _ = ERASED.try_with(|erased| {
            for op in erased.borrow_mut().extract_if(.., |op| op.context() == context) {
                mlir!(mlirOperationDestroy(op.0));
            }
        });
    }
}
