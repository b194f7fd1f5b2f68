//! Emits the kernels of a plan for a GPU, whose workspace is the scratch memory of the program.
//!
//! Threads get their work by substitution: the loop variables of a graph are replaced by indices
//! made of the numbers of the block, the thread and the lane. So the algebra of indices sees which
//! accesses are aligned vectors, and what two loops of a thread have in common is one node, which
//! stays in a register.
//!
//! Invariants: every buffer is aligned to the widest access. A block is a whole number of warps, and
//! all its threads reach each barrier and shuffle: one with no work repeats another's, and stores
//! nothing.

mod atomic;
mod copies;
mod kernels;
mod loops;
pub mod parts;
pub mod persistent;
mod product;
mod scan;
mod scatter;
mod share;
mod sort;
mod team;
mod thread;
mod transpose;

use self::kernels::Kernels;
pub use self::kernels::{Step, Summary};
pub use self::thread::private_memory;
use super::schedule::gpu::{Plan, Stage};
use super::schedule::target::GpuTarget;
use crate::ir::{Attr, Block, Cursor};

/// Creates the `gpu.module` that holds a program's kernels, and gives its body.
pub fn module(cursor: Cursor) -> Block {
    let name = [("sym_name", Attr::string(cursor.context(), "kernels"))];
    cursor.create("gpu.module", &[], &[], &name, &[Block::new(&[], cursor.location())]).region(0)
}

/// Defines the kernels of the `plan` for a fusion at `cursor`, which is in a `gpu.module`. Their
/// names start with `name`.
pub fn emit_kernels(
    cursor: Cursor,
    name: &str,
    (plan, fusion): (Plan, Block),
    gpu: GpuTarget,
) -> Summary {
    let mut kernels = Kernels::new(cursor, name, fusion, (plan.graph, plan.workspace), gpu);
    for (stage, nanos) in &plan.stages {
        kernels.timed(*nanos, |kernels| match stage {
            Stage::Serial(nest) => loops::emit_for_one_thread(kernels, nest),
            Stage::Threads { layout, roots, part } => loops::emit(kernels, layout, roots, *part),
            Stage::Transpose(plan) => transpose::emit(kernels, plan),
            Stage::Product(gemm) => product::emit(kernels, gemm),
            Stage::Chain(chain) => product::emit_chain(kernels, chain),
            Stage::Atomic { vars, update, ops, geometry } => {
                scatter::atomically(kernels, *geometry, vars, *update, ops)
            }
            Stage::Owners { vars, in_order, update, geometry } => {
                scatter::by_owners(kernels, *geometry, [vars, in_order], *update)
            }
            Stage::Scan(plan) => scan::by_teams(kernels, plan),
            Stage::SerialScan(plan, geometry) => scan::by_threads(kernels, plan, *geometry),
            Stage::Sort(plan, tiles) => sort::emit(kernels, plan, *tiles),
            Stage::Radix(plan, radix) => sort::by_radix(kernels, plan, *radix),
        });
    }
    kernels.finish(plan.flops)
}
