//! The element graph: what a fusion computes for one element, in terms of loop variables.
//!
//! Data movement is gone from it, composed into the offsets of loads, and a reduction is a node
//! with loop variables of its own. For the rows of a softmax:
//!
//! ```text
//! max = fold k: load x[i, k]                 depends on i
//! sum = fold k: exp(load x[i, k] - max)      depends on i
//! store y[i, j] = exp(load x[i, j] - max) / sum
//! ```
//!
//! A graph says nothing of order, lanes or threads; a kernel chooses those by looking at it.
//!
//! Invariants: equal expressions are one node, and a node comes after those that it reads. Any
//! node may be evaluated at any values of its variables: a load guards itself, and no op traps.

pub mod chain;
mod combiner;
mod contraction;
mod folds;
mod guard;
pub mod index;
pub mod keys;
mod loops;
mod mask;
mod measure;
mod order;
mod positions;
mod rewrite;
pub mod scalarize;
mod softmax;
mod words;

use std::rc::Rc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use self::combiner::{Combiner, Function, LONGEST_NARROW_FOLD, Step, widened};
pub use self::contraction::{Contraction, ContractionNest};
pub use self::guard::{Bound, Guard};
pub use self::index::Node;
use self::index::{Atom, Index, Var, Vars, union};
pub use self::loops::{LONGEST_UNROLLED_FOLD, Nest};
pub use self::measure::Trips;
pub use self::order::SHORTEST_REORDERED_FOLD;
use crate::ir::Attr;
use crate::ir::ops::{Elementwise, Precision};
use crate::types::{ElementType, Result, internal};

/// Where elements are loaded from or stored to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Memory {
    /// One of the kernel's buffers: its inputs, then its outputs.
    Buffer(usize),
    /// What the launches of a fusion share, from this byte on.
    Workspace(usize),
    /// A CPU thread's own memory, from this byte on.
    Scratch(usize),
    /// The shared memory of a GPU's block, from this byte on.
    Shared(usize),
    /// The elements of an [`Expr::Row`].
    Row(Node),
}

impl Memory {
    /// The memory of one member of an update whose first member goes here.
    pub fn member(self, position: usize) -> Self {
        match self {
            Self::Buffer(buffer) => Self::Buffer(buffer + position),
            only => only,
        }
    }
}

/// Lanes that are further apart than so many elements are gathered, and not picked out of a wide load.
pub const LONGEST_SHUFFLED_STRIDE: i64 = 8;

/// An element's place in memory. It is touched only if the guard holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub memory: Memory,
    pub offset: Index,
    pub guard: Guard,
}

impl Access {
    pub fn new(memory: Memory, offset: Index) -> Self {
        Self { memory, offset, guard: Guard::default() }
    }

    /// Whether a tile of `rows` and `lanes` is loaded by columns and transposed in registers.
    pub fn is_transposed(&self, rows: Var, lanes: Var) -> bool {
        let is_far = self.offset.stride(lanes).is_some_and(|it| it.abs() > LONGEST_SHUFFLED_STRIDE);
        is_far && self.offset.stride(rows) == Some(1) && self.guard.always_holds()
    }
}

/// A reduction: `initial`, combined with `inputs` at each value of `vars`, outermost first.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    pub vars: Vec<Var>,
    pub inputs: Vec<Node>,
    pub initial: Vec<Node>,
    pub combiner: Combiner,
    /// Whether its steps must be taken in order, and each rounded as it is written. Several kernels
    /// may each compute a short fold, and must all get the same bits.
    pub is_ordered: bool,
    /// That of its factors, if it is the sum of a dot or a convolution.
    pub precision: Option<[Precision; 2]>,
}

impl Fold {
    pub fn new(vars: Vec<Var>, inputs: Vec<Node>, initial: Vec<Node>, combiner: Combiner) -> Self {
        Self { vars, inputs, initial, combiner, is_ordered: false, precision: None }
    }

    pub fn length(&self) -> i64 {
        volume(&self.vars)
    }
}

/// The number of points in loops over `vars`.
pub fn volume(vars: &[Var]) -> i64 {
    vars.iter().fold(1, |volume, var| volume.saturating_mul(var.extent))
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Expr {
    /// An element's bytes, as a little-endian number.
    Constant(u128),
    /// An index as an integer, whose type holds all of its range.
    Position(Index),
    /// Some value or other, where the guard fails.
    Load(Access),
    Apply(Elementwise, SmallVec<[Node; 3]>),
    /// The first node where the guard holds, and the second elsewhere.
    Choose(Guard, [Node; 2]),
    /// The sum of the products of the elements, of these types, that two words hold.
    Dot([ElementType; 2], [Node; 2]),
    /// One member of a reduction's result.
    Fold(Rc<Fold>, usize),
    /// A node at each value of a variable, computed once and kept for loads.
    Row(Var, Node),
    /// Writes the nodes one after another.
    Store(Access, Vec<Node>),
    /// Combines each node into its own buffer: that of the access, and those that follow it.
    Update(Access, Vec<Node>, Combiner),
}

impl Expr {
    pub fn access(&self) -> Option<&Access> {
        match self {
            Self::Load(access) | Self::Store(access, _) | Self::Update(access, ..) => Some(access),
            _ => None,
        }
    }

    pub fn as_fold(&self) -> Option<&Fold> {
        match self {
            Self::Fold(fold, _) => Some(fold),
            _ => None,
        }
    }

    pub fn guard(&self) -> Option<&Guard> {
        match self {
            Self::Choose(guard, _) => Some(guard),
            _ => self.access().map(|access| &access.guard),
        }
    }

    /// The variables that the node loops over itself.
    pub fn own_vars(&self) -> &[Var] {
        match self {
            Self::Fold(fold, _) => &fold.vars,
            Self::Row(var, _) => std::slice::from_ref(var),
            _ => &[],
        }
    }

    pub fn indices(&self) -> impl Iterator<Item = &Index> {
        let main = match self {
            Self::Position(index) => Some(index),
            _ => self.access().map(|access| &access.offset),
        };
        let bounds = self.guard().into_iter().flat_map(Guard::bounds);
        main.into_iter().chain(bounds.map(|bound| &bound.index))
    }

    /// The nodes that it reads, also through its indices.
    pub fn operands(&self) -> Vec<Node> {
        let mut nodes = match self {
            Self::Constant(_) | Self::Position(_) => Vec::new(),
            Self::Load(Access { memory: Memory::Row(row), .. }) => vec![*row],
            Self::Load(_) => Vec::new(),
            Self::Apply(_, operands) => operands.to_vec(),
            Self::Choose(_, pair) | Self::Dot(_, pair) => pair.to_vec(),
            Self::Fold(fold, _) => [&fold.inputs[..], &fold.initial].concat(),
            Self::Row(_, value) => vec![*value],
            Self::Store(_, values) | Self::Update(_, values, _) => values.clone(),
        };
        nodes.extend(self.indices().flat_map(Index::atoms).filter_map(|atom| match atom {
            Atom::Data(data) => Some(data.node),
            _ => None,
        }));
        nodes
    }
}

/// What is derived from a node's expression once.
struct Facts {
    vars: Vars,
    operands: Vec<Node>,
}

#[derive(Default)]
pub struct Graph {
    nodes: IndexMap<(Expr, ElementType), Facts, FxBuildHasher>,
    var_count: u32,
    parameters: FxHashSet<Var>,
    buffer_bytes: FxHashMap<Memory, i64>,
}

impl Graph {
    pub fn var(&mut self, extent: i64) -> Var {
        self.var_count += 1;
        Var { id: self.var_count, extent }
    }

    /// A variable that no loop of a nest runs over, since it is given from outside.
    pub fn parameter(&mut self, extent: i64) -> Var {
        let var = self.var(extent);
        self.parameters.insert(var);
        var
    }

    /// The variables that the node depends on, less the parameters.
    pub fn loop_vars(&self, node: Node) -> Vars {
        self.vars(node).iter().copied().filter(|var| !self.parameters.contains(var)).collect()
    }

    /// Fresh variables that sweep `dims`, and the index that they form. An axis of one has none.
    pub fn sweep(&mut self, dims: &[i64]) -> (Vec<Var>, Vec<Index>) {
        let all: Vec<_> = dims.iter().map(|&extent| self.var(extent)).collect();
        let index = all.iter().map(|&var| var.into()).collect();
        (all.into_iter().filter(|var| var.extent != 1).collect(), index)
    }

    fn entry(&self, node: Node) -> (&(Expr, ElementType), &Facts) {
        self.nodes.get_index(node.0 as usize).expect("a node belongs to its graph")
    }

    pub fn expr(&self, node: Node) -> &Expr {
        &self.entry(node).0.0
    }

    pub fn ty(&self, node: Node) -> ElementType {
        self.entry(node).0.1
    }

    /// The variables that the node's value depends on.
    pub fn vars(&self, node: Node) -> &[Var] {
        &self.entry(node).1.vars
    }

    /// The nodes that it reads, also through its indices.
    pub fn operands(&self, node: Node) -> &[Node] {
        &self.entry(node).1.operands
    }

    pub fn depends(&self, node: Node, var: Var) -> bool {
        self.vars(node).contains(&var)
    }

    /// Whether the node has loops of its own.
    pub fn is_loop(&self, node: Node) -> bool {
        !self.expr(node).own_vars().is_empty()
    }

    /// The node for `expr`, exactly as it is given.
    pub fn add(&mut self, expr: Expr, ty: ElementType) -> Node {
        let key = (expr, ty);
        let position = self.nodes.get_index_of(&key).unwrap_or_else(|| {
            let operands = key.0.operands();
            let read = operands.iter().map(|&operand| self.vars(operand));
            let mut vars = union(read.chain(key.0.indices().map(Index::vars)));
            vars.retain(|var| !key.0.own_vars().contains(var));
            self.nodes.insert_full(key, Facts { vars, operands }).0
        });
        Node(position as u32)
    }

    pub fn constant(&mut self, ty: ElementType, bits: u128) -> Node {
        self.add(Expr::Constant(bits), ty)
    }

    /// The element at `index` of an array in `memory`, or some value if that is out of bounds.
    pub fn load(&mut self, ty: ElementType, memory: Memory, index: &[Index], dims: &[i64]) -> Node {
        if let Memory::Buffer(_) = memory {
            let bytes = dims.iter().fold(ty.bytes() as i64, |all, &dim| all.saturating_mul(dim));
            self.buffer_bytes.insert(memory, bytes);
        }
        match Guard::within(index, dims) {
            Some(guard) => self
                .add(Expr::Load(Access { memory, offset: Index::linear(index, dims), guard }), ty),
            None => self.constant(ty, 0),
        }
    }

    /// How many elements of `ty` there are in `memory`, if that is known.
    pub fn length(&self, memory: Memory, ty: ElementType) -> Option<i64> {
        self.buffer_bytes.get(&memory).map(|bytes| bytes / ty.bytes() as i64)
    }

    pub fn store(&mut self, memory: Memory, offset: Index, value: Node) -> Node {
        self.add(Expr::Store(Access::new(memory, offset), vec![value]), self.ty(value))
    }

    pub fn apply(&mut self, op: Elementwise, operands: &[Node], ty: ElementType) -> Node {
        if op == Elementwise::Convert && self.ty(operands[0]) == ty {
            return operands[0];
        }
        self.apply_to_positions(op, operands, ty)
            .unwrap_or_else(|| self.add(Expr::Apply(op, operands.into()), ty))
    }

    pub fn convert(&mut self, node: Node, ty: ElementType) -> Node {
        self.apply(Elementwise::Convert, &[node], ty)
    }

    /// Each of `nodes` in the type in which a long fold carries it.
    pub fn widen(&mut self, nodes: &mut [Node]) {
        nodes.iter_mut().for_each(|node| *node = self.convert(*node, widened(self.ty(*node))));
    }

    pub fn types(&self, nodes: &[Node]) -> Vec<ElementType> {
        nodes.iter().map(|&node| self.ty(node)).collect()
    }

    pub fn choose(&mut self, guard: Guard, inside: Node, outside: Node) -> Node {
        if guard.always_holds() || inside == outside {
            return inside;
        }
        self.add(Expr::Choose(guard, [inside, outside]), self.ty(inside))
    }

    /// The nodes that `roots` need, each after its operands.
    pub fn reachable(&self, roots: &[Node]) -> Vec<Node> {
        self.reachable_if(roots, |_| true)
    }

    /// The nodes that `roots` need and that depend on one of `vars`, each after its operands.
    pub fn varying(&self, roots: &[Node], vars: &[Var]) -> Vec<Node> {
        self.reachable_if(roots, |node| vars.iter().any(|&var| self.depends(node, var)))
    }

    /// The nodes that `roots` need other than through folds and choices, each after its operands.
    pub fn unconditional(&self, roots: &[Node]) -> Vec<Node> {
        self.reachable_if(roots, |node| {
            !matches!(self.expr(node), Expr::Fold(..) | Expr::Choose(..))
        })
    }

    /// The `wanted` nodes that `roots` need through wanted ones, each after its operands.
    pub fn reachable_if(&self, roots: &[Node], wanted: impl Fn(Node) -> bool) -> Vec<Node> {
        let mut seen = FxHashSet::default();
        let mut pending = roots.to_vec();
        while let Some(node) = pending.pop() {
            if wanted(node) && seen.insert(node) {
                pending.extend(&self.entry(node).1.operands);
            }
        }
        let mut nodes: Vec<_> = seen.into_iter().collect();
        nodes.sort_unstable();
        nodes
    }
}

/// The element of a constant that is a splat.
pub fn constant_bits(value: Attr) -> Result<u128> {
    let dense = value.as_dense().filter(|dense| dense.is_splat);
    let dense = dense.ok_or_else(|| internal!("only a splat can be part of a kernel"))?;
    Ok(little_endian(&dense.bytes))
}

fn little_endian(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte))
}
