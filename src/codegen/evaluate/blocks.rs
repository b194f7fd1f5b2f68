//! Cuts the loops of a long sum into blocks, each with a total of its own.
//!
//! A total that takes `n` terms one by one can be off by `n` roundings, and stalls once a term is
//! below its last bit. Blocks of blocks keep the error near that of pairwise summation.

use std::iter::successors;

use super::{Evaluator, Loop, Processor, Role, Span};
use crate::codegen::element::Element;
use crate::codegen::graph::index::ceil_div;

/// The most terms that a total takes before it is added to a higher one.
pub const SUM_BLOCK: i64 = 64;

/// Likewise for a product's sums, which fill the registers and so are dearer to set aside.
pub const PRODUCT_BLOCK: i64 = 4 * SUM_BLOCK;

/// A loop, and the lengths of the blocks that it is cut into, from the longest.
pub struct Blocked<'e> {
    pub over: Loop<'e>,
    pub lengths: Vec<i64>,
}

impl<'e> Blocked<'e> {
    pub fn uncut(over: Loop<'e>) -> Self {
        Self { over, lengths: Vec::new() }
    }

    /// Nested loops, each with the most values that it covers, cut so that no total takes more than
    /// `block` terms.
    pub fn nest(loops: &[(Loop<'e>, i64)], block: i64) -> Vec<Self> {
        // What one trip of the next loop adds to the total that it is given.
        let mut terms = 1;
        let cut = |&(over, extent): &(Loop<'e>, i64)| {
            let (step, trips) = (over.role.step(), ceil_div(extent, over.role.step()));
            let sizes = successors(Some(block / terms), |size| size.checked_mul(block));
            let sizes: Vec<_> = sizes.take_while(|&size| size < trips).collect();
            terms = sizes.last().map_or(terms * trips.max(1), |&size| ceil_div(trips, size));
            Self { over, lengths: sizes.iter().rev().map(|size| size * step).collect() }
        };
        let mut nest: Vec<_> = loops.iter().rev().map(cut).collect();
        nest.reverse();
        nest
    }
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Runs `body` for each block of `length` values of a loop, with the loop over that block.
    pub(super) fn blocks(
        &mut self,
        over: Loop<'e>,
        length: i64,
        carried: Vec<Element<'e>>,
        body: impl FnOnce(&mut Self, Loop<'e>, Vec<Element<'e>>) -> Vec<Element<'e>>,
    ) -> Vec<Element<'e>> {
        let (start, end) = self.limits(over);
        self.repeat((start, end, length), carried, |this, first, carried| {
            let span = match (over.role, length) {
                (Role::Plain, 1) => Span::At(first),
                _ => Span::Part(first, (first + length).min(end)),
            };
            body(this, Loop { span, ..over }, carried)
        })
    }
}
