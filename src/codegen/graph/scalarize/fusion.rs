//! Composes the ops of a fusion into one element graph.

use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::{Source, elements, in_place_update};
use crate::codegen::graph::index::Index;
use crate::codegen::graph::{Expr, Graph, Memory, Nest, Node};
use crate::ir::buffers::is_workspace;
use crate::ir::{Block, Op, Opcode, Value};
use crate::types::Result;

/// The graph of a fusion's region. Each value is in it once for each index at which it is read.
pub struct Scalarizer {
    pub graph: Graph,
    body: Block,
    known: FxHashMap<(Value, Vec<Index>), Node>,
    rows: FxHashMap<(Value, Vec<Index>), Node>,
}

impl Scalarizer {
    pub fn new(body: Block) -> Self {
        Self {
            graph: Graph::default(),
            body,
            known: FxHashMap::default(),
            rows: FxHashMap::default(),
        }
    }

    /// The op that gives the first result, unless that is empty.
    pub fn root(&self) -> Option<Op> {
        let result = self.body.yielded()[0];
        result.producer().filter(|_| result.shape().count() > 0)
    }

    /// The buffer of the result at `position`.
    pub fn output(&self, position: usize) -> Memory {
        Memory::Buffer(self.body.argument_count() + position)
    }

    /// Loops over the first result that store every result, or update them if `in_place`.
    ///
    /// A result with fewer elements than the first goes with the outer loops that have as many.
    pub fn nest(&mut self, in_place: bool) -> Result<Nest> {
        let mut results = self.body.yielded();
        results.pop_if(|&mut result| is_workspace(result));
        if let Some(update) = results[0].producer().filter(|_| in_place) {
            let first = self.body.argument_count();
            return in_place_update(self, update, first);
        }
        let shape = results[0].shape();
        if shape.count() == 0 {
            return Ok(Nest { vars: Vec::new(), roots: Vec::new() });
        }
        let (vars, index) = self.graph.sweep(shape.dims());
        let linear = Index::linear(&index, shape.dims());
        let store = |(position, result): (usize, Value)| {
            let offset = linear.clone() / (shape.count() / result.shape().count());
            let value = self.element(result, &offset.unravel(result.shape().dims()))?;
            Ok(self.graph.store(self.output(position), offset, value))
        };
        Ok(Nest { vars, roots: results.into_iter().enumerate().map(store).collect::<Result<_>>()? })
    }

    /// An element of a `loom.pack`, which within a fusion keeps the row that holds it.
    fn packed(&mut self, pack: Op, index: &[Index]) -> Result<Node> {
        let (value, shape) = (pack.operand(0), pack.operand(0).shape());
        let Some((position, outer)) = index.split_last() else { return self.element(value, index) };
        let length = shape.dims()[outer.len()];
        let key = (value, outer.to_vec());
        if !self.rows.contains_key(&key) {
            let var = self.graph.var(length);
            let element = self.element(value, &[outer, &[var.into()]].concat())?;
            let row = self.graph.add(Expr::Row(var, element), shape.element());
            self.rows.insert(key.clone(), row);
        }
        let row = Memory::Row(self.rows[&key]);
        Ok(self.graph.load(shape.element(), row, std::slice::from_ref(position), &[length]))
    }
}

impl Source for Scalarizer {
    fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }

    fn element(&mut self, value: Value, index: &[Index]) -> Result<Node> {
        let shape = value.shape();
        let key = (value, index.to_vec());
        if let Some(&node) = self.known.get(&key) {
            return Ok(node);
        }
        match value.producer() {
            _ if shape.count() == 0 => Ok(self.graph.constant(shape.element(), 0)),
            None => {
                let memory = Memory::Buffer(value.position());
                Ok(self.graph.load(shape.element(), memory, index, shape.dims()))
            }
            Some(op) if op.is(Opcode::Pack) => self.packed(op, index),
            Some(op) => {
                let nodes = elements(self, op, index)?;
                let keys = op.results().into_iter().map(|result| (result, index.to_vec()));
                self.known.extend(izip!(keys, nodes.iter().copied()).collect_vec());
                Ok(nodes[value.position()])
            }
        }
    }
}
