//! Chooses the entry, and inlines every call and composite into it.
//!
//! Invariant: the size of the outcome is known, and bounded, before the first call is inlined.

use std::collections::hash_map::Entry;
use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::top_k;
use crate::ir::ops::{Composite, Elementwise, MathFunction, OpKind};
use crate::ir::{Block, Cursor, Op, Value};
use crate::passes::sweep::sweep;
use crate::types::{Result, invalid, unsupported};

/// A few lines of nested calls can stand for billions of ops.
const MAX_OPS: usize = 4_000_000;
/// Passes recurse into regions, on stacks of ordinary size.
const MAX_NESTING: usize = 100;

/// Leaves the entry as the only op of `module`, with no calls in it.
pub fn into_entry(module: Op) -> Result<Op> {
    let members: Vec<Op> = module.regions().into_iter().flat_map(Block::ops).collect();
    let functions = Functions::among(&members);
    let entry = functions.entry(module).map_err(|error| module.blame(error))?;
    functions.bound_growth(entry)?;
    functions.inline_within(entry.region(0))?;
    for member in members.into_iter().filter(|&member| member != entry) {
        if member.is_unused() {
            member.erase();
        }
    }
    Ok(entry)
}

/// The functions of a module, by name.
struct Functions(FxHashMap<String, Op>);

/// What a function comes to once its calls are inlined.
#[derive(Clone, Copy, Default)]
struct Extent {
    ops: usize,
    nesting: usize,
}

impl Functions {
    fn among(members: &[Op]) -> Self {
        let named = |op: &Op| Some((op.attribute("sym_name")?.as_str()?.to_owned(), *op));
        Self(members.iter().filter(|op| op.is("func.func")).filter_map(named).collect())
    }

    fn get(&self, name: &str) -> Result<Op> {
        match self.0.get(name) {
            None => Err(invalid!("the module has no function @{name}")),
            Some(function) if function.regions().is_empty() => {
                Err(function.blame(invalid!("function @{name} is declared, but has no body")))
            }
            Some(function) if function.region(0).next().is_some() => {
                Err(function.blame(invalid!("function @{name} has more than one block")))
            }
            Some(&function) => Ok(function),
        }
    }

    fn entry(&self, module: Op) -> Result<Op> {
        if let Some(name) = module.attribute("loom.entry") {
            let name = name.as_symbol().or(name.as_str());
            return self.get(name.ok_or_else(|| invalid!("`loom.entry` must name a function"))?);
        }
        match (self.0.len(), self.0.keys().next()) {
            (0, _) => Err(invalid!("the module has no function to run")),
            (1, Some(name)) => self.get(name),
            _ => self.get("main"),
        }
    }

    /// The function that `op` stands for or applies, if any.
    fn callee(&self, op: Op) -> Result<Option<Op>> {
        if !["func.call", "stablehlo.composite", "stablehlo.custom_call"].contains(&op.name()) {
            return Ok(None);
        }
        let name = match OpKind::of(op)? {
            OpKind::Call { callee } => Some(callee),
            OpKind::Composite(composite) => Some(composite.decomposition),
            OpKind::CustomCall(call) if call.target == top_k::APPROXIMATE => {
                call.called_computations.first().cloned()
            }
            _ => None,
        };
        name.map(|name| self.get(&name).map_err(|error| op.blame(error))).transpose()
    }

    /// Refuses recursion, and a program that would be too large or too deep.
    fn bound_growth(&self, entry: Op) -> Result<()> {
        // A function maps to `None` while the functions that it calls are being measured.
        let mut extents: FxHashMap<Op, Option<Extent>> = FxHashMap::default();
        let mut pending = vec![(entry, false)];
        while let Some((function, callees_are_measured)) = pending.pop() {
            if callees_are_measured {
                let extent = self.measure(function, &extents)?;
                extents.insert(function, Some(extent));
            } else if let Entry::Vacant(unseen) = extents.entry(function) {
                unseen.insert(None);
                pending.push((function, true));
                for op in function.nested() {
                    let Some(callee) = self.callee(op)? else { continue };
                    if let Some(None) = extents.get(&callee) {
                        return Err(op.blame(unsupported!("recursive calls are not supported")));
                    }
                    pending.push((callee, false));
                }
            }
        }
        Ok(())
    }

    fn measure(&self, function: Op, extents: &FxHashMap<Op, Option<Extent>>) -> Result<Extent> {
        let mut total = Extent::default();
        for op in function.nested() {
            let inlined = self.callee(op)?.and_then(|callee| extents[&callee]).unwrap_or_default();
            let nesting = op.ancestors().skip(1).take_while(|&outer| outer != function).count();
            total.ops += 1 + inlined.ops;
            total.nesting = total.nesting.max(nesting + inlined.nesting);
            if total.ops > MAX_OPS {
                let error =
                    unsupported!("with its calls inlined, the program has over {MAX_OPS} ops");
                return Err(op.blame(error));
            }
            if total.nesting > MAX_NESTING {
                return Err(op.blame(unsupported!("regions are nested over {MAX_NESTING} deep")));
            }
        }
        Ok(total)
    }

    fn inline_within(&self, block: Block) -> Result<()> {
        sweep(block, |op| {
            let Some(callee) = self.callee(op)? else {
                return op.regions().into_iter().try_for_each(|region| self.inline_within(region));
            };
            let (cursor, body) = (Cursor::before(op), callee.region(0));
            let results = match OpKind::of(op)? {
                OpKind::CustomCall(call) => {
                    top_k::approximate(cursor, op, &call, body).map_err(|error| op.blame(error))?
                }
                OpKind::Composite(composite) => as_chlo(cursor, op, &composite)
                    .unwrap_or_else(|| cursor.inline(body, &op.operands())),
                _ => cursor.inline(body, &op.operands()),
            };
            op.replace_with(&results);
            Ok(())
        })
    }
}

/// The op that a composite `chlo.NAME` wraps, which is faster and more exact than its decomposition.
fn as_chlo(cursor: Cursor, op: Op, composite: &Composite) -> Option<Vec<Value>> {
    let kind = match composite.name.strip_prefix("chlo.")? {
        "top_k" => OpKind::TopK { k: composite.attributes?.get("k")?.as_i64()? },
        name => OpKind::Elementwise(Elementwise::Math(MathFunction::from_str(name).ok()?)),
    };
    let direct = cursor.op(kind, &op.operands(), &[]).ok()?;
    if direct.result_types() != op.result_types() {
        direct.erase();
        return None;
    }
    Some(direct.results())
}
