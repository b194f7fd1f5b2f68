//! Taking tuples apart and putting them together, for the ops that take only their leaves.

use super::OpKind;
use crate::ir::{Cursor, Opcode, Type, Value};

impl Cursor {
    /// The arrays and tokens in `value`, depth first.
    pub fn leaves(self, value: Value) -> Vec<Value> {
        let Some(members) = value.ty().tuple_members() else { return vec![value] };
        let member = |index| match value.producer().filter(|op| op.is(Opcode::Tuple)) {
            Some(tuple) => tuple.operand(index),
            None => self.apply(OpKind::GetTupleElement { index }, &[value]),
        };
        (0..members.len()).flat_map(|index| self.leaves(member(index))).collect()
    }

    /// A value that nests as `tree` does, of the next of `leaves`. There must be enough of them.
    pub fn assemble(self, tree: Type, leaves: &mut impl Iterator<Item = Value>) -> Value {
        let Some(members) = tree.tuple_members() else {
            return leaves.next().expect("there is a value for each leaf");
        };
        let members: Vec<_> =
            members.into_iter().map(|member| self.assemble(member, leaves)).collect();
        let types: Vec<_> = members.iter().map(|member| member.ty()).collect();
        self.op_typed(OpKind::Tuple, &members, &[Type::tuple(self.context(), &types)], &[])
            .result(0)
    }
}
