//! Decides which arrays stay in terms, in a program that states unreduced axes.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::sources;
use crate::ir::ops::OpKind;
use crate::ir::{Op, Opcode, Value};
use crate::passes::analysis::factors::{self, Linearity};
use crate::passes::analysis::storage::is_control_flow;
use crate::types::{Axis, Result, Sharding};

/// Leaves in terms what comes of terms by linear ops, and what is wanted in terms as soon as it is
/// computed. The function's `results` have these shardings.
pub fn spread(
    ops: &[Op],
    found: &mut FxHashMap<Value, Sharding>,
    results: &[Sharding],
) -> Result<()> {
    if found.values().chain(results).all(|it| it.unreduced.is_empty()) {
        return Ok(());
    }
    let inherit = |found: &mut FxHashMap<Value, Sharding>, heir: Value, from: &Sharding| {
        let is_stated = heir.producer().is_none_or(|op| op.is(Opcode::Shard));
        let own = found.get_mut(&heir).filter(|it| !is_stated && it.unreduced.is_empty());
        if let Some(own) =
            own.filter(|own| from.unreduced.iter().all(|it: &Axis| it.is_free_of(own.axes())))
        {
            (own.unreduced, own.reduction) = (from.unreduced.clone(), from.reduction);
        }
    };
    for &op in ops {
        let kind = OpKind::of(op)?;
        for result in op.results() {
            let from = match kind {
                OpKind::While | OpKind::Case => sources(op, result.position()),
                _ => op.operands(),
            };
            for source in from.iter().map(|it| found[it].clone()).collect_vec() {
                if is_control_flow(op) || factors::linearity(op, &kind, source.reduction).is_some()
                {
                    inherit(found, result, &source);
                }
            }
        }
        for region in op.regions().into_iter().filter(|_| op.is(Opcode::While)) {
            izip!(region.arguments(), op.results())
                .for_each(|(own, result)| _ = found.insert(own, found[&result].clone()));
        }
    }
    for &op in ops.iter().rev() {
        let wanted = match op.results()[..] {
            [] if op.is(Opcode::Return) => izip!(op.operands(), results.to_vec()).collect_vec(),
            [result] => {
                let operands =
                    match factors::linearity(op, &OpKind::of(op)?, found[&result].reduction) {
                        Some(Linearity::Jointly(operands)) if operands.len() == 1 => operands,
                        _ => Vec::from_iter(op.is(Opcode::Shard).then_some(0)),
                    };
                operands.into_iter().map(|at| (op.operand(at), found[&result].clone())).collect()
            }
            _ => Vec::new(),
        };
        for (operand, sharding) in wanted.into_iter().filter(|(it, _)| it.uses().len() == 1) {
            if operand.producer().is_some_and(|it| !is_control_flow(it)) {
                inherit(found, operand, &sharding);
            }
        }
    }
    Ok(())
}
