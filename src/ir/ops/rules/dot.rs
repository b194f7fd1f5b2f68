//! The rules of products of tensors.

use indexmap::IndexMap;

use super::*;

/// The element type of a dot or a convolution. It may be declared, and is that of lhs otherwise.
pub fn product_element(site: Site, lhs: &Tensor, rhs: &Tensor) -> Result<Element> {
    let (lhs, rhs) = (lhs.element, rhs.element);
    let result = site.optional_result(0, ANY)?.map_or(lhs, |result| result.element);
    let quantized = (lhs.quantized(), rhs.quantized(), result.quantized());
    match quantized {
        (None, None, None) => return Ok(result),
        (None, Some(_), None) => {}
        (Some(left), Some(right), Some(out)) => {
            let (a, b) = (left.storage, right.storage);
            require!(a == b, "the operands must have the same storage type, not {a} and {b}");
            require!(
                right.axis.is_some() || out.axis.is_none(),
                "the result can be quantized per axis only if rhs is"
            );
        }
        _ => {
            return Err(invalid!(
                "either rhs alone is quantized or all are, but the types are {lhs}, {rhs} and {result}"
            ));
        }
    }
    let [a, b, c] = [lhs, rhs, result].map(|element| elementwise::expressed(site, element));
    require!(
        a == b && b == c,
        "the operands and the result must express one type, not {a}, {b} and {c}"
    );
    Ok(result)
}

pub fn dot(site: Site) -> Result<Tensor> {
    let [lhs, rhs] = site.tensors([UNIFORM, ANY])?;
    for operand in [&lhs, &rhs] {
        require!(matches!(operand.rank(), 1 | 2), "{operand} is neither a vector nor a matrix");
    }
    let dot =
        Dot { lhs_contracting: vec![lhs.rank() - 1], rhs_contracting: vec![0], ..Dot::default() };
    dot_general(site, &dot)
}

pub fn dot_general(site: Site, dot: &Dot) -> Result<Tensor> {
    product(site, dot, site.tensors([UNIFORM, ANY])?)
}

pub fn product(site: Site, dot: &Dot, [lhs, rhs]: [Tensor; 2]) -> Result<Tensor> {
    let batch = batch_dims(&lhs, &rhs, dot)?;
    if let Some(algorithm) = &dot.algorithm {
        check_algorithm(algorithm, dot.precision)?;
    }
    let element = product_element(site, &lhs, &rhs)?;
    if let Some(axis) = rhs.element.quantized_axis() {
        require!(
            !dot.rhs_contracting.contains(&axis),
            "rhs is quantized along its contracted axis {axis}"
        );
    }
    if let Some(quantized) = rhs.element.quantized() {
        require!(
            quantized.zero_points.iter().all(|&point| point == 0),
            "the zero points of rhs {rhs} must be 0"
        );
    }
    let free = [lhs.dims_at(&dot.lhs_free(lhs.rank())), rhs.dims_at(&dot.rhs_free(rhs.rank()))];
    Ok(Tensor { element, dims: [batch, free.concat()].concat() })
}

/// Checks the dimension numbers, and gives the batch dimensions.
fn batch_dims(lhs: &Tensor, rhs: &Tensor, dot: &Dot) -> Result<Vec<Dim>> {
    let Dot { lhs_batch, rhs_batch, lhs_contracting, rhs_contracting, .. } = dot;
    check_axes(
        &[&lhs_batch[..], lhs_contracting].concat(),
        lhs.rank(),
        "the batch and contracted axes of lhs",
    )?;
    check_axes(
        &[&rhs_batch[..], rhs_contracting].concat(),
        rhs.rank(),
        "the batch and contracted axes of rhs",
    )?;
    let shared = |left: &[usize], right: &[usize], name: &str| {
        let (left, right) = (lhs.dims_at(left), rhs.dims_at(right));
        merge_dims(&left, &right).ok_or_else(|| {
            invalid!(
                "the {name} dimensions are {} in lhs, but {} in rhs",
                show(&left),
                show(&right)
            )
        })
    };
    let batch = shared(lhs_batch, rhs_batch, "batch")?;
    shared(lhs_contracting, rhs_contracting, "contracted")?;
    Ok(batch)
}

fn check_algorithm(algorithm: &DotAlgorithm, precision: [Precision; 2]) -> Result<()> {
    let DotAlgorithm { precision_types: [lhs, rhs], component_counts: [left, right], .. } =
        *algorithm;
    require!(
        precision == [Precision::Default; 2],
        "with an algorithm, the precision must be the default, not {precision:?}"
    );
    for ty in [lhs, rhs, algorithm.accumulation_type] {
        let is_float =
            !ty.is_tensor() && Element(ty).is(&[Class::Float]) || ty.to_string() == "tf32";
        require!(is_float, "the algorithm must compute in floating-point types, not in {ty}");
    }
    let counts = [
        (left, "lhs components"),
        (right, "rhs components"),
        (algorithm.primitive_operations, "primitive operations"),
    ];
    for (count, name) in counts {
        require!(count > 0, "the algorithm's number of {name} must be positive, not {count}");
    }
    Ok(())
}

pub fn ragged_dot(site: Site, ragged: &RaggedDot) -> Result<Tensor> {
    let &RaggedDot { ref dot, lhs_ragged, rhs_group } = ragged;
    let [lhs, rhs, sizes] = site.tensors([UNIFORM, UNIFORM, INTEGERS])?;
    let batch = batch_dims(&lhs, &rhs, dot)?;
    check_axis(lhs_ragged, lhs.rank(), "the ragged axis")?;
    let rhs_taken = [&dot.rhs_batch[..], &dot.rhs_contracting, rhs_group.as_slice()].concat();
    check_axes(&rhs_taken, rhs.rank(), "the batch, contracted and group axes of rhs")?;

    // The groups may differ along each batch axis, and each axis of the ragged one's kind before it.
    let lhs_free = dot.lhs_free(lhs.rank());
    let is_contracted = dot.lhs_contracting.contains(&lhs_ragged);
    let peers = if is_contracted { &dot.lhs_contracting } else { &lhs_free };
    let outer = dot.lhs_batch.iter().chain(peers).take_while(|&&axis| axis != lhs_ragged);
    let outer = lhs.dims_at(&outer.copied().collect_vec());
    let (&groups, leading) =
        sizes.dims.split_last().ok_or_else(|| invalid!("the group sizes cannot be a scalar"))?;
    require!(
        leading.is_empty() || merge_dims(leading, &outer).is_some(),
        "the group sizes must be a vector, or have the leading dimensions {}, but are {sizes}",
        show(&outer)
    );
    match (lhs_free.contains(&lhs_ragged), rhs_group) {
        (true, Some(axis)) => {
            let found = rhs.dims[axis];
            require!(
                found.may_equal(groups),
                "there are {groups} group sizes, but rhs has {found} groups"
            );
        }
        (true, None) => return Err(invalid!("rhs needs a group axis, as the ragged axis is free")),
        (false, group) => {
            require!(group.is_none(), "rhs can have a group axis only if the ragged axis is free")
        }
    }
    let rhs_free = rhs.dims_at(&other_axes(rhs.rank(), &[&rhs_taken]));
    let dims =
        [Vec::from_iter(is_contracted.then_some(groups)), batch, lhs.dims_at(&lhs_free), rhs_free];
    Ok(Tensor { element: product_element(site, &lhs, &rhs)?, dims: dims.concat() })
}

pub fn einsum<const N: usize>(site: Site, config: &str) -> Result<Tensor> {
    let operands = site.tensors([UNIFORM; N])?;
    // The axes that an ellipsis stands for are not followed.
    if config.contains("...") {
        return site.result(0, UNIFORM);
    }
    let equation = config.replace(' ', "");
    let malformed =
        || invalid!("{config:?} must have a term for each operand, `->`, and one for the result");
    let (terms, output) = equation.split_once("->").ok_or_else(malformed)?;
    let terms: [&str; N] = terms.split(',').collect_array().ok_or_else(malformed)?;
    let mut sizes = IndexMap::new();
    for (term, operand) in terms.iter().zip(&operands) {
        check_per_axis(term.chars().count(), operand, &format!("letters in {term:?}"))?;
        for (letter, &dim) in term.chars().zip(&operand.dims) {
            let known: &mut Dim = sizes.entry(letter).or_insert(dim);
            *known = known
                .merge(dim)
                .ok_or_else(|| invalid!("`{letter}` has the sizes {known} and {dim}"))?;
        }
    }
    let dim = |letter| {
        sizes
            .swap_remove(&letter)
            .ok_or_else(|| invalid!("`{letter}` of the result is repeated, or in no operand"))
    };
    let dims = output.chars().map(dim).try_collect()?;
    Ok(Tensor { element: product_element(site, &operands[0], &operands[N - 1])?, dims })
}
