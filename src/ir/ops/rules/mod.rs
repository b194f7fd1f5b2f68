//! One shape rule for each op. A rule checks the op's constraints and gives the most exact result
//! types that follow from its operands, attributes and regions.
//!
//! Invariant: a rule never panics or overflows, whatever it is given.

mod chlo;
mod collective;
mod compressed;
mod control;
mod convolution;
mod custom_call;
mod dot;
mod dynamic;
mod elementwise;
mod indexing;
mod movement;
mod numeric;
mod reduction;
mod site;
mod tensor;

use itertools::Itertools;

use super::*;
use crate::ir::{Block, Context, Op, Type, Value};
use crate::types::{ElementType, Result, invalid};
use site::*;
use tensor::{Class, Dim, Element, Tensor, merge_dims};
pub use tensor::{are_compatible, check_type};

/// Returns an error with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($format:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::types::invalid!($($format)*));
        }
    }};
}

pub(crate) use require;

impl OpKind {
    /// The result types of such an op, or the constraint that it breaks.
    ///
    /// `declared` is read for what the operands leave open: the dimensions of a reshape, the
    /// element type of a conversion. It may be empty where nothing is open, or there is a default.
    pub fn infer(
        &self,
        context: Context,
        operands: &[Value],
        regions: &[Block],
        declared: &[Type],
    ) -> Result<Vec<Type>> {
        self.apply_rule(Site { context, operands, regions, declared })
            .map_err(|error| error.context(format_args!("`{}`", self.name())))
    }

    /// Checks `op`, which is of this kind, against its rule.
    pub fn verify(&self, op: Op) -> Result<()> {
        let (operands, regions, declared) = (&op.operands(), &op.regions(), &op.result_types());
        let check = || {
            let inferred =
                self.apply_rule(Site { context: op.context(), operands, regions, declared })?;
            require!(
                are_compatible(&inferred, declared),
                "it gives {}, but is declared to give {}",
                list(&inferred),
                list(declared)
            );
            read::check_dropped_attributes(op, self)
        };
        check().map_err(|error| op.blame(error.context(format_args!("`{}`", op.name()))))
    }

    fn apply_rule(&self, site: Site) -> Result<Vec<Type>> {
        use OpKind::*;
        let one = |result: Result<Tensor>| result.map(|tensor| vec![tensor.ty()]);
        match self {
            Elementwise(op) => one(elementwise::elementwise(site, *op)),
            UniformQuantize => one(elementwise::quantize(site)),
            UniformDequantize => one(elementwise::dequantize(site)),

            Constant(value) => one(movement::constant(site, *value)),
            Iota { axis } => one(movement::iota(site, *axis)),
            Broadcast { sizes } => one(movement::broadcast(site, sizes)),
            BroadcastInDim { axes } => one(movement::broadcast_in_dim(site, axes)),
            Concatenate { axis } => one(movement::concatenate(site, *axis)),
            Pad(axes) => one(movement::pad(site, axes)),
            Reshape => one(movement::reshape(site)),
            Reverse { axes } => one(movement::reverse(site, axes)),
            Slice(axes) => one(movement::slice(site, axes)),
            Transpose { permutation } => one(movement::transpose(site, permutation)),
            Empty => one(site.count(0).and_then(|()| site.result(0, ANY))),
            Pack | Copy | Shard(_) | Reshard => one(site.tensors([ANY]).map(|[operand]| operand)),
            ToLocal(manual) => one(collective::to_local(site, &manual.parts)),
            ToGlobal(manual) => one(collective::to_global(site, &manual.parts)),

            DynamicSlice { sizes } => one(indexing::dynamic_slice(site, sizes)),
            DynamicUpdateSlice => one(indexing::dynamic_update_slice(site)),
            Gather(gather) => one(indexing::gather(site, gather)),
            DynamicGather(gather) => one(indexing::dynamic_gather(site, gather)),
            Scatter(scatter) => indexing::scatter(site, &scatter.indexing),
            TorchIndexSelect { axis, batch_axes } => {
                one(indexing::index_select(site, *axis, *batch_axes))
            }

            Map { axes } => one(reduction::map(site, axes)),
            Reduce { axes } => reduction::reduce(site, axes),
            ReduceWindow(window) => reduction::reduce_window(site, window),
            SelectAndScatter(window) => one(reduction::select_and_scatter(site, window)),
            Sort { axis, .. } => reduction::sort(site, *axis),
            Scan { axis, .. } => reduction::scan(site, *axis),

            Convolution(convolution) => one(convolution::convolution(site, convolution)),
            DynamicConv(convolution) => one(convolution::dynamic_conv(site, convolution)),
            Dot { .. } => one(dot::dot(site)),
            DotGeneral(dot) => one(dot::dot_general(site, dot)),
            CompressedDot(product) => one(compressed::dot(site, product)),
            RaggedDot(ragged) => one(dot::ragged_dot(site, ragged)),
            Einsum { config } => one(dot::einsum::<2>(site, config)),
            UnaryEinsum { config } => one(dot::einsum::<1>(site, config)),

            BatchNormGrad(norm) => numeric::batch_norm_grad(site, norm.feature_axis),
            BatchNormInference(norm) => one(numeric::batch_norm_inference(site, norm.feature_axis)),
            BatchNormTraining(norm) => numeric::batch_norm_training(site, norm.feature_axis),
            Cholesky { .. } => one(numeric::cholesky(site)),
            Fft { kind, lengths } => one(numeric::fft(site, *kind, lengths)),
            TriangularSolve(solve) => one(numeric::triangular_solve(site, solve.left_side)),
            Rng(distribution) => one(numeric::rng(site, *distribution)),
            RngBitGenerator(algorithm) => numeric::rng_bit_generator(site, *algorithm),

            DynamicBroadcastInDim { axes, expanding, nonexpanding } => {
                one(dynamic::broadcast_in_dim(site, axes, [expanding, nonexpanding]))
            }
            DynamicIota { axis } => one(dynamic::iota(site, *axis)),
            DynamicPad => one(dynamic::pad(site)),
            DynamicReshape => one(dynamic::reshape(site)),
            DynamicTranspose => one(dynamic::transpose(site)),
            RealDynamicSlice => one(dynamic::slice(site)),
            GetDimensionSize { axis } => one(dynamic::get_dimension_size(site, *axis)),
            SetDimensionSize { axis } => one(dynamic::set_dimension_size(site, *axis)),

            Case => control::branches(site, ElementType::I32),
            If => site.regions::<2>().and_then(|_| control::branches(site, ElementType::Bool)),
            While => control::while_loop(site),
            Composite(composite) => control::composite(site, &composite.name),
            CustomCall(call) => custom_call::custom_call(site, call),
            OptimizationBarrier => control::flat(site.operand_types(), "operand"),
            Tuple => control::tuple(site),
            GetTupleElement { index } => control::get_tuple_element(site, *index),
            Return | Yield => Ok(Vec::new()),
            // What these give is a matter of other ops, or of the pass that builds them.
            Call { .. } | Fusion(_) | Other => Ok(site.declared.to_vec()),

            AfterAll => control::after_all(site),
            CreateToken => site.count(0).and_then(|()| control::after_all(site)),
            Infeed { layout, .. } => control::infeed(site, *layout),
            Outfeed { .. } => control::outgoing(site),
            Send(transfer) => control::send(site, transfer),
            Recv(transfer) => control::recv(site, transfer),

            AllGather { axis, groups } => collective::all_gather(site, *axis, groups),
            AllReduce(groups) => collective::all_reduce(site, groups),
            AllToAll { split_axis, concat_axis, split_count, groups } => {
                collective::all_to_all(site, [*split_axis, *concat_axis], *split_count, groups)
            }
            CollectiveBroadcast { groups, has_dynamic_root } => {
                collective::broadcast(site, groups, *has_dynamic_root)
            }
            CollectivePermute { pairs, .. } => one(collective::permute(site, pairs)),
            CollectiveReduce { groups, has_dynamic_root } => {
                collective::reduce(site, groups, *has_dynamic_root)
            }
            CrossReplicaSum(groups) => one(collective::cross_replica_sum(site, groups)),
            ReduceScatter { axis, groups } => one(collective::reduce_scatter(site, *axis, groups)),
            PartitionId | ReplicaId => one(site.count(0).map(|()| site.scalar(ElementType::U32))),
            AsyncStart => collective::async_start(site),
            AsyncDone => collective::async_done(site),

            Broadcasting { op, axes } => one(chlo::broadcasting(site, *op, axes.as_deref())),
            ConstantLike(value) => one(chlo::constant_like(site, *value)),
            CarryScan(scan) => chlo::scan(site, scan),
            TopK { k } => chlo::top_k(site, *k),
        }
    }
}

/// Types as they stand in a signature: one alone, any other number in parentheses.
pub fn list(types: &[Type]) -> String {
    match types {
        [ty] => ty.to_string(),
        _ => format!("({})", types.iter().format(", ")),
    }
}
