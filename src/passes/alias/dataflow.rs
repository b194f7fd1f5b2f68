//! Reads the entry into a tree of steps that has every copy that could be needed.
//!
//! Invariant: only fresh copies are tied to storage that something else writes, so the ties can
//! always hold. Values go back to a loop's head or into donated arguments through two copies each,
//! all of the first before any of the second, so that swaps come out right.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::lifetimes::{Lifetimes, Node, Scope};
use crate::artifact::{Alias, AliasKind};
use crate::ir::{Block, Entry, Location, Op, Opcode, Value};
use crate::passes::analysis::storage::{self, Pair, TINY_BYTES};
use crate::types::{Result, Shape, invalid};

/// The position of a copy in [`Dataflow::copies`].
pub type CopyId = usize;

pub struct Transfer {
    pub from: Node,
    pub to: Node,
    pub is_optional: bool,
    pub location: Location,
}

pub enum Step {
    Copy(CopyId),
    /// A fusion or a custom call. A token has no node.
    Run {
        op: Op,
        ins: Vec<Option<Node>>,
        outs: Vec<Option<Node>>,
    },
    Loop {
        op: Op,
        condition: Region,
        predicate: Node,
        body: Region,
    },
    Switch {
        op: Op,
        index: Node,
        branches: Vec<Region>,
    },
}

pub struct Region {
    pub scope: Scope,
    pub steps: Vec<Step>,
}

/// A value that a loop hands from trip to trip.
pub struct Carry {
    pub node: Node,
    pub yielded: Node,
    /// The two copies from `yielded` back to the storage of `node`.
    pub copies: [CopyId; 2],
}

/// Storage that is given, and not for the compiler to place.
#[derive(Clone, Copy)]
pub enum Home {
    /// A position among the entry's arguments and then its results.
    Parameter(usize),
    Constant(Op),
}

pub struct Dataflow {
    pub steps: Vec<Step>,
    pub lifetimes: Lifetimes,
    /// The shape of each node.
    pub shapes: Vec<Shape>,
    pub copies: Vec<Transfer>,
    /// Nodes that must share storage, and operands and results that may.
    pub ties: Vec<(Node, Node)>,
    pub overwrites: Vec<(Node, Node)>,
    pub homes: Vec<(Node, Home)>,
    pub read_only: Vec<Node>,
    /// The body of each loop, and its carries.
    pub loops: Vec<(Scope, Vec<Carry>)>,
    nodes: FxHashMap<Value, Node>,
}

impl Dataflow {
    pub fn read(entry: Entry, aliases: &[Alias]) -> Result<Self> {
        let mut dataflow = Self {
            steps: Vec::new(),
            lifetimes: Lifetimes::new(),
            shapes: Vec::new(),
            copies: Vec::new(),
            ties: Vec::new(),
            overwrites: Vec::new(),
            homes: Vec::new(),
            read_only: Vec::new(),
            loops: Vec::new(),
            nodes: FxHashMap::default(),
        };
        let arguments = dataflow.define_all(&entry.body.arguments());
        let mut is_donated = vec![false; arguments.len()];
        for alias in aliases {
            is_donated[alias.argument] = alias.kind != AliasKind::PassThrough;
        }
        for (position, &node) in arguments.iter().enumerate() {
            dataflow.homes.extend(node.map(|node| (node, Home::Parameter(position))));
            dataflow.read_only.extend(node.filter(|_| !is_donated[position]));
        }
        dataflow.block(entry.body)?;
        dataflow.give_results(entry, &arguments, aliases);
        Ok(dataflow)
    }

    fn give_results(&mut self, entry: Entry, arguments: &[Option<Node>], aliases: &[Alias]) {
        let location = entry.body.terminator().unwrap_or(entry.function).location();
        let aliases: FxHashMap<_, _> = aliases.iter().map(|alias| (alias.result, alias)).collect();
        let (mut results, mut staged) = (Vec::new(), Vec::new());
        for (position, value) in entry.body.yielded().into_iter().enumerate() {
            let Some(node) = self.node(value) else { continue };
            match aliases.get(&position) {
                Some(alias) if alias.kind == AliasKind::PassThrough => {}
                Some(alias) => staged.push((self.copy(node, location), arguments[alias.argument])),
                None => {
                    let result = self.copy(node, location);
                    self.homes.push((result, Home::Parameter(arguments.len() + position)));
                    results.push(result);
                }
            }
        }
        for (node, argument) in staged.into_iter().rev() {
            let result = self.copy(node, location);
            self.ties.extend(argument.map(|argument| (argument, result)));
            results.push(result);
        }
        self.read_together(results);
    }

    fn block(&mut self, block: Block) -> Result<()> {
        let terminator = block.terminator();
        for op in block.ops().into_iter().filter(|&op| Some(op) != terminator) {
            match op.opcode() {
                Opcode::Fusion | Opcode::CustomCall => self.run(op)?,
                Opcode::While => self.repeat(op)?,
                Opcode::Case => self.choose(op)?,
                Opcode::Constant => {
                    let node = self.define(op.result(0), None);
                    self.homes.push((node, Home::Constant(op)));
                    self.read_only.push(node);
                }
                Opcode::Empty => {
                    self.lifetimes.tick();
                    self.define(op.result(0), None);
                }
                Opcode::Reshape => {
                    let node = self.copy(self.nodes[&op.operand(0)], op.location());
                    self.shapes[node] = op.result(0).shape();
                    self.nodes.insert(op.result(0), node);
                }
                Opcode::CreateToken | Opcode::AfterAll => {}
                _ => return Err(op.blame(invalid!("`{}` must be fused before `alias`", op.name()))),
            }
        }
        Ok(())
    }

    fn run(&mut self, op: Op) -> Result<()> {
        let updates = storage::updates(op)?;
        let mut ins = op.operands().into_iter().map(|value| self.node(value)).collect_vec();
        for pair in &updates {
            ins[pair.operand] = ins[pair.operand].map(|node| self.copy(node, op.location()));
        }
        self.lifetimes.tick();
        let outs = self.define_all(&op.results());
        let nodes = |pair: &Pair| ins[pair.operand].zip(outs[pair.result]);
        let mut overwrites = storage::overwrites(op);
        overwrites.retain(|pair| {
            nodes(pair).is_some_and(|(a, b)| self.shapes[a].bytes() == self.shapes[b].bytes())
        });
        self.ties.extend(updates.iter().filter_map(nodes));
        self.overwrites.extend(overwrites.iter().filter_map(nodes));

        let sharing = updates.iter().chain(&overwrites).into_group_map_by(|pair| pair.operand);
        for (position, node) in ins.iter().enumerate() {
            let Some(node) = *node else { continue };
            let pairs = sharing.get(&position).into_iter().flatten();
            self.lifetimes.read(node, pairs.filter_map(|pair| outs[pair.result]));
        }
        self.steps.push(Step::Run { op, ins, outs });
        Ok(())
    }

    fn repeat(&mut self, op: Op) -> Result<()> {
        let (location, test, body) = (op.location(), op.region(0), op.region(1));
        let (operands, yielded) = (op.operands(), body.yielded());
        let stands_for =
            |position| [test.argument(position), body.argument(position), op.result(position)];
        let (mut positions, mut initial) = (Vec::new(), Vec::new());
        for (position, &operand) in operands.iter().enumerate() {
            let Some(node) = self.node(operand) else { continue };
            if yielded[position] == body.argument(position) {
                self.nodes.extend(stands_for(position).map(|value| (value, node)));
            } else {
                positions.push(position);
                initial.push(self.copy_at_edge_of_loop(node, location));
            }
        }
        self.read_together(initial.iter().copied());

        let scope = self.lifetimes.enter_loop();
        let carries =
            positions.iter().map(|&at| self.define(test.argument(at), None)).collect_vec();
        self.ties.extend(initial.into_iter().zip(carries.iter().copied()));
        let (condition, predicate) = self.region(scope, |dataflow| {
            dataflow.block(test)?;
            let predicate = dataflow.nodes[&test.yielded()[0]];
            dataflow.read_together(carries.iter().copied().chain([predicate]));
            Ok(predicate)
        })?;

        let scope = self.lifetimes.enter_loop();
        for (&position, &carry) in positions.iter().zip(&carries) {
            let argument = self.define(body.argument(position), Some(carry));
            self.ties.push((carry, argument));
        }
        let (body, ()) = self.region(scope, |dataflow| {
            dataflow.block(body)?;
            let next = positions.iter().map(|&at| dataflow.nodes[&yielded[at]]).collect_vec();
            dataflow.carry_over(scope, &carries, &next, location);
            Ok(())
        })?;
        self.lifetimes.end_loop([condition.scope, body.scope]);
        self.steps.push(Step::Loop { op, condition, predicate, body });

        self.lifetimes.tick();
        for (&position, &carry) in positions.iter().zip(&carries) {
            let last = self.define(op.result(position), Some(carry));
            self.ties.push((carry, last));
        }
        for result in positions.into_iter().map(|position| op.result(position)) {
            if storage::bytes(result) <= TINY_BYTES && !result.is_unused() {
                let outside = self.copy_at_edge_of_loop(self.nodes[&result], location);
                self.nodes.insert(result, outside);
            }
        }
        Ok(())
    }

    fn carry_over(&mut self, body: Scope, carries: &[Node], next: &[Node], location: Location) {
        let first = self.copies.len();
        let staged = next.iter().map(|&node| self.copy(node, location)).collect_vec();
        // In reverse, so that a chain of carries that each move one place needs one copy apiece.
        let mut arrived = staged.iter().rev().map(|&node| self.copy(node, location)).collect_vec();
        arrived.reverse();
        self.ties.extend(carries.iter().copied().zip(arrived.iter().copied()));
        self.read_together(arrived);
        let end = self.copies.len();
        let carries = carries.iter().zip(next).enumerate().map(|(position, (&node, &yielded))| {
            Carry { node, yielded, copies: [first + position, end - 1 - position] }
        });
        self.loops.push((body, carries.collect()));
    }

    fn choose(&mut self, op: Op) -> Result<()> {
        let index = self.nodes[&op.operand(0)];
        let chosen = self.lifetimes.tick();
        self.lifetimes.read(index, []);
        let (mut branches, mut outcomes) = (Vec::new(), Vec::new());
        for block in op.regions() {
            let scope = self.lifetimes.enter_branch(chosen);
            let (branch, outcome) = self.region(scope, |dataflow| {
                dataflow.block(block)?;
                let yielded = block.yielded().into_iter().filter_map(|value| dataflow.node(value));
                let yielded = yielded.collect_vec().into_iter();
                let outcome = yielded.map(|node| dataflow.copy(node, op.location())).collect_vec();
                dataflow.read_together(outcome.iter().copied());
                Ok(outcome)
            })?;
            branches.push(branch);
            outcomes.push(outcome);
        }
        self.steps.push(Step::Switch { op, index, branches });
        self.lifetimes.tick();
        let results = self.define_all(&op.results());
        for outcome in outcomes {
            self.ties.extend(results.iter().flatten().copied().zip(outcome));
        }
        Ok(())
    }

    /// Gathers the steps that `read` adds in a scope that has just been entered, and leaves it.
    fn region<T>(
        &mut self,
        scope: Scope,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<(Region, T)> {
        let outer = std::mem::take(&mut self.steps);
        let outcome = read(self)?;
        self.lifetimes.leave();
        Ok((Region { scope, steps: std::mem::replace(&mut self.steps, outer) }, outcome))
    }

    fn node(&self, value: Value) -> Option<Node> {
        self.nodes.get(&value).copied()
    }

    fn define(&mut self, value: Value, original: Option<Node>) -> Node {
        let node = self.lifetimes.write(original);
        self.shapes.push(value.shape());
        self.nodes.insert(value, node);
        node
    }

    fn define_all(&mut self, values: &[Value]) -> Vec<Option<Node>> {
        values
            .iter()
            .map(|&value| value.ty().is_tensor().then(|| self.define(value, None)))
            .collect()
    }

    fn read_together(&mut self, nodes: impl IntoIterator<Item = Node>) {
        self.lifetimes.tick();
        nodes.into_iter().for_each(|node| self.lifetimes.read(node, []));
    }

    fn copy(&mut self, from: Node, location: Location) -> Node {
        self.read_together([from]);
        let to = self.lifetimes.write(Some(from));
        self.shapes.push(self.shapes[from].clone());
        self.steps.push(Step::Copy(self.copies.len()));
        self.copies.push(Transfer { from, to, is_optional: true, location });
        to
    }

    /// A tiny carry keeps storage of its own. Nothing outside the loop then takes its address, so
    /// it can live in registers.
    fn copy_at_edge_of_loop(&mut self, from: Node, location: Location) -> Node {
        let (to, copy) = (self.copy(from, location), self.copies.len() - 1);
        self.copies[copy].is_optional = self.shapes[to].bytes() > TINY_BYTES;
        to
    }
}
