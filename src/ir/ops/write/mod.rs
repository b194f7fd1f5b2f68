//! The name and the attributes that an [`OpKind`] has in the IR. `read` is the inverse.

mod writer;

use itertools::Itertools;

use super::*;
use crate::ir::{Attr, Context, Type};
use crate::types::ElementType;
use writer::{Name, Writer};

/// How the ops that both CHLO and loom have are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    /// In CHLO, as a program that is handed to a compiler has them.
    Portable,
    /// In loom, as they are from `expand` on.
    Core,
}

impl OpKind {
    /// The op's full name, as a user's program has it.
    pub fn name(&self) -> String {
        self.spelled(Spelling::Portable)
    }

    pub(super) fn spelled(&self, spelling: Spelling) -> String {
        use OpKind::*;
        let is_core = spelling == Spelling::Core;
        let (dialect, name) = match self {
            Elementwise(super::Elementwise::Math(_)) if is_core => ("loom.", "math"),
            Elementwise(op @ super::Elementwise::Math(_)) => ("chlo.", op.name()),
            Elementwise(op) => ("stablehlo.", op.name()),
            Broadcasting { op, .. } => ("chlo.broadcast_", op.name()),
            TopK { .. } if is_core => ("loom.", "top_k"),
            TopK { .. } | ConstantLike(_) | RaggedDot(_) => ("chlo.", self.into()),
            CarryScan(_) => ("chlo.", "scan"),
            DynamicTranspose
            | Scan { .. }
            | Pack
            | Empty
            | Copy
            | Fusion(_)
            | Yield
            | Shard(_)
            | Reshard
            | ToLocal(_)
            | ToGlobal(_) => ("loom.", self.into()),
            Call { .. } => ("func.", "call"),
            CompressedDot(_) => ("stablehlo.", "dot_general"),
            CrossReplicaSum(_) => ("stablehlo.", "cross-replica-sum"),
            _ => ("stablehlo.", self.into()),
        };
        [dialect, name].concat()
    }

    /// The attributes, as a user's program has them.
    pub fn portable_attributes(&self, context: Context) -> Attr {
        Attr::dictionary(context, &self.attributes(context, 0, Spelling::Portable))
    }

    pub(super) fn attributes(
        &self,
        context: Context,
        operand_count: usize,
        spelling: Spelling,
    ) -> Vec<(&'static str, Attr)> {
        use OpKind::*;
        let a = Writer::new(context);
        let written = match self {
            Elementwise(super::Elementwise::Math(function)) if spelling == Spelling::Core => {
                a.string("function", <&str>::from(function))
            }
            Elementwise(op) => a.elementwise("stablehlo", *op),
            Broadcasting { op, axes } => a
                .elementwise("chlo", *op)
                .optional(axes.as_ref(), |a, axes| a.axes("broadcast_dimensions", axes)),
            Constant(value) | ConstantLike(value) => a.attr("value", *value),
            Iota { axis } | DynamicIota { axis } => a.axis("iota_dimension", *axis),
            Broadcast { sizes } => a.integers("broadcast_sizes", sizes),
            BroadcastInDim { axes } => a.axes("broadcast_dimensions", axes),
            DynamicBroadcastInDim { axes, expanding, nonexpanding } => a
                .axes("broadcast_dimensions", axes)
                .when(!expanding.is_empty(), |a| a.axes("known_expanding_dimensions", expanding))
                .when(!nonexpanding.is_empty(), |a| {
                    a.axes("known_nonexpanding_dimensions", nonexpanding)
                }),
            Concatenate { axis } | GetDimensionSize { axis } | SetDimensionSize { axis } => {
                a.axis("dimension", *axis)
            }
            DynamicSlice { sizes } => a.integers("slice_sizes", sizes),
            Gather(gather) => a.gather(gather).integers("slice_sizes", &gather.slice_sizes),
            DynamicGather(gather) => a.gather(gather),
            Scatter(scatter) => a
                .record("scatter_dimension_numbers", "stablehlo.scatter", |r| {
                    r.indexing(&scatter.indexing, read::SCATTER_AXES)
                })
                .flag("indices_are_sorted", scatter.indices_are_sorted)
                .flag("unique_indices", scatter.unique_indices),
            Pad(axes) => a
                .each("edge_padding_low", axes, |axis| axis.low)
                .each("edge_padding_high", axes, |axis| axis.high)
                .each("interior_padding", axes, |axis| axis.interior),
            Slice(axes) => a
                .each("start_indices", axes, |axis| axis.start)
                .each("limit_indices", axes, |axis| axis.limit)
                .each("strides", axes, |axis| axis.stride),
            Reverse { axes } | Map { axes } | Reduce { axes } => a.axes("dimensions", axes),
            TorchIndexSelect { axis, batch_axes } => {
                a.integer("dim", *axis).integer("batch_dims", *batch_axes)
            }
            Transpose { permutation } => a.axes("permutation", permutation),
            ReduceWindow(window) | SelectAndScatter(window) => a
                .each("window_dimensions", window, |axis| axis.size)
                .window(window, ["base_dilations", "window_dilations"]),
            Sort { axis, is_stable } => a.axis("dimension", *axis).flag("is_stable", *is_stable),
            Scan { axis, reverse } => a.axis("dimension", *axis).flag("reverse", *reverse),
            BatchNormGrad(norm) | BatchNormInference(norm) | BatchNormTraining(norm) => {
                let epsilon =
                    Attr::float(Type::of_element(context, ElementType::F32), norm.epsilon().into());
                a.attr("epsilon", epsilon).axis("feature_index", norm.feature_axis)
            }
            Shard(annotation) => a.attr("annotation", *annotation),
            ToLocal(manual) | ToGlobal(manual) => {
                a.integers("parts", &manual.parts).attr("sharding", manual.sharding)
            }
            Cholesky { lower } => a.flag("lower", *lower),
            Convolution(convolution) | DynamicConv(convolution) => a.convolution(convolution),
            Dot { precision } => a.precision("stablehlo", *precision),
            DotGeneral(dot) => a.dot(dot),
            CompressedDot(product) => a
                .dot(&product.dot)
                .per_factor("block_scaling_config", &product.scaling, Writer::block_scaling)
                .per_factor("sparsity_config", &product.sparsity, Writer::sparsity),
            RaggedDot(ragged) => a
                .record("ragged_dot_dimension_numbers", "chlo.ragged_dot", |r| {
                    r.dot_axes(&ragged.dot)
                        .axes("lhs_ragged_dimensions", &[ragged.lhs_ragged])
                        .axes("rhs_group_dimensions", ragged.rhs_group.as_slice())
                })
                .precision("chlo", ragged.dot.precision),
            Einsum { config } | UnaryEinsum { config } => a.string("einsum_config", config),
            Fft { kind, lengths } => {
                a.case("fft_type", "stablehlo.fft_type", kind).integers("fft_length", lengths)
            }
            TriangularSolve(solve) => a
                .flag("left_side", solve.left_side)
                .flag("lower", solve.lower)
                .flag("unit_diagonal", solve.unit_diagonal)
                .case("transpose_a", "stablehlo.transpose", solve.transpose),
            Rng(distribution) => {
                a.case("rng_distribution", "stablehlo.rng_distribution", distribution)
            }
            RngBitGenerator(algorithm) => {
                a.case("rng_algorithm", "stablehlo.rng_algorithm", algorithm)
            }
            Call { callee } => a.attr("callee", Attr::symbol(context, callee)),
            Composite(composite) => a
                .string("name", &composite.name)
                .attr("decomposition", Attr::symbol(context, &composite.decomposition))
                .optional(composite.attributes, |a, attributes| {
                    a.attr("composite_attributes", attributes)
                })
                .i32("version", composite.version),
            CustomCall(call) => a.custom_call(call),
            GetTupleElement { index } => a.i32("index", *index as i32),
            Infeed { config, layout } => a
                .string("infeed_config", config)
                .optional(*layout, |a, layout| a.attr("layout", layout)),
            Outfeed { config } => a.string("outfeed_config", config),
            Send(transfer) | Recv(transfer) => a
                .channel(transfer.channel)
                .flag("is_host_transfer", transfer.is_host_transfer)
                .when(!transfer.pairs.is_empty(), |a| {
                    a.matrix("source_target_pairs", &transfer.pairs, 2)
                }),
            AllGather { axis, groups } => a.axis("all_gather_dim", *axis).groups(groups),
            AllReduce(groups) | CrossReplicaSum(groups) => a.groups(groups),
            AllToAll { split_axis, concat_axis, split_count, groups } => a
                .axis("split_dimension", *split_axis)
                .axis("concat_dimension", *concat_axis)
                .integer("split_count", *split_count)
                .groups(groups),
            CollectiveBroadcast { groups, has_dynamic_root }
            | CollectiveReduce { groups, has_dynamic_root } => {
                a.groups(groups).unit("has_dynamic_root", *has_dynamic_root)
            }
            CollectivePermute { pairs, channel } => {
                a.matrix("source_target_pairs", pairs, 2).optional(*channel, Writer::channel)
            }
            ReduceScatter { axis, groups } => a.axis("scatter_dimension", *axis).groups(groups),
            CarryScan(scan) => a.carry_scan(scan, operand_count),
            TopK { k } => a.when(spelling == Spelling::Portable, |a| a.integer("k", *k)),
            Fusion(fusion) => {
                let overwrites =
                    fusion.overwrites.iter().flat_map(|&(operand, result)| [operand, result]);
                a.each("updates", &fusion.updates, |operand| operand.map_or(-1, |at| at as i64))
                    .axes("overwrites", &overwrites.collect_vec())
            }
            UniformQuantize | UniformDequantize | DynamicUpdateSlice | Reshape | DynamicPad
            | DynamicReshape | DynamicTranspose | RealDynamicSlice | Case | If | While | Return
            | OptimizationBarrier | Tuple | AfterAll | CreateToken | PartitionId | ReplicaId
            | AsyncStart | AsyncDone | Pack | Reshard | Empty | Copy | Yield | Other => a,
        };
        written.entries
    }
}

impl Writer {
    fn elementwise(self, dialect: &str, op: Elementwise) -> Self {
        match op {
            Elementwise::Compare { direction, total_order } => self
                .case("comparison_direction", &format!("{dialect}.comparison_direction"), direction)
                .when(total_order, |a| {
                    a.case("compare_type", &format!("{dialect}.comparison_type"), "TOTALORDER")
                }),
            Elementwise::ReducePrecision { exponent_bits, mantissa_bits } => {
                let bits = |count: u32| count.try_into().unwrap_or(i32::MAX);
                self.i32("exponent_bits", bits(exponent_bits))
                    .i32("mantissa_bits", bits(mantissa_bits))
            }
            _ => self,
        }
    }

    fn indexing(
        self,
        indexing: &Indexing,
        [window, collapsed, operand_batch, indices_batch, start]: [Name; 5],
    ) -> Self {
        self.axes(window, &indexing.window_axes)
            .axes(collapsed, &indexing.collapsed_axes)
            .axes(operand_batch, &indexing.operand_batch)
            .axes(indices_batch, &indexing.indices_batch)
            .axes(start, &indexing.start_axes)
            .axis("index_vector_dim", indexing.index_vector_axis)
    }

    fn gather(self, gather: &Gather) -> Self {
        self.record("dimension_numbers", "stablehlo.gather", |r| {
            r.indexing(&gather.indexing, read::GATHER_AXES)
        })
        .flag("indices_are_sorted", gather.indices_are_sorted)
    }

    /// Leaves out whatever has its default for every axis.
    fn window(self, window: &[WindowAxis], [base_dilations, window_dilations]: [Name; 2]) -> Self {
        let steps = |a: Self, name, step: fn(&WindowAxis) -> i64| {
            a.when(window.iter().any(|axis| step(axis) != 1), |a| a.each(name, window, step))
        };
        let a = steps(self, "window_strides", |axis| axis.stride);
        let a = steps(a, base_dilations, |axis| axis.base_dilation);
        let a = steps(a, window_dilations, |axis| axis.window_dilation);
        let padding = window.iter().map(|axis| [axis.low, axis.high]).collect_vec();
        let reversal = window.iter().map(|axis| axis.reversed).collect_vec();
        a.when(padding.iter().any(|&edges| edges != [0, 0]), |a| a.matrix("padding", &padding, 2))
            .when(reversal.contains(&true), |a| {
                a.made("window_reversal", |context| Attr::bools(context, &reversal))
            })
    }

    fn precision(self, dialect: &str, precision: [Precision; 2]) -> Self {
        let case = |context, &precision: &Precision| {
            Attr::case(context, &format!("{dialect}.precision"), precision.into())
        };
        self.when(precision != [Precision::Default; 2], |a| {
            a.array("precision_config", &precision, case)
        })
    }

    fn dot(self, dot: &Dot) -> Self {
        self.record("dot_dimension_numbers", "stablehlo.dot", |r| r.dot_axes(dot))
            .precision("stablehlo", dot.precision)
            .optional(dot.algorithm, Self::algorithm)
    }

    fn per_factor<T>(
        self,
        name: &'static str,
        sides: &[Option<T>; 2],
        fields: fn(Self, &T) -> Self,
    ) -> Self {
        let kind = format!("tensor_{name}");
        let side = |both: Self, name, side: &Option<T>| {
            both.optional(side.as_ref(), |both, side| both.record(name, &kind, |r| fields(r, side)))
        };
        self.when(sides.iter().any(Option::is_some), |a| {
            a.record(name, name, |both| side(side(both, "lhs", &sides[0]), "rhs", &sides[1]))
        })
    }

    fn block_scaling(self, scaling: &BlockScaling) -> Self {
        self.axis("scale_idx", scaling.scales)
            .optional(scaling.zero_points, |r, position| r.axis("zero_idx", position))
            .integers("strides", &scaling.strides)
            .integers("steps", &scaling.steps)
            .integers("block_sizes", &scaling.block_sizes)
    }

    fn sparsity(self, sparsity: &Sparsity) -> Self {
        self.integer("num_non_zero", sparsity.kept)
            .integer("block_size", sparsity.group_size)
            .axis("dimension", sparsity.axis)
            .integer("stride", sparsity.stride)
            .axis("idx", sparsity.indices)
    }

    fn dot_axes(self, dot: &Dot) -> Self {
        self.axes("lhs_batching_dimensions", &dot.lhs_batch)
            .axes("rhs_batching_dimensions", &dot.rhs_batch)
            .axes("lhs_contracting_dimensions", &dot.lhs_contracting)
            .axes("rhs_contracting_dimensions", &dot.rhs_contracting)
    }

    fn algorithm(self, algorithm: DotAlgorithm) -> Self {
        self.record("algorithm", "stablehlo.dot_algorithm", |r| {
            r.attr("lhs_precision_type", Attr::of_type(algorithm.precision_types[0]))
                .attr("rhs_precision_type", Attr::of_type(algorithm.precision_types[1]))
                .attr("accumulation_type", Attr::of_type(algorithm.accumulation_type))
                .integer("lhs_component_count", algorithm.component_counts[0])
                .integer("rhs_component_count", algorithm.component_counts[1])
                .integer("num_primitive_operations", algorithm.primitive_operations)
                .flag("allow_imprecise_accumulation", algorithm.allows_imprecise_accumulation)
        })
    }

    fn convolution(self, convolution: &Convolution) -> Self {
        let Convolution { input, kernel, output, .. } = convolution;
        self.record("dimension_numbers", "stablehlo.conv", |r| {
            r.axis("input_batch_dimension", input.batch)
                .axis("input_feature_dimension", input.feature)
                .axes("input_spatial_dimensions", &input.spatial)
                .axis("kernel_input_feature_dimension", kernel.input_feature)
                .axis("kernel_output_feature_dimension", kernel.output_feature)
                .axes("kernel_spatial_dimensions", &kernel.spatial)
                .axis("output_batch_dimension", output.batch)
                .axis("output_feature_dimension", output.feature)
                .axes("output_spatial_dimensions", &output.spatial)
        })
        .window(&convolution.window, ["lhs_dilation", "rhs_dilation"])
        .integer("feature_group_count", convolution.feature_groups)
        .integer("batch_group_count", convolution.batch_groups)
        .precision("stablehlo", convolution.precision)
    }

    fn carry_scan(self, scan: &CarryScan, operand_count: usize) -> Self {
        let carries = operand_count.saturating_sub(scan.input_count) as i32;
        self.axis("dimension", scan.axis)
            .optional(scan.length, |a, length| a.integer("scan_dim_size", length))
            .flag("is_reverse", scan.reverse)
            .made("operandSegmentSizes", |context| {
                Attr::i32s(context, &[scan.input_count as i32, carries])
            })
            .made("resultSegmentSizes", |context| {
                Attr::i32s(context, &[scan.output_count as i32, carries])
            })
    }

    fn custom_call(self, call: &CustomCall) -> Self {
        let layout = |context, axes: &Vec<usize>| {
            let ty = Type::index(context).tensor_of(&[axes.len() as i64], None);
            Attr::dense_i64s(ty, &axes.iter().map(|&axis| axis as i64).collect_vec())
        };
        let alias = |context, alias: &OutputAlias| {
            Self::new(context)
                .axes("output_tuple_indices", &alias.output_path)
                .axis("operand_index", alias.operand)
                .axes("operand_tuple_indices", &alias.operand_path)
                .into_record("stablehlo.output_operand_alias")
        };
        let config_name = |config: Attr| match config.as_bytes().is_some()
            || call.api_version == ApiVersion::TypedFfi
        {
            true => "backend_config",
            false => "mhlo.backend_config",
        };
        self.string("call_target_name", &call.target)
            .when(call.has_side_effect, |a| a.flag("has_side_effect", true))
            .when(call.api_version != ApiVersion::default(), |a| {
                a.i32("api_version", call.api_version as i32)
            })
            .optional(call.backend_config, |a, config| a.attr(config_name(config), config))
            .when(!call.called_computations.is_empty(), |a| {
                a.array("called_computations", &call.called_computations, |context, name| {
                    Attr::symbol(context, name)
                })
            })
            .optional(call.operand_layouts.as_ref(), |a, all| {
                a.array("operand_layouts", all, layout)
            })
            .optional(call.result_layouts.as_ref(), |a, all| a.array("result_layouts", all, layout))
            .when(!call.aliases.is_empty(), |a| {
                a.array("output_operand_aliases", &call.aliases, alias)
            })
            .optional(call.literal, |a, literal| a.attr("mhlo.literal", literal))
            .when(call.schedule != Schedule::None, |a| {
                a.string("loom.schedule", <&str>::from(call.schedule))
            })
    }

    fn channel(self, channel: Channel) -> Self {
        self.record("channel_handle", "stablehlo.channel_handle", |r| {
            r.integer("handle", channel.id).integer("type", channel.kind)
        })
    }

    fn groups(self, groups: &Groups) -> Self {
        let width = groups.ids.iter().map(Vec::len).max().unwrap_or(0);
        self.matrix("replica_groups", &groups.ids, width)
            .optional(groups.channel, Self::channel)
            .unit("use_global_device_ids", groups.use_global_device_ids)
    }
}
