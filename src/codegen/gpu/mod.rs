//! GPU kernels. A fusion becomes one launch or several, which talk through scratch memory.
//!
//! Threads get their work by substitution: the loop variables of a graph are replaced by indices
//! made of the numbers of the block, the thread and the lane. So the algebra of indices sees which
//! accesses are aligned vectors, and what two loops of a thread have in common is one node, which
//! stays in a register.
//!
//! Invariants: every buffer is aligned to [`VECTOR_BYTES`]. A block is a whole number of warps, and
//! all its threads reach each barrier and shuffle: one with no work repeats another's, and stores
//! nothing.

mod atomic;
mod kernels;
mod layout;
mod loops;
pub mod parts;
pub mod persistent;
mod product;
mod scan;
mod scatter;
mod share;
mod sort;
mod stages;
mod team;
mod thread;
mod transpose;

use self::kernels::Kernels;
pub use self::kernels::{Geometry, Step, Summary};
pub use self::product::allows_tf32;
pub use self::thread::private_memory;
use super::Usage;
use super::graph::Expr;
use super::graph::scalarize::{AlongAxis, Scalarizer};
use super::schedule::target::{GpuTarget, Settings};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Block, Cursor};
use crate::types::{Result, invalid};

/// The widest access of one thread.
const VECTOR_BYTES: usize = 16;

/// Creates the `gpu.module` that holds a program's kernels, and gives its body.
pub fn module(cursor: Cursor) -> Block {
    let name = [("sym_name", Attr::string(cursor.context(), "kernels"))];
    cursor.create("gpu.module", &[], &[], &name, &[Block::new(&[], cursor.location())]).region(0)
}

/// Defines the kernels for the region of a fusion at `cursor`, which is in a `gpu.module`. Their
/// names start with `name`.
pub fn emit_kernels(
    cursor: Cursor,
    name: &str,
    body: Block,
    usage: Usage,
    device: (GpuTarget, &Settings),
) -> Result<Summary> {
    emit_for_block(cursor, name, body, usage, device, None)
}

/// The same, with so many threads in each `block` if that is given.
fn emit_for_block(
    cursor: Cursor,
    name: &str,
    body: Block,
    usage: Usage,
    (gpu, settings): (GpuTarget, &Settings),
    block: Option<i64>,
) -> Result<Summary> {
    let mut scalarizer = Scalarizer::new(body);
    let root = scalarizer.root();
    let kernels = |graph| Kernels::new(cursor, name, body, graph, gpu, settings).with_block(block);

    if let Some(along_axis) = AlongAxis::read(&mut scalarizer)? {
        let mut kernels = kernels(scalarizer.graph);
        match &along_axis {
            AlongAxis::Scan(scan) => scan::emit(&mut kernels, scan),
            AlongAxis::Sort(sort) => sort::emit(&mut kernels, sort)?,
        }
        return Ok(kernels.finish(along_axis.count()));
    }

    let nest = scalarizer.nest(usage.is_in_place)?;
    let mut graph = scalarizer.graph;
    let nest = graph.fit_loops(nest);
    if graph.reachable(&nest.roots).iter().any(|&node| matches!(graph.expr(node), Expr::Row(..))) {
        return Err(invalid!("a fusion for a GPU cannot keep rows with `loom.pack`"));
    }
    let flops = graph.flops(&nest);
    let mut kernels = kernels(graph);
    match root.map(OpKind::of).transpose()? {
        _ if nest.roots.is_empty() => {}
        _ if block == Some(1) => loops::emit_for_one_thread(&mut kernels, &nest),
        Some(OpKind::Scatter(op)) => scatter::emit(&mut kernels, nest, op.unique_indices),
        _ if block.is_none() && product::emit(&mut kernels, &nest, body, usage) => {}
        _ => stages::emit(&mut kernels, nest),
    }
    Ok(kernels.finish(flops))
}
