//! A place at which ops are inserted.

use rustc_hash::FxHashMap;

use super::{Attr, Block, Context, Location, Op, Type, Value};

/// Which value stands for which in a copy of some ops.
pub type Mapping = FxHashMap<Value, Value>;

/// A place in a block, and the location that the ops created there get.
#[derive(Clone, Copy)]
pub struct Cursor {
    block: Block,
    next: Option<Op>,
    location: Location,
}

impl Cursor {
    pub fn at_end(block: Block, location: Location) -> Self {
        Self { block, next: None, location }
    }

    /// Just before `op`, with its location.
    pub fn before(op: Op) -> Self {
        let block = op.block().expect("an op to insert before is in a block");
        Self { block, next: Some(op), location: op.location() }
    }

    /// Just after `op`, with its location.
    pub fn after(op: Op) -> Self {
        Self { next: op.next(), ..Self::before(op) }
    }

    pub fn located(self, location: Location) -> Self {
        Self { location, ..self }
    }

    pub fn block(self) -> Block {
        self.block
    }

    pub fn location(self) -> Location {
        self.location
    }

    pub fn context(self) -> Context {
        self.location.context()
    }

    /// Creates an op of any dialect. It takes over `regions`, also from another op.
    pub fn create(
        self,
        name: &str,
        operands: &[Value],
        results: &[Type],
        attributes: &[(&str, Attr)],
        regions: &[Block],
    ) -> Op {
        self.take(Op::new(name, self.location, operands, results, attributes, regions))
    }

    /// Creates an op with one result and no region.
    pub fn value(
        self,
        name: &str,
        operands: &[Value],
        ty: Type,
        attributes: &[(&str, Attr)],
    ) -> Value {
        self.create(name, operands, &[ty], attributes, &[]).result(0)
    }

    /// Calls the intrinsic of LLVM that has this name.
    pub fn intrinsic(self, name: &str, operands: &[Value], results: &[Type]) -> Op {
        let context = self.context();
        let attributes = [
            ("intrin", Attr::string(context, name)),
            ("operandSegmentSizes", Attr::i32s(context, &[operands.len() as i32, 0])),
            ("op_bundle_sizes", Attr::i32s(context, &[])),
        ];
        self.create("llvm.call_intrinsic", operands, results, &attributes, &[])
    }

    /// Creates a terminator that goes on to one of `successors`.
    pub fn branch(
        self,
        name: &str,
        operands: &[Value],
        attributes: &[(&str, Attr)],
        successors: &[Block],
    ) {
        self.take(Op::build(name, self.location, operands, &[], attributes, &[], successors));
    }

    /// Creates a function or a global whose region is empty.
    pub fn declare(self, name: &str, attributes: &[(&str, Attr)]) -> Op {
        let region = super::handle::mlir!(mlirRegionCreate());
        self.take(Op::build(name, self.location, &[], &[], attributes, &[region], &[]))
    }

    /// Moves `op` here.
    pub fn take(self, op: Op) -> Op {
        self.block.insert(op, self.next);
        op
    }

    /// Copies `op` here, reading the values that `mapping` gives and adding its results to it.
    pub fn copy(self, op: Op, mapping: &mut Mapping) -> Op {
        let copy = self.take(op.duplicate());
        for user in copy.nested().into_iter().chain([copy]) {
            for (position, operand) in user.operands().into_iter().enumerate() {
                if let Some(&mapped) = mapping.get(&operand) {
                    user.set_operand(position, mapped);
                }
            }
        }
        mapping.extend(op.results().into_iter().zip(copy.results()));
        copy
    }

    /// Copies the ops of `body` here, as a call with `arguments`, and gives what it yields.
    pub fn inline(self, body: Block, arguments: &[Value]) -> Vec<Value> {
        let mut mapping = itertools::zip_eq(body.arguments(), arguments.iter().copied()).collect();
        let terminator = body.terminator();
        for op in body.ops().into_iter().filter(|&op| Some(op) != terminator) {
            self.copy(op, &mut mapping);
        }
        body.yielded().into_iter().map(|value| *mapping.get(&value).unwrap_or(&value)).collect()
    }
}
