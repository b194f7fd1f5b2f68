//! Reads the attributes of loops, calls and communication.

use itertools::Itertools;

use super::fields::{self, Fields};
use crate::ir::ops::*;
use crate::ir::{Attr, Op};
use crate::types::{Result, invalid};

pub fn carry_scan(op: Op) -> Result<CarryScan> {
    let a = &Fields::Op(op);
    let input_count = a.axes("operandSegmentSizes")?.first().copied().unwrap_or(0);
    let (carries, results) = (op.operand_count().saturating_sub(input_count), op.result_count());
    require!(carries <= results, "it has {carries} carries, but only {results} results");
    Ok(CarryScan {
        axis: a.natural("dimension")?,
        input_count,
        output_count: results - carries,
        length: a.optional_integer("scan_dim_size")?,
        reverse: a.flag("is_reverse")?,
    })
}

pub fn composite(a: &Fields) -> Result<Composite> {
    Ok(Composite {
        name: a.string("name")?,
        decomposition: a.symbol("decomposition")?,
        attributes: a.optional("composite_attributes", "a dictionary", dictionary)?,
        version: a.optional_integer("version")?.unwrap_or(0) as i32,
    })
}

fn dictionary(attr: Attr) -> Option<Attr> {
    attr.as_dictionary().map(|_| attr)
}

pub fn custom_call(a: &Fields) -> Result<CustomCall> {
    let version = |attr: Attr| ApiVersion::from_repr(attr.as_i64()?.try_into().ok()?);
    let api_version =
        a.optional("api_version", "a number from 0 to 4", version)?.unwrap_or_default();
    let config = match api_version {
        ApiVersion::TypedFfi => {
            a.optional("backend_config", "a dictionary in the typed convention", dictionary)?
        }
        _ => a.optional("backend_config", "a string, unless `api_version` is 4", |attr| {
            attr.as_bytes().map(|_| attr)
        })?,
    };
    let layout = |attr| fields::naturals(&fields::vector(attr)?);
    let layouts = |name| a.array(name, "an array of vectors of axes", layout);
    let alias = |alias: Fields| -> Result<_> {
        Ok(OutputAlias {
            output_path: alias.optional_axes("output_tuple_indices")?,
            operand: alias.natural("operand_index")?,
            operand_path: alias.optional_axes("operand_tuple_indices")?,
        })
    };
    let aliases = a.array("output_operand_aliases", "an array of aliases", Fields::of_record)?;
    let schedule = |attr: Attr| attr.as_str()?.parse().ok();
    Ok(CustomCall {
        target: a.string("call_target_name")?,
        has_side_effect: a.flag("has_side_effect")?,
        api_version,
        backend_config: a.optional("mhlo.backend_config", "a dictionary", dictionary)?.or(config),
        called_computations: a
            .array("called_computations", "an array of symbols", fields::symbol)?
            .unwrap_or_default(),
        operand_layouts: layouts("operand_layouts")?,
        result_layouts: layouts("result_layouts")?,
        aliases: aliases.into_iter().flatten().map(alias).try_collect()?,
        literal: a.get("mhlo.literal"),
        schedule: a
            .optional("loom.schedule", "\"EARLIEST\" or \"LATEST\"", schedule)?
            .unwrap_or_default(),
    })
}

pub fn channel(a: &Fields) -> Result<Option<Channel>> {
    let channel = |handle: Fields| {
        Ok(Channel { id: handle.integer("handle")?, kind: handle.integer("type")? })
    };
    a.optional_record("channel_handle")?.map(channel).transpose()
}

pub fn transfer(a: &Fields) -> Result<Transfer> {
    Ok(Transfer {
        channel: channel(a)?.ok_or_else(|| invalid!("`channel_handle` is missing"))?,
        is_host_transfer: a.flag("is_host_transfer")?,
        pairs: a.pairs("source_target_pairs")?,
    })
}

pub fn groups(a: &Fields) -> Result<Groups> {
    Ok(Groups {
        ids: a.rows("replica_groups")?,
        channel: channel(a)?,
        use_global_device_ids: a.flag("use_global_device_ids")?,
    })
}

/// Groups that may differ in size, in a matrix that is filled up with -1.
pub fn uneven_groups(a: &Fields) -> Result<Groups> {
    let mut groups = groups(a)?;
    groups.ids.iter_mut().for_each(|group| group.retain(|&id| id != -1));
    Ok(groups)
}
