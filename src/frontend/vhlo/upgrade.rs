//! Turns any version of an op of VHLO into today's StableHLO.
//!
//! VHLO spells out every default, keeps lists as tensors and symbols as strings, and flattens
//! records into their fields. A later version of an op only adds attributes that have a default.

use itertools::Itertools;

use super::properties::*;
use super::reader::damaged;
use crate::ir::{Attr, Block, Opcode};
use crate::types::{ElementType, Result};

type Attributes = Vec<(&'static str, Attr)>;

/// No list of axes is this long, but a splat could claim to be.
const LONGEST_LIST: i64 = 1 << 12;

/// Whether the op gives its operands back. Shardy's ops stand between casts to MLIR's own types.
pub fn is_identity(op: &str) -> bool {
    op == "builtin.unrealized_conversion_cast"
}

/// The name that `op` has in `block`; empty if it is of a dialect that no artifact may hold.
pub fn name(op: &str, block: Block) -> String {
    let is_in_function = || block.parent().is_some_and(|parent| parent.is(Opcode::Function));
    match unversioned(op) {
        Some(name @ ("func" | "call")) => format!("func.{name}"),
        Some("return") if is_in_function() => "func.return".into(),
        Some(name) => format!("stablehlo.{name}"),
        None if op.starts_with("sdy.") => op.into(),
        None => String::new(),
    }
}

fn unversioned(op: &str) -> Option<&str> {
    Some(op.strip_prefix("vhlo.")?.rsplit_once("_v")?.0)
}

pub fn attributes(op: &str, mut attributes: Attributes) -> Result<Attributes> {
    let Some(op) = unversioned(op) else { return Ok(attributes) };
    for (name, value) in &mut attributes {
        *value = respell(name, *value).ok_or_else(|| damaged(format_args!("`{name}` is wrong")))?;
    }
    let has_layouts = attributes.iter().any(|&(name, value)| {
        matches!(name, "operand_layouts" | "result_layouts") && !is_empty(value)
    });
    attributes.retain(|&(name, value)| match name {
        "operand_layouts" | "result_layouts" => has_layouts,
        _ => !is_default(op, name, value),
    });

    let mut fold = |name, record, fields: &[&str]| fold(&mut attributes, name, record, fields);
    match op {
        "convolution" | "dynamic_conv" => fold("dimension_numbers", "conv", &[CONVOLUTION])?,
        "gather" | "dynamic_gather" => {
            fold("dimension_numbers", "gather", &[GATHER, GATHER_BATCH])?
        }
        "scatter" => fold("scatter_dimension_numbers", "scatter", &[SCATTER, SCATTER_BATCH])?,
        "dot_general" => {
            fold("dot_dimension_numbers", "dot", &[DOT])?;
            fold("algorithm", "dot_algorithm", &[ALGORITHM])?;
        }
        _ => fold_channel(&mut attributes)?,
    }
    Ok(attributes)
}

/// The attribute in the form that StableHLO gives it.
fn respell(name: &str, value: Attr) -> Option<Attr> {
    let context = value.context();
    let symbol = |name: Attr| Some(Attr::symbol(context, name.as_str()?));
    match (name, value.ty().dims().as_deref()) {
        ("callee" | "decomposition", _) => symbol(value),
        ("called_computations", _) => {
            let symbols: Option<Vec<_>> = value.as_array()?.into_iter().map(symbol).collect();
            Some(Attr::array(context, &symbols?))
        }
        ("block_scaling_config" | "sparsity_config", _) if value.as_type().is_none() => {
            per_factor(name, value)
        }
        ("use_global_device_ids" | "has_dynamic_root", _) if value.as_bool()? => {
            Some(Attr::unit(context))
        }
        ("value" | "source_target_pairs" | "replica_groups", _) => Some(value),
        (_, Some(&[length])) => {
            let items = (length <= LONGEST_LIST).then(|| value.as_dense_i64s())??;
            Some(match value.ty().element()? {
                ElementType::Bool => {
                    Attr::bools(context, &items.iter().map(|&item| item != 0).collect_vec())
                }
                _ => Attr::i64s(context, &items),
            })
        }
        _ => Some(value),
    }
}

/// The record `name`, which VHLO keeps as a dictionary with one for either factor of a dot.
fn per_factor(name: &str, value: Attr) -> Option<Attr> {
    fn record(name: &str, fields: Attr, field: impl Fn(Attr) -> Option<Attr>) -> Option<Attr> {
        let entries = fields.as_dictionary()?;
        let entries = entries.iter().map(|(name, value)| Some((&**name, field(*value)?)));
        Attr::try_record(fields.context(), name, &entries.collect::<Option<Vec<_>>>()?)
    }
    let number_or_list = |value: Attr| {
        let Some(items) = value.as_array() else { return Some(value) };
        let items: Option<Vec<_>> = items.into_iter().map(Attr::as_i64).collect();
        Some(Attr::i64s(value.context(), &items?))
    };
    record(name, value, |side| record(&format!("tensor_{name}"), side, number_or_list))
}

fn is_default(op: &str, name: &str, value: Attr) -> bool {
    let is_case = |value: Attr, case| value.as_case().as_deref() == Some(case);
    match name {
        "use_global_device_ids"
        | "has_dynamic_root"
        | "has_side_effect"
        | "is_host_transfer"
        | "indices_are_sorted"
        | "unique_indices"
        | "is_stable" => value.as_bool() == Some(false),
        "lower" if op == "cholesky" => value.as_bool() == Some(false),
        "dimension" if op == "sort" => value.as_i64() == Some(-1),
        "channel_id" if !matches!(op, "send" | "recv") => value.as_i64() == Some(0),
        "source_target_pairs" if matches!(op, "send" | "recv") => is_empty(value),
        "version" => value.as_i64() == Some(0),
        "api_version" => value.as_i64() == Some(1),
        "compare_type" => is_case(value, "NOTYPE"),
        "precision_config" => {
            value.as_array().is_some_and(|each| each.into_iter().all(|one| is_case(one, "DEFAULT")))
        }
        "result_accuracy" => {
            value.fields().and_then(|it| it.get("mode")).is_some_and(|it| is_case(it, "DEFAULT"))
        }
        "window_strides" | "window_dilations" | "base_dilations" | "lhs_dilation"
        | "rhs_dilation" => value.as_i64s().is_some_and(|each| each.iter().all(|&one| one == 1)),
        "window_reversal" => value.as_bools().is_some_and(|each| !each.contains(&true)),
        "padding" => value.as_dense().is_some_and(|dense| dense.bytes.iter().all(|&it| it == 0)),
        "sym_visibility"
        | "arg_attrs"
        | "res_attrs"
        | "backend_config"
        | "called_computations"
        | "output_operand_aliases"
        | "result_tilings"
        | "composite_attributes"
        | "layout"
        | "known_expanding_dimensions"
        | "known_nonexpanding_dimensions" => is_empty(value),
        // The type `none` stands for what a dot does not state.
        _ => value.as_type().is_some_and(|ty| ty.is_none()),
    }
}

fn is_empty(value: Attr) -> bool {
    value.as_bytes().is_some_and(<[u8]>::is_empty)
        || value.as_array().is_some_and(|items| items.is_empty())
        || value.as_dictionary().is_some_and(|entries| entries.is_empty())
        || value.as_i64s().is_some_and(|items| items.is_empty())
        || value.as_dense().is_some_and(|dense| dense.bytes.is_empty())
}

/// Replaces those of `fields` that are there by one record of them, called `name`.
fn fold(
    attributes: &mut Attributes,
    name: &'static str,
    record: &str,
    fields: &[&str],
) -> Result<()> {
    let is_field = |name| fields.iter().flat_map(|names| names.split_whitespace()).contains(&name);
    let fields = attributes.extract_if(.., |(name, _)| is_field(*name)).collect_vec();
    if let Some((_, first)) = fields.first() {
        let record = Attr::try_record(first.context(), record, &fields);
        attributes.push((name, record.ok_or_else(|| damaged(format_args!("`{name}` is wrong")))?));
    }
    Ok(())
}

fn fold_channel(attributes: &mut Attributes) -> Result<()> {
    for (name, _) in attributes.iter_mut() {
        match *name {
            "channel_id" => *name = "handle",
            "channel_type" => *name = "type",
            _ => {}
        }
    }
    fold(attributes, "channel_handle", "channel_handle", &["handle type"])
}
