//! Custom calls, the one kind of instruction that keeps its tuples: its handler can see them.

use itertools::Itertools;

use super::attributes::{self, case};
use super::instruction::Site;
use super::shape::HloShape;
use crate::frontend::scanner::Scanner;
use crate::frontend::text;
use crate::ir::ops::{ApiVersion, CustomCall, OpKind, OutputAlias};
use crate::ir::{Attr, Context, Value};
use crate::types::{Result, invalid};

pub fn build(site: &Site) -> Result<Vec<Value>> {
    let call = read(site)?;
    match call.target.as_str() {
        "xla.sdy.PropagationBarrier" => return Ok(site.leaves()),
        "xla.sdy.ShardingGroup" => return Ok(Vec::new()),
        _ => {}
    }
    let operands = site.operands.iter().map(|one| assemble(site, one.shape, one.leaves));
    let operands: Vec<_> = operands.try_collect()?;
    let result = site.instruction.shape.ty(site.cursor.context());
    let result = site.op(OpKind::CustomCall(Box::new(call)), &operands, &[result], &[])?[0];
    site.functions
        .shardings
        .copy(site.instruction, result.producer().expect("it is the call's"))?;
    take_apart(site, result)
}

fn read(site: &Site) -> Result<CustomCall> {
    let (attributes, context) = (&site.instruction.attributes, site.cursor.context());
    let target = attributes.required("custom_call_target", Scanner::string)?;
    let api_version = attributes.or_default("api_version", api_version)?;
    let called = |name: &mut Scanner| Ok(site.functions.read(name)?.symbol.clone());
    let constraints =
        attributes.optional("operand_layout_constraints", |all| all.list("{}", HloShape::read))?;
    let aliases = attributes.or_default("output_to_operand_aliasing", attributes::aliases)?;
    let aliases = aliases.into_iter().map(|(output_path, source)| OutputAlias {
        output_path,
        operand: source.number,
        operand_path: source.path,
    });
    let literal = attributes.optional("literal", |text| {
        let leaves = HloShape::read(text)?.literal(text, context)?;
        leaves.into_iter().exactly_one().map_err(|_| invalid!("`literal` must be one array"))
    })?;
    Ok(CustomCall {
        target: String::from_utf8(target).map_err(|_| invalid!("the target is not UTF-8"))?,
        has_side_effect: attributes.flag("custom_call_has_side_effect")?,
        api_version,
        backend_config: attributes
            .optional("backend_config", |text| backend_config(text, api_version, context))?
            .flatten(),
        called_computations: attributes
            .or_default("called_computations", |names| names.list("{}", called))?,
        // The result's layout binds the handler only if those of the operands do.
        result_layouts: constraints.is_some().then(|| layouts(&site.instruction.shape)),
        operand_layouts: constraints.map(|shapes| shapes.iter().flat_map(layouts).collect()),
        aliases: aliases.collect(),
        literal,
        schedule: attributes.or_default("schedule", case("SCHEDULE_"))?,
    })
}

fn api_version(scanner: &mut Scanner) -> Result<ApiVersion> {
    let start = *scanner;
    Ok(match scanner.word()? {
        "API_VERSION_UNSPECIFIED" => ApiVersion::Unspecified,
        "API_VERSION_ORIGINAL" => ApiVersion::Original,
        "API_VERSION_STATUS_RETURNING" => ApiVersion::StatusReturning,
        "API_VERSION_STATUS_RETURNING_UNIFIED" => ApiVersion::StatusReturningUnified,
        "API_VERSION_TYPED_FFI" => ApiVersion::TypedFfi,
        _ => return Err(start.expected("an API version")),
    })
}

/// Opaque bytes or, for a typed call, a dictionary in MLIR's syntax. Either may be unquoted.
fn backend_config(
    scanner: &mut Scanner,
    version: ApiVersion,
    context: Context,
) -> Result<Option<Attr>> {
    let start = *scanner;
    let bytes = if scanner.sees("\"") { scanner.string()? } else { scanner.opaque()?.into() };
    if version != ApiVersion::TypedFfi {
        return Ok(Some(Attr::string(context, bytes)));
    }
    let dictionary = || {
        let repaired = text::repair(&bytes, "").ok()?;
        let parsed = Attr::parse(context, str::from_utf8(&repaired).ok()?)?;
        parsed.as_dictionary().and(Some(parsed))
    };
    let wrong = || start.expected("a dictionary in MLIR's syntax");
    (!bytes.is_empty()).then(|| dictionary().ok_or_else(wrong)).transpose()
}

fn layouts(shape: &HloShape) -> Vec<Vec<usize>> {
    let layout = |leaf: &HloShape| leaf.array().map_or(Vec::new(), |array| array.layout.clone());
    shape.leaves().into_iter().map(layout).collect()
}

/// The value of this shape that has the first of `leaves`.
fn assemble(site: &Site, shape: &HloShape, mut leaves: &[Value]) -> Result<Value> {
    let HloShape::Tuple { members: shapes, .. } = shape else { return Ok(leaves[0]) };
    let mut members = Vec::new();
    for shape in shapes {
        members.push(assemble(site, shape, leaves)?);
        leaves = &leaves[shape.leaf_count()..];
    }
    Ok(site.op(OpKind::Tuple, &members, &[], &[])?[0])
}

fn take_apart(site: &Site, value: Value) -> Result<Vec<Value>> {
    let Some(members) = value.ty().tuple_members() else { return Ok(vec![value]) };
    let member = |index| site.op(OpKind::GetTupleElement { index }, &[value], &[], &[]);
    (0..members.len()).map(|index| take_apart(site, member(index)?[0])).flatten_ok().collect()
}
