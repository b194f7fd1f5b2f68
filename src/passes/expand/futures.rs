//! Runs each asynchronous op where it starts. A future becomes the tuple of its values.

use crate::ir::ops::OpKind;
use crate::ir::{Block, Cursor, Op, Opcode, Type};
use crate::types::Result;

pub fn resolve(entry: Op) -> Result<()> {
    let ops = entry.nested();
    let arguments = ops.iter().flat_map(|op| op.regions()).flat_map(Block::arguments);
    for value in arguments.chain(ops.iter().flat_map(|op| op.results())) {
        value.set_type(without_futures(value.ty()));
    }
    for op in ops {
        let cursor = Cursor::before(op);
        if op.is(Opcode::AsyncStart) {
            let values = cursor.inline(op.region(0), &op.operands());
            op.replace_with(&cursor.op(OpKind::Tuple, &values, &[])?.results());
        } else if op.is(Opcode::AsyncDone) {
            let member = |index| cursor.apply(OpKind::GetTupleElement { index }, &op.operands());
            op.replace_with(&(0..op.result_count()).map(member).collect::<Vec<_>>());
        }
    }
    Ok(())
}

fn without_futures(ty: Type) -> Type {
    let Some(members) = ty.future_members().or_else(|| ty.tuple_members()) else { return ty };
    Type::tuple(ty.context(), &members.into_iter().map(without_futures).collect::<Vec<_>>())
}
