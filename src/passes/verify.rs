//! `verify-stablehlo`: refuses a module that breaks a constraint of the specification.
//!
//! Invariant: afterwards each op meets its rule; each region is one block that ends in a return;
//! each call finds a function of its type; and no function calls itself, however indirectly.

use indexmap::IndexMap;
use itertools::Itertools;

use super::rewrite::edit::types_of;
use crate::ir::ops::{OpKind, are_compatible, check_type, list, require};
use crate::ir::{Attr, Block, Op, Opcode, Type};
use crate::types::{Result, invalid};

pub fn run(module: Op) -> Result<()> {
    let mut calls = IndexMap::<Op, Vec<Call>>::new();
    for op in module.nested() {
        check_structure(op)
            .map_err(|error| op.blame(error.context(format_args!("`{}`", op.name()))))?;
        let kind = OpKind::of(op)?;
        kind.verify(op)?;
        let callee = match kind {
            OpKind::Call { callee } => callee,
            OpKind::Composite(composite) => composite.decomposition,
            _ => continue,
        };
        let scope = op.ancestors().find(|op| op.is(Opcode::Module)).unwrap_or(module);
        calls.entry(scope).or_default().push(Call { op, callee });
    }
    calls.iter().try_for_each(|(&scope, calls)| check_calls(scope, calls))
}

struct Call {
    op: Op,
    callee: String,
}

fn signature(function: Op) -> (Vec<Type>, Vec<Type>) {
    function
        .attribute("function_type")
        .and_then(Attr::as_type)
        .and_then(Type::signature)
        .unwrap_or_default()
}

fn check_structure(op: Op) -> Result<()> {
    let (regions, symbol) = (op.regions(), op.attribute("sym_name"));
    require!(symbol.as_ref().and_then(Attr::as_str) != Some(""), "its name cannot be empty");
    op.result_types().into_iter().try_for_each(check_type)?;
    for (position, region) in regions.iter().enumerate() {
        require!(region.next().is_none(), "region {position} must be one block, but has several");
        types_of(&region.arguments()).into_iter().try_for_each(check_type)?;
    }
    if op.is(Opcode::Function) {
        let (takes, gives) = signature(op);
        takes.iter().chain(&gives).try_for_each(|&ty| check_type(ty))?;
        for body in regions {
            check_terminator(body, &["func.return", "stablehlo.return"])?;
            let found = types_of(&body.yielded());
            require!(
                are_compatible(&found, &gives),
                "it returns {}, but is declared to return {}",
                list(&found),
                list(&gives)
            );
        }
    } else if op.name().starts_with("stablehlo.") || op.name().starts_with("chlo.") {
        require!(regions.len() == op.region_count(), "a region cannot be empty");
        regions
            .into_iter()
            .try_for_each(|region| check_terminator(region, &["stablehlo.return"]))?;
    }
    Ok(())
}

fn check_terminator(region: Block, names: &[&str]) -> Result<()> {
    let ends_well = region.terminator().is_some_and(|last| names.contains(&last.name()));
    require!(ends_well, "a region must end in `{}`", names[0]);
    Ok(())
}

/// Checks the calls between the functions of the module `scope`.
fn check_calls(scope: Op, calls: &[Call]) -> Result<()> {
    let named =
        |function: Op| Some((function.attribute("sym_name")?.as_str()?.to_owned(), function));
    let functions: IndexMap<String, Op> = scope
        .region(0)
        .ops()
        .into_iter()
        .filter(|op| op.is(Opcode::Function))
        .filter_map(named)
        .collect();
    let position_of: IndexMap<Op, usize> = functions.values().copied().zip(0..).collect();
    let mut callees = vec![Vec::new(); functions.len()];
    for Call { op, callee } in calls {
        let (position, _, &function) = functions
            .get_full(callee)
            .ok_or_else(|| op.blame(invalid!("`{}`: there is no function @{callee}", op.name())))?;
        let ((takes, gives), operands, results) =
            (signature(function), types_of(&op.operands()), op.result_types());
        if takes != operands || gives != results {
            let [used, defined] = [(operands, results), (takes, gives)]
                .map(|(takes, gives)| Type::function(op.context(), &takes, &gives));
            return Err(op.blame(invalid!(
                "`{}`: it has the type {used}, but @{callee} has {defined}",
                op.name()
            )));
        }
        if let Some(&caller) = op.ancestors().find_map(|around| position_of.get(&around)) {
            callees[caller].push((position, *op));
        }
    }
    match find_cycle(&callees) {
        Some((cycle, call)) => {
            let names = cycle.iter().map(|&position| format!("@{}", functions.keys()[position]));
            Err(call
                .blame(invalid!("functions cannot be recursive, but {}", names.format(" calls "))))
        }
        None => Ok(()),
    }
}

/// A chain of functions that ends where it starts, and the call that closes it.
fn find_cycle(callees: &[Vec<(usize, Op)>]) -> Option<(Vec<usize>, Op)> {
    // Each call is followed once, so a function that was left has none pending.
    let mut pending = callees.iter().map(|calls| calls.iter()).collect_vec();
    let mut path = indexmap::IndexSet::new();
    for root in 0..callees.len() {
        path.insert(root);
        while let Some(&caller) = path.last() {
            let Some(&(callee, call)) = pending[caller].next() else {
                path.pop();
                continue;
            };
            if let (start, false) = path.insert_full(callee) {
                return Some((path.iter().skip(start).copied().chain([callee]).collect(), call));
            }
        }
    }
    None
}
