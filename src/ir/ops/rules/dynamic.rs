//! The rules of ops that take or give sizes as values. Where those are constants, they count.

use itertools::izip;

use super::*;

/// The declared result, with the dimensions that the operand at `position` holds.
pub fn shaped_result(site: Site, position: usize, classes: Classes) -> Result<Tensor> {
    let result = site.result(0, classes)?;
    let name = format!("the shape operand for {result}");
    let Some(sizes) = site.extents(position, result.rank(), &name)? else { return Ok(result) };
    require!(sizes.iter().all(|&size| size >= 0), "the shape {sizes:?} has a negative size");
    let dims = merge_dims(&result.dims, &sizes.iter().copied().map(Dim::Static).collect_vec());
    Ok(result
        .with_dims(dims.ok_or_else(|| invalid!("the shape {sizes:?} is not that of {result}"))?))
}

pub fn broadcast_in_dim(site: Site, axes: &[usize], hints: [&[usize]; 2]) -> Result<Tensor> {
    let [operand, _] = site.tensors([ANY, EXTENTS])?;
    let result = movement::broadcast_to(&operand, shaped_result(site, 1, ANY)?, axes)?;
    check_axes(&hints.concat(), operand.rank(), "the axes that are known to expand or not")?;
    Ok(result)
}

pub fn iota(site: Site, axis: usize) -> Result<Tensor> {
    site.count(1)?;
    let result = shaped_result(site, 0, NUMBERS)?;
    check_axis(axis, result.rank(), "axis")?;
    Ok(result)
}

pub fn reshape(site: Site) -> Result<Tensor> {
    let [operand, _] = site.tensors([ANY, EXTENTS])?;
    movement::reshape_to(&operand, shaped_result(site, 1, ANY)?)
}

pub fn pad(site: Site) -> Result<Tensor> {
    site.count(5)?;
    let operand = movement::padded_operand(site)?;
    let amounts = |position, name| site.extents(position, operand.rank(), name);
    let (low, high) = (amounts(2, "the low padding")?, amounts(3, "the high padding")?);
    let interior = amounts(4, "the interior padding")?;
    if let Some(interior) = &interior {
        let holds = interior.iter().all(|&amount| amount >= 0);
        require!(holds, "the interior padding {interior:?} has a negative amount");
    }
    let (Some(low), Some(high), Some(interior)) = (low, high, interior) else {
        return Ok(of_unknown_size(&operand));
    };
    let axes =
        izip!(low, high, interior).map(|(low, high, interior)| PadAxis { low, high, interior });
    movement::padded(&operand, &axes.collect_vec())
}

pub fn slice(site: Site) -> Result<Tensor> {
    let [operand, ..] = site.tensors([UNIFORM, EXTENTS, EXTENTS, EXTENTS])?;
    let positions = |position, name| site.extents(position, operand.rank(), name);
    let (Some(starts), Some(limits), Some(strides)) =
        (positions(1, "the starts")?, positions(2, "the limits")?, positions(3, "the strides")?)
    else {
        return Ok(of_unknown_size(&operand));
    };
    let axes = izip!(starts, limits, strides).map(|(start, limit, stride)| SliceAxis {
        start,
        limit,
        stride,
    });
    movement::sliced(&operand, &axes.collect_vec())
}

pub fn transpose(site: Site) -> Result<Tensor> {
    let [operand, _] = site.tensors([UNIFORM, EXTENTS])?;
    let Some(axes) = site.extents(1, operand.rank(), "the permutation")? else {
        return Ok(of_unknown_size(&operand));
    };
    require!(axes.iter().all(|&axis| axis >= 0), "the permutation {axes:?} has a negative axis");
    let permutation = axes.into_iter().map(|axis| axis as usize).collect_vec();
    movement::transpose(Site { operands: &site.operands[..1], ..site }, &permutation)
}

fn of_unknown_size(operand: &Tensor) -> Tensor {
    operand.with_dims(vec![Dim::Unknown; operand.rank()])
}

pub fn get_dimension_size(site: Site, axis: usize) -> Result<Tensor> {
    let [operand] = site.tensors([ANY])?;
    check_axis(axis, operand.rank(), "axis")?;
    Ok(site.scalar(ElementType::I32))
}

pub fn set_dimension_size(site: Site, axis: usize) -> Result<Tensor> {
    let [operand, size] = site.tensors([UNIFORM, INTEGERS])?;
    require!(size == site.scalar(ElementType::I32), "the size must be tensor<i32>, not {size}");
    check_axis(axis, operand.rank(), "axis")?;
    let dim = operand.dims[axis];
    let size = site.operands[1].as_integers().map(|size| size[0]);
    if let Some(size) = size {
        require!(
            size >= 0 && dim.may_hold(size),
            "axis {axis} of {operand} cannot have size {size}"
        );
    }
    let resized =
        dim.limit().filter(|&limit| size == Some(limit)).map_or(dim.as_bound(), Dim::Static);
    Ok(operand.with_dim(axis, resized))
}
