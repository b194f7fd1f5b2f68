//! Reads an op of the IR as an [`OpKind`]. `write` is the inverse.

use itertools::Itertools;

use super::fields::{self, Fields};
use super::rules::require;
use super::*;
use crate::ir::{Attr, Op};
use crate::types::{ElementClass, Result, invalid, unsupported};

impl OpKind {
    /// What `op` is. It fails if an attribute is missing or malformed.
    pub fn of(op: Op) -> Result<Self> {
        let kind = match op.name().split_once('.') {
            Some(("stablehlo", name)) => stablehlo(op, name),
            Some(("chlo", name)) => chlo(op, name),
            Some(("loom", name)) => loom(op, name),
            Some(("func", "call")) => {
                Fields::Op(op).symbol("callee").map(|callee| Self::Call { callee })
            }
            Some(("arith", "constant")) if op.result(0).ty().is_tensor() => constant(op),
            _ => Ok(Self::Other),
        };
        kind.map_err(|error| op.blame(error.context(format_args!("`{}`", op.name()))))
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
        "dot_general" => DotGeneral(dot(a, &a.record("dot_dimension_numbers")?)?),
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
        "pack" => OpKind::Pack,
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

fn operand_dims(op: Op, position: usize) -> Option<Vec<i64>> {
    (position < op.operand_count()).then(|| op.operand(position).ty().dims())?
}

fn sort_axis(op: Op) -> Result<usize> {
    let axis = Fields::Op(op).optional_integer("dimension")?.unwrap_or(-1);
    // An op that has no ranked input is left to its rule.
    let Some(dims) = operand_dims(op, 0) else { return Ok(0) };
    let rank = dims.len() as i64;
    require!(axis >= -rank, "axis {axis} is out of range for rank {rank}");
    Ok(if axis < 0 { axis + rank } else { axis } as usize)
}

fn batch_norm(a: &Fields) -> Result<BatchNorm> {
    Ok(BatchNorm::new(a.natural("feature_index")?, a.float("epsilon")? as f32))
}

fn triangular_solve(a: &Fields) -> Result<TriangularSolve> {
    Ok(TriangularSolve {
        left_side: a.flag("left_side")?,
        lower: a.flag("lower")?,
        unit_diagonal: a.flag("unit_diagonal")?,
        transpose: a.case("transpose_a")?,
    })
}

fn precision(a: &Fields) -> Result<[Precision; 2]> {
    match a.array("precision_config", "an array of precisions", fields::case)?.unwrap_or_default()[..]
    {
        [] => Ok(Default::default()),
        [both] => Ok([both; 2]),
        [lhs, rhs] => Ok([lhs, rhs]),
        ref all => Err(invalid!("`precision_config` has {} entries for 2 operands", all.len())),
    }
}

fn dot(a: &Fields, numbers: &Fields) -> Result<Dot> {
    let algorithm = |algorithm: Fields| -> Result<_> {
        Ok(DotAlgorithm {
            precision_types: [
                algorithm.ty("lhs_precision_type")?,
                algorithm.ty("rhs_precision_type")?,
            ],
            accumulation_type: algorithm.ty("accumulation_type")?,
            component_counts: [
                algorithm.integer("lhs_component_count")?,
                algorithm.integer("rhs_component_count")?,
            ],
            primitive_operations: algorithm.integer("num_primitive_operations")?,
            allows_imprecise_accumulation: algorithm.flag("allow_imprecise_accumulation")?,
        })
    };
    Ok(Dot {
        lhs_batch: numbers.optional_axes("lhs_batching_dimensions")?,
        rhs_batch: numbers.optional_axes("rhs_batching_dimensions")?,
        lhs_contracting: numbers.optional_axes("lhs_contracting_dimensions")?,
        rhs_contracting: numbers.optional_axes("rhs_contracting_dimensions")?,
        precision: precision(a)?,
        algorithm: a.optional_record("algorithm")?.map(algorithm).transpose()?,
    })
}

fn ragged_dot(a: &Fields) -> Result<RaggedDot> {
    let numbers = a.record("ragged_dot_dimension_numbers")?;
    let (ragged, group) = (
        numbers.optional_axes("lhs_ragged_dimensions")?,
        numbers.optional_axes("rhs_group_dimensions")?,
    );
    require!(ragged.len() == 1, "lhs must have exactly one ragged axis, not {ragged:?}");
    require!(group.len() <= 1, "rhs can have at most one group axis, not {group:?}");
    Ok(RaggedDot {
        dot: dot(a, &numbers)?,
        lhs_ragged: ragged[0],
        rhs_group: group.first().copied(),
    })
}

fn convolution(op: Op) -> Result<Convolution> {
    let a = &Fields::Op(op);
    let numbers = a.record("dimension_numbers")?;
    let image = |[batch, feature, spatial]: [&str; 3]| -> Result<_> {
        Ok(ImageAxes {
            batch: numbers.natural(batch)?,
            feature: numbers.natural(feature)?,
            spatial: numbers.optional_axes(spatial)?,
        })
    };
    let input =
        image(["input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"])?;
    let output =
        image(["output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"])?;
    let kernel = KernelAxes {
        input_feature: numbers.natural("kernel_input_feature_dimension")?,
        output_feature: numbers.natural("kernel_output_feature_dimension")?,
        spatial: numbers.optional_axes("kernel_spatial_dimensions")?,
    };
    let kernel_dims = operand_dims(op, 1).unwrap_or_default();
    let size = |at: usize| {
        kernel.spatial.get(at).and_then(|&axis| kernel_dims.get(axis)).copied().unwrap_or(1)
    };
    Ok(Convolution {
        window: window(
            op,
            2,
            (0..input.spatial.len()).map(size).collect(),
            ["lhs_dilation", "rhs_dilation"],
        )?,
        input,
        kernel,
        output,
        feature_groups: a.integer("feature_group_count")?,
        batch_groups: a.integer("batch_group_count")?,
        precision: precision(a)?,
    })
}

fn reduction_window(op: Op) -> Result<Vec<WindowAxis>> {
    window(
        op,
        0,
        Fields::Op(op).optional_integers("window_dimensions")?,
        ["base_dilations", "window_dilations"],
    )
}

/// A window of these sizes, which slides along all but `fixed_axes` of the first operand's axes.
fn window(
    op: Op,
    fixed_axes: usize,
    sizes: Vec<i64>,
    [base_dilations, window_dilations]: [&str; 2],
) -> Result<Vec<WindowAxis>> {
    fn fill<T>(
        window: &mut [WindowAxis],
        name: &str,
        entries: Vec<T>,
        set: fn(&mut WindowAxis, T),
    ) -> Result<()> {
        let (count, rank) = (entries.len(), window.len());
        require!(
            count == 0 || count == rank,
            "the window has rank {rank}, but `{name}` has length {count}"
        );
        window.iter_mut().zip(entries).for_each(|(axis, entry)| set(axis, entry));
        Ok(())
    }
    let mut window = sizes.into_iter().map(WindowAxis::of_size).collect_vec();
    // A window of the wrong rank is left to the op's rule, which knows the better message.
    if operand_dims(op, 0).is_none_or(|dims| dims.len() != window.len() + fixed_axes) {
        return Ok(window);
    }
    let a = &Fields::Op(op);
    let mut steps = |name, set| fill(&mut window, name, a.optional_integers(name)?, set);
    steps("window_strides", |axis, step| axis.stride = step)?;
    steps(base_dilations, |axis, step| axis.base_dilation = step)?;
    steps(window_dilations, |axis, step| axis.window_dilation = step)?;
    fill(&mut window, "padding", a.pairs("padding")?, |axis, edges| [axis.low, axis.high] = edges)?;
    let reversal = a.optional("window_reversal", "an array of booleans", Attr::as_bools)?;
    fill(&mut window, "window_reversal", reversal.unwrap_or_default(), |axis, reversed| {
        axis.reversed = reversed
    })?;
    Ok(window)
}

/// The names of the lists of an [`Indexing`], in its order.
pub const GATHER_AXES: [&str; 5] = [
    "offset_dims",
    "collapsed_slice_dims",
    "operand_batching_dims",
    "start_indices_batching_dims",
    "start_index_map",
];
pub const SCATTER_AXES: [&str; 5] = [
    "update_window_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "scatter_dims_to_operand_dims",
];

fn indexing(numbers: Fields, names: [&str; 5]) -> Result<Indexing> {
    let [window, collapsed, operand_batch, indices_batch, start] =
        names.map(|name| numbers.optional_axes(name));
    Ok(Indexing {
        window_axes: window?,
        collapsed_axes: collapsed?,
        operand_batch: operand_batch?,
        indices_batch: indices_batch?,
        start_axes: start?,
        index_vector_axis: numbers.natural("index_vector_dim")?,
    })
}

fn gather(a: &Fields) -> Result<Gather> {
    Ok(Gather {
        indexing: indexing(a.record("dimension_numbers")?, GATHER_AXES)?,
        slice_sizes: a.optional_integers("slice_sizes")?,
        indices_are_sorted: a.flag("indices_are_sorted")?,
    })
}

fn scatter(a: &Fields) -> Result<Scatter> {
    Ok(Scatter {
        indexing: indexing(a.record("scatter_dimension_numbers")?, SCATTER_AXES)?,
        indices_are_sorted: a.flag("indices_are_sorted")?,
        unique_indices: a.flag("unique_indices")?,
    })
}

fn carry_scan(op: Op) -> Result<CarryScan> {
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

fn composite(a: &Fields) -> Result<Composite> {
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

fn custom_call(a: &Fields) -> Result<CustomCall> {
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
    let layout = |attr: Attr| {
        fields::naturals(
            &attr.as_integers().filter(|_| attr.ty().dims().is_some_and(|dims| dims.len() == 1))?,
        )
    };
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

fn channel(a: &Fields) -> Result<Option<Channel>> {
    let channel = |handle: Fields| {
        Ok(Channel { id: handle.integer("handle")?, kind: handle.integer("type")? })
    };
    a.optional_record("channel_handle")?.map(channel).transpose()
}

fn transfer(a: &Fields) -> Result<Transfer> {
    Ok(Transfer {
        channel: channel(a)?.ok_or_else(|| invalid!("`channel_handle` is missing"))?,
        is_host_transfer: a.flag("is_host_transfer")?,
        pairs: a.pairs("source_target_pairs")?,
    })
}

fn groups(a: &Fields) -> Result<Groups> {
    Ok(Groups {
        ids: a.rows("replica_groups")?,
        channel: channel(a)?,
        use_global_device_ids: a.flag("use_global_device_ids")?,
    })
}

/// Groups that may differ in size, in a matrix that is filled up with -1.
fn uneven_groups(a: &Fields) -> Result<Groups> {
    let mut groups = groups(a)?;
    groups.ids.iter_mut().for_each(|group| group.retain(|&id| id != -1));
    Ok(groups)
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
