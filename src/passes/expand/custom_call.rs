//! Custom calls: those that only annotate, the layouts of the others, and calls of the runtime.

use std::str::FromStr;

use itertools::Itertools;

use super::top_k;
use crate::ir::ops::{ApiVersion, CustomCall, Elementwise, MathFunction, OpKind, Transfer};
use crate::ir::{Attr, Cursor, Entry, Op, Type, Value};
use crate::passes::edit::{inverse, pick, types_of};
use crate::types::{Result, invalid};

/// Targets that say where or how an array is kept, and give it back unchanged.
pub const ANNOTATIONS: &[&str] = &[
    "LayoutConstraint",
    "MoveToDevice",
    "MoveToHost",
    "SPMDFullToShardShape",
    "SPMDShardToFullShape",
    "Sharding",
    "annotate_device_placement",
    "xla.sdy.FuncResultSharding",
    "xla.sdy.GlobalToLocalShape",
    "xla.sdy.LocalToGlobalShape",
];

/// Whether a call does more than give its results.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    /// It is never removed or merged, and keeps its place among other such calls.
    Ordered,
}

/// A call of the runtime's built-in target `hloom.NAME`.
pub fn builtin(
    cursor: Cursor,
    name: &str,
    operands: &[Value],
    results: &[Type],
    attributes: &[(&str, Attr)],
    effect: Effect,
) -> Vec<Value> {
    let call = CustomCall {
        target: format!("hloom.{name}"),
        has_side_effect: effect == Effect::Ordered,
        api_version: ApiVersion::TypedFfi,
        backend_config: Some(Attr::dictionary(cursor.context(), attributes)),
        ..CustomCall::default()
    };
    cursor.op_typed(OpKind::CustomCall(Box::new(call)), operands, results, &[]).results()
}

pub fn transfer(cursor: Cursor, op: Op, name: &str, transfer: &Transfer) -> Vec<Value> {
    let context = cursor.context();
    let attributes = [
        ("channel", Attr::i64(context, transfer.channel.id)),
        ("is_host_transfer", Attr::bool(context, transfer.is_host_transfer)),
        ("source_target_pairs", Attr::i64s(context, transfer.pairs.as_flattened())),
    ];
    builtin(cursor, name, &op.operands(), &op.result_types(), &attributes, Effect::Ordered)
}

pub fn feed(cursor: Cursor, op: Op, name: &str) -> Vec<Value> {
    builtin(cursor, name, &op.operands(), &op.result_types(), &[], Effect::Ordered)
}

/// The values that replace a call whose target the compiler knows.
pub fn expand(cursor: Cursor, op: Op, call: &CustomCall) -> Result<Option<Vec<Value>>> {
    let elementwise = |function| cursor.op(OpKind::Elementwise(function), &op.operands(), &[]);
    let math = call.target.strip_prefix("mhlo.").and_then(|name| MathFunction::from_str(name).ok());
    let results = match (call.target.as_str(), math) {
        (target, _) if ANNOTATIONS.contains(&target) => op.operands(),
        ("mhlo.topk" | "TopK", _) => top_k::exact(cursor, op)?,
        ("mhlo.tan", _) => elementwise(Elementwise::Tan)?.results(),
        (_, Some(function)) => elementwise(Elementwise::Math(function))?.results(),
        ("AllocateBuffer", _) => {
            let shapes = op.result_types().into_iter().filter_map(Type::shape);
            shapes.map(|shape| cursor.full(&shape, 0).value).collect()
        }
        _ => return Ok(None),
    };
    let (found, declared) = (types_of(&results), op.result_types());
    if found != declared {
        let [found, declared] = [found, declared].map(|types| types.iter().join(", "));
        return Err(invalid!("@{} gives ({found}) here, not ({declared})", call.target));
    }
    Ok(Some(results))
}

/// Gives each call one spelling, and row-major operands and results.
pub fn lay_out_all(entry: Op) -> Result<()> {
    for op in entry.nested().into_iter().filter(|op| op.is("stablehlo.custom_call")) {
        if let OpKind::CustomCall(call) = OpKind::of(op)? {
            lay_out(op, *call);
        }
    }
    Ok(())
}

/// An array in a foreign layout is the row-major array of its transpose. The layouts stay on the
/// call beside its signature, since the handler is told of the array and not of the transpose.
fn lay_out(op: Op, mut call: CustomCall) {
    let cursor = Cursor::before(op);
    // A tuple or a token has an empty layout, and so nothing to transpose.
    let major_first = |layouts: &Option<Vec<Vec<usize>>>, position: usize| {
        let layout = layouts.as_ref().and_then(|layouts| layouts.get(position));
        let is_heeded = !ANNOTATIONS.contains(&call.target.as_str());
        layout.filter(|_| is_heeded).into_iter().flatten().rev().copied().collect_vec()
    };
    let operands = op.operands().into_iter().enumerate().map(|(position, operand)| {
        cursor.wrap(operand).transpose(&major_first(&call.operand_layouts, position)).value
    });
    let operands = operands.collect_vec();
    let orders =
        (0..op.result_count()).map(|at| major_first(&call.result_layouts, at)).collect_vec();
    let types = op.result_types().into_iter().zip(&orders).map(|(ty, order)| match ty.dims() {
        Some(dims) if !order.is_sorted() => ty.scalar().tensor_of(&pick(&dims, order), None),
        _ => ty,
    });

    // JAX states no version for its typed calls; their dictionary gives them away.
    if call.backend_config.is_some_and(|config| config.as_dictionary().is_some()) {
        call.api_version = ApiVersion::TypedFfi;
    }
    call.called_computations.clear();
    let kind = OpKind::CustomCall(Box::new(call));
    let laid_out = cursor.op_typed(kind, &operands, &types.collect_vec(), &[]);
    let signature = Type::function(op.context(), &types_of(&op.operands()), &op.result_types());
    let signature = op.attribute(Entry::SIGNATURE).unwrap_or_else(|| Attr::of_type(signature));
    laid_out.set_attribute(Entry::SIGNATURE, signature);
    if let Some(attributes) = op.attribute("mhlo.attributes") {
        laid_out.set_attribute("mhlo.attributes", attributes);
    }
    let results = laid_out.results().into_iter().zip(&orders);
    let results =
        results.map(|(result, order)| cursor.wrap(result).transpose(&inverse(order)).value);
    op.replace_with(&results.collect_vec());
}
