//! Sorts of which little or nothing is needed.

use itertools::{Itertools, izip};

use super::Site;
use crate::ir::ops::{Direction, Elementwise, Gather, Indexing, OpKind, PadAxis};
use crate::ir::{Block, Value};
use crate::passes::rewrite::array::Array;
use crate::passes::rewrite::edit::{apply_elementwise, elementwise_producer, producer};
use crate::types::ElementType;

/// Selecting beats sorting when no more than one element in this many is kept.
const SELECTION_RATIO: i64 = 8;

/// A sort of single elements, or one of which only the first few are read.
pub fn sort(site: Site, axis: usize) -> Option<Vec<Array>> {
    let (inputs, dims) = (site.operands(), site.operand(0).dims());
    if dims[axis] == 1 {
        return Some(inputs);
    }
    let users = site.op.results().into_iter().flat_map(Value::uses);
    let limits = users.map(|used| match OpKind::of(used.op) {
        Ok(OpKind::Slice(axes)) => axes[axis].limit,
        _ => dims[axis],
    });
    let k = limits.max().filter(|&k| k > 0 && k <= dims[axis] / SELECTION_RATIO)?;
    if axis + 1 != dims.len() || dims[axis] > i32::MAX.into() {
        return None;
    }
    let keys = descending_keys(site, site.op.region(0))?;
    let order = site.cursor.values(OpKind::TopK { k }, &[keys.value], &[])[1];

    let batch = (0..axis).collect_vec();
    let indexing = Indexing {
        collapsed_axes: vec![axis],
        operand_batch: batch.clone(),
        indices_batch: batch,
        start_axes: vec![axis],
        index_vector_axis: dims.len(),
        ..Indexing::default()
    };
    let gather = Gather { indexing, slice_sizes: vec![1; dims.len()], indices_are_sorted: false };
    // The padding stands for the rest, and goes when the slices are simplified.
    let mut padding = vec![PadAxis::default(); dims.len()];
    padding[axis].high = dims[axis] - k;
    let first = |input: &Array| {
        let first = match producer(input.value) {
            Some((OpKind::Iota { axis: along }, _)) if along == axis => {
                site.cursor.convert(order, input.element())
            }
            _ => site.cursor.apply(OpKind::Gather(gather.clone()), &[input.value, order]),
        };
        site.cursor.wrap(first).pad(input.scalar(0), &padding)
    };
    Some(inputs.iter().map(first).collect())
}

/// An array whose total order, largest first, is the order that `comparator` gives to the inputs.
fn descending_keys(site: Site, comparator: Block) -> Option<Array> {
    let (Elementwise::Compare { direction, total_order }, sides) =
        elementwise_producer(comparator.yielded()[0])?
    else {
        return None;
    };
    let element = sides[0].shape().element();
    let is_total = element.is_integer()
        || total_order
            && matches!(
                element,
                ElementType::F32 | ElementType::F64 | ElementType::F16 | ElementType::BF16
            );
    if !is_total
        || !matches!(direction, Direction::Gt | Direction::Lt)
        || !mirror(sides[0], sides[1], &mut 200)
    {
        return None;
    }
    let arguments = site.operands().into_iter().flat_map(|input| [input, input]).collect_vec();
    let verdict = apply_elementwise(site.cursor, comparator, &arguments)[0];
    let keys = site.cursor.wrap(verdict.value.producer()?.operand(0));
    Some(match direction {
        Direction::Gt => keys,
        _ if element.is_integer() => !keys,
        _ => keys.unary(Elementwise::Negate),
    })
}

/// Whether `left` is the same function of a comparator's left arguments as `right` is of the right.
fn mirror(left: Value, right: Value, fuel: &mut usize) -> bool {
    *fuel = fuel.saturating_sub(1);
    match (producer(left), producer(right)) {
        _ if *fuel == 0 || left.ty() != right.ty() => false,
        (None, None) => {
            left.position().is_multiple_of(2) && right.position() == left.position() + 1
        }
        (Some((kind, a)), Some((other, b))) => {
            kind == other && izip!(a.operands(), b.operands()).all(|(a, b)| mirror(a, b, fuel))
        }
        _ => false,
    }
}
