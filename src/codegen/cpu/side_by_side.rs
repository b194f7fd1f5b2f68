//! A kernel that does the tasks of several others, so that they share one fork and join.
//!
//! Each range of its tasks stands for the same fraction of each member's. So a thread still does
//! the part of every array that it would have done, and finds that in its cache.

use super::kernel_function;
use crate::codegen::emit::{Emitter, Features, Pointer};
use crate::ir::{Attr, Cursor};
use crate::types::ElementType::I64;

pub struct Member {
    pub kernel: String,
    pub tasks: i64,
    /// The position of each of its buffers among those of the whole.
    pub buffers: Vec<usize>,
}

/// Defines the kernel, which has as many tasks as its members together.
pub fn define(cursor: Cursor, name: &str, members: &[Member]) {
    let entry = kernel_function(cursor, name).region(0);
    let emitter = Emitter::new(Cursor::at_end(entry, cursor.location()), Features::default());
    let (total, count) = (members.iter().map(|it| it.tasks).sum::<i64>(), members.len() as i64);
    let longest = members.iter().map(|it| it.buffers.len()).max().unwrap_or(0);
    let (all, list) =
        (Pointer::new(&emitter, entry.argument(0)), Pointer::on_stack(&emitter, I64, longest));
    for (later, member) in (0..count).rev().zip(members) {
        // Members of one task each are spread evenly.
        let own = |at| {
            (emitter.wrap(entry.argument(at), I64, 1) * member.tasks + later * total / count)
                / total
        };
        let (begin, end) = (own(2), own(3));
        begin.lt(end).when(|| {
            for (own, &whole) in member.buffers.iter().enumerate() {
                list.plus(own as i64, I64).store(all.plus(whole as i64, I64).load(I64, 1));
            }
            let operands = [list.value(), entry.argument(1), begin.value(), end.value()];
            let callee = [("callee", Attr::symbol(cursor.context(), &member.kernel))];
            emitter.cursor().create("func.call", &operands, &[], &callee, &[]);
        });
    }
    emitter.cursor().create("func.return", &[], &[], &[], &[]);
}
