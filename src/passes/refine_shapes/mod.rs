//! `refine-shapes`: makes every shape static, given the arguments in `loom.arguments`.
//!
//! Calls are inlined, and then one walk in program order does three things to each op: it becomes
//! its static form if it takes sizes as operands, its shape rule gives it its types, and it is
//! computed if it is small and its operands are known.
//!
//! Invariant: when an op is met its operands are static, and it is verified with them, since the
//! verifier saw only unknown dimensions.

mod custom_calls;
mod entry;
mod known;
mod static_forms;

use itertools::izip;

use super::analysis::compile_time::{gives_dynamic, is_invariant, is_involved, needed_by};
use super::rewrite::edit::types_of;
use super::rewrite::functions::Functions;
use super::rewrite::sweep::sweep;
use crate::ir::ops::{OpKind, are_compatible, check_type, list, require};
use crate::ir::{Block, Cursor, Entry, Op, Opcode, Value};
use crate::types::{Result, unsupported};
use known::Known;
pub use known::can_compute;

pub fn run(module: Op) -> Result<()> {
    if !is_involved(module) {
        return Ok(());
    }
    let functions = Functions::of(module);
    let function = functions.inlined_entry()?;
    let entry = Entry { function, body: function.region(0) };
    entry::bind_arguments(module, entry).map_err(|error| function.blame(error))?;
    let mut refiner = Refiner { functions: &functions, known: Known::default() };
    refiner.refine_block(entry.body)?;
    refiner.known.erase_unused(function);
    entry::retype(entry).map_err(|error| function.blame(error))?;
    functions.prune(function)
}

struct Refiner<'a> {
    functions: &'a Functions,
    known: Known,
}

impl Refiner<'_> {
    fn refine_block(&mut self, block: Block) -> Result<()> {
        sweep(block, |op| self.refine(op).map_err(|error| op.blame(error)))
    }

    fn refine(&mut self, op: Op) -> Result<()> {
        let kind = OpKind::of(op)?;
        if let Some(results) = self.replacement(op, &kind)? {
            let (found, declared) = (types_of(&results), op.result_types());
            require!(
                are_compatible(&found, &declared),
                "`{}` gives {}, but is declared to give {}",
                op.name(),
                list(&found),
                list(&declared)
            );
            op.replace_with(&results);
            return Ok(());
        }
        if matches!(kind, OpKind::While | OpKind::AsyncStart) {
            self.enter_regions(op, &kind);
        }
        op.regions().into_iter().try_for_each(|region| self.refine_block(region))?;
        settle_types(op, &kind)?;
        self.known.learn(op, &kind);
        Ok(())
    }

    /// The values that take the place of `op`. The ops that give them are refined next.
    fn replacement(&self, op: Op, kind: &OpKind) -> Result<Option<Vec<Value>>> {
        if needed_by(op, kind)?.into_iter().any(|value| self.known.integers(value).is_none()) {
            return Err(unsupported!(
                "`{}` needs an operand at compile time, but it cannot be computed then",
                op.name()
            ));
        }
        Ok(match kind {
            OpKind::Case | OpKind::If => {
                self.taken_branch(op).map(|branch| Cursor::before(op).inline(branch, &[]))
            }
            &OpKind::GetTupleElement { index } => {
                let tuple = op.operand(0).producer().filter(|tuple| tuple.is(Opcode::Tuple));
                tuple.map(|tuple| vec![tuple.operand(index)])
            }
            OpKind::CustomCall(call) => {
                custom_calls::replacement(op, call, &self.known, self.functions)?
            }
            _ => static_forms::replacement(op, kind, &self.known)?.map(|result| vec![result]),
        })
    }

    /// The others may be for other platforms, or for other shapes, and so must not be looked at.
    fn taken_branch(&self, op: Op) -> Option<Block> {
        let (selector, branches) = (*self.known.integers(op.operand(0))?.first()?, op.regions());
        let index = if op.is(Opcode::If) { i64::from(selector == 0) } else { selector };
        usize::try_from(index)
            .ok()
            .and_then(|index| branches.get(index))
            .or(branches.last())
            .copied()
    }

    /// Gives the arguments of regions that take the op's operands what is known of those.
    fn enter_regions(&mut self, op: Op, kind: &OpKind) {
        for (position, operand) in op.operands().into_iter().enumerate() {
            let arguments = op.regions().into_iter().map(|region| region.argument(position));
            let arguments: Vec<Value> = arguments.collect();
            for argument in arguments.iter().filter(|argument| argument.ty().is_dynamic()) {
                argument.set_type(operand.ty());
            }
            if *kind == OpKind::While
                && self.known.has(operand)
                && is_invariant(op, position, self.functions)
            {
                arguments.into_iter().for_each(|argument| self.known.share(operand, argument));
                self.known.share(operand, op.result(position));
            }
        }
    }
}

/// Checks `op`, and gives its results the dimensions that their types leave open.
fn settle_types(op: Op, kind: &OpKind) -> Result<()> {
    kind.verify(op)?;
    if !gives_dynamic(op) {
        return Ok(());
    }
    let inferred = kind.infer(op.context(), &op.operands(), &op.regions(), &op.result_types())?;
    for (result, ty) in izip!(op.results(), inferred).filter(|(result, _)| result.ty().is_dynamic())
    {
        if ty.is_dynamic() {
            return Err(unsupported!(
                "`{}` gives `{ty}`, and nothing settles its shape",
                op.name()
            ));
        }
        check_type(ty)?;
        result.set_type(ty);
    }
    Ok(())
}
