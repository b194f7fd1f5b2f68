//! The large constants of an artifact: those that the program holds, and those that it precomputes.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Options, compile};
use crate::artifact::Artifact;
use crate::frontend::Module;
use crate::ir::{Attr, Entry, Op, Opcode, Prelude, buffers};
use crate::passes::analysis::storage::{bytes, host_ops};
use crate::types::{AlignedBytes, Result, invalid};

/// Runs an artifact for the host on these arguments, and leaves its results at offsets in a block.
/// The client lends it, since the compiler knows nothing of the runtime.
pub type Evaluate = fn(Artifact, &[&[u8]], &mut AlignedBytes, &[usize]) -> Result<()>;

pub fn gather(module: Op, evaluate: Evaluate) -> Result<AlignedBytes> {
    let ops = host_ops(Entry::of(module)?.function).into_iter().filter(|op| op.is(Opcode::Data));
    let placed = ops.filter_map(|op| Some((op, buffers::offset(op)?))).unique_by(|it| it.1);
    let placed = placed.map(|(op, start)| (op, start..start + bytes(op.result(0)))).collect_vec();
    let mut data = AlignedBytes::zeroed(placed.iter().map(|it| it.1.end).max().unwrap_or(0))?;

    let prelude = Prelude::find(module);
    let defined = prelude.map(Prelude::defines).unwrap_or_default();
    let results: FxHashMap<Attr, usize> = defined.into_iter().zip(0..).collect();
    let (mut wanted, mut offsets) = (Vec::new(), Vec::new());
    for (op, range) in placed {
        let value = op.attribute("value").expect("a constant has a value");
        if let Some(&result) = results.get(&value) {
            wanted.push(result);
            offsets.push(range.start);
        } else {
            value.write_dense(&mut data[range]).map_err(|error| op.blame(error))?;
        }
    }
    let Some(prelude) = prelude.filter(|_| !wanted.is_empty()) else { return Ok(data) };

    let elements = |constant: Attr| {
        let dense = constant.as_dense().filter(|dense| !dense.is_splat);
        dense.ok_or_else(|| invalid!("a constant of type {} has no data", constant.ty()))
    };
    let arguments: Vec<_> = prelude.takes().into_iter().map(elements).try_collect()?;
    let options = Options { target: Some("cpu:host".into()), ..Options::default() };
    let program = compile(&Module::new(prelude.into_program(&wanted)), &options, evaluate)?;
    evaluate(program, &arguments.iter().map(|it| &*it.bytes).collect_vec(), &mut data, &offsets)?;
    Ok(data)
}
