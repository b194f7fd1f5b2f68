//! Reduces any StableHLO program of static shapes to one function of a few kinds of op.
//!
//! What is left has static, unquantized tensors and tokens, and only these ops:
//! - elementwise ops whose operands all have the result's dimensions, and `loom.math`;
//! - constants, iota, data movement, `dot_general` and `convolution`;
//! - `reduce`, `reduce_window`, `scatter` and `sort`, whose regions hold only elementwise ops and
//!   constants of rank 0, capture nothing, and have the element types of the op's inputs;
//!   `loom.top_k`;
//! - `while`, `case`, `optimization_barrier`, `create_token` and `after_all`;
//! - collectives and the ops of sharding, until their own passes take them;
//! - `custom_call` on row-major arrays, which stands for everything else that the runtime does.
//!
//! An expansion builds its replacement before the op and gives the new results. It may use any op
//! that is simpler than its own, since what it builds is expanded in turn.

mod batch_norm;
mod bitcast;
mod checks;
mod compressed;
mod custom_call;
mod elementwise;
mod futures;
mod loops;
mod numerics;
mod pooling;
mod products;
mod quantized;
mod random;
mod regions;
mod shapes;
mod steps;
mod top_k;
mod tuples;

use super::rewrite::functions::Functions;
use super::rewrite::sweep::sweep;
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Block, Cursor, Op, Opcode, Value};
use crate::types::{ElementType, Result, unsupported};

pub use custom_call::{ANNOTATIONS, Effect, builtin};
pub use regions::apply;

pub fn run(module: Op) -> Result<()> {
    let functions = Functions::of(module);
    let entry = functions.inlined_entry()?;
    shapes::require_static(entry)?;
    top_k::approximate_all(entry, &functions)?;
    functions.prune(entry)?;
    end_in_return(entry.region(0));
    futures::resolve(entry)?;
    quantized::to_storage(entry)?;
    checks::to_calls(entry)?;
    tuples::flatten(entry)?;
    shapes::require_arrays(entry)?;
    custom_call::lay_out_all(entry)?;
    expand_block(entry.region(0))
}

/// A function may also end in `stablehlo.return`.
fn end_in_return(body: Block) {
    if let Some(last) = body.terminator().filter(|last| !last.is(Opcode::Return)) {
        Cursor::before(last).create("func.return", &last.operands(), &[], &[], &[]);
        last.erase();
    }
}

pub fn expand_block(block: Block) -> Result<()> {
    sweep(block, |op| {
        op.regions().into_iter().try_for_each(expand_block)?;
        if let Some(results) = expand(Cursor::before(op), op).map_err(|error| op.blame(error))? {
            op.replace_with(&results);
        }
        Ok(())
    })
}

/// The values that replace `op`, or none if it belongs to the core.
fn expand(cursor: Cursor, op: Op) -> Result<Option<Vec<Value>>> {
    use OpKind::*;
    let kind = OpKind::of(op)?;
    steps::check_reach(op, &kind)?;
    Ok(Some(match kind {
        Elementwise(self::Elementwise::BitcastConvert) => return bitcast::expand(cursor, op),
        Elementwise(function) => return Ok(elementwise::expand(cursor, op, function)),
        Broadcasting { op: function, axes } => {
            elementwise::broadcasting(cursor, op, function, axes.as_deref())
        }
        ConstantLike(number) => elementwise::constant_like(cursor, op, number)?,
        Constant(_) if !op.is(Opcode::Constant) => respell(cursor, op, kind),
        TopK { .. } if !op.is(Opcode::TopK) => respell(cursor, op, kind),

        // JAX leaves these in regions, where they would keep a combiner from being elementwise.
        BroadcastInDim { .. } | Reshape if is_scalar(op.operand(0)) && is_scalar(op.result(0)) => {
            op.operands()
        }
        Slice(axes) => return Ok(steps::shorten_strides(cursor, op, &axes)),
        Broadcast { .. } => {
            vec![cursor.wrap(op.operand(0)).broadcast_to(op.result(0).shape().dims()).value]
        }
        TorchIndexSelect { axis, batch_axes } => {
            shapes::index_select(cursor, op, axis, batch_axes)?
        }

        Map { .. }
        | Reduce { .. }
        | ReduceWindow(_)
        | Scatter(_)
        | SelectAndScatter(_)
        | Sort { .. }
            if !op.regions().into_iter().flat_map(Block::arguments).all(is_scalar) =>
        {
            return Err(unsupported!("the regions of `{}` must take arrays of rank 0", op.name()));
        }
        Reduce { .. } | ReduceWindow(_)
            if !op.operands()[op.result_count()..].iter().copied().all(is_scalar) =>
        {
            return Err(unsupported!("the initial values of `{}` must have rank 0", op.name()));
        }
        Map { .. } => regions::map(cursor, op),
        Reduce { .. } | ReduceWindow(_) | Scatter(_) | Sort { .. } => {
            return Ok(regions::expand(cursor, op, &kind));
        }
        Scan { .. } => return regions::require_core_form(op).map(|()| None),
        SelectAndScatter(window) => pooling::select_and_scatter(cursor, op, &window),
        CarryScan(scan) => loops::carry_scan(cursor, op, scan),
        If => if_to_case(cursor, op),

        BatchNormInference(norm) => batch_norm::inference(cursor, op, norm),
        BatchNormTraining(norm) => batch_norm::training(cursor, op, norm),
        BatchNormGrad(norm) => batch_norm::gradient(cursor, op, norm),
        Dot { precision } => products::dot(cursor, op, precision),
        DotGeneral(dot) if dot.algorithm.is_some() => products::with_algorithm(cursor, op, dot)?,
        CompressedDot(product) => compressed::dot(cursor, op, *product),
        Einsum { config } | UnaryEinsum { config } => products::einsum(cursor, op, &config)?,
        RaggedDot(ragged) => products::ragged(cursor, op, &ragged),

        Fft { kind, lengths } => numerics::fft(cursor, op, kind, &lengths),
        Cholesky { lower } => numerics::cholesky(cursor, op, lower),
        TriangularSolve(system) => numerics::triangular_solve(cursor, op, system),

        Rng(distribution) => random::sample(cursor, op, distribution)?,
        RngBitGenerator(algorithm) => random::generate_bits(cursor, op, algorithm)?,

        CustomCall(call) => return custom_call::expand(cursor, op, &call),
        Send(transfer) if transfer.is_host_transfer => {
            custom_call::transfer(cursor, op, "send", &transfer)
        }
        Recv(transfer) if transfer.is_host_transfer => {
            custom_call::transfer(cursor, op, "recv", &transfer)
        }
        Infeed { .. } => custom_call::feed(cursor, op, "infeed"),
        Outfeed { .. } => custom_call::feed(cursor, op, "outfeed"),

        Constant(_)
        | Iota { .. }
        | BroadcastInDim { .. }
        | Concatenate { .. }
        | DynamicSlice { .. }
        | DynamicUpdateSlice
        | Gather(_)
        | Pad(_)
        | Reshape
        | Reverse { .. }
        | Transpose { .. }
        | Convolution(_)
        | DotGeneral(_)
        | TopK { .. }
        | Pack
        | Empty
        | Shard(_)
        | ToLocal(_)
        | ToGlobal(_)
        | Case
        | While
        | Return
        | OptimizationBarrier
        | AfterAll
        | CreateToken => return Ok(None),
        _ if op.is(Opcode::Return) => return Ok(None),
        _ if kind.involves_others() => return Ok(None),
        _ => return Err(unsupported!("`{}` is not supported", op.name())),
    }))
}

/// The same op, as the core spells it.
fn respell(cursor: Cursor, op: Op, kind: OpKind) -> Vec<Value> {
    cursor.op_typed(kind, &op.operands(), &op.result_types(), &[]).results()
}

fn if_to_case(cursor: Cursor, op: Op) -> Vec<Value> {
    let index = cursor.wrap(op.operand(0)).convert(ElementType::I32);
    let branches = [op.region(1), op.region(0)];
    cursor.op_typed(OpKind::Case, &[index.value], &op.result_types(), &branches).results()
}

fn is_scalar(value: Value) -> bool {
    value.ty().dims().is_some_and(|dims| dims.is_empty())
}
