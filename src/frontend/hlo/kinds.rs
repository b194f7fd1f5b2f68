//! The instructions that are one StableHLO op on the leaves of their operands.

use super::attributes::{self, Attributes, case};
use super::groups;
use super::syntax::Instruction;
use crate::frontend::scanner::Scanner;
use crate::ir::ops::*;
use crate::types::{Result, invalid, unsupported};

/// The op of an instruction, and the attributes that name the computations of its regions.
pub fn of(instruction: &Instruction) -> Result<(OpKind, &'static [&'static str])> {
    use OpKind::*;
    let Instruction { opcode, attributes, shape, .. } = instruction;
    let window = || attributes.or_default("window", attributes::window);
    let applying = |kind| Ok((kind, &["to_apply"][..]));
    match *opcode {
        "while" => Ok((While, &["condition", "body"])),
        "select-and-scatter" => Ok((SelectAndScatter(window()?), &["select", "scatter"])),
        "map" => {
            attributes.axes("dimensions")?; // All, whatever it says.
            applying(Map { axes: (0..shape.array()?.dims.len()).collect() })
        }
        "reduce" => applying(Reduce { axes: attributes.axes("dimensions")? }),
        "reduce-window" => applying(ReduceWindow(window()?)),
        "scatter" => applying(Scatter(scatter(attributes)?)),
        "sort" => {
            applying(Sort { axis: attributes.axis()?, is_stable: attributes.flag("is_stable")? })
        }
        "all-reduce" => applying(AllReduce(groups(attributes)?)),
        "collective-reduce" => applying(CollectiveReduce {
            groups: groups(attributes)?,
            has_dynamic_root: attributes.flag("has_dynamic_root")?,
        }),
        "reduce-scatter" => {
            applying(ReduceScatter { axis: attributes.axis()?, groups: groups(attributes)? })
        }
        _ => Ok((without_regions(opcode, attributes)?, &[])),
    }
}

fn without_regions(opcode: &str, attributes: &Attributes) -> Result<OpKind> {
    use OpKind::*;
    let dimensions = || attributes.axes("dimensions");
    Ok(match opcode {
        "iota" => Iota { axis: attributes.required("iota_dimension", Scanner::index)? },
        "broadcast" => BroadcastInDim { axes: dimensions()? },
        "concatenate" => Concatenate { axis: attributes.axis()? },
        "dynamic-slice" => DynamicSlice { sizes: attributes.sizes("dynamic_slice_sizes")? },
        "dynamic-update-slice" => DynamicUpdateSlice,
        "gather" => Gather(gather(attributes)?),
        "pad" => Pad(attributes.or_default("padding", attributes::padding)?),
        "reshape" => Reshape,
        "reverse" => Reverse { axes: dimensions()? },
        "slice" => Slice(attributes.required("slice", attributes::slice)?),
        "transpose" => Transpose { permutation: dimensions()? },
        "get-dimension-size" => GetDimensionSize { axis: attributes.axis()? },
        "set-dimension-size" => SetDimensionSize { axis: attributes.axis()? },

        "batch-norm-grad" => BatchNormGrad(batch_norm(attributes)?),
        "batch-norm-inference" => BatchNormInference(batch_norm(attributes)?),
        "batch-norm-training" => BatchNormTraining(batch_norm(attributes)?),
        "cholesky" => Cholesky { lower: attributes.flag("lower")? },
        "convolution" => Convolution(convolution(attributes)?),
        "ragged-dot" => RaggedDot(ragged_dot(attributes)?),
        "fft" => Fft {
            kind: attributes.required("fft_type", case(""))?,
            lengths: attributes.sizes("fft_length")?,
        },
        "triangular-solve" => TriangularSolve(triangular_solve(attributes)?),
        "topk" => match attributes.optional("largest", |value| value.parse("a boolean"))? {
            Some(false) => return Err(unsupported!("`topk` of the smallest is not supported")),
            _ => {
                attributes.flag("is_stable")?; // It always is.
                TopK { k: attributes.required("k", Scanner::integer)? }
            }
        },
        "rng-bit-generator" => RngBitGenerator(attributes.required("algorithm", case("rng_"))?),

        "after-all" => AfterAll,
        "opt-barrier" => OptimizationBarrier,
        "infeed" => Infeed {
            config: attributes.or_default("infeed_config", Scanner::string)?,
            layout: None,
        },
        "outfeed" => Outfeed { config: attributes.or_default("outfeed_config", Scanner::string)? },
        "all-gather" => AllGather { axis: attributes.axis()?, groups: groups(attributes)? },
        "collective-broadcast" => CollectiveBroadcast {
            groups: groups(attributes)?,
            has_dynamic_root: attributes.flag("has_dynamic_root")?,
        },
        "collective-permute" => CollectivePermute {
            pairs: attributes.required("source_target_pairs", attributes::pairs)?,
            channel: channel(attributes, Channel::BETWEEN_DEVICES)?,
        },
        "partition-id" => PartitionId,
        "replica-id" => ReplicaId,

        _ => Elementwise(elementwise(opcode, attributes)?),
    })
}

fn elementwise(opcode: &str, attributes: &Attributes) -> Result<Elementwise> {
    let bits = |name| attributes.required(name, |value| value.parse("a number of bits"));
    let name = opcode.replace('-', "_");
    match opcode {
        "compare" => Ok(Elementwise::Compare {
            direction: attributes.required("direction", case(""))?,
            total_order: (attributes.optional("type", Scanner::word)? == Some("TOTALORDER"))
                | (attributes.optional("order", Scanner::word)? == Some("TOTAL")),
        }),
        "reduce-precision" => Ok(Elementwise::ReducePrecision {
            exponent_bits: bits("exponent_bits")?,
            mantissa_bits: bits("mantissa_bits")?,
        }),
        _ => match (name.parse(), name.parse()) {
            (Ok(Elementwise::Math(_) | Elementwise::ReducePrecision { .. }), _)
            | (Err(_), Err(_)) => Err(unsupported!("the instruction `{opcode}` is not supported")),
            (Ok(op), _) => Ok(op),
            (_, Ok(function)) => Ok(Elementwise::Math(function)),
        },
    }
}

/// `names` are those of the lists of an [`Indexing`], in its order.
fn indexing(attributes: &Attributes, names: [&str; 5]) -> Result<Indexing> {
    Ok(Indexing {
        window_axes: attributes.axes(names[0])?,
        collapsed_axes: attributes.axes(names[1])?,
        operand_batch: attributes.axes(names[2])?,
        indices_batch: attributes.axes(names[3])?,
        start_axes: attributes.axes(names[4])?,
        index_vector_axis: attributes.required("index_vector_dim", Scanner::index)?,
    })
}

fn gather(attributes: &Attributes) -> Result<Gather> {
    let names = [
        "offset_dims",
        "collapsed_slice_dims",
        "operand_batching_dims",
        "start_indices_batching_dims",
        "start_index_map",
    ];
    Ok(Gather {
        indexing: indexing(attributes, names)?,
        slice_sizes: attributes.sizes("slice_sizes")?,
        indices_are_sorted: attributes.flag("indices_are_sorted")?,
    })
}

fn scatter(attributes: &Attributes) -> Result<Scatter> {
    let names = [
        "update_window_dims",
        "inserted_window_dims",
        "input_batching_dims",
        "scatter_indices_batching_dims",
        "scatter_dims_to_operand_dims",
    ];
    Ok(Scatter {
        indexing: indexing(attributes, names)?,
        indices_are_sorted: attributes.flag("indices_are_sorted")?,
        unique_indices: attributes.flag("unique_indices")?,
    })
}

fn precision(attributes: &Attributes) -> Result<[Precision; 2]> {
    let stated = attributes.or_default("operand_precision", |value| value.list("{}", case("")))?;
    Ok([0, 1].map(|operand| stated.get(operand).copied().unwrap_or_default()))
}

pub fn dot(attributes: &Attributes) -> Result<Dot> {
    Ok(Dot {
        lhs_batch: attributes.axes("lhs_batch_dims")?,
        rhs_batch: attributes.axes("rhs_batch_dims")?,
        lhs_contracting: attributes.axes("lhs_contracting_dims")?,
        rhs_contracting: attributes.axes("rhs_contracting_dims")?,
        precision: precision(attributes)?,
        algorithm: None,
    })
}

fn ragged_dot(attributes: &Attributes) -> Result<RaggedDot> {
    match (&attributes.axes("lhs_ragged_dims")?[..], &attributes.axes("rhs_group_dims")?[..]) {
        (&[lhs_ragged], group @ ([] | [_])) => {
            Ok(RaggedDot { dot: dot(attributes)?, lhs_ragged, rhs_group: group.first().copied() })
        }
        _ => Err(invalid!("`ragged-dot` needs one ragged axis, and at most one of groups")),
    }
}

fn convolution(attributes: &Attributes) -> Result<Convolution> {
    let (input, kernel, output) =
        attributes.required("dim_labels", attributes::convolution_labels)?;
    let count = |name| attributes.optional(name, Scanner::integer).map(|count| count.unwrap_or(1));
    Ok(Convolution {
        input,
        kernel,
        output,
        window: attributes.or_default("window", attributes::window)?,
        feature_groups: count("feature_group_count")?,
        batch_groups: count("batch_group_count")?,
        precision: precision(attributes)?,
    })
}

fn batch_norm(attributes: &Attributes) -> Result<BatchNorm> {
    let epsilon = attributes.required("epsilon", |value| value.parse("a number"))?;
    Ok(BatchNorm::new(attributes.required("feature_index", Scanner::index)?, epsilon))
}

fn triangular_solve(attributes: &Attributes) -> Result<TriangularSolve> {
    let transpose = attributes.optional("transpose_a", case(""))?;
    Ok(TriangularSolve {
        left_side: attributes.flag("left_side")?,
        lower: attributes.flag("lower")?,
        unit_diagonal: attributes.flag("unit_diagonal")?,
        transpose: transpose.unwrap_or(Transposition::NoTranspose),
    })
}

fn channel(attributes: &Attributes, kind: i64) -> Result<Option<Channel>> {
    Ok(attributes.optional("channel_id", Scanner::integer)?.map(|id| Channel { id, kind }))
}

pub fn groups(attributes: &Attributes) -> Result<Groups> {
    Ok(Groups {
        ids: attributes.or_default("replica_groups", groups::read)?,
        channel: channel(attributes, Channel::BETWEEN_DEVICES)?,
        use_global_device_ids: attributes.flag("use_global_device_ids")?,
    })
}

/// `host_kind` is the kind of the channel if its other end is the host.
pub fn transfer(attributes: &Attributes, host_kind: i64) -> Result<Transfer> {
    let is_host_transfer = attributes.flag("is_host_transfer")?;
    let kind = if is_host_transfer { host_kind } else { Channel::BETWEEN_DEVICES };
    let channel = channel(attributes, kind)?.unwrap_or(Channel { id: 0, kind });
    Ok(Transfer { channel, is_host_transfer, pairs: Vec::new() })
}
