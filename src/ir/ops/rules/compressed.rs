//! The rule of a dot with block scaling or structured sparsity.

use super::Class::{Float, Signed, Unsigned};
use super::*;

const REALS: Classes = &[Signed, Unsigned, Float];

pub fn dot(site: Site, product: &CompressedDot) -> Result<Tensor> {
    let CompressedDot { dot, scaling, sparsity } = product;
    let factor = |side: usize, contracting: &[usize]| {
        let stored = site.tensor(side, REALS)?;
        if let Some(scaling) = &scaling[side] {
            check_scaling(site, &stored, scaling)?;
        }
        match sparsity[side] {
            Some(sparsity) => dense(site, stored, sparsity, contracting),
            None => Ok(stored),
        }
    };
    site.optional_result(0, REALS)?;
    dot::product(site, dot, [factor(0, &dot.lhs_contracting)?, factor(1, &dot.rhs_contracting)?])
}

/// An operand after the two factors.
fn extra(site: Site, position: usize, classes: Classes) -> Result<Tensor> {
    let count = site.operands.len();
    require!(
        (2..count).contains(&position),
        "of its {count} operands, {position} is none that follows the factors"
    );
    site.tensor(position, classes)
}

fn check_scaling(site: Site, stored: &Tensor, scaling: &BlockScaling) -> Result<()> {
    let BlockScaling { strides, steps, block_sizes, .. } = scaling;
    let (scales, rank) = (extra(site, scaling.scales, REALS)?, stored.rank());
    require!(scales.rank() == rank, "the scales {scales} must have the rank of {stored}");
    if let Some(position) = scaling.zero_points {
        common_dims([&scales, &extra(site, position, REALS)?], "the scales and the zero points")?;
    }
    require!(
        strides.len() == steps.len()
            && [strides, block_sizes].iter().all(|list| [0, rank].contains(&list.len())),
        "strides with their steps, and block sizes, are given for all {rank} axes or for none"
    );
    for axis in 0..rank {
        let sizes = stored.dims[axis].size().zip(scales.dims[axis].size());
        let Some((size, count)) = sizes.filter(|&(size, _)| size > 0) else { continue };
        let block = match block_sizes.get(axis) {
            Some(&block) => block,
            None => size.checked_div(count).unwrap_or(0),
        };
        require!(
            block > 0 && block.saturating_mul(count) >= size,
            "{count} blocks of {block} do not cover the {size} elements along axis {axis}"
        );
        let run = strides.get(axis).zip(steps.get(axis));
        if let Some((&stride, &step)) = run.filter(|&(&stride, _)| stride != 0) {
            let tiles = stride > 0 && step > 0 && block % step == 0 && stride % step == 0;
            require!(
                tiles && stride.checked_mul(block / step).is_some_and(|period| size % period == 0),
                "blocks of {block}, in runs of {step} that start {stride} apart, do not tile {size} elements"
            );
        }
    }
    Ok(())
}

/// The factor with its zeros put back.
fn dense(site: Site, stored: Tensor, sparsity: Sparsity, contracting: &[usize]) -> Result<Tensor> {
    let Sparsity { kept, group_size, axis, stride, indices } = sparsity;
    require!(
        kept == 1 && group_size > 1,
        "the sparsity must be 1 of several, not {kept} of {group_size}"
    );
    check_axis(axis, stored.rank(), "the sparse axis")?;
    require!(contracting.contains(&axis), "the sparse axis {axis} must be contracted");
    let indices = extra(site, indices, INTEGERS)?;
    let mut dims = common_dims([&stored, &indices], "a sparse factor and its indices")?;
    require!(
        stride > 0 && dims[axis].may_divide_by(stride),
        "the stride {stride} must divide the {} stored elements along the sparse axis",
        dims[axis]
    );
    dims[axis] = dims[axis].map(|size| size * i128::from(group_size))?;
    let dense = Tensor { dims, ..stored };
    check_type(dense.ty()).map(|()| dense)
}
