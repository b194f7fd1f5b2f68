//! A fusion in the making: its ops, and how they read the values that are not yet in it.

use std::iter::successors;

use indexmap::IndexMap;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cost::{Class, CostModel, OpCost, transposes_rows};
use crate::codegen::graph::index::{Atom, Index, Var, union};
use crate::codegen::graph::scalarize::{self, Source};
use crate::codegen::graph::{
    Contraction, Expr, Graph, LONGEST_SHUFFLED_STRIDE, Memory, Nest, Node, Trips,
};
use crate::ir::{Op, Opcode, Value};
use crate::passes::analysis::storage::unreshaped;
use crate::types::{ElementType, Result};

/// The instructions that cost as much as a store and a load of an element of a row that stays in
/// the first-level cache.
const ROW_COST: i64 = 6;

/// The most loops over a row that are counted on to share their registers.
const MOST_SWEEPS: i64 = 4;

/// Limits that keep a kernel's code, and the time to compile it, bounded.
const MOST_INSTRUCTIONS: i64 = 1500;
const MOST_MEMBERS: usize = 1000;
const MOST_READS: usize = 32;
const LARGEST_INDEX: usize = 60;

/// How far back a run of updates of one array is followed.
const MOST_UPDATES: usize = 16;

/// A row this short has no loop, so that LLVM finds its repeated code to be the same.
const SHORT_ROW: i64 = 32;

/// The indices at which a value is read, each with how often that happens.
type Reads = IndexMap<Vec<Index>, i64>;

/// How an op joins a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    /// It is computed wherever it is read.
    Inline,
    /// Each of its rows is computed once, and kept.
    ByRows,
}

pub struct Group {
    /// The last comes first.
    pub members: Vec<(Op, Way)>,
    pub results: Vec<Value>,
    pub class: Class,
    /// The loops over the root's elements, and the number of the element within them.
    vars: Vec<Var>,
    linear: Index,
    count: i64,
    graph: Graph,
    trips: Trips,
    reads: FxHashMap<Value, Reads>,
    /// What the op that is being absorbed reads.
    pending: Vec<(Value, Vec<Index>)>,
    model: CostModel,
    size: i64,
    has_product: bool,
    has_row_work: bool,
}

impl Source for Group {
    fn graph(&mut self) -> &mut Graph {
        &mut self.graph
    }

    /// Notes the read, and gives a stand-in that depends on the same variables.
    fn element(&mut self, value: Value, index: &[Index]) -> Result<Node> {
        self.pending.push((value, index.to_vec()));
        let (shape, memory) =
            (value.shape(), Memory::Buffer(self.reads.len() + self.pending.len()));
        Ok(self.graph.load(shape.element(), memory, index, shape.dims()))
    }
}

impl Group {
    pub fn new(root: Op, cost: OpCost, model: CostModel) -> Result<Self> {
        let shape = match cost.class {
            Class::InPlace if root.is(Opcode::Scatter) => {
                root.operand(root.operand_count() - 1).shape()
            }
            Class::InPlace => root.operand(1).shape(),
            Class::Whole => root.operand(0).shape(),
            _ => root.result(0).shape(),
        };
        let mut graph = Graph::default();
        let (vars, index) = graph.sweep(shape.dims());
        let is_pack = root.is(Opcode::Pack);
        let mut group = Self {
            members: Vec::new(),
            results: root.results(),
            class: if is_pack { Class::Free } else { cost.class },
            vars,
            linear: Index::linear(&index, shape.dims()),
            count: shape.count(),
            graph,
            trips: Trips::default(),
            reads: FxHashMap::default(),
            pending: Vec::new(),
            model,
            size: 0,
            has_product: false,
            has_row_work: false,
        };
        group.trips.enter(&group.vars, 1);
        let mut reads = Reads::default();
        match cost.class {
            _ if group.count == 0 => {}
            Class::InPlace if root.is(Opcode::Scatter) => {
                let nest = scalarize::in_place_update(&mut group, root, 0)?;
                group.trips.enter(&nest.vars, 1);
            }
            Class::InPlace => {
                group.pending.push((root.operand(1), index));
                group.pending.extend(root.operands()[2..].iter().map(|&start| (start, Vec::new())));
            }
            Class::Whole => group
                .pending
                .extend(root.operands().into_iter().map(|input| (input, index.clone()))),
            _ => drop(reads.insert(index, group.count)),
        }
        group.note_reads(|group, index| group.times(index));
        group.expand(root, cost, Way::Inline, reads)?;
        Ok(group)
    }

    pub fn root(&self) -> Op {
        self.members[0].0
    }

    /// Whether the kernel is plain loops over its results, which can hold anything.
    fn is_loops(&self) -> bool {
        !matches!(self.class, Class::InPlace | Class::Whole)
    }

    fn times(&self, index: &[Index]) -> i64 {
        self.trips.of(&union(index.iter().map(Index::vars)))
    }

    fn reads_of(&self, op: Op) -> Reads {
        let results = op.results();
        let reads = results.iter().filter_map(|result| self.reads.get(result)).flatten();
        reads.map(|(index, &times)| (index.clone(), times)).collect()
    }

    /// How `op` can join, if that is better than to load it from memory.
    pub fn way_in(&mut self, op: Op, cost: OpCost) -> Option<Way> {
        let reads = self.reads_of(op);
        let is_simple = reads.keys().flatten().all(|position| position.size() <= LARGEST_INDEX);
        let size = self.size + code_size(cost) * reads.len() as i64;
        let fits = reads.len() <= MOST_READS
            && size <= MOST_INSTRUCTIONS
            && self.members.len() < MOST_MEMBERS
            && self.reads.len() + op.operand_count() <= self.model.most_values;
        let count = op.result(0).shape().count();
        let times = reads.values().fold(0, |sum: i64, &times| sum.saturating_add(times));
        let holds_folds = self.is_loops() || self.root().is(Opcode::DynamicUpdateSlice);
        let is_accepted = match cost.class {
            Class::InPlace | Class::Whole => false,
            _ if op.operand_count() == 0 || reads.is_empty() => true,
            _ if self.would_force_a_copy(op, &reads) => false,
            Class::Free
                if cost.is_strided
                    && self.model.arithmetic(times - count) > self.model.stored(count) =>
            {
                false
            }
            Class::Free => is_simple && (fits || cost.is_generated),
            _ if !is_simple || !fits => false,
            Class::Cheap if self.would_be_serial(cost, times) => false,
            Class::Cheap => return self.way_for_cheap(op, cost, &reads, times),
            _ if !holds_folds || self.has_product || times > count => false,
            // Two copies of a long sum could take their terms in different orders.
            _ if !reads.keys().exactly_one().is_ok_and(|index| is_static(index)) => false,
            Class::RowFold => {
                let steps = count.saturating_mul(cost.length.unwrap_or(1));
                self.has_enough_rows(
                    count.min(self.count),
                    count.saturating_mul(cost.chain_cost),
                    steps,
                )
            }
            Class::Product => {
                let index = reads.keys().exactly_one().ok()?;
                !self.has_row_work && count == self.count && self.is_whole_sweep(index)
            }
        };
        is_accepted.then_some(Way::Inline)
    }

    /// About the operations of the members so far.
    fn work(&self) -> i64 {
        self.count.saturating_mul(self.size + 1)
    }

    /// Whether work on `count` elements that is hoisted to so many `rows` leaves enough tasks. Each
    /// task can afford to repeat it if it is a small part of the whole.
    fn has_enough_rows(&self, rows: i64, operations: i64, count: i64) -> bool {
        let pieces = (self.work() / 8 / operations.max(1)).max(1);
        self.model.has_enough_rows(
            rows.saturating_mul(pieces),
            self.work().saturating_add(operations),
            count,
        )
    }

    /// Whether `op` takes a small part of the array that the root updates in place, and not the very
    /// part that is written. The whole array would have to be copied, so the part is copied instead.
    fn would_force_a_copy(&self, op: Op, reads: &Reads) -> bool {
        let (root, part) = (self.root(), op.result(0).shape());
        let targets = root.operands().into_iter().take(root.result_count()).map(unreshaped);
        let earlier = |&target: &Value| self.before_update(target);
        let targets = targets.flat_map(|last| successors(Some(last), earlier).take(MOST_UPDATES));
        let mut targets =
            targets.filter(|target| target.shape().count() >= part.count().saturating_mul(4));
        if self.class != Class::InPlace || !targets.contains(&unreshaped(op.operand(0))) {
            return false;
        }
        let is_written_part = op.is(Opcode::DynamicSlice)
            && op.operand(0) == root.operand(0)
            && op.operands()[1..] == root.operands()[2..]
            && part == root.operand(1).shape()
            && reads.keys().all(|index| Index::linear(index, part.dims()) == self.linear);
        !is_written_part
    }

    /// The array whose storage `updated` takes over, if a copy of it is dearer than a kernel.
    fn before_update(&self, updated: Value) -> Option<Value> {
        let op = updated.producer().filter(|op| op.block() == self.root().block())?;
        let is_update = op.is(Opcode::DynamicUpdateSlice) || op.is(Opcode::Scatter);
        let is_dear =
            self.model.stored(updated.shape().count()) > 2.0 * self.model.machine.launch_nanos;
        (is_update && is_dear).then(|| unreshaped(op.operand(updated.position())))
    }

    /// Whether a scatter would do without lanes what is worth a kernel of its own.
    fn would_be_serial(&self, cost: OpCost, times: i64) -> bool {
        self.model.has_scalar_scatters
            && self.root().is(Opcode::Scatter)
            && self.model.arithmetic(times.saturating_mul(cost.chain_cost))
                > 2.5 * self.model.stored(times)
    }

    fn way_for_cheap(&self, op: Op, cost: OpCost, reads: &Reads, times: i64) -> Option<Way> {
        let shape = op.result(0).shape();
        let waste = self.model.arithmetic((times - shape.count()).saturating_mul(cost.chain_cost));
        let in_rows = self.model.arithmetic(shape.count().saturating_mul(ROW_COST))
            + self.model.machine.launch_nanos;
        let row =
            reads.keys().map(|index| &index[..index.len().saturating_sub(1)]).all_equal_value();
        let is_by_rows = row.ok().zip(shape.dims().last()).is_some_and(|(row, length)| {
            let rows = self.times(row);
            let bytes = length.saturating_mul(shape.element().bytes() as i64);
            *length > LONGEST_SHUFFLED_STRIDE
                && bytes <= self.model.machine.l2_bytes() / 4
                && rows.saturating_mul(*length) <= shape.count()
                && self.is_outer(row)
                && self.has_enough_rows(
                    rows,
                    shape.count().saturating_mul(cost.chain_cost),
                    shape.count(),
                )
        });
        if waste > in_rows
            && is_by_rows
            && self.is_loops()
            && !self.has_product
            && op.result_count() == 1
        {
            let is_short = shape.dims()[shape.rank() - 1] <= SHORT_ROW && reads.len() <= 3;
            match self.model.has_rows_in_registers {
                false => return Some(if is_short { Way::Inline } else { Way::ByRows }),
                true if times / MOST_SWEEPS <= shape.count() => return Some(Way::Inline),
                true => {}
            }
        }
        (waste <= self.model.stored(shape.count())).then_some(Way::Inline)
    }

    /// Whether `index` depends only on the root's own loops.
    fn is_outer(&self, index: &[Index]) -> bool {
        index.iter().flat_map(Index::vars).all(|var| self.vars.contains(var))
    }

    /// Whether `index` is made of all of the root's loops, once they are split to fit it.
    fn is_whole_sweep(&mut self, index: &[Index]) -> bool {
        if union(index.iter().map(Index::vars))[..] != self.vars[..] {
            return false;
        }
        let mut position =
            |index: &Index| self.graph.add(Expr::Position(index.clone()), ElementType::I64);
        let nest =
            Nest { vars: self.vars.clone(), roots: index.iter().map(&mut position).collect() };
        let nest = self.graph.fit_loops(nest);
        let mut indices = nest.roots.iter().flat_map(|&root| self.graph.expr(root).indices());
        indices.all(|index| index.atoms().iter().all(|atom| matches!(atom, Atom::Var(_))))
    }

    pub fn absorb(&mut self, op: Op, cost: OpCost, way: Way) -> Result<()> {
        let mut reads = self.reads_of(op);
        if let Some((index, _)) = reads.first().filter(|_| way == Way::ByRows) {
            let mut index = index.clone();
            let var = self.graph.var(op.result(0).shape().dims()[index.len() - 1]);
            index.pop();
            self.trips.enter(&[var], self.times(&index));
            index.push(var.into());
            reads = [(index, self.trips.of(&[var]))].into_iter().collect();
        }
        self.expand(op, cost, way, reads)
    }

    /// Makes `op` a member whose results are written too, if the kernel computes each element once.
    pub fn try_multi_output(&mut self, op: Op, cost: OpCost) -> Result<bool> {
        let shape = op.result(0).shape();
        let is_full = shape.count() == self.count;
        let is_for_outer_loops = (0..self.vars.len())
            .any(|depth| self.trips.of(&self.vars[..depth]) == shape.count())
            && self.model.has_enough_rows(shape.count(), self.work(), self.count)
            && !self.has_product
            // Only one task could write it, and a transposition cuts the inner loop too.
            && !self.members.iter().any(|&(member, _)| transposes_rows(member.result(0)));
        let is_in_step = |index: &Vec<Index>| {
            Index::linear(index, shape.dims()) == self.linear.clone() / (self.count / shape.count())
        };
        // Reshapes alone are free, which they would not be with another result.
        let is_view = self.members.iter().all(|(member, _)| member.is(Opcode::Reshape));
        let yields = self.is_loops()
            && !is_view
            && self.count > 0
            && (is_full || is_for_outer_loops)
            && self.reads_of(op).keys().exactly_one().is_ok_and(is_in_step)
            && self.way_in(op, cost) == Some(Way::Inline);
        if yields {
            self.absorb(op, cost, Way::Inline)?;
            self.results.extend(op.results().into_iter().filter(|result| !result.is_unused()));
            self.has_row_work |= !is_full;
        }
        Ok(yields)
    }

    /// Adds `op`, and follows each of its `reads` to its operands.
    fn expand(&mut self, op: Op, cost: OpCost, way: Way, reads: Reads) -> Result<()> {
        self.members.push((op, way));
        self.size += code_size(cost) * reads.len() as i64;
        self.has_product |= cost.class == Class::Product;
        self.has_row_work |= cost.class == Class::RowFold || way == Way::ByRows;
        if op.result(0).shape().count() == 0 {
            return Ok(());
        }
        for (index, times) in reads {
            scalarize::elements(self, op, &index)?;
            let steps = times.saturating_mul(cost.length.unwrap_or(1));
            for var in union(self.pending.iter().flat_map(|(_, index)| index).map(Index::vars)) {
                self.trips.assume(var, steps);
            }
            if cost.class == Class::Product {
                self.note_factors(op, steps);
            }
            // What is read about once in all is not read more often further up.
            let most = if cost.length.is_some() { steps } else { times };
            self.note_reads(|group, index| group.times(index).min(most));
        }
        Ok(())
    }

    /// Notes the pending reads of a product of `steps` multiplications that its kernel shares.
    fn note_factors(&mut self, product: Op, steps: i64) {
        let Some(contraction) = Contraction::of(product) else { return };
        let reuse = contraction.reuse();
        if let Some(tile) = self.model.product_tile {
            if contraction.is_matrix_product() {
                let is_left = |value| value == product.operand(0);
                for (value, index) in std::mem::take(&mut self.pending) {
                    let times = steps / reuse[usize::from(!is_left(value))].min(tile);
                    self.reads.entry(value).or_default().insert(index, times);
                }
            }
        } else if let Some((right, index)) = self.pending.pop_if(|_| reuse[0] > 1) {
            // It packs a right operand of several columns, and so reads it about once.
            let times = self.times(&index).min(right.shape().count().saturating_mul(2));
            self.reads.entry(right).or_default().insert(index, times);
        }
    }

    fn note_reads(&mut self, times: impl Fn(&Self, &[Index]) -> i64) {
        for (value, index) in std::mem::take(&mut self.pending) {
            let times = times(self, &index);
            let known = self.reads.entry(value).or_default().entry(index).or_default();
            *known = times.max(*known);
        }
    }
}

/// Whether no datum moves `index`, as in a gather, which may then reach an element twice.
fn is_static(index: &[Index]) -> bool {
    let mut atoms = index.iter().flat_map(Index::atoms);
    atoms.all(|atom| !matches!(atom, Atom::Data(_)) || atom.vars().is_empty())
}

/// The instructions in the code for one element. A long fold is a loop.
fn code_size(cost: OpCost) -> i64 {
    match cost.class {
        Class::RowFold | Class::Product => 8,
        _ => cost.cost,
    }
}
