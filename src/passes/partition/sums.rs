//! Reductions and products along dimensions that are cut.

use itertools::{Itertools, izip};

use super::Site;
use crate::ir::ops::{Dot, OpKind};
use crate::passes::analysis::factors::reduction;
use crate::passes::rewrite::array::{Array, values};
use crate::passes::rewrite::edit::types_of;
use crate::types::Reduction;

/// Gives terms of the result if devices can combine those, and otherwise the result itself.
pub fn reduce(site: &Site, dims: &[usize]) -> Vec<Array> {
    let (device, count, body) = (site.device(), site.op.result_count(), site.op.region(0));
    let (mut initial, reduction) = (site.arrays().split_off(count), reduction(site.op));
    let mut fills = initial.clone();
    if reduction == Some(Reduction::Sum) {
        fills[0] = device.identity(Reduction::Sum, fills[0].element());
        initial[0] =
            device.as_terms(initial[0], &site.result().layout.sharding.unreduced, Reduction::Sum);
    }
    let reduce = |inputs: Vec<Array>, axes: &[usize]| {
        let region = device
            .cursor
            .region(&types_of(&body.arguments()), |inside, own| inside.inline(body, own));
        let operands = values([inputs, initial.clone()].concat());
        device.cursor.wrap_all(&device.cursor.values(
            OpKind::Reduce { axes: axes.into() },
            &operands,
            &[region],
        ))
    };
    let own = reduce(
        izip!(0.., fills).map(|(at, fill)| site.operand(at).masked(dims, fill).array).collect(),
        dims,
    );
    let axes =
        dims.iter().sorted().flat_map(|&dim| site.operand(0).axes(dim)).copied().collect_vec();
    if reduction.is_some() || axes.is_empty() {
        return own;
    }
    let stacks = own.into_iter().map(|it| device.gather(Array::stack(&[it], 0), 0, &axes));
    reduce(stacks.collect(), &[0])
}

pub fn product(site: &Site, dot: &Dot) -> Vec<Array> {
    let factor =
        |at, dims: &[usize]| site.operand(at).masked(dims, site.operand(at).array.scalar(0)).array;
    site.rebuilt(
        site.kind.clone(),
        &[factor(0, &dot.lhs_contracting), factor(1, &dot.rhs_contracting)],
    )
}
