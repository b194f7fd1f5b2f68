//! The rules of the ops that only CHLO has.

use super::*;
use crate::ir::Attr;

pub fn broadcasting(site: Site, op: Elementwise, axes: Option<&[usize]>) -> Result<Tensor> {
    let operands = elementwise::operands(site, op)?;
    let rank = operands.iter().map(Tensor::rank).max().unwrap_or(0);
    let mut dims = vec![Dim::Static(1); rank];
    for operand in &operands {
        let trailing = (rank - operand.rank()..rank).collect_vec();
        let axes = axes.filter(|_| operand.rank() < rank).unwrap_or(&trailing);
        check_per_axis(axes.len(), operand, "broadcast axes")?;
        check_axes(axes, rank, "the broadcast axes")?;
        for (&axis, &dim) in axes.iter().zip(&operand.dims) {
            dims[axis] = match (dims[axis], dim) {
                (Dim::Static(1), other) | (other, Dim::Static(1)) => other,
                (Dim::Static(a), Dim::Static(b)) if a != b => {
                    return Err(invalid!(
                        "the sizes {a} and {b} along axis {axis} differ, and neither is 1"
                    ));
                }
                (Dim::Static(size), _) | (_, Dim::Static(size)) => Dim::Static(size),
                (a, b) => a.either(b),
            };
        }
    }
    elementwise::with_result_element(site, op, &operands, dims)
}

pub fn constant_like(site: Site, value: Attr) -> Result<Tensor> {
    let [operand] = site.tensors([UNIFORM])?;
    let element = Element(value.ty());
    require!(
        element.is(ANY) && element.0.dims().is_none(),
        "its value must be a number, not {value}"
    );
    Ok(operand.with_element(element))
}

pub fn top_k(site: Site, k: i64) -> Result<Vec<Type>> {
    let [operand] = site.tensors([&[
        Class::Boolean,
        Class::Signed,
        Class::Unsigned,
        Class::Float,
        Class::PerTensor,
    ]])?;
    let last =
        operand.rank().checked_sub(1).ok_or_else(|| invalid!("the operand cannot be a scalar"))?;
    require!(
        k >= 0 && operand.dims[last].may_hold(k),
        "the last axis of {operand} cannot give {k} elements"
    );
    let values = operand.with_dim(last, Dim::Static(k));
    let indices = values.with_element(site.element(ElementType::I32));
    Ok(types(&[values, indices]))
}

pub fn scan(site: Site, scan: &CarryScan) -> Result<Vec<Type>> {
    let CarryScan { axis, input_count, output_count, .. } = *scan;
    let mut inputs = site.range(0..input_count, ANY)?;
    let carries = types(&site.range(input_count..site.operands.len(), ANY)?);
    require!(input_count + output_count > 0, "it must have an input or an output");
    let mut length = scan.length.map_or(Ok(Dim::Unknown), |length| Dim::exact(length.into()))?;
    for input in &mut inputs {
        check_axis(axis, input.rank(), "axis")?;
        let dim = input.dims.remove(axis);
        length = length.merge(dim).ok_or_else(|| {
            invalid!("it takes {length} steps, but an input has size {dim} along axis {axis}")
        })?;
    }
    let [body] = site.regions()?;
    body.must_take("the body", &[types(&inputs), carries.clone()].concat())?;
    let (slices, next) = body.gives.split_at(output_count.min(body.gives.len()));
    require!(
        slices.len() == output_count && are_compatible(next, &carries),
        "the body must return a slice of each of {output_count} outputs and then {}, but returns {}",
        list(&carries),
        list(&body.gives)
    );
    let stack = |&slice: &Type| {
        let mut output = tensor(slice, ANY, "a slice of an output")?;
        check_axis(axis, output.rank() + 1, "axis")?;
        output.dims.insert(axis, length);
        Ok(output.ty())
    };
    slices.iter().map(stack).chain(carries.into_iter().map(Ok)).collect()
}
