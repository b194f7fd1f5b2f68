//! The rules of normalisations, transforms, factorisations and random numbers.

use super::Class::{Boolean, Complex, Float, Signed, Unsigned};
use super::*;

/// Checks operands that are each like the first, where `is_full`, or else have an entry for each
/// of its features. Gives the types of both sorts.
fn batch_norm(site: Site, feature_axis: usize, is_full: &[bool]) -> Result<[Tensor; 2]> {
    site.count(is_full.len())?;
    let operands = site.variadic(FLOATS)?;
    let full =
        operands.iter().zip(is_full).filter(|(_, is_full)| **is_full).map(|(operand, _)| operand);
    let full = operands[0].with_dims(common_dims(full, "the operand and its gradient")?);
    check_axis(feature_axis, full.rank(), "the feature axis")?;
    let mut features = vec![full.dims[feature_axis]];
    for (position, operand) in operands.iter().enumerate() {
        same_baseline(&full, operand, "the operands")?;
        if !is_full[position] {
            features = merge_dims(&features, &operand.dims).ok_or_else(|| {
                invalid!(
                    "operand {position} must be a vector of {} features, not {operand}",
                    features[0]
                )
            })?;
        }
    }
    let per_feature = full.with_dims(features);
    Ok([full, per_feature])
}

fn with_two_vectors(site: Site, [full, vector]: [Tensor; 2]) -> Vec<Type> {
    types(&[site.rescaled(0, full), site.rescaled(1, vector.clone()), site.rescaled(2, vector)])
}

pub fn batch_norm_grad(site: Site, axis: usize) -> Result<Vec<Type>> {
    Ok(with_two_vectors(site, batch_norm(site, axis, &[true, false, false, false, true])?))
}

pub fn batch_norm_training(site: Site, axis: usize) -> Result<Vec<Type>> {
    Ok(with_two_vectors(site, batch_norm(site, axis, &[true, false, false])?))
}

pub fn batch_norm_inference(site: Site, axis: usize) -> Result<Tensor> {
    let [full, _] = batch_norm(site, axis, &[true, false, false, false, false])?;
    Ok(site.rescaled(0, full))
}

/// The batch dimensions and the order of a stack of square matrices.
fn square_matrices(a: &Tensor) -> Result<(&[Dim], Dim)> {
    let [batch @ .., rows, columns] = &a.dims[..] else {
        return Err(invalid!("the matrix {a} must have at least rank 2"));
    };
    Ok((batch, rows.merge(*columns).ok_or_else(|| invalid!("the matrix {a} must be square"))?))
}

pub fn cholesky(site: Site) -> Result<Tensor> {
    let [a] = site.tensors([INEXACT])?;
    square_matrices(&a)?;
    Ok(site.rescaled(0, a))
}

pub fn triangular_solve(site: Site, left_side: bool) -> Result<Tensor> {
    let [a, b] = site.tensors([INEXACT; 2])?;
    same_baseline(&a, &b, "the operands")?;
    let (batch, order) = square_matrices(&a)?;
    require!(a.rank() == b.rank(), "{a} and {b} must have the same rank");
    require!(
        merge_dims(batch, &b.dims[..batch.len()]).is_some(),
        "{a} and {b} must have the same batch dimensions"
    );
    let (shared, name) = if left_side { (b.rank() - 2, "rows") } else { (b.rank() - 1, "columns") };
    require!(
        order.may_equal(b.dims[shared]),
        "for a matrix of order {order}, {b} must have as many {name}"
    );
    Ok(site.rescaled(0, b))
}

pub fn fft(site: Site, kind: FftKind, lengths: &[i64]) -> Result<Tensor> {
    let [operand] = site.tensors([if kind == FftKind::Rfft { &[Float] } else { &[Complex] }])?;
    require!((1..=3).contains(&lengths.len()), "it takes 1 to 3 lengths, not {lengths:?}");
    require!(
        lengths.len() <= operand.rank(),
        "{operand} has too few axes for the lengths {lengths:?}"
    );
    require!(
        lengths.iter().all(|&length| length >= 0),
        "the lengths {lengths:?} cannot be negative"
    );
    let full = lengths.iter().copied().map(Dim::Static).collect_vec();
    let mut half = full.clone();
    half[lengths.len() - 1] =
        full[lengths.len() - 1].map(|size| if size == 0 { 0 } else { size / 2 + 1 })?;
    let (takes, gives, element) = match kind {
        // Only the number of lengths counts, as the operand gives their sizes.
        FftKind::Fft | FftKind::Ifft => return Ok(operand),
        FftKind::Rfft => (&full, &half, operand.element.complex()?),
        FftKind::Irfft => (&half, &full, operand.element.real()),
    };
    let (batch, transformed) = operand.dims.split_at(operand.rank() - lengths.len());
    require!(
        merge_dims(transformed, takes).is_some(),
        "for the lengths {lengths:?}, the dimensions of {operand} must end in {}",
        show(takes)
    );
    Ok(Tensor { element, dims: [batch, gives].concat() })
}

pub fn rng(site: Site, distribution: RngDistribution) -> Result<Tensor> {
    let classes: Classes = match distribution {
        RngDistribution::Uniform => &[Boolean, Signed, Unsigned, Float],
        RngDistribution::Normal => &[Float],
    };
    let [a, b, _] = site.tensors([classes, classes, EXTENTS])?;
    check_scalar(&a, "the first parameter")?;
    check_scalar(&b, "the second parameter")?;
    same_element(&a, &b, "the parameters")?;
    Ok(dynamic::shaped_result(site, 2, classes)?.with_element(a.element))
}

pub fn rng_bit_generator(site: Site, algorithm: RngAlgorithm) -> Result<Vec<Type>> {
    let [state] = site.tensors([INTEGERS])?;
    require!(
        state.rank() == 1 && state.element == site.element(ElementType::U64),
        "the state must be a vector of ui64, not {state}"
    );
    let words = state.dims[0].size();
    match (algorithm, words) {
        (RngAlgorithm::ThreeFry, Some(words)) => {
            require!(words == 2, "the state of ThreeFry has 2 words, not {words}")
        }
        (RngAlgorithm::Philox, Some(words)) => {
            require!(matches!(words, 2 | 3), "the state of Philox has 2 or 3 words, not {words}")
        }
        _ => {}
    }
    let bits = site.result(1, &[Signed, Unsigned, Float])?;
    movement::check_static(&bits)?;
    Ok(types(&[state, bits]))
}
