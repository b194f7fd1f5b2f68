//! The rules of ops that apply a region to elements.

use super::*;

/// Checks a region that folds elements of `inputs` into accumulators, and gives their element
/// types. An accumulator is a scalar, or has some of the dimensions in `room`, in their order.
pub fn accumulators(
    combiner: &Region,
    inputs: &[Tensor],
    initial: &[Tensor],
    room: &[Dim],
) -> Result<Vec<Element>> {
    let Region { takes, gives } = combiner;
    let count = inputs.len();
    require!(
        takes.len() == 2 * count,
        "the combiner must take {} values, but takes {}",
        2 * count,
        takes.len()
    );
    require!(
        gives.len() == count,
        "the combiner must return as many values as it has inputs, {count}, but returns {}",
        list(gives)
    );
    let gives_tensor = |ty: &Type| tensor(*ty, UNIFORM, "what the combiner returns");
    let accumulators: Vec<_> = gives.iter().map(gives_tensor).try_collect()?;
    combiner
        .must_take(format_args!("a combiner that returns {}", list(gives)), &gives.repeat(2))?;
    for (accumulator, input, initial) in itertools::izip!(&accumulators, inputs, initial) {
        for from in [initial.element, input.element] {
            let to = accumulator.element;
            require!(
                from.promotes_to(to),
                "the combiner works on {to}, to which {from} cannot be promoted"
            );
        }
        same_element(input, initial, "a value and what it is combined into")?;
        require!(
            merge_dims(&accumulator.dims, &initial.dims).is_some(),
            "the combiner works on {accumulator}, but starts from {initial}"
        );
        let mut rest = room.iter();
        require!(
            accumulator.dims.iter().all(|&dim| rest.any(|other| other.may_equal(dim))),
            "the combiner works on {accumulator}, whose dimensions are not among {}",
            show(room)
        );
    }
    Ok(accumulators.iter().map(|accumulator| accumulator.element).collect())
}

/// [`accumulators`] for one input, which is combined element by element.
pub fn scalar_accumulator(combiner: &Region, input: &Tensor) -> Result<Element> {
    Ok(accumulators(combiner, std::slice::from_ref(input), &[input.with_dims([])], &[])?[0])
}

pub fn results(dims: &[Dim], elements: Vec<Element>) -> Vec<Type> {
    elements.into_iter().map(|element| Tensor { element, dims: dims.to_vec() }.ty()).collect()
}

fn inputs_and_initial_values(site: Site) -> Result<(Vec<Tensor>, Vec<Tensor>)> {
    let mut inputs = site.variadic(UNIFORM)?;
    let total = inputs.len();
    require!(total % 2 == 0, "it takes an initial value for each input, not {total} operands");
    let initial = inputs.split_off(total / 2);
    Ok((inputs, initial))
}

pub fn reduce(site: Site, axes: &[usize]) -> Result<Vec<Type>> {
    let (inputs, initial) = inputs_and_initial_values(site)?;
    let input = inputs[0].with_dims(common_dims(&inputs, "the inputs")?);
    check_axes(axes, input.rank(), "the reduced axes")?;
    let kept = input.dims_at(&other_axes(input.rank(), &[axes]));
    let [combiner] = site.regions()?;
    Ok(results(&kept, accumulators(&combiner, &inputs, &initial, &kept)?))
}

pub fn reduce_window(site: Site, window: &[WindowAxis]) -> Result<Vec<Type>> {
    let (inputs, initial) = inputs_and_initial_values(site)?;
    let input = inputs[0].with_dims(common_dims(&inputs, "the inputs")?);
    let dims = window_counts(&input, window)?;
    let sizes = window.iter().map(|axis| Dim::Static(axis.size)).collect_vec();
    let [combiner] = site.regions()?;
    Ok(results(&dims, accumulators(&combiner, &inputs, &initial, &sizes)?))
}

fn window_counts(input: &Tensor, window: &[WindowAxis]) -> Result<Vec<Dim>> {
    check_per_axis(window.len(), input, "window dimensions")?;
    require!(window.iter().all(|axis| !axis.reversed), "only a convolution can reverse its window");
    (0..window.len()).map(|axis| window_count(input.dims[axis], window[axis], axis)).collect()
}

/// The number of places that `window` takes along a dimension.
pub fn window_count(dim: Dim, window: WindowAxis, axis: usize) -> Result<Dim> {
    let WindowAxis { size, stride, low, high, base_dilation, window_dilation, .. } = window;
    let steps = [
        (size, "size"),
        (stride, "stride"),
        (base_dilation, "base dilation"),
        (window_dilation, "dilation"),
    ];
    for (value, name) in steps {
        require!(
            value > 0,
            "the window's {name} along its axis {axis} must be positive, not {value}"
        );
    }
    let span = dilated(size.into(), window_dilation.into());
    let widened = |size| dilated(size, base_dilation.into());
    let extent =
        widened(dim.limit().unwrap_or(0).into()) + i128::from(low).abs() + i128::from(high).abs();
    require!(
        i64::try_from(span.max(extent)).is_ok(),
        "along the window's axis {axis}, the dilated and padded size does not fit in 63 bits"
    );
    dim.map(|size| {
        let slack = widened(size) + i128::from(low) + i128::from(high) - span;
        if slack < 0 { 0 } else { slack / i128::from(stride) + 1 }
    })
}

pub fn select_and_scatter(site: Site, window: &[WindowAxis]) -> Result<Tensor> {
    let [operand, source, initial] = site.tensors([UNIFORM; 3])?;
    let [select, scatter] = site.regions()?;
    select.must_take("the selector", &[operand.with_dims([]).ty(); 2])?;
    select.must_give("the selector", &[site.scalar(ElementType::Bool).ty()])?;
    let is_dilated = |axis: &WindowAxis| (axis.base_dilation, axis.window_dilation) != (1, 1);
    require!(!window.iter().any(is_dilated), "its window cannot be dilated");
    let counts = window_counts(&operand, window)?;
    same_element(&operand, &source, "the operand and the source")?;
    require!(
        merge_dims(&counts, &source.dims).is_some(),
        "the source {source} must have an element for each of the {} windows",
        show(&counts)
    );
    Ok(operand.with_element(accumulators(&scatter, &[source], &[initial], &[])?[0]))
}

pub fn map(site: Site, axes: &[usize]) -> Result<Tensor> {
    let inputs = site.variadic(UNIFORM)?;
    let dims = common_dims(&inputs, "the inputs")?;
    let all = (0..dims.len()).collect_vec();
    require!(axes == all, "it must map over the axes {all:?}, not {axes:?}");
    let [body] = site.regions()?;
    body.must_take("the body", &inputs.iter().map(|input| input.with_dims([]).ty()).collect_vec())?;
    require!(body.gives.len() == 1, "the body must return one value, not {}", list(&body.gives));
    let result = tensor(body.gives[0], UNIFORM, "what the body returns")?;
    check_scalar(&result, "what the body returns")?;
    Ok(result.with_dims(dims))
}

pub fn sort(site: Site, axis: usize) -> Result<Vec<Type>> {
    let inputs = site.variadic(UNIFORM)?;
    let dims = common_dims(&inputs, "the inputs")?;
    check_axis(axis, dims.len(), "axis")?;
    let [comparator] = site.regions()?;
    let pairs = inputs.iter().flat_map(|input| [input.with_dims([]).ty(); 2]).collect_vec();
    comparator.must_take("the comparator", &pairs)?;
    comparator.must_give("the comparator", &[site.scalar(ElementType::Bool).ty()])?;
    Ok(results(&dims, inputs.iter().map(|input| input.element).collect()))
}

pub fn scan(site: Site, axis: usize) -> Result<Vec<Type>> {
    let inputs = site.variadic(UNIFORM)?;
    let dims = common_dims(&inputs, "the inputs")?;
    check_axis(axis, dims.len(), "axis")?;
    let [combiner] = site.regions()?;
    let scalars = inputs.iter().map(|input| input.with_dims([])).collect_vec();
    Ok(results(&dims, accumulators(&combiner, &inputs, &scalars, &[])?))
}
