//! The functions of a module: which is the entry, which each op calls, and their inlining.
//!
//! Invariant: the size of the outcome is known, and bounded, before the first call is inlined.

use std::collections::hash_map::Entry;
use std::str::FromStr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::edit::types_of;
use super::sweep::sweep;
use crate::ir::ops::{Composite, Elementwise, MathFunction, OpKind};
use crate::ir::{Block, Cursor, Op, Opcode, Value};
use crate::types::{Result, invalid, unsupported};

/// A few lines of nested calls can stand for billions of ops.
const MAX_OPS: usize = 4_000_000;
/// Passes recurse into regions, on stacks of ordinary size.
const MAX_NESTING: usize = 100;

/// The custom calls that apply their first called computation, and that the compiler expands.
const APPLYING_TARGETS: [&str; 3] =
    [APPROXIMATE_TOP_K, DYNAMIC_APPROXIMATE_TOP_K, DYNAMIC_REDUCE_WINDOW];
pub const APPROXIMATE_TOP_K: &str = "ApproxTopK";
pub const DYNAMIC_APPROXIMATE_TOP_K: &str = "stablehlo.dynamic_approx_top_k";
pub const DYNAMIC_REDUCE_WINDOW: &str = "stablehlo.dynamic_reduce_window";

/// The functions of a module, by name.
pub struct Functions {
    module: Op,
    named: FxHashMap<String, Op>,
}

/// What a function comes to once its calls are inlined.
#[derive(Clone, Copy, Default)]
struct Extent {
    ops: usize,
    nesting: usize,
    /// The longest chain of calls.
    depth: usize,
}

impl Functions {
    pub fn of(module: Op) -> Self {
        let named = |op: Op| Some((op.attribute("sym_name")?.as_str()?.to_owned(), op));
        let members = module.regions().into_iter().flat_map(Block::ops);
        Self {
            module,
            named: members.filter(|op| op.is(Opcode::Function)).filter_map(named).collect(),
        }
    }

    fn get(&self, name: &str) -> Result<Op> {
        match self.named.get(name) {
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

    pub fn entry(&self) -> Result<Op> {
        self.choose_entry().map_err(|error| self.module.blame(error))
    }

    fn choose_entry(&self) -> Result<Op> {
        if let Some(name) = self.module.attribute("loom.entry") {
            let name = name.as_symbol().or(name.as_str());
            return self.get(name.ok_or_else(|| invalid!("`loom.entry` must name a function"))?);
        }
        match (self.named.len(), self.named.keys().next()) {
            (0, _) => Err(invalid!("the module has no function to run")),
            (1, Some(name)) => self.get(name),
            _ => self.get("main"),
        }
    }

    /// The function that `op` stands for or applies, if any.
    pub fn callee(&self, op: Op) -> Result<Option<Op>> {
        if !matches!(op.opcode(), Opcode::Call | Opcode::Composite | Opcode::CustomCall) {
            return Ok(None);
        }
        let name = match OpKind::of(op)? {
            OpKind::Call { callee } => Some(callee),
            OpKind::Composite(composite) => Some(composite.decomposition),
            OpKind::CustomCall(call) if APPLYING_TARGETS.contains(&call.target.as_str()) => {
                call.called_computations.first().cloned()
            }
            _ => None,
        };
        name.map(|name| self.get(&name).map_err(|error| op.blame(error))).transpose()
    }

    /// Refuses recursion, and a program that would be too large or too deep. Gives the length of the
    /// longest chain of calls.
    pub fn bound_growth(&self, entry: Op) -> Result<usize> {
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
        Ok(extents[&entry].unwrap_or_default().depth)
    }

    fn measure(&self, function: Op, extents: &FxHashMap<Op, Option<Extent>>) -> Result<Extent> {
        let mut total = Extent::default();
        for op in function.nested() {
            let inlined = self.callee(op)?.and_then(|callee| extents[&callee]).unwrap_or_default();
            let nesting = op.ancestors().skip(1).take_while(|&outer| outer != function).count();
            total.ops += 1 + inlined.ops;
            total.nesting = total.nesting.max(nesting + inlined.nesting);
            total.depth = total.depth.max(1 + inlined.depth);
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

    /// The entry, with every call and composite in it inlined.
    pub fn inlined_entry(&self) -> Result<Op> {
        let entry = self.entry()?;
        self.bound_growth(entry)?;
        self.inline_within(entry.region(0))?;
        Ok(entry)
    }

    /// A region that does what `function` does, and has no calls.
    pub fn region_of(&self, cursor: Cursor, function: Op) -> Result<Block> {
        let body = function.region(0);
        let region = cursor
            .region(&types_of(&body.arguments()), |inner, arguments| inner.inline(body, arguments));
        self.inline_within(region)?;
        Ok(region)
    }

    fn inline_within(&self, block: Block) -> Result<()> {
        sweep(block, |op| {
            let Some(callee) = self.callee(op)?.filter(|_| !op.is(Opcode::CustomCall)) else {
                return op.regions().into_iter().try_for_each(|region| self.inline_within(region));
            };
            let cursor = Cursor::before(op);
            let direct = match OpKind::of(op)? {
                OpKind::Composite(composite) => as_chlo(cursor, op, &composite),
                _ => None,
            };
            op.replace_with(
                &direct.unwrap_or_else(|| cursor.inline(callee.region(0), &op.operands())),
            );
            Ok(())
        })
    }

    /// Erases all of the module but `entry` and the functions that it still needs.
    pub fn prune(self, entry: Op) -> Result<()> {
        let (mut needed, mut pending) = (FxHashSet::from_iter([entry]), vec![entry]);
        while let Some(function) = pending.pop() {
            for op in function.nested() {
                pending.extend(self.callee(op)?.filter(|&callee| needed.insert(callee)));
            }
        }
        let members = self.module.regions().into_iter().flat_map(Block::ops);
        members.filter(|member| !needed.contains(member) && member.is_unused()).for_each(Op::erase);
        Ok(())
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
