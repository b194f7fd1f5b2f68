//! Tells equal fusions, which can share a schedule and a kernel, and equal programs.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::buffers::SCHEDULE;
use crate::ir::{Attr, Block, Op, Type, Value};

/// On a module with collectives: a number that is the same in all processes that run it.
pub const DIGEST: &str = "loom.digest";

/// Larger constants are left out of it, to save the time.
const LARGEST_DIGESTED_BYTES: usize = 256;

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

    /// A hash that holds beyond this process. What a handler is configured with may be an address
    /// there, and does not count.
    pub fn digest(&self) -> u64 {
        let counts = |(name, value): &&(String, Attr)| {
            let is_small = value.ty().shape().is_none_or(|it| it.bytes() <= LARGEST_DIGESTED_BYTES);
            is_small && !name.ends_with("backend_config")
        };
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.arguments.iter().join(",").as_bytes());
        for Line { name, attributes, operands, types } in &self.lines {
            let attributes = attributes.iter().filter(counts).map(|(_, value)| value).format(",");
            hasher.update(
                format!("{name}{operands:?}{attributes}{}", types.iter().format(",")).as_bytes(),
            );
        }
        u64::from_le_bytes(
            *hasher.finalize().as_bytes().first_chunk().expect("a hash has 32 bytes"),
        )
    }
}
