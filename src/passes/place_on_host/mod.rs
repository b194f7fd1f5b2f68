//! `place-on-host`: decides which values stay in host memory. It runs twice.
//!
//! On tensors it finds the parameters whose values are needed when compiling. Some operands must be
//! constants: a shape, a permutation, a padding. Each is followed backward, through ops, calls,
//! branches and what loops carry unchanged, until it ends in constants, in the *shapes* of arrays,
//! or in parameters. Those parameters are *host inputs*, and the entry and each call list theirs in
//! `loom.host_inputs`.
//!
//! On buffers it moves the scalars that steer a GPU to the host ([`counters`]). The kernels that
//! read one get it [`by_value`].

pub mod by_value;
mod counters;
mod inputs;
mod platform;

use itertools::chain;

use super::analysis::compile_time;
use super::rewrite::functions::Functions;
use crate::ir::{Attr, Block, Entry, Op};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let symbols = module.region(0).ops();
    if symbols.iter().flat_map(|symbol| symbol.regions()).any(has_buffers) {
        return counters::run(module);
    }
    // What the source says of this is not trusted.
    symbols.into_iter().for_each(|symbol| symbol.remove_attribute(Entry::HOST_INPUTS));
    if compile_time::is_involved(module) { mark_host_inputs(module) } else { Ok(()) }
}

/// A loop's buffers are made before it, so the outermost block tells.
fn has_buffers(body: Block) -> bool {
    let results = body.ops().into_iter().flat_map(Op::results);
    chain(body.arguments(), results).any(|value| value.ty().is_memref())
}

fn mark_host_inputs(module: Op) -> Result<()> {
    let functions = Functions::of(module);
    let function = functions.entry()?;
    platform::resolve(module, Entry { function, body: function.region(0) });
    for (op, positions) in inputs::find(function, &functions)? {
        let positions: Vec<i64> = positions.into_iter().map(|position| position as i64).collect();
        op.set_attribute(Entry::HOST_INPUTS, Attr::i64s(module.context(), &positions));
    }
    Ok(())
}
