//! The time of a nest of loops: that of its instructions, their latencies, and its memory traffic.

use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Band, InnerLoops, LoopNest};
use crate::codegen::graph::index::{Atom, Var, ceil_div};
use crate::codegen::graph::{Access, Expr, Fold, Graph, Memory, Node};
use crate::codegen::schedule::cpu::blocking::Role;
use crate::codegen::schedule::cpu::tile::{Instructions, Tile, arithmetic};
use crate::codegen::schedule::{Cost, LINE_BYTES, Machine, Traffic};

impl LoopNest {
    pub fn cost(&self, graph: &Graph, machine: &Machine, calls_math: bool) -> Cost {
        let mut cost = Cost { tasks: self.tasks.count(), ..Cost::default() };
        for band in &self.bands {
            let nodes = graph.reachable(&band.roots);
            let mut tree = Tree::new(graph, machine, band, &self.inner, &nodes);
            cost.instructions += tree.count(&nodes, calls_math);
            cost.nanos += machine.overlapped(machine.nanos(tree.cycles()), tree.traffic(&nodes));
        }
        cost
    }
}

/// The body of one loop, or of the whole kernel.
#[derive(Clone, Default)]
struct Body {
    var: Option<Var>,
    parent: usize,
    depth: usize,
    tile: Tile,
    /// Its iterations each time that the loop starts, and in all.
    trips: f64,
    runs: f64,
    /// How often its code is emitted, for the remainders of the loops around it.
    copies: f64,
    instructions: Instructions,
    /// The cycles of its longest chain of dependent instructions.
    chain: f64,
    /// The cycles by which an iteration follows the last at the soonest.
    carried: f64,
    /// When the values that it reads from outside are ready, in the chain of that body.
    start: f64,
}

/// Loop bodies, each after the one around it.
struct Tree<'a> {
    graph: &'a Graph,
    machine: &'a Machine,
    bodies: Vec<Body>,
    of_var: FxHashMap<Var, usize>,
    lanes: i64,
}

impl<'a> Tree<'a> {
    fn new(
        graph: &'a Graph,
        machine: &'a Machine,
        band: &Band,
        inner: &InnerLoops,
        nodes: &[Node],
    ) -> Self {
        let bodies = vec![Body { trips: 1.0, runs: 1.0, copies: 1.0, ..Body::default() }];
        let (of_var, lanes) = (FxHashMap::default(), machine.common_lanes(graph, nodes));
        let mut tree = Self { graph, machine, bodies, of_var, lanes };
        band.loops.iter().fold(0, |parent, &(var, role)| tree.open(parent, var, role));
        for &node in nodes.iter().rev() {
            let own = graph.expr(node).own_vars();
            if own.first().is_none_or(|var| tree.of_var.contains_key(var)) {
                continue;
            }
            let around = tree.body_of(node);
            let [_, outer_lanes] = tree.bodies[around].tile.counts(graph.vars(node));
            let role = |var| match inner.get(var) {
                Some(own) if outer_lanes == 1 || own.lanes().is_none() => own.role,
                _ => Role::Plain,
            };
            let loops = own.iter().map(|var| (*var, role(var))).sorted_by_key(|it| it.1.depth());
            loops.fold(around, |parent, (var, role)| tree.open(parent, var, role));
        }
        tree
    }

    fn open(&mut self, parent: usize, var: Var, role: Role) -> usize {
        let (outer, step) = (&self.bodies[parent], role.step().min(var.extent));
        let unit = if matches!(role, Role::Vector(_)) { self.lanes } else { 1 };
        let rest = ceil_div(var.extent % step, unit) as f64 / ceil_div(step, unit) as f64;
        let trips = (var.extent / step) as f64 + rest;
        self.bodies.push(Body {
            var: Some(var),
            parent,
            depth: outer.depth + 1,
            tile: outer.tile.within(var, role),
            trips,
            runs: outer.runs * trips,
            copies: outer.copies * (1.0 + rest),
            instructions: arithmetic(1),
            ..Body::default()
        });
        self.of_var.insert(var, self.bodies.len() - 1);
        self.bodies.len() - 1
    }

    fn innermost(&self, vars: &[Var]) -> usize {
        let bodies = vars.iter().filter_map(|var| self.of_var.get(var)).copied();
        bodies.max_by_key(|&at| self.bodies[at].depth).unwrap_or(0)
    }

    /// The outermost body that `node` can be in.
    fn body_of(&self, node: Node) -> usize {
        self.innermost(self.graph.vars(node))
    }

    /// How many folds compute each node within them. Copies of one fold share their variables, and
    /// so some nodes, but each is a loop of its own.
    fn repeats(&self, nodes: &[Node]) -> HashMap<Node, usize> {
        let within = |&node: &Node| match self.graph.expr(node) {
            Expr::Fold(fold, 0) => {
                let (mut body, at) =
                    (self.graph.varying(&fold.inputs, &fold.vars), self.innermost(&fold.vars));
                body.retain(|&it| self.body_of(it) == at);
                body
            }
            _ => Vec::new(),
        };
        nodes.iter().flat_map(within).counts()
    }

    /// Puts each of `nodes` in its body, and gives the size of all their code.
    fn count(&mut self, nodes: &[Node], calls_math: bool) -> f64 {
        let (graph, machine) = (self.graph, self.machine);
        let (mut ready, mut code) = (FxHashMap::<Node, (usize, f64)>::default(), 0.0);
        let repeats = self.repeats(nodes);
        for &node in nodes {
            let (at, mut start) = (self.body_of(node), 0.0);
            for &(from, time) in graph.operands(node).iter().filter_map(|it| ready.get(it)) {
                let first = if from == at { &mut start } else { &mut self.bodies[at].start };
                *first = time.max(*first);
            }
            let times = repeats.get(&node).map_or(1.0, |&it| it as f64);
            let own = self.bodies[at].tile.instructions(graph, machine, node) * times;
            let end = match graph.expr(node) {
                Expr::Fold(fold, 0) => self.fold(node, fold, at, &mut code),
                // The instructions of a math function overlap in pairs.
                _ => start + machine.latency_cycles * (graph.cost(node) as f64 + 1.0) / 2.0,
            };
            ready.insert(node, (at, end));
            let body = &mut self.bodies[at];
            (body.instructions, body.chain) = (body.instructions + own, body.chain.max(end));
            let shrinkage =
                graph.code_size(node, calls_math) as f64 / graph.cost(node).max(1) as f64;
            code += own.count() * shrinkage * body.copies;
        }
        code
    }

    /// Counts the steps of a fold and the joining of its lanes. Gives the time when it is done.
    fn fold(&mut self, node: Node, fold: &Fold, around: usize, code: &mut f64) -> f64 {
        let (graph, machine, at) = (self.graph, self.machine, self.innermost(&fold.vars));
        let tile = self.bodies[at].tile;
        let [rows, lanes] = tile.counts(&[graph.vars(node), &fold.vars].concat());
        let (width, cost) = (machine.lanes(graph.ty(node)), fold.combiner.cost());
        let vectors = ceil_div(lanes, width);
        let latency = match graph.ty(node).real().is_float() || cost > 1 {
            true => machine.latency_cycles * (cost as f64 + 1.0) / 2.0,
            false => 1.0,
        };
        let steps = if graph.fused_factors(fold).is_some() { 0 } else { cost * rows * vectors };
        let rounds = i64::from(tile.counts(&fold.vars)[1].ilog2());
        let joining = rows * (cost + 1) * (rounds + vectors);
        let body = &mut self.bodies[at];
        body.instructions = body.instructions + arithmetic(steps);
        body.carried = body.carried.max(latency);
        *code += (steps + joining) as f64 * body.copies;
        let done = body.start + body.chain + 2.0 * latency * rounds as f64;
        let around = &mut self.bodies[around];
        around.instructions = around.instructions + arithmetic(joining);
        done
    }

    fn cycles(&self) -> f64 {
        // A core hides a wait behind later instructions, as far as its window reaches past them.
        let exposed =
            |instructions: f64| instructions / (instructions + self.machine.window_instructions);
        let mut inside = vec![(0.0, 0.0); self.bodies.len()];
        let mut total = 0.0;
        for (at, body) in self.bodies.iter().enumerate().rev() {
            let instructions = body.instructions.count() + inside[at].1;
            let busy = body.instructions.cycles(self.machine) + inside[at].0;
            let carried = body.carried * exposed(instructions * body.trips);
            let waiting = body.chain * exposed(instructions);
            total = body.trips * self.machine.overlapped(busy, waiting).max(carried);
            inside[body.parent].0 += total;
            inside[body.parent].1 += body.trips * instructions;
        }
        total
    }

    fn traffic(&self, nodes: &[Node]) -> f64 {
        let (mut first_passes, mut again) = (FxHashMap::<Memory, Traffic>::default(), 0.0);
        for &node in nodes {
            let Some(access) = self.graph.expr(node).access() else { continue };
            if matches!(access.memory, Memory::Buffer(_) | Memory::Workspace(_)) {
                let (first, later) = self.walk(node, access);
                let most = first_passes.entry(access.memory).or_insert(first);
                *most = if first.bytes > most.bytes { first } else { *most };
                again += later;
            }
        }
        let footprint = first_passes.values().map(|it| it.bytes).sum();
        first_passes.values().map(|&it| self.machine.transfer(it, footprint)).sum::<f64>() + again
    }

    /// What an access touches for the first time, and the time for all that it touches again.
    fn walk(&self, node: Node, access: &Access) -> (Traffic, f64) {
        let (machine, offset) = (self.machine, &access.offset);
        let element = self.graph.ty(node).bytes() as f64;
        // A variable that is no loop picks a task's own copy, and a task stays within that.
        let copies = offset.vars().iter().filter(|var| !self.of_var.contains_key(var));
        let others: i64 = copies.map(|&it| offset.weight(it).abs() * (it.extent - 1)).sum();
        let span = (offset.most() - offset.least() + 1 - others) as f64 * element;
        let width = match self.graph.expr(node) {
            Expr::Store(_, values) => values.len() as f64,
            _ => 1.0,
        };
        let is_random = |var: Var| {
            offset
                .atoms()
                .iter()
                .any(|it| matches!(it, Atom::Data(data) if data.vars.contains(&var)))
        };
        let mut traffic = Traffic::in_order(element * width);
        let (mut is_adjoining, mut again) = (true, 0.0);
        // Takes in `count` steps of `step` values of a loop.
        let mut extend = |traffic: &mut Traffic, var: Var, count: f64, step: f64| {
            let stride =
                offset.stride(var).map_or(traffic.run_bytes, |it| it.abs() as f64 * element * step);
            if is_random(var) && is_adjoining {
                traffic.bytes *= (LINE_BYTES as f64 / traffic.run_bytes).max(1.0);
                (traffic.run_bytes, is_adjoining) =
                    (traffic.run_bytes.max(machine.lead_bytes() as f64), false);
            } else if is_adjoining && stride <= traffic.run_bytes.max(LINE_BYTES as f64 / 2.0) {
                traffic.run_bytes = traffic.run_bytes.max(stride * count);
            } else if is_adjoining && traffic.streams * count <= machine.registers as f64 {
                // Short rows that adjoin are one stream.
                let is_far = stride * count > machine.lead_bytes() as f64;
                traffic.streams *= if is_far { count } else { 1.0 };
            } else {
                is_adjoining = false;
            }
            traffic.bytes *= count;
        };

        let mut at = self.body_of(node);
        let (tile, counts) = (self.bodies[at].tile, self.bodies[at].tile.counts(offset.vars()));
        for (side, count) in [(tile.lanes, counts[1]), (tile.rows, counts[0])] {
            side.filter(|_| count > 1).inspect(|it| extend(&mut traffic, it.0, count as f64, 1.0));
        }
        while let Body { var: Some(var), parent, trips, .. } = self.bodies[at] {
            if offset.vars().contains(&var) {
                extend(&mut traffic, var, trips, var.extent as f64 / trips);
            } else {
                let held = traffic.bytes.min(span);
                let passes = (trips - 1.0) * self.bodies[parent].runs;
                again += passes * machine.transfer(Traffic { bytes: held, ..traffic }, held);
            }
            at = parent;
        }
        if offset.vars().iter().any(|&var| is_random(var)) && traffic.bytes > span {
            again += machine.transfer(Traffic { bytes: traffic.bytes - span, ..traffic }, span);
        }
        (Traffic { bytes: traffic.bytes.min(span), ..traffic }, again)
    }
}
