//! Reads an op of the IR as an [`OpKind`]. `write` is the inverse.

mod arrays;
mod fields;
mod programs;

use itertools::Itertools;

use super::*;
use crate::ir::Op;
use crate::types::{ElementClass, Result, invalid, unsupported};
use arrays::*;
pub use arrays::{GATHER_AXES, SCATTER_AXES};
use fields::Fields;
use programs::*;

impl OpKind {
    /// What `op` is. It fails if an attribute is missing or malformed.
    pub fn of(op: Op) -> Result<Self> {
        Self::named(op.name(), op)
    }

    /// What an op of this name would be, with the operands and attributes of `op`.
    pub fn named(name: &str, op: Op) -> Result<Self> {
        let kind = match name.split_once('.') {
            Some(("stablehlo", name)) => stablehlo(op, name),
            Some(("chlo", name)) => chlo(op, name),
            Some(("loom", name)) => loom(op, name),
            Some(("func", "call")) => {
                Fields::Op(op).symbol("callee").map(|callee| Self::Call { callee })
            }
            Some(("arith", "constant")) if op.result(0).ty().is_tensor() => constant(op),
            _ => Ok(Self::Other),
        };
        kind.map_err(|error| op.blame(error.context(format_args!("`{name}`"))))
    }
}

fn stablehlo(op: Op, name: &str) -> Result<OpKind> {
    use OpKind::*;
    let a = &Fields::Op(op);
    Ok(match name {
        "after_all" => AfterAll,
        "all_gather" => AllGather { axis: a.natural("all_gather_dim")?, groups: groups(a)? },
        "all_reduce" => AllReduce(uneven_groups(a)?),
        "all_to_all" => AllToAll {
            split_axis: a.natural("split_dimension")?,
            concat_axis: a.natural("concat_dimension")?,
            split_count: a.integer("split_count")?,
            groups: groups(a)?,
        },
        "async_done" => AsyncDone,
        "async_start" => AsyncStart,
        "batch_norm_grad" => BatchNormGrad(batch_norm(a)?),
        "batch_norm_inference" => BatchNormInference(batch_norm(a)?),
        "batch_norm_training" => BatchNormTraining(batch_norm(a)?),
        "broadcast" => Broadcast { sizes: a.integers("broadcast_sizes")? },
        "broadcast_in_dim" => BroadcastInDim { axes: a.axes("broadcast_dimensions")? },
        "case" => Case,
        "cholesky" => Cholesky { lower: a.flag("lower")? },
        "collective_broadcast" => CollectiveBroadcast {
            groups: groups(a)?,
            has_dynamic_root: a.flag("has_dynamic_root")?,
        },
        "collective_permute" => {
            CollectivePermute { pairs: a.pairs("source_target_pairs")?, channel: channel(a)? }
        }
        "collective_reduce" => CollectiveReduce {
            groups: uneven_groups(a)?,
            has_dynamic_root: a.flag("has_dynamic_root")?,
        },
        "composite" => Composite(composite(a)?),
        "concatenate" => Concatenate { axis: a.natural("dimension")? },
        "constant" => constant(op)?,
        "convolution" => Convolution(convolution(op)?),
        "create_token" => CreateToken,
        "cross-replica-sum" => CrossReplicaSum(uneven_groups(a)?),
        "custom_call" => CustomCall(Box::new(custom_call(a)?)),
        "dot" => Dot { precision: precision(a)? },
        "dot_general" => dot_general(a)?,
        "dynamic_broadcast_in_dim" => DynamicBroadcastInDim {
            axes: a.axes("broadcast_dimensions")?,
            expanding: a.optional_axes("known_expanding_dimensions")?,
            nonexpanding: a.optional_axes("known_nonexpanding_dimensions")?,
        },
        "dynamic_conv" => DynamicConv(convolution(op)?),
        "dynamic_gather" => DynamicGather(gather(a)?),
        "dynamic_iota" => DynamicIota { axis: a.natural("iota_dimension")? },
        "dynamic_pad" => DynamicPad,
        "dynamic_reshape" => DynamicReshape,
        "dynamic_slice" => DynamicSlice { sizes: a.integers("slice_sizes")? },
        "dynamic_update_slice" => DynamicUpdateSlice,
        "einsum" => Einsum { config: a.string("einsum_config")? },
        "fft" => Fft { kind: a.case("fft_type")?, lengths: a.integers("fft_length")? },
        "gather" => Gather(gather(a)?),
        "get_dimension_size" => GetDimensionSize { axis: a.natural("dimension")? },
        "get_tuple_element" => GetTupleElement { index: a.natural("index")? },
        "if" => If,
        "infeed" => Infeed { config: a.bytes("infeed_config")?, layout: a.get("layout") },
        "iota" => Iota { axis: a.natural("iota_dimension")? },
        "map" => Map { axes: a.axes("dimensions")? },
        "optimization_barrier" => OptimizationBarrier,
        "outfeed" => Outfeed { config: a.bytes("outfeed_config")? },
        "pad" => {
            let axes = a.per_axis(["edge_padding_low", "edge_padding_high", "interior_padding"])?;
            Pad(axes
                .into_iter()
                .map(|[low, high, interior]| PadAxis { low, high, interior })
                .collect())
        }
        "partition_id" => PartitionId,
        "real_dynamic_slice" => RealDynamicSlice,
        "recv" => Recv(transfer(a)?),
        "reduce" => Reduce { axes: a.axes("dimensions")? },
        "reduce_scatter" => {
            ReduceScatter { axis: a.natural("scatter_dimension")?, groups: groups(a)? }
        }
        "reduce_window" => ReduceWindow(reduction_window(op)?),
        "replica_id" => ReplicaId,
        "reshape" => Reshape,
        "return" => Return,
        "reverse" => Reverse { axes: a.axes("dimensions")? },
        "rng" => Rng(a.case("rng_distribution")?),
        "rng_bit_generator" => RngBitGenerator(a.case("rng_algorithm")?),
        "scatter" => Scatter(scatter(a)?),
        "select_and_scatter" => SelectAndScatter(reduction_window(op)?),
        "send" => Send(transfer(a)?),
        "set_dimension_size" => SetDimensionSize { axis: a.natural("dimension")? },
        "slice" => {
            let axes = a.per_axis(["start_indices", "limit_indices", "strides"])?;
            Slice(
                axes.into_iter()
                    .map(|[start, limit, stride]| SliceAxis { start, limit, stride })
                    .collect(),
            )
        }
        "sort" => Sort { axis: sort_axis(op)?, is_stable: a.flag("is_stable")? },
        "torch_index_select" => {
            TorchIndexSelect { axis: a.integer("dim")?, batch_axes: a.integer("batch_dims")? }
        }
        "transpose" => Transpose { permutation: a.axes("permutation")? },
        "triangular_solve" => TriangularSolve(triangular_solve(a)?),
        "tuple" => Tuple,
        "unary_einsum" => UnaryEinsum { config: a.string("einsum_config")? },
        "uniform_dequantize" => UniformDequantize,
        "uniform_quantize" => UniformQuantize,
        "while" => While,
        _ => Elementwise(elementwise(a, name)?),
    })
}

fn chlo(op: Op, name: &str) -> Result<OpKind> {
    let a = &Fields::Op(op);
    Ok(match name {
        "constant" => constant(op)?,
        "constant_like" => OpKind::ConstantLike(a.attr("value")?),
        "ragged_dot" => OpKind::RaggedDot(ragged_dot(a)?),
        "scan" => OpKind::CarryScan(carry_scan(op)?),
        "top_k" => OpKind::TopK { k: a.integer("k")? },
        "_asin_acos_kernel" => OpKind::Other,
        _ => match name.strip_prefix("broadcast_") {
            Some(name) => OpKind::Broadcasting {
                op: elementwise(a, name)?,
                axes: a
                    .get("broadcast_dimensions")
                    .map(|_| a.axes("broadcast_dimensions"))
                    .transpose()?,
            },
            None => OpKind::Elementwise(elementwise(a, name)?),
        },
    })
}

fn loom(op: Op, name: &str) -> Result<OpKind> {
    let a = &Fields::Op(op);
    let manual = || -> Result<_> {
        Ok(Manual { parts: a.integers("parts")?, sharding: a.attr("sharding")? })
    };
    Ok(match name {
        "copy" => OpKind::Copy,
        "fusion" => OpKind::Fusion(Fusion {
            updates: a
                .optional_integers("updates")?
                .into_iter()
                .map(|at| at.try_into().ok())
                .pad_using(op.result_count(), |_| None)
                .collect(),
            overwrites: a.optional_axes("overwrites")?.into_iter().tuples().collect(),
        }),
        "math" => {
            let function = a.required("function", "the name of a function of CHLO", |name| {
                name.as_str()?.parse().ok()
            })?;
            OpKind::Elementwise(Elementwise::Math(function))
        }
        "dynamic_transpose" => OpKind::DynamicTranspose,
        "empty" => OpKind::Empty,
        "pack" => OpKind::Pack,
        "reshard" => OpKind::Reshard,
        "shard" => OpKind::Shard(a.attr("annotation")?),
        "to_global" => OpKind::ToGlobal(manual()?),
        "to_local" => OpKind::ToLocal(manual()?),
        "scan" => OpKind::Scan { axis: a.natural("dimension")?, reverse: a.flag("reverse")? },
        "top_k" => {
            let k = op.result(0).ty().dims().and_then(|dims| dims.last().copied());
            OpKind::TopK { k: k.ok_or_else(|| invalid!("its results must have a last axis"))? }
        }
        "yield" => OpKind::Yield,
        _ => OpKind::Other,
    })
}

fn elementwise(a: &Fields, name: &str) -> Result<Elementwise> {
    Ok(match name {
        "compare" => Elementwise::Compare {
            direction: a.case("comparison_direction")?,
            total_order: compare_type(a)?.is_some_and(|ty| ty == "TOTALORDER"),
        },
        "reduce_precision" => Elementwise::ReducePrecision {
            exponent_bits: a.natural("exponent_bits")?,
            mantissa_bits: a.natural("mantissa_bits")?,
        },
        _ => name
            .parse()
            .or_else(|_| name.parse().map(Elementwise::Math))
            .map_err(|_| unsupported!("this op is unknown"))?,
    })
}

fn compare_type(a: &Fields) -> Result<Option<String>> {
    a.optional("compare_type", "a comparison type", fields::case)
}

fn constant(op: Op) -> Result<OpKind> {
    Fields::Op(op).attr("value").map(OpKind::Constant)
}

/// Checks the attributes that an [`OpKind`] leaves out because they cannot change a result.
/// `op` must have passed its rule.
pub fn check_dropped_attributes(op: Op, kind: &OpKind) -> Result<()> {
    let a = &Fields::Op(op);
    let (OpKind::Elementwise(elementwise) | OpKind::Broadcasting { op: elementwise, .. }) = kind
    else {
        return Ok(());
    };
    if let (Elementwise::Compare { .. }, Some(order)) = (elementwise, compare_type(a)?) {
        let ty = op.operand(0).ty();
        let fits = match ty.element().map(|element| element.class()) {
            Some(ElementClass::Signed) => order == "SIGNED",
            Some(ElementClass::Unsigned | ElementClass::Bool) => order == "UNSIGNED",
            Some(ElementClass::Float) => order == "FLOAT" || order == "TOTALORDER",
            Some(ElementClass::Complex) => order == "FLOAT",
            None => true,
        };
        require!(fits || order == "NOTYPE", "{ty} cannot be compared as {order}");
    }
    if let Some(accuracy) = a.optional_record("result_accuracy")? {
        let tolerances =
            [accuracy.float("atol")?, accuracy.float("rtol")?, accuracy.integer("ulps")? as f64];
        require!(
            tolerances.iter().all(|&tolerance| tolerance >= 0.0),
            "the tolerances {tolerances:?} cannot be negative"
        );
        match (accuracy.case::<String>("mode")?.as_str(), tolerances == [0.0; 3]) {
            ("TOLERANCE", is_zero) => {
                require!(!is_zero, "the accuracy mode TOLERANCE needs a tolerance above 0")
            }
            (mode, is_zero) => require!(
                is_zero,
                "the accuracy mode {mode} takes no tolerances, but has {tolerances:?}"
            ),
        }
    }
    Ok(())
}
