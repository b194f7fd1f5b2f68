//! Ops that must happen once, and so run on one device, which hands their results to the others.

use itertools::{Itertools, chain};

use crate::frontend::sharding::{Annotation, Stated};
use crate::ir::grid::Grid;
use crate::ir::ops::{Channel, Groups, OpKind, require};
use crate::ir::{Attr, Cursor, Mapping, Op, Type, Value};
use crate::passes::analysis::shardings::{annotated, rank};
use crate::types::ElementType::I32;
use crate::types::{Result, Sharding};

/// Has the device of an op, or -1 for each.
const DEVICE: &str = "loom.device";

/// Notes where `op` is said to run.
pub fn mark(op: Op, stated: &[Stated]) {
    let device = match stated.first() {
        Some(&Stated::Maximal(device)) => device,
        Some(Stated::Manual) => -1,
        _ => return,
    };
    op.set_attribute(DEVICE, Attr::i64(op.context(), device));
}

/// Leaves `op` to one device, if it has an effect and is marked so, or talks to the host or draws
/// random numbers in code that `is_global`.
pub fn confine(op: Op, is_global: bool) -> Result<()> {
    let marked = op.attribute(DEVICE).and_then(Attr::as_i64);
    op.remove_attribute(DEVICE);
    if marked.is_none() && !is_global {
        return Ok(());
    }
    let kind = OpKind::of(op)?;
    let device = match &kind {
        OpKind::Send(transfer) | OpKind::Recv(transfer) if !transfer.is_host_transfer => None,
        OpKind::Send(_)
        | OpKind::Recv(_)
        | OpKind::Infeed { .. }
        | OpKind::Outfeed { .. }
        | OpKind::Rng(_) => marked.or(Some(0)),
        OpKind::CustomCall(call) if call.has_side_effect => marked,
        _ => None,
    };
    let is_plain = |ty: &Type| ty.is_token() || ty.shape().is_some();
    let Some(device @ 0..) = device.filter(|_| op.result_types().iter().all(is_plain)) else {
        return Ok(());
    };
    let (cursor, devices) = (Cursor::before(op), Grid::of(op)?.partitions);
    require!(device < devices, "it is to run on device {device}, but there are {devices}");

    // Whatever the op needs is gathered by all, before their ways part.
    let whole = |value: Value| match value.ty().element() {
        Some(_) => annotated(cursor, value, &Annotation::closed(Sharding::replicated(rank(value)))),
        None => value,
    };
    if !matches!(kind, OpKind::Rng(_)) {
        op.set_operands(&op.operands().into_iter().map(whole).collect_vec());
    }
    let blank = |inside: Cursor, ty: Type| match ty.shape() {
        Some(shape) => inside.splat(&shape, 0),
        None => inside.apply(OpKind::CreateToken, &[]),
    };
    let others = cursor.region(&[], |inside, _| {
        op.result_types().into_iter().map(|ty| blank(inside, ty)).collect()
    });
    let own = cursor.region(&[], |inside, _| inside.copy(op, &mut Mapping::default()).results());
    let is_chosen = cursor.wrap(cursor.apply(OpKind::PartitionId, &[])).equals(device).convert(I32);
    let results =
        cursor.op_typed(OpKind::Case, &[is_chosen.value], &op.result_types(), &[others, own]);

    let ids = vec![chain([device], (0..devices).filter(|&it| it != device)).collect()];
    let groups =
        Groups { ids, channel: Some(Channel::OF_PARTITIONS), use_global_device_ids: false };
    let kind = OpKind::CollectiveBroadcast { groups, has_dynamic_root: false };
    let shared = |value: Value| match value.ty().is_token() {
        true => value,
        false => {
            whole(cursor.op_typed(kind.clone(), &[whole(value)], &[value.ty()], &[]).result(0))
        }
    };
    op.replace_with(&results.results().into_iter().map(shared).collect_vec());
    Ok(())
}
