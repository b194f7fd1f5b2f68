//! Custom calls: those that only annotate, the layouts of the others, and calls of the runtime.

use itertools::Itertools;

use super::{top_k, tuples};
use crate::ir::ops::{
    ApiVersion, CustomCall, Elementwise, MathFunction, OpKind, Transfer, require,
};
use crate::ir::{Attr, Cursor, Entry, Op, Opcode, Type, Value};
use crate::passes::rewrite::edit::{inverse, pick, rebuild_call, types_of};
use crate::types::{Result, invalid};

/// Targets that say where or how an array is kept, and give it back unchanged.
pub const ANNOTATIONS: &[&str] = &[
    "InspectSharding",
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

/// What a target stands for, if it is no handler but something that the compiler does itself.
enum Meaning {
    Identity,
    TopK,
    Function(Elementwise),
    Zeros,
}

impl Meaning {
    fn of(target: &str) -> Option<Self> {
        Some(match target {
            _ if ANNOTATIONS.contains(&target) => Self::Identity,
            "mhlo.topk" | "TopK" => Self::TopK,
            "mhlo.tan" => Self::Function(Elementwise::Tan),
            "cpu_digamma_ffi" => Self::Function(Elementwise::Math(MathFunction::Digamma)),
            "cpu_lgamma_ffi" => Self::Function(Elementwise::Math(MathFunction::Lgamma)),
            "AllocateBuffer" => Self::Zeros,
            _ => Self::Function(Elementwise::Math(target.strip_prefix("mhlo.")?.parse().ok()?)),
        })
    }
}

/// The values that replace a call whose target the compiler knows.
pub fn expand(cursor: Cursor, op: Op, call: &CustomCall) -> Result<Option<Vec<Value>>> {
    let Some(meaning) = Meaning::of(&call.target) else { return Ok(None) };
    let results = match meaning {
        Meaning::Identity => op.operands(),
        Meaning::TopK => top_k::exact(cursor, op)?,
        Meaning::Function(function) => {
            cursor.op(OpKind::Elementwise(function), &op.operands(), &[])?.results()
        }
        Meaning::Zeros => {
            let shapes = op.result_types().into_iter().filter_map(Type::shape);
            shapes.map(|shape| cursor.full(&shape, 0).value).collect()
        }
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
    for op in entry.nested().into_iter().filter(|op| op.is(Opcode::CustomCall)) {
        if let OpKind::CustomCall(call) = OpKind::of(op)? {
            check_aliases(&call).map_err(|error| op.blame(error))?;
            lay_out(op, *call)?;
        }
    }
    Ok(())
}

/// Only without tuples does it show whether two aliases meet in one array.
fn check_aliases(call: &CustomCall) -> Result<()> {
    let aliases = || call.aliases.iter();
    require!(
        aliases().map(|alias| alias.operand).all_unique()
            && aliases().map(|alias| &alias.output_path).all_unique(),
        "an array of @{} has more than one alias",
        call.target
    );
    Ok(())
}

/// An array in a foreign layout is the row-major array of its transpose. The layouts stay on the
/// call beside its signature, since the handler is told of the array and not of the transpose.
fn lay_out(op: Op, mut call: CustomCall) -> Result<()> {
    let signature = tuples::signature(op, &types_of(&op.operands()), &op.result_types())?;
    let cursor = Cursor::before(op);
    // Only a handler sees memory, and so only for a handler does a layout matter.
    let has_handler = Meaning::of(&call.target).is_none();
    // A tuple or a token has an empty layout, and so nothing to transpose.
    let major_first = |layouts: &Option<Vec<Vec<usize>>>, position: usize| {
        let layout = layouts.as_ref().and_then(|layouts| layouts.get(position));
        layout.filter(|_| has_handler).into_iter().flatten().rev().copied().collect_vec()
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
    let laid_out = rebuild_call(op, call, &operands, &types.collect_vec());
    laid_out.set_attribute(Entry::SIGNATURE, signature);
    let results = laid_out.results().into_iter().zip(&orders);
    let results =
        results.map(|(result, order)| cursor.wrap(result).transpose(&inverse(order)).value);
    op.replace_with(&results.collect_vec());
    Ok(())
}
