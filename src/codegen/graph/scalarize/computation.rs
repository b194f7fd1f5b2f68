//! What a whole fusion computes: the input of every schedule.

use super::{Scalarizer, Scan, Sort};
use crate::codegen::graph::{Graph, Nest, Node};
use crate::ir::ops::OpKind;
use crate::ir::{Attr, Op};
use crate::types::Result;

pub enum Computation {
    /// Stores whose order does not matter.
    Nest(Nest),
    Scatter(Scatter),
    Scan(Scan),
    Sort(Sort),
}

/// Loops around one update, which may reach an element several times.
pub struct Scatter {
    pub nest: Nest,
    /// Whether the program promises that it does not.
    pub is_unique: bool,
    /// The elements in each array that it updates.
    pub size: i64,
}

impl Computation {
    /// That of a `loom.fusion` or a `loom.kernel`, and the graph that holds its nodes.
    pub fn read(fusion: Op) -> Result<(Graph, Self)> {
        let mut scalarizer = Scalarizer::new(fusion.region(0));
        let root = scalarizer.root().map(|op| OpKind::of(op).map(|kind| (op, kind))).transpose()?;
        let computation = match root {
            Some((op, OpKind::Scan { axis, reverse })) => {
                Self::Scan(Scan::read(&mut scalarizer, op, axis, reverse)?)
            }
            Some((op, OpKind::Sort { axis, .. })) => {
                Self::Sort(Sort::read(&mut scalarizer, op, axis)?)
            }
            Some((op, OpKind::TopK { .. })) => Self::Sort(Sort::read_top_k(&mut scalarizer, op)?),
            root => {
                let updates =
                    fusion.attribute("updates").and_then(Attr::as_i64s).unwrap_or_default();
                let nest = scalarizer.nest(updates.iter().any(|&operand| operand >= 0))?;
                match (scalarizer.graph.fit_loops(nest), root) {
                    (nest, Some((op, OpKind::Scatter(scatter)))) if !nest.roots.is_empty() => {
                        let (is_unique, size) =
                            (scatter.unique_indices, op.result(0).shape().count());
                        Self::Scatter(Scatter { nest, is_unique, size })
                    }
                    (nest, _) => Self::Nest(nest),
                }
            }
        };
        Ok((scalarizer.graph, computation))
    }

    /// Its loops, unless it is a scan or a sort.
    pub fn nest(&self) -> Option<&Nest> {
        match self {
            Self::Nest(nest) | Self::Scatter(Scatter { nest, .. }) => Some(nest),
            _ => None,
        }
    }

    /// The nodes that it evaluates.
    pub fn roots(&self) -> &[Node] {
        match self {
            Self::Nest(nest)
            | Self::Scatter(Scatter { nest, .. })
            | Self::Scan(Scan { nest, .. }) => &nest.roots,
            Self::Sort(sort) => &sort.inputs,
        }
    }
}
