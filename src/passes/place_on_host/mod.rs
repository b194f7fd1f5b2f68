//! `place-on-host`: finds the parameters whose values are needed when compiling.
//!
//! Some operands must be constants: a shape, a permutation, a padding. Each is followed backward,
//! through ops, calls, branches and what loops carry unchanged, until it ends in constants, in the
//! *shapes* of arrays, or in parameters. Those parameters are *host inputs*, and the entry and each
//! call list theirs in `loom.host_inputs`.
//!
//! What else the host keeps, the scalars that steer a GPU, is decided later and on buffers, by
//! [`counters`] and [`by_value`].

pub mod by_value;
pub mod counters;
mod inputs;
mod platform;

use super::compile_time;
use super::functions::Functions;
use crate::ir::{Attr, Block, Entry, Op};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    // What the source says of this is not trusted.
    module
        .regions()
        .into_iter()
        .flat_map(Block::ops)
        .for_each(|op| op.remove_attribute(Entry::HOST_INPUTS));
    if !compile_time::is_involved(module) {
        return Ok(());
    }
    let functions = Functions::of(module);
    let function = functions.entry()?;
    platform::resolve(module, Entry { function, body: function.region(0) });
    for (op, positions) in inputs::find(function, &functions)? {
        let positions: Vec<i64> = positions.into_iter().map(|position| position as i64).collect();
        op.set_attribute(Entry::HOST_INPUTS, Attr::i64s(module.context(), &positions));
    }
    Ok(())
}
