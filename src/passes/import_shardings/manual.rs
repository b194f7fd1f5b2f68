//! Code that is written for one device: Shardy's regions, and what lies between GSPMD's calls.

use itertools::{Itertools, izip};

use super::survey::target;
use super::{Importer, alone};
use crate::frontend::sharding::{Annotation, Stated};
use crate::ir::ops::{Manual, OpKind, list, require};
use crate::ir::{Block, Cursor, Op, Opcode, Type, Value};
use crate::passes::analysis::shardings::{self, annotated};
use crate::passes::rewrite::edit::{leaf_types, types_of};
use crate::types::{Axis, Result, Sharding, invalid, unsupported};

const ENTRIES: [&str; 2] = ["SPMDFullToShardShape", "xla.sdy.GlobalToLocalShape"];
const EXITS: [&str; 2] = ["SPMDShardToFullShape", "xla.sdy.LocalToGlobalShape"];

pub fn is_boundary(op: Op) -> bool {
    target(op).is_some_and(|it| ENTRIES.contains(&&*it) || EXITS.contains(&&*it))
}

/// Replaces a call that starts or ends such code, and of whose results this is `stated`.
pub fn import_boundary(op: Op, importer: &Importer, stated: &[Stated]) -> Result<()> {
    let (cursor, operands, types) =
        (Cursor::before(op), op.operands(), leaf_types(&op.result_types()));
    let is_entry = target(op).is_some_and(|it| ENTRIES.contains(&&*it));
    let listed =
        importer.survey.listed(op, if is_entry { "in_shardings" } else { "out_shardings" })?;
    let crossed = match (&operands[..], &types[..]) {
        // GSPMD names no manual axes: they are those by which the shapes differ.
        (&[value], &[ty]) if listed.is_empty() && importer.keeps && value.ty().is_tensor() => {
            let (said, [whole, own]) = match is_entry {
                true => (shardings::annotation(value)?, [value.ty(), ty]),
                false => (importer.sole(stated, value)?, [ty, value.ty()]),
            };
            let said = said.ok_or_else(|| invalid!("the whole array has no sharding"))?;
            let (manual, said) =
                (cutting(&said.sharding, whole, own), Annotation::closed(said.sharding));
            vec![cross(cursor, value, said, &manual, is_entry)?]
        }
        _ => cross_all(
            cursor,
            &operands,
            importer,
            (&listed, &importer.survey.manual_axes(op)?),
            is_entry,
        )?,
    };
    require_types(&crossed, &types)?;
    match op.result_types()[..] {
        [ty] if ty.tuple_members().is_some() => {
            op.replace_with(&cursor.op(OpKind::Tuple, &crossed, &[])?.results())
        }
        _ => op.replace_with(&crossed),
    }
    Ok(())
}

/// The first axes of each dimension, as many as make `own` of `whole`.
fn cutting(sharding: &Sharding, whole: Type, own: Type) -> Vec<Axis> {
    let [whole, own] = [whole, own].map(|ty| ty.dims().unwrap_or_default());
    let axes = izip!(&sharding.dims, whole, own).flat_map(|(axes, whole, own)| {
        let count =
            (0..axes.len()).find(|&count| Axis::count(&axes[..count]).saturating_mul(own) >= whole);
        &axes[..count.unwrap_or(axes.len())]
    });
    axes.copied().collect()
}

/// Inlines Shardy's regions within `block`, around which the axes `outer` are manual.
pub fn flatten(block: Block, importer: &Importer, outer: &[Axis]) -> Result<()> {
    for op in block.ops() {
        flatten_op(op, importer, outer).map_err(|error| op.blame(error))?;
    }
    Ok(())
}

fn flatten_op(op: Op, importer: &Importer, outer: &[Axis]) -> Result<()> {
    if op.is(Opcode::Shard) {
        // A sharding of scalars within a reduction says nothing.
        if !op.ancestors().skip(1).all(holds_arrays) {
            op.replace_with(&op.operands());
        } else if let Some(annotation) = shardings::annotation(op.result(0))? {
            op.set_attribute(
                "annotation",
                shardings::write(op.context(), &without(annotation, outer)),
            );
        }
        return Ok(());
    }
    if !is_region(op) {
        op.regions().into_iter().try_for_each(|region| flatten(region, importer, outer))?;
        let is_global = importer.keeps && outer.is_empty() && !importer.survey.has_boundaries;
        return alone::confine(op, is_global);
    }
    let (cursor, body, survey) = (Cursor::before(op), op.region(0), &importer.survey);
    let manual = survey.manual_axes(op)?;
    flatten(body, importer, &[outer, &manual].concat())?;
    let side = |values: &[Value], name, is_entry| {
        let strip = |stated| match stated {
            Stated::Tiled { annotation, devices, axes } => {
                Stated::Tiled { annotation: Box::new(without(*annotation, outer)), devices, axes }
            }
            other => other,
        };
        let listed = survey.listed(op, name)?.into_iter().map(strip).collect_vec();
        cross_all(cursor, values, importer, (&listed, &manual), is_entry)
    };
    let inputs = side(&op.operands(), "in_shardings", true)?;
    require_types(&inputs, &types_of(&body.arguments()))?;
    let results = side(&cursor.inline(body, &inputs), "out_shardings", false)?;
    require_types(&results, &op.result_types())?;
    op.replace_with(&results);
    Ok(())
}

fn is_region(op: Op) -> bool {
    matches!(op.name(), "sdy.manual_computation" | "sdy.named_computation")
}

/// Whether the regions of `op` hold arrays that can be sharded.
fn holds_arrays(op: Op) -> bool {
    use Opcode::*;
    matches!(op.opcode(), Module | Function | While | Case | If) || is_region(op)
}

fn require_types(found: &[Value], stated: &[Type]) -> Result<()> {
    let found = types_of(found);
    require!(found == stated, "its shardings give {}, but it has {}", list(&found), list(stated));
    Ok(())
}

fn without(mut annotation: Annotation, manual: &[Axis]) -> Annotation {
    let Sharding { dims, unreduced, .. } = &mut annotation.sharding;
    for axes in dims.iter_mut().chain([unreduced, &mut annotation.replicated]) {
        axes.retain(|axis| axis.is_free_of(manual));
    }
    Annotation { sharding: annotation.sharding.normalized(), ..annotation }
}

fn cross_all(
    cursor: Cursor,
    values: &[Value],
    importer: &Importer,
    (stated, manual): (&[Stated], &[Axis]),
    is_entry: bool,
) -> Result<Vec<Value>> {
    let cross = |(&value, annotation): (&Value, _)| match (value.ty().dims(), manual) {
        (Some(dims), [_, ..]) => {
            let whole = || Annotation::closed(Sharding::replicated(dims.len()));
            cross(cursor, value, Option::unwrap_or_else(annotation, whole), manual, is_entry)
        }
        _ => Ok(importer.annotate(cursor, value, annotation)),
    };
    izip!(values, importer.each(stated, values)?).map(cross).collect()
}

/// A device's part of `value`, or else the whole of which `value` is one.
fn cross(
    cursor: Cursor,
    value: Value,
    mut whole: Annotation,
    manual: &[Axis],
    is_entry: bool,
) -> Result<Value> {
    if value.ty().element().is_none() {
        return Err(unsupported!("a quantized array cannot be sharded by hand"));
    }
    let mut sharding = whole.sharding.clone();
    for axes in &mut sharding.dims {
        let free = axes.split_off(axes.iter().take_while(|axis| manual.contains(axis)).count());
        require!(
            free.iter().all(|axis| axis.is_free_of(manual)),
            "manual axes must come before the others"
        );
    }
    sharding.unreduced.retain(|axis| manual.contains(axis));
    let unused =
        manual.iter().filter(|axis| axis.is_free_of(sharding.axes().chain(&whole.replicated)));
    whole.replicated.extend(unused.collect_vec());
    // The manual axes are fixed from the start.
    whole.priorities.clear();
    let cut =
        Manual { parts: sharding.parts(), sharding: shardings::write(cursor.context(), &sharding) };
    Ok(match is_entry {
        true => {
            cursor.op(OpKind::ToLocal(cut), &[annotated(cursor, value, &whole)], &[])?.result(0)
        }
        false => {
            annotated(cursor, cursor.op(OpKind::ToGlobal(cut), &[value], &[])?.result(0), &whole)
        }
    })
}
