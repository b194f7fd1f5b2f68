//! The sizes of the steps in a program.

use crate::codegen::Usage;
use crate::codegen::graph::scalarize::{AlongAxis, Scalarizer};
use crate::codegen::graph::volume;
use crate::ir::{Op, Value};
use crate::types::Result;

#[derive(Clone, Copy)]
pub struct Work {
    pub instructions: i64,
    /// The points of its loops, if a single thread can take them.
    pub points: Option<i64>,
}

impl Work {
    /// That of a `loom.kernel`, unless it must be launched.
    pub fn of(kernel: Op) -> Result<Option<Self>> {
        let mut scalarizer = Scalarizer::new(kernel.region(0));
        Ok(match &AlongAxis::read(&mut scalarizer)? {
            Some(AlongAxis::Sort(_)) => None,
            Some(whole @ AlongAxis::Scan(scan)) => {
                let each = scalarizer.graph.size(&scan.nest.roots) + 8 * scan.combiner.cost();
                Some(Self { instructions: whole.count().saturating_mul(each), points: None })
            }
            None => {
                let nest = scalarizer.nest(Usage::of(kernel).is_in_place)?;
                let (instructions, points) = (scalarizer.graph.work(&nest), volume(&nest.vars));
                Some(Self { instructions, points: Some(points) })
            }
        })
    }

    /// That of copying each of `buffers` but the last to the next.
    pub fn of_copies(buffers: &[Value]) -> Self {
        let counts = buffers.iter().skip(1).map(|buffer| buffer.shape().count());
        let count = counts.fold(0, i64::saturating_add);
        Self { instructions: count.saturating_mul(2), points: Some(count) }
    }
}
