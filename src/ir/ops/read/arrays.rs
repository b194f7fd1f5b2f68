//! Reads the attributes of ops that compute on arrays.

use itertools::Itertools;

use super::fields::{self, Fields};
use crate::ir::Op;
use crate::ir::ops::*;
use crate::types::{Result, invalid};

fn operand_dims(op: Op, position: usize) -> Option<Vec<i64>> {
    (position < op.operand_count()).then(|| op.operand(position).ty().dims())?
}

pub fn sort_axis(op: Op) -> Result<usize> {
    let axis = Fields::Op(op).optional_integer("dimension")?.unwrap_or(-1);
    // An op that has no ranked input is left to its rule.
    let Some(dims) = operand_dims(op, 0) else { return Ok(0) };
    let rank = dims.len() as i64;
    require!(axis >= -rank, "axis {axis} is out of range for rank {rank}");
    Ok(if axis < 0 { axis + rank } else { axis } as usize)
}

pub fn batch_norm(a: &Fields) -> Result<BatchNorm> {
    Ok(BatchNorm::new(a.natural("feature_index")?, a.float("epsilon")? as f32))
}

pub fn triangular_solve(a: &Fields) -> Result<TriangularSolve> {
    Ok(TriangularSolve {
        left_side: a.flag("left_side")?,
        lower: a.flag("lower")?,
        unit_diagonal: a.flag("unit_diagonal")?,
        transpose: a.case("transpose_a")?,
    })
}

pub fn precision(a: &Fields) -> Result<[Precision; 2]> {
    match a.array("precision_config", "an array of precisions", fields::case)?.unwrap_or_default()[..]
    {
        [] => Ok(Default::default()),
        [both] => Ok([both; 2]),
        [lhs, rhs] => Ok([lhs, rhs]),
        ref all => Err(invalid!("`precision_config` has {} entries for 2 operands", all.len())),
    }
}

pub fn dot_general(a: &Fields) -> Result<OpKind> {
    let dot = dot(a, &a.record("dot_dimension_numbers")?)?;
    let scaling = per_factor(a, "block_scaling_config", |side| {
        Ok(BlockScaling {
            scales: side.natural("scale_idx")?,
            zero_points: match side.optional_integer("zero_idx")? {
                None | Some(0) => None,
                Some(_) => Some(side.natural("zero_idx")?),
            },
            strides: side.optional_integers("strides")?,
            steps: side.optional_integers("steps")?,
            block_sizes: side.optional_integers("block_sizes")?,
        })
    })?;
    let sparsity = per_factor(a, "sparsity_config", |side| {
        Ok(Sparsity {
            kept: side.integer("num_non_zero")?,
            group_size: side.integer("block_size")?,
            axis: side.natural("dimension")?,
            stride: side.integer("stride")?,
            indices: side.natural("idx")?,
        })
    })?;
    Ok(OpKind::dot_general(CompressedDot { dot, scaling, sparsity }))
}

fn per_factor<T>(
    a: &Fields,
    name: &str,
    read: impl Fn(Fields) -> Result<T>,
) -> Result<[Option<T>; 2]> {
    let Some(both) = a.optional_record(name)? else { return Ok([None, None]) };
    let side = |name| both.optional_record(name)?.map(&read).transpose();
    Ok([side("lhs")?, side("rhs")?])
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

pub fn ragged_dot(a: &Fields) -> Result<RaggedDot> {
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

pub fn convolution(op: Op) -> Result<Convolution> {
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

pub fn reduction_window(op: Op) -> Result<Vec<WindowAxis>> {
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
    let reversal = a.optional("window_reversal", "an array of booleans", fields::booleans)?;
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

pub fn gather(a: &Fields) -> Result<Gather> {
    Ok(Gather {
        indexing: indexing(a.record("dimension_numbers")?, GATHER_AXES)?,
        slice_sizes: a.optional_integers("slice_sizes")?,
        indices_are_sorted: a.flag("indices_are_sorted")?,
    })
}

pub fn scatter(a: &Fields) -> Result<Scatter> {
    Ok(Scatter {
        indexing: indexing(a.record("scatter_dimension_numbers")?, SCATTER_AXES)?,
        indices_are_sorted: a.flag("indices_are_sorted")?,
        unique_indices: a.flag("unique_indices")?,
    })
}
