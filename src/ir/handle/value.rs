//! SSA values and their uses.

use mlir_sys::MlirValue;

use super::{Block, Context, Op, Type, handle, mlir};
use crate::types::Shape;

handle! {
    /// The result of an op or the argument of a block.
    Value(MlirValue), printed by mlirValuePrint
}

/// An operand of an op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Use {
    pub op: Op,
    pub position: usize,
}

impl Value {
    pub fn context(self) -> Context {
        self.ty().context()
    }

    pub fn ty(self) -> Type {
        Type(mlir!(mlirValueGetType(self.0)))
    }

    pub fn location(self) -> super::Location {
        super::Location(mlir!(mlirValueGetLocation(self.0)))
    }

    pub fn set_type(self, ty: Type) {
        mlir!(mlirValueSetType(self.0, ty.0));
    }

    /// The shape of an array. From `expand` on, every value but a token has one.
    pub fn shape(self) -> Shape {
        self.ty().shape().unwrap_or_else(|| panic!("`{}` is not a static array", self.ty()))
    }

    /// The op that defines the value; none for the argument of a block.
    pub fn producer(self) -> Option<Op> {
        mlir!(mlirValueIsAOpResult(self.0)).then(|| Op(mlir!(mlirOpResultGetOwner(self.0))))
    }

    /// The block in which the value is defined.
    pub fn block(self) -> Option<Block> {
        match self.producer() {
            Some(op) => op.block(),
            None => Some(Block(mlir!(mlirBlockArgumentGetOwner(self.0)))),
        }
    }

    /// The position among its op's results, or among its block's arguments.
    pub fn position(self) -> usize {
        match self.producer() {
            Some(_) => mlir!(mlirOpResultGetResultNumber(self.0)) as usize,
            None => mlir!(mlirBlockArgumentGetArgNumber(self.0)) as usize,
        }
    }

    pub fn is_unused(self) -> bool {
        mlir!(mlirValueGetFirstUse(self.0)).ptr.is_null()
    }

    pub fn uses(self) -> Vec<Use> {
        let mut uses = Vec::new();
        let mut next = mlir!(mlirValueGetFirstUse(self.0));
        while !next.ptr.is_null() {
            let position = mlir!(mlirOpOperandGetOperandNumber(next)) as usize;
            uses.push(Use { op: Op(mlir!(mlirOpOperandGetOwner(next))), position });
            next = mlir!(mlirOpOperandGetNextUse(next));
        }
        uses
    }

    pub fn replace_uses_with(self, other: Value) {
        if self != other {
            mlir!(mlirValueReplaceAllUsesOfWith(self.0, other.0));
        }
    }
}
