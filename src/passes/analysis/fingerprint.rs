//! Tells equal fusions, which can share a schedule and a kernel.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::buffers::SCHEDULE;
use crate::ir::{Attr, Block, Op, Type, Value};

/// One op, with its operands as the numbers of earlier values.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Line {
    name: String,
    attributes: Vec<(String, Attr)>,
    operands: Vec<usize>,
    /// Of its regions' arguments, and of its results.
    types: Vec<Type>,
}

/// Everything about a fusion or a kernel that its code depends on.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Fingerprint {
    attributes: [Option<Attr>; 2],
    arguments: Vec<Type>,
    lines: Vec<Line>,
}

impl Fingerprint {
    pub fn of(fusion: Op) -> Self {
        let body = fusion.region(0);
        let mut numbers: FxHashMap<Value, usize> = body.arguments().into_iter().zip(0..).collect();
        let line = |op: Op| {
            let operands = op.operands().iter().map(|operand| numbers[operand]).collect();
            let defined = op
                .regions()
                .into_iter()
                .flat_map(Block::arguments)
                .chain(op.results())
                .collect_vec();
            numbers.extend(defined.iter().copied().zip(numbers.len()..));
            let types = defined.into_iter().map(Value::ty).collect();
            Line { name: op.name().into(), attributes: op.attributes(), operands, types }
        };
        Self {
            attributes: ["updates", SCHEDULE].map(|name| fusion.attribute(name)),
            arguments: body.arguments().into_iter().map(Value::ty).collect(),
            lines: fusion.nested().into_iter().map(line).collect(),
        }
    }
}
