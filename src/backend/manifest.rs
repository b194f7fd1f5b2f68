//! Reads all of an artifact but its code from the IR, while the host program is still in loom's ops.

use itertools::Itertools;

use super::labels;
use crate::artifact::{
    Aliasing, ApiVersion, Artifact, CallSite, DeviceLaunch, KernelInfo, Partitioning, Processor,
    Signature, Slot, abi,
};
use crate::codegen::schedule::target::Settings;
use crate::frontend::attributes::{dictionary, tensor};
use crate::ir::buffers::{self, Call, Dispatch, Launch, TRIPS};
use crate::ir::{Attr, Entry, Op, Opcode, Type};
use crate::passes::analysis::fingerprint::DIGEST;
use crate::passes::analysis::routines;
use crate::passes::analysis::shardings::{self, INSPECTED, WHOLE_SIGNATURE};
use crate::passes::analysis::storage::{bytes, host_ops};
use crate::types::{AlignedBytes, Result, Shape, ValueType, invalid};

pub fn read(module: Op, aliasing: Aliasing, constants: AlignedBytes) -> Result<Artifact> {
    let entry = Entry::of(module)?;
    let ops = host_ops(entry.function);
    let launches = ops.iter().filter_map(|&op| Some((op, Launch::of(op)?))).collect_vec();
    let calls = ops.iter().filter_map(|&op| Some((op, Call::of(op)?)));
    let count = |name| module.attribute(name).and_then(Attr::as_i64).unwrap_or(1).max(1) as usize;
    let cpu = Settings::of(module)?.target;
    Ok(Artifact {
        abi_version: abi::VERSION as u32,
        processor: Processor::of_target(cpu.triple, |feature| cpu.has(feature)),
        signature: signature_as(entry, entry.signature())?,
        partitioning: partitioning(entry)?,
        digest: module.attribute(DIGEST).and_then(Attr::as_i64).map(|digest| digest as u64),
        aliasing,
        host_values: host_values(module, entry)?,
        object: Vec::new(),
        device: None,
        constants: constants.into(),
        unchecked_constants: None,
        arena: arena(&ops),
        arena_bytes: entry.body.arguments().last().map_or(0, |&arena| bytes(arena)),
        scratch_bytes: launches.iter().map(|(_, it)| it.scratch_bytes as usize).max().unwrap_or(0),
        call_sites: calls
            .map(|(op, call)| call_site(op, call).map_err(|it| op.blame(it)))
            .try_collect()?,
        kernels: launches.into_iter().map(|(op, launch)| kernel_info(op, launch)).collect(),
        has_open_loop: false,
        replicas: count("mhlo.num_replicas"),
        partitions: count("mhlo.num_partitions"),
    })
}

/// It must be asked before loops are merged into kernels.
pub fn has_open_loop(module: Op) -> bool {
    module.nested().into_iter().any(|op| op.is(Opcode::While) && op.attribute(TRIPS).is_none())
}

/// With whole arrays, if the program is sharded.
pub fn signature(entry: Entry) -> Result<Signature> {
    let whole = entry.module().attribute(WHOLE_SIGNATURE).and_then(Attr::as_type);
    signature_as(entry, whole.unwrap_or(entry.signature()))
}

fn signature_as(entry: Entry, function: Type) -> Result<Signature> {
    let signature = signature_of(function).map_err(|error| entry.function.blame(error))?;
    let [argument_labels, result_labels] = labels::read(entry.module())?;
    Ok(Signature { host_inputs: entry.host_inputs(), argument_labels, result_labels, ..signature })
}

fn partitioning(entry: Entry) -> Result<Option<Partitioning>> {
    if entry.module().attribute(WHOLE_SIGNATURE).is_none() {
        return Ok(None);
    }
    let [arguments, results] = shardings::of_entry(entry)?;
    let inspected = entry.module().attribute(INSPECTED).map_or(Ok(Vec::new()), shardings::read)?;
    Ok(Some(Partitioning { signature: signature(entry)?, arguments, results, inspected }))
}

fn host_values(module: Op, entry: Entry) -> Result<Vec<Vec<u8>>> {
    let arguments = module.attribute(Entry::ARGUMENTS).and_then(Attr::as_array).unwrap_or_default();
    let values = entry.host_inputs().into_iter().filter_map(|position| arguments.get(position));
    values.map(|&value| Ok(tensor(value)?.as_bytes().to_vec())).collect()
}

fn signature_of(function: Type) -> Result<Signature> {
    let (parameters, results) = function.signature().unwrap_or_default();
    let (parameters, results) = (value_types(parameters)?, value_types(results)?);
    Ok(Signature { parameters, results, ..Signature::default() })
}

fn value_types(types: Vec<Type>) -> Result<Vec<ValueType>> {
    types.into_iter().map(Type::value_type).collect()
}

fn arena(ops: &[Op]) -> Vec<(usize, Shape)> {
    let slices = ops.iter().filter(|op| op.is(Opcode::View));
    let slices = slices.filter_map(|&op| Some((buffers::offset(op)?, op.result(0).ty().shape()?)));
    slices.unique().sorted_by_key(|&(offset, _)| offset).collect()
}

fn kernel_info(op: Op, launch: Launch) -> KernelInfo {
    KernelInfo {
        device: device_launch(op, &launch),
        name: launch.kernel,
        summary: launch.summary,
        location: op.location().source(),
        schedule: launch.schedule,
        nanos: launch.nanos as u64,
        trips: trips(op),
        tasks: launch.tasks as u64,
        flops: launch.flops as u64,
        bytes: launch.bytes as u64,
    }
}

/// How often the loops around `op` repeat it, as far as that is known.
fn trips(op: Op) -> Option<u64> {
    let known = op.ancestors().filter_map(|outer| outer.attribute(TRIPS)?.as_i64());
    known.map(|trips| trips as u64).reduce(u64::saturating_mul)
}

fn device_launch(op: Op, launch: &Launch) -> Option<DeviceLaunch> {
    let Launch { buffers, dispatch, scalars, scratch_bytes, .. } = launch;
    let Dispatch { grid, block, shared_bytes } = dispatch.as_ref()?;
    let pointers = buffers.ins.len() + buffers.outs.len() + usize::from(*scratch_bytes > 0);
    Some(DeviceLaunch {
        grid: grid.map(|blocks| blocks as u32),
        block: block.map(|threads| threads as u32),
        parameter_bytes: vec![8; pointers + scalars.len()],
        shared_bytes: *shared_bytes as u32,
        routine: routines::offered(op),
    })
}

fn call_site(op: Op, call: Call) -> Result<CallSite> {
    let api_version = ApiVersion::from_repr(call.api_version as usize).ok_or_else(|| {
        invalid!("`{}` states no calling convention in `api_version`", call.target)
    })?;
    let signature = signature_of(call.signature)?;
    let slots = |leaves: Vec<Option<&Shape>>, layouts: Vec<Vec<i64>>| {
        let mut slots =
            leaves.into_iter().map(|shape| Slot::row_major(shape.cloned())).collect_vec();
        slots.iter_mut().zip(layouts).for_each(|(slot, layout)| slot.layout = layout);
        slots
    };
    let config = call.backend_config;
    Ok(CallSite {
        target: call.target,
        api_version,
        operands: slots(signature.argument_leaves(), call.operand_layouts),
        results: slots(signature.result_leaves(), call.result_layouts),
        returns_tuple: matches!(signature.results[..], [ValueType::Tuple(_)]),
        opaque: config.as_ref().and_then(Attr::as_bytes).unwrap_or_default().to_vec(),
        attributes: dictionary(config.and_then(Attr::as_dictionary).unwrap_or_default())?,
        literal: call.literal.map(tensor).transpose()?,
        location: op.location().source(),
        trips: trips(op),
    })
}
