//! Drops Shardy's annotations, which mean nothing to a program that is not partitioned.

use itertools::{Itertools, chain};

use super::mesh;
use crate::ir::{Attr, Cursor, Op, Pass, Value};
use crate::types::{Result, unsupported};

pub const DROP_SHARDING: Pass =
    Pass { name: "drop-sharding", summary: "Drop the ops and attributes of `sdy`", run };

fn is_sharding(name: &str) -> bool {
    name.starts_with("sdy.")
}

fn run(module: Op) -> Result<()> {
    let ops = chain([module], module.nested()).collect_vec();
    mesh::list_groups(&ops)?;
    // Inner ops first, so that a region is clean by the time that it is inlined.
    for op in ops.into_iter().rev() {
        match op.name() {
            "sdy.return" => {}
            "sdy.manual_computation" | "sdy.named_computation" => inline(op)?,
            name if is_sharding(name) => replace(op, &op.operands()[..op.result_count()])?,
            _ => drop_attributes(op),
        }
    }
    Ok(())
}

fn inline(op: Op) -> Result<()> {
    let (body, inputs) = (op.region(0), op.operands());
    ensure_whole(op, &body.arguments(), &inputs)?;
    replace(op, &Cursor::before(op).inline(body, &inputs))
}

fn replace(op: Op, values: &[Value]) -> Result<()> {
    ensure_whole(op, values, &op.results())?;
    op.replace_with(values);
    Ok(())
}

fn ensure_whole(op: Op, shards: &[Value], wholes: &[Value]) -> Result<()> {
    let types = |values: &[Value]| values.iter().map(|value| value.ty()).collect_vec();
    let (shards, wholes) = (types(shards), types(wholes));
    if shards == wholes {
        return Ok(());
    }
    Err(op.blame(unsupported!(
        "`{}` splits {wholes:?} into shards of {shards:?}, but hloom does not partition programs; \
         export it for a mesh of one device",
        op.name()
    )))
}

fn drop_attributes(op: Op) {
    for (name, value) in op.attributes() {
        if is_sharding(&name) {
            op.remove_attribute(&name);
        } else if let ("arg_attrs" | "res_attrs", Some(each)) = (name.as_str(), value.as_array()) {
            let kept = each.into_iter().map(without_sharding).collect_vec();
            op.set_attribute(&name, Attr::array(op.context(), &kept));
        }
    }
}

fn without_sharding(dictionary: Attr) -> Attr {
    let mut entries = dictionary.as_dictionary().unwrap_or_default();
    entries.retain(|(name, _)| !is_sharding(name));
    Attr::dictionary(dictionary.context(), &entries)
}
