//! The rules of ops that make tensors, or rearrange them by fixed amounts.

use super::*;
use crate::ir::Attr;
use crate::ir::Quantization;

pub fn constant(site: Site, value: Attr) -> Result<Tensor> {
    site.count(0)?;
    let stored = Tensor::of(value.ty()).filter(|stored| stored.element.class().is_some());
    let stored = stored.ok_or_else(|| invalid!("its value cannot have the type {}", value.ty()))?;
    let Some(declared) = site.declared.first().and_then(|&ty| Tensor::of(ty)) else {
        return Ok(stored);
    };
    check_static(&declared)?;
    // A quantized constant is written in its storage type.
    let storage = declared.element.quantized().map(|quantized| site.element(quantized.storage));
    Ok(if storage == Some(stored.element) { stored.with_element(declared.element) } else { stored })
}

pub fn check_static(result: &Tensor) -> Result<()> {
    require!(result.sizes().is_some(), "the result must have a static shape, but is {result}");
    Ok(())
}

/// The declared result of an op that is told nothing of its size when it runs.
fn sized_result(site: Site) -> Result<Tensor> {
    let result = site.result(0, ANY)?;
    let is_sized = !result.dims.contains(&Dim::Unknown);
    require!(is_sized, "the result must have static or bounded dimensions, but is {result}");
    Ok(result)
}

pub fn iota(site: Site, axis: usize) -> Result<Tensor> {
    site.count(0)?;
    let result = site.result(0, NUMBERS)?;
    check_static(&result)?;
    check_axis(axis, result.rank(), "axis")?;
    Ok(result)
}

pub fn broadcast(site: Site, sizes: &[i64]) -> Result<Tensor> {
    let [operand] = site.tensors([UNIFORM])?;
    let leading: Vec<_> = sizes.iter().map(|&size| Dim::exact(size.into())).try_collect()?;
    Ok(operand.with_dims([&leading[..], &operand.dims].concat()))
}

pub fn broadcast_in_dim(site: Site, axes: &[usize]) -> Result<Tensor> {
    let [operand] = site.tensors([ANY])?;
    broadcast_to(&operand, sized_result(site)?, axes)
}

pub fn broadcast_to(operand: &Tensor, result: Tensor, axes: &[usize]) -> Result<Tensor> {
    check_per_axis(axes.len(), operand, "broadcast axes")?;
    check_axes(axes, result.rank(), "the broadcast axes")?;
    for (from, (&dim, &to)) in operand.dims.iter().zip(axes).enumerate() {
        require!(
            dim.size().is_none_or(|size| size == 1) || dim.may_equal(result.dims[to]),
            "axis {from} of {operand} has size {dim}, which is neither 1 nor that of axis {to} of {result}"
        );
    }
    check_moved_element(operand, &result, |from, to| axes.get(from) == Some(&to))?;
    Ok(result)
}

/// Checks that the elements keep their meaning. The axis of a per-axis type moves as `moves` says.
fn check_moved_element(
    operand: &Tensor,
    result: &Tensor,
    moves: impl Fn(usize, usize) -> bool,
) -> Result<()> {
    let (
        Some(from @ Quantization { axis: Some(from_axis), .. }),
        Some(to @ Quantization { axis: Some(to_axis), .. }),
    ) = (operand.element.quantized(), result.element.quantized())
    else {
        return same_element(operand, result, "the operand and the result");
    };
    same_baseline(operand, result, "the operand and the result")?;
    require!(
        from_axis < operand.rank() && to_axis < result.rank() && moves(from_axis, to_axis),
        "the operand's quantized axis {from_axis} does not become the result's, {to_axis}"
    );
    let parameters = |ty: &Quantization| ty.scales.clone().into_iter().zip(ty.zero_points.clone());
    require!(
        parameters(&from).cycle().zip(parameters(&to)).all(|(from, to)| from == to),
        "the result must keep the scales and zero points of {operand}, but is {result}"
    );
    Ok(())
}

pub fn concatenate(site: Site, axis: usize) -> Result<Tensor> {
    let inputs = site.variadic(UNIFORM)?;
    let mut result = inputs[0].clone();
    check_axis(axis, result.rank(), "axis")?;
    for input in &inputs[1..] {
        same_element(&result, input, "the operands")?;
        let first = &inputs[0];
        require!(input.rank() == result.rank(), "{first} and {input} must have the same rank");
        let total = match input.dims[axis] {
            Dim::Static(size) => result.dims[axis].map(|total| total + i128::from(size))?,
            Dim::Bounded(bound) => {
                result.dims[axis].map(|total| total + i128::from(bound))?.as_bound()
            }
            Dim::Unknown => Dim::Unknown,
        };
        result.dims =
            merge_dims(&result.with_dim(axis, total).dims, &input.with_dim(axis, total).dims)
                .ok_or_else(|| invalid!("{first} and {input} may differ only along axis {axis}"))?;
    }
    Ok(result)
}

pub fn pad(site: Site, axes: &[PadAxis]) -> Result<Tensor> {
    site.count(2)?;
    padded(&padded_operand(site)?, axes)
}

/// The first operand, once the second is known to be a fill value for it.
pub fn padded_operand(site: Site) -> Result<Tensor> {
    let (operand, fill) = (site.tensor(0, UNIFORM)?, site.tensor(1, UNIFORM)?);
    check_scalar(&fill, "the fill value")?;
    same_element(&operand, &fill, "the operand and the fill value")?;
    Ok(operand)
}

pub fn padded(operand: &Tensor, axes: &[PadAxis]) -> Result<Tensor> {
    check_per_axis(axes.len(), operand, "padded axes")?;
    let mut result = operand.clone();
    for (axis, (dim, &PadAxis { low, high, interior })) in
        result.dims.iter_mut().zip(axes).enumerate()
    {
        require!(interior >= 0, "the interior padding of axis {axis} is negative: {interior}");
        *dim = dim
            .map(|size| {
                dilated(size, i128::from(interior) + 1) + i128::from(low) + i128::from(high)
            })
            .map_err(|error| {
                error.context(format_args!(
                    "padding axis {axis} by {low} and {high}, and {interior} inside"
                ))
            })?;
    }
    Ok(result)
}

pub fn reshape(site: Site) -> Result<Tensor> {
    let [operand] = site.tensors([ANY])?;
    reshape_to(&operand, sized_result(site)?)
}

pub fn reshape_to(operand: &Tensor, result: Tensor) -> Result<Tensor> {
    let count = |dims: &[Dim]| {
        dims.iter().try_fold(1, |count: i128, dim| Some(count.saturating_mul(dim.size()?.into())))
    };
    if let Some((from, to)) = count(&operand.dims).zip(count(&result.dims)) {
        require!(from == to, "{operand} has {from} elements, but {result} has {to}");
    }
    check_moved_element(operand, &result, |from, to| {
        let outer = count(&operand.dims[..from]).zip(count(&result.dims[..to]));
        outer.is_none_or(|(a, b)| a == b) && operand.dims[from].may_equal(result.dims[to])
    })?;
    Ok(result)
}

pub fn reverse(site: Site, axes: &[usize]) -> Result<Tensor> {
    let [operand] = site.tensors([UNIFORM])?;
    check_axes(axes, operand.rank(), "the reversed axes")?;
    Ok(operand)
}

pub fn slice(site: Site, axes: &[SliceAxis]) -> Result<Tensor> {
    let [operand] = site.tensors([UNIFORM])?;
    sliced(&operand, axes)
}

pub fn sliced(operand: &Tensor, axes: &[SliceAxis]) -> Result<Tensor> {
    check_per_axis(axes.len(), operand, "sliced axes")?;
    let mut result = operand.clone();
    for (axis, (dim, &SliceAxis { start, limit, stride })) in
        result.dims.iter_mut().zip(axes).enumerate()
    {
        require!(start >= 0, "the start along axis {axis} is negative: {start}");
        require!(start <= limit, "along axis {axis}, the start {start} is past the limit {limit}");
        require!(
            dim.may_hold(limit),
            "along axis {axis}, the limit {limit} is past the size {dim}"
        );
        require!(stride > 0, "the stride along axis {axis} must be positive, not {stride}");
        *dim = Dim::Static(((limit - start) as u64).div_ceil(stride as u64) as i64);
    }
    Ok(result)
}

pub fn transpose(site: Site, permutation: &[usize]) -> Result<Tensor> {
    let [operand] = site.tensors([ANY])?;
    check_per_axis(permutation.len(), &operand, "axes in the permutation")?;
    check_axes(permutation, operand.rank(), "the permuted axes")?;
    let mut result = operand.with_dims(operand.dims_at(permutation));
    if operand.element.quantized_axis().is_some() {
        result.element = site.result(0, ANY)?.element;
        check_moved_element(&operand, &result, |from, to| permutation[to] == from)?;
    }
    Ok(result)
}
