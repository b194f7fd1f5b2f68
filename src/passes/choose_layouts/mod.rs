//! Puts the operands of products and long reductions in the form that their kernels read best.
//!
//! A product's kernel packs its right operand itself, block by block, and broadcasts its left
//! operand from where it lies. What is left for this pass is whatever must be an op of its own:
//! work on the left operand, which would be repeated for each column, and work that a loop should
//! not repeat.

mod gpu_products;
mod nibbles;
mod phases;
mod products;
mod reductions;

use rustc_hash::FxHashSet;

use super::analysis::wide::{self, Region};
use crate::codegen::schedule::target::Settings;
use crate::ir::ops::OpKind;
use crate::ir::{Entry, Op};
use crate::types::Result;

pub fn run(module: Op) -> Result<()> {
    let settings = Settings::of(module)?;
    if !settings.optimize {
        return Ok(());
    }
    let (machine, function) = (&settings.machine, Entry::of(module)?.function);
    for op in function.nested() {
        if let OpKind::Convolution(convolution) = OpKind::of(op)?
            && let Some(sum) = phases::by_phases(op, &convolution)
        {
            op.replace_with(&[sum]);
        }
    }
    // A library would have all of a chain's wide values stored for it.
    let mut in_chains = FxHashSet::default();
    for block in wide::blocks(function).into_iter().filter(|_| settings.gpu.is_some()) {
        for Region { wide, sinks } in Region::all_in(block, machine)? {
            in_chains
                .extend(wide.iter().filter_map(|value| value.producer()).chain(sinks.into_keys()));
        }
    }
    for op in function.nested() {
        if op.is_erased() || in_chains.contains(&op) {
            continue;
        }
        match (OpKind::of(op)?, settings.gpu) {
            (OpKind::DotGeneral(dot), None) => products::dot(op, dot, machine),
            (OpKind::Convolution(convolution), None) => {
                products::convolution(op, convolution, machine)
            }
            (OpKind::Concatenate { axis }, None) => nibbles::stack_halves(op, axis),
            (OpKind::Reduce { axes }, None) => reductions::widen_columns(op, &axes, machine)?,
            (kind @ OpKind::DotGeneral(_), Some(gpu)) => gpu_products::dot(op, kind, gpu, machine),
            (OpKind::Convolution(kind), Some(gpu)) => {
                gpu_products::convolution(op, kind, gpu, machine)
            }
            _ => {}
        }
    }
    Ok(())
}
