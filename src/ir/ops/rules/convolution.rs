//! The rules of convolutions.

use super::*;

pub fn convolution(site: Site, convolution: &Convolution) -> Result<Tensor> {
    site.count(2)?;
    convolved(site, convolution)
}

pub fn dynamic_conv(site: Site, convolution: &Convolution) -> Result<Tensor> {
    let [_, _, padding] = site.tensors([UNIFORM, ANY, EXTENTS])?;
    let mut result = convolved(site, convolution)?;
    let expected = [Dim::Static(convolution.window.len() as i64), Dim::Static(2)];
    require!(
        padding.dims == expected,
        "the padding must have the dimensions {}, but is {padding}",
        show(&expected)
    );
    let Some(amounts) = site.operands[2].as_integers() else {
        convolution.output.spatial.iter().for_each(|&axis| result.dims[axis] = Dim::Unknown);
        return Ok(result);
    };
    let mut padded = convolution.clone();
    for (axis, (low, high)) in padded.window.iter_mut().zip(amounts.into_iter().tuples()) {
        (axis.low, axis.high) = (low, high);
    }
    convolved(site, &padded)
}

fn convolved(site: Site, convolution: &Convolution) -> Result<Tensor> {
    let Convolution { input, kernel, output, window, batch_groups, .. } = convolution;
    let (lhs, rhs) = (site.tensor(0, UNIFORM)?, site.tensor(1, ANY)?);
    check_roles(&lhs, &rhs, convolution)?;
    check_groups(&lhs, &rhs, convolution)?;

    let mut dims = vec![Dim::Unknown; lhs.rank()];
    dims[output.batch] = lhs.dims[input.batch].map(|size| size / i128::from(*batch_groups))?;
    dims[output.feature] = rhs.dims[kernel.output_feature];
    for (at, &axis) in window.iter().enumerate() {
        let size = rhs.dims[kernel.spatial[at]].size();
        let axis = WindowAxis { size: size.unwrap_or(1), ..axis };
        let count = reduction::window_count(lhs.dims[input.spatial[at]], axis, at)?;
        dims[output.spatial[at]] = size.map_or(Dim::Unknown, |_| count);
    }

    let element = dot::product_element(site, &lhs, &rhs)?;
    let is_f8 = |element: Element| element.is(&[Class::Float]) && element.bits() == 8;
    if rhs.element.quantized().is_none() && !(is_f8(lhs.element) && is_f8(rhs.element)) {
        same_element(&lhs, &rhs, "the input and the kernel")?;
    }
    for (element, feature, name) in
        [(rhs.element, kernel.output_feature, "kernel"), (element, output.feature, "result")]
    {
        let axis = element.quantized_axis().unwrap_or(feature);
        require!(
            axis == feature,
            "the {name} must be quantized along its output features, axis {feature}, not {axis}"
        );
    }
    Ok(Tensor { element, dims })
}

/// Checks that each axis of the input, the kernel and the output has exactly one role.
fn check_roles(lhs: &Tensor, rhs: &Tensor, convolution: &Convolution) -> Result<()> {
    let Convolution { input, kernel, output, window, .. } = convolution;
    let rank = lhs.rank();
    require!(rhs.rank() == rank, "the input {lhs} and the kernel {rhs} must have the same rank");
    require!(rank >= 2, "the input {lhs} must have at least rank 2");
    let roles = [
        ([input.batch, input.feature], &input.spatial, "input"),
        ([kernel.input_feature, kernel.output_feature], &kernel.spatial, "kernel"),
        ([output.batch, output.feature], &output.spatial, "output"),
    ];
    for (pair, spatial, name) in roles {
        require!(
            spatial.len() == rank - 2,
            "at rank {rank} the {name} must have {} spatial axes, not {spatial:?}",
            rank - 2
        );
        check_axes(&[&pair[..], spatial].concat(), rank, &format!("the {name}'s axes"))?;
    }
    require!(
        window.len() == rank - 2,
        "the window must have {} axes, not {}",
        rank - 2,
        window.len()
    );
    Ok(())
}

fn check_groups(lhs: &Tensor, rhs: &Tensor, convolution: &Convolution) -> Result<()> {
    let &Convolution { ref input, ref kernel, feature_groups, batch_groups, .. } = convolution;
    require!(
        feature_groups > 0,
        "the number of feature groups must be positive, not {feature_groups}"
    );
    require!(batch_groups > 0, "the number of batch groups must be positive, not {batch_groups}");
    require!(
        feature_groups == 1 || batch_groups == 1,
        "it cannot have both {feature_groups} feature groups and {batch_groups} batch groups"
    );
    let (features, outputs) = (lhs.dims[input.feature], rhs.dims[kernel.output_feature]);
    let divisions = [
        (lhs.dims[input.batch], "input's batch", batch_groups, "batch"),
        (features, "input's feature", feature_groups, "feature"),
        (outputs, "kernel's output feature", batch_groups, "batch"),
        (outputs, "kernel's output feature", feature_groups, "feature"),
    ];
    for (dim, name, groups, kind) in divisions {
        require!(
            dim.may_divide_by(groups),
            "the {name} dimension {dim} does not divide into {groups} {kind} groups"
        );
    }
    let (per_group, read) =
        (features.map(|size| size / i128::from(feature_groups))?, rhs.dims[kernel.input_feature]);
    require!(
        per_group.may_equal(read),
        "the input has {per_group} features in each group, but the kernel takes {read}"
    );
    Ok(())
}
