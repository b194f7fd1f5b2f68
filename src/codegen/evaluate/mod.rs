//! Turns the nodes of an element graph into vector code, inside loops that a kernel opens.
//!
//! A loop steps by a *tile*: several values of one variable go in the lanes of a vector, and
//! several of another, the rows, are written out one after the other. A node has lanes only if it
//! depends on the first, and is repeated only if it depends on the second. That alone makes a sum
//! of `a[i, k] * b[k, j]` the classic matrix kernel, in which each load feeds many registers.
//!
//! Invariant: a node is emitted once, in the outermost open loop that binds all its variables.
//! A loop's op is created when its body is complete, so hoisting is just appending to an outer
//! block.

mod access;
mod address;
mod blocks;
mod branch;
mod control;
mod fold;
mod overreach;
mod scan;

use std::hash::Hash;

use rustc_hash::FxHashMap;

pub use self::blocks::{PRODUCT_BLOCK, SUM_BLOCK};
pub use self::control::{Loop, Span};
pub use self::scan::{Partial, TileScan, Walk};
use super::graph::index::{Atom, Index, Var};
use crate::codegen::element::{self, Element};
use crate::codegen::emit::{Emitter, Lanes, Pointer};
use crate::codegen::graph::{Bound, Expr, Fold, Graph, Memory, Node};
pub use crate::codegen::schedule::cpu::Role;
use crate::ir::Block;
use crate::ir::ops::Elementwise;
use crate::types::ElementType;

/// What differs between the threads of a CPU and those of a GPU.
pub trait Processor<'e>: Sized {
    /// The bytes at the start of a task's own memory that [`Evaluator::reserve`] leaves alone.
    const HEADER_BYTES: usize;

    /// The type of the counters of loops.
    fn counter_type(&self) -> ElementType;

    /// The start of a memory that is not a row.
    fn base(evaluator: &Evaluator<'e, Self>, memory: Memory) -> Pointer<'e>;

    /// Computes an [`Expr::Row`], and gives the memory that then holds it.
    fn row(evaluator: &mut Evaluator<'e, Self>, row: Node) -> Memory;

    /// The variable of a fold that the plan puts in lanes, and how many.
    fn lanes_for(&self, _: &Fold) -> Option<(Var, usize)> {
        None
    }

    /// By how much the plan unrolls a variable of a fold.
    fn rows_for(&self, _: Var) -> Option<i64> {
        None
    }

    /// The loads to prefetch at each step of a fold that has such rows, and lanes of its own.
    fn ahead_of(&self, _: &mut Graph, _: &Fold, _rows: Extent, _along: Var) -> Vec<Node> {
        Vec::new()
    }
}

/// A variable, and how many of its values one iteration covers.
type Extent = Option<(Var, usize)>;

/// Things that were emitted, by what they are and by the row that they are for.
type Known<K, V> = FxHashMap<(K, usize), V>;

/// The body of an open loop.
struct Scope<'e> {
    block: Block,
    /// The variables that it binds, each with its value in the first row and lane.
    bindings: Vec<(Var, Lanes<'e>)>,
    rows: Extent,
    lanes: Extent,
    values: Known<Node, Element<'e>>,
    atoms: Known<Atom, Lanes<'e>>,
    bounds: Known<Bound, Lanes<'e>>,
    pointers: Known<(Memory, ElementType, Index), Pointer<'e>>,
    kept_rows: Known<Node, usize>,
}

impl<'e> Scope<'e> {
    fn new(block: Block, bindings: Vec<(Var, Lanes<'e>)>, rows: Extent, lanes: Extent) -> Self {
        Self {
            block,
            bindings,
            rows,
            lanes,
            values: Known::default(),
            atoms: Known::default(),
            bounds: Known::default(),
            pointers: Known::default(),
            kept_rows: Known::default(),
        }
    }
}

pub struct Evaluator<'e, M> {
    pub emitter: &'e Emitter,
    pub graph: Graph,
    pub processor: M,
    /// Zeros for a whole loop over the variable, which stand in for an array's padding.
    pub zeros: Option<(Memory, Var)>,
    /// The loops that cover only a part of their variables, wherever they are opened.
    pub narrowed: FxHashMap<Var, (Lanes<'e>, Lanes<'e>)>,
    reserved_bytes: usize,
    row_slots: FxHashMap<Node, usize>,
    scopes: Vec<Scope<'e>>,
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Emits into the block in which the emitter stands.
    pub fn new(emitter: &'e Emitter, graph: Graph, processor: M) -> Self {
        let entry = emitter.cursor().block();
        Self {
            emitter,
            graph,
            processor,
            zeros: None,
            narrowed: FxHashMap::default(),
            reserved_bytes: 0,
            row_slots: FxHashMap::default(),
            scopes: vec![Scope::new(entry, Vec::new(), None, None)],
        }
    }

    /// Sets aside a task's own memory, and gives its first byte: in the scratch memory of a CPU's
    /// thread, or in the shared memory of a GPU's block.
    pub fn reserve(&mut self, bytes: usize) -> usize {
        let start = self.reserved_bytes.max(M::HEADER_BYTES);
        self.reserved_bytes = start + bytes.next_multiple_of(64);
        start
    }

    pub fn reserved_bytes(&self) -> usize {
        self.reserved_bytes
    }

    pub fn number(&self, value: i64) -> Lanes<'e> {
        self.emitter.int(self.processor.counter_type(), value)
    }

    fn scope(&self) -> &Scope<'e> {
        self.scopes.last().expect("the function's own scope is never closed")
    }

    fn scope_mut(&mut self) -> &mut Scope<'e> {
        self.scopes.last_mut().expect("the function's own scope is never closed")
    }

    /// The block that the evaluator began in.
    pub fn entry(&self) -> Block {
        self.scopes[0].block
    }

    /// The number of rows in the current tile for something that depends on `vars`.
    pub fn rows(&self, vars: &[Var]) -> usize {
        self.scope().rows.filter(|(var, _)| vars.contains(var)).map_or(1, |(_, count)| count)
    }

    /// The number of lanes in the current tile for something that depends on `vars`.
    pub fn lane_count(&self, vars: &[Var]) -> usize {
        self.lanes(vars).map_or(1, |(_, count)| count)
    }

    /// The variable in the lanes.
    pub fn lane(&self) -> Option<Var> {
        self.scope().lanes.map(|(var, _)| var)
    }

    /// The variable in the lanes and their number, if something that depends on `vars` has several.
    fn lanes(&self, vars: &[Var]) -> Extent {
        self.scope().lanes.filter(|(var, count)| *count > 1 && vars.contains(var))
    }

    /// The innermost scope that binds one of `vars`.
    fn depth(&self, vars: &[Var]) -> usize {
        let binds = |scope: &Scope| scope.bindings.iter().any(|(var, _)| vars.contains(var));
        self.scopes.iter().rposition(binds).unwrap_or(0)
    }

    /// What `emit` gives for `key`. It runs at most once, in the scope of `vars`.
    fn hoisted<K: Eq + Hash, V: Copy>(
        &mut self,
        vars: &[Var],
        table: for<'s> fn(&'s mut Scope<'e>) -> &'s mut Known<K, V>,
        key: (K, usize),
        emit: impl FnOnce(&mut Self, usize) -> V,
    ) -> V {
        let key = (key.0, if self.rows(vars) > 1 { key.1 } else { 0 });
        let depth = self.depth(vars);
        if let Some(&known) = table(&mut self.scopes[depth]).get(&key) {
            return known;
        }
        let inner = self.scopes.split_off(depth + 1);
        let emitted = self.emitter.within(self.scope().block, || emit(self, key.1));
        table(&mut self.scopes[depth]).insert(key, emitted);
        self.scopes.extend(inner);
        emitted
    }

    /// Notes the value of a node that belongs to the innermost scope, and was emitted otherwise.
    pub fn remember(&mut self, node: Node, row: usize, value: Element<'e>) {
        self.scope_mut().values.insert((node, row), value);
    }

    /// The value of `node` in one row of the current tile.
    pub fn value(&mut self, node: Node, row: usize) -> Element<'e> {
        let vars = self.graph.vars(node).to_vec();
        let emit = |this: &mut Self, row| this.emit(node, row);
        let value = self.hoisted(&vars, |scope| &mut scope.values, (node, row), emit);
        if value.ty() == ElementType::Bool { value.part().carried_in().into() } else { value }
    }

    pub fn values(&mut self, nodes: &[Node], row: usize) -> Vec<Element<'e>> {
        nodes.iter().map(|&node| self.value(node, row)).collect()
    }

    fn emit(&mut self, node: Node, row: usize) -> Element<'e> {
        let ty = self.graph.ty(node);
        match self.graph.expr(node).clone() {
            Expr::Constant(bits) => Element::constant(self.emitter, ty, bits),
            Expr::Position(index) => {
                element::apply(Elementwise::Convert, &[self.index(&index, row).into()], ty)
            }
            Expr::Load(access) => match self.load_transposed(&access, ty) {
                Some(rows) => {
                    rows.iter()
                        .enumerate()
                        .for_each(|(row, &value)| self.remember(node, row, value));
                    rows[row]
                }
                None => self.load(&access, ty, row),
            },
            Expr::Apply(op, operands) => element::apply(op, &self.values(&operands, row), ty),
            Expr::Choose(..) if let Some(value) = self.load_or_zero(node, row) => value,
            Expr::Choose(guard, [inside, outside]) => {
                let holds = self.condition(&guard, row).expect("a choice has a condition");
                if holds.lanes() == 1 && self.is_worth_a_branch(node) {
                    return self.either(holds, node, [inside, outside]);
                }
                Element::select(holds, self.value(inside, row), self.value(outside, row))
            }
            Expr::Fold(fold, member) => {
                let totals = self.fold(node, &fold);
                for (row, members) in totals.iter().enumerate() {
                    for (sibling, &total) in self.graph.members(&fold).into_iter().zip(members) {
                        self.remember(sibling, row, total);
                    }
                }
                totals[row][member]
            }
            Expr::Dot(..) | Expr::Row(..) | Expr::Store(..) | Expr::Update(..) => {
                unreachable!("it has no value of its own")
            }
        }
    }
}
