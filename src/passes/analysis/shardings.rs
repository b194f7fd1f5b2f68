//! Where the passes that partition a program keep their shardings.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codegen::schedule::{parse, print};
use crate::frontend::sharding::Annotation;
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Context, Cursor, Entry, Op, Opcode, Value};
use crate::types::{Axis, Result, Sharding, invalid};

/// On a module: the number of devices that it must be compiled for.
pub const DEVICES: &str = "loom.devices";
/// On a module: with more devices than this it is partitioned only if it has to be.
pub const AVAILABLE_DEVICES: &str = "loom.available_devices";
/// On a module that is to be partitioned, or has been: the whole axes of its meshes.
const MESH_AXES: &str = "loom.mesh_axes";
/// On an argument or a result of the entry: what the program says of it.
pub const ANNOTATION: &str = "loom.annotation";
/// On a module: the shardings of its entry's arguments, and those of its results.
const SETTLED: [&str; 2] = ["loom.argument_shardings", "loom.result_shardings"];
/// On a module: the configuration of each `InspectSharding` call, and its answer.
pub const INSPECTED: &str = "loom.inspected";
/// On an op: the shardings of its results. Those of a loop are also those of its arguments.
const RESULTS: &str = "loom.shardings";
/// On a module that has been partitioned: the type of its entry with whole arrays.
pub const WHOLE_SIGNATURE: &str = "loom.whole_signature";

pub fn write(context: Context, value: &impl Serialize) -> Attr {
    Attr::string(context, print(value))
}

pub fn read<T: DeserializeOwned>(text: Attr) -> Result<T> {
    parse("a sharding", text.as_str().ok_or_else(|| invalid!("a sharding must be a string"))?)
}

pub fn is_sharded(module: Op) -> bool {
    module.attribute(MESH_AXES).is_some()
}

pub fn mesh_axes(module: Op) -> Result<Vec<Vec<Axis>>> {
    module.attribute(MESH_AXES).map_or(Ok(Vec::new()), read)
}

pub fn set_mesh_axes(module: Op, axes: &[Vec<Axis>]) {
    module.set_attribute(MESH_AXES, write(module.context(), &axes));
}

/// `value`, of whose sharding this is said.
pub fn annotated(cursor: Cursor, value: Value, annotation: &Annotation) -> Value {
    let kind = OpKind::Shard(write(cursor.context(), annotation));
    cursor.op_typed(kind, &[value], &[value.ty()], &[]).result(0)
}

/// What the op that gives `value` says of it.
pub fn annotation(value: Value) -> Result<Option<Annotation>> {
    let op = value.producer().filter(|op| op.is(Opcode::Shard));
    op.and_then(|op| op.attribute("annotation")).map(read).transpose()
}

/// A token counts as a scalar.
pub fn rank(value: Value) -> usize {
    value.ty().dims().map_or(0, |dims| dims.len())
}

/// Those of the entry's arguments and of its results.
pub fn of_entry(entry: Entry) -> Result<[Vec<Sharding>; 2]> {
    let side = |name| entry.module().attribute(name).map_or(Ok(Vec::new()), read);
    Ok([side(SETTLED[0])?, side(SETTLED[1])?])
}

pub fn set_of_entry(entry: Entry, sides: &[Vec<Sharding>; 2]) {
    for (name, shardings) in SETTLED.into_iter().zip(sides) {
        entry.module().set_attribute(name, write(entry.function.context(), shardings));
    }
}

pub fn set_of_results(op: Op, shardings: &[Sharding]) {
    match shardings.iter().all(|it| it.axes().next().is_none()) {
        true => op.remove_attribute(RESULTS),
        false => op.set_attribute(RESULTS, write(op.context(), &shardings)),
    }
}

/// The sharding of each value of the entry that is outside the regions of scalars.
pub fn all(entry: Entry, ops: &[Op]) -> Result<FxHashMap<Value, Sharding>> {
    let mut all = FxHashMap::default();
    let mut add = |values: Vec<Value>, shardings: &[Sharding]| {
        for (position, value) in values.into_iter().enumerate() {
            let whole = || Sharding::replicated(rank(value));
            let sharding = shardings.get(position).cloned().unwrap_or_else(whole);
            if sharding.dims.len() != rank(value) {
                return Err(invalid!("the sharding {sharding} does not fit {}", value.ty()));
            }
            all.insert(value, sharding);
        }
        Ok(())
    };
    add(entry.body.arguments(), &of_entry(entry)?[0])?;
    for &op in ops {
        let own: Vec<Sharding> = op.attribute(RESULTS).map_or(Ok(Vec::new()), read)?;
        let carried = op.regions().into_iter().filter(|_| op.is(Opcode::While)).collect_vec();
        carried.iter().try_for_each(|region| add(region.arguments(), &own))?;
        add(op.results(), &own).map_err(|error| op.blame(error))?;
    }
    Ok(all)
}
