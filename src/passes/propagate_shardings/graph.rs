//! Arrays, the rules between them, and the way to a fixed point.
//!
//! Invariant: a dimension only ever gets more axes, at its minor end.

use std::cmp::Reverse;
use std::collections::VecDeque;

use itertools::{Itertools, izip};

use crate::frontend::sharding::Annotation;
use crate::passes::analysis::factors::{Assignment, Layout, Rule};
use crate::types::{Axis, Sharding};

/// Edges take part from their stage on.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Results,
    SameShapes,
    /// From here on, broadcasts also pass shardings backward.
    OtherShapes,
    Broadcasts,
}

pub struct Edge {
    pub rule: Rule,
    /// The node of each of the rule's operands, and of each of its results.
    pub operands: Vec<usize>,
    pub results: Vec<usize>,
    pub stage: Stage,
    /// Whether nothing passes forward, and backward.
    pub barrier: (bool, bool),
}

impl Edge {
    pub fn identity(dims: &[i64], operands: Vec<usize>, result: usize, stage: Stage) -> Self {
        let rule = Rule::alike(dims, &Vec::from_iter(0..operands.len()), 0, &[]);
        Self { rule, operands, results: vec![result], stage, barrier: (false, false) }
    }
}

struct Node {
    dims: Vec<i64>,
    stated: Annotation,
    /// It lacks the dimensions whose priority has not come yet.
    sharding: Sharding,
    is_open: Vec<bool>,
    edges: Vec<usize>,
}

#[derive(Default)]
pub struct Graph {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
}

impl Graph {
    pub fn add_node(&mut self, dims: Vec<i64>, stated: Option<Annotation>) -> usize {
        let stated = stated.unwrap_or_else(|| Annotation::open(dims.len()));
        let sharding = Sharding { dims: vec![Vec::new(); dims.len()], ..stated.sharding.clone() };
        self.nodes.push(Node {
            is_open: vec![false; dims.len()],
            dims,
            stated,
            sharding,
            edges: Vec::new(),
        });
        self.nodes.len() - 1
    }

    pub fn add_edge(&mut self, edge: Edge) {
        if !edge.rule.factors.is_empty() {
            let ends = edge.operands.iter().chain(&edge.results);
            ends.for_each(|&node| self.nodes[node].edges.push(self.edges.len()));
            self.edges.push(edge);
        }
    }

    pub fn sharding(&self, node: usize) -> &Sharding {
        &self.nodes[node].sharding
    }

    /// The sharding of an argument or a result. What was added to the stated one is kept as far as
    /// a caller can state it too: by `whole` axes of a mesh, which leave no padding.
    pub fn for_caller(&self, node: usize, whole: &[Vec<Axis>]) -> Sharding {
        let Node { dims, stated, sharding, .. } = &self.nodes[node];
        let mut kept = stated.sharding.clone();
        for (kept, found, size) in izip!(&mut kept.dims, &sharding.dims, dims) {
            let fits = |kept: &[Axis], axes: &[Axis]| {
                found[kept.len()..].starts_with(axes)
                    && size % (Axis::count(kept) * Axis::count(axes)) == 0
            };
            while let Some(axes) =
                whole.iter().filter(|axes| fits(kept, axes)).max_by_key(|axes| axes.len())
            {
                kept.extend(axes);
            }
        }
        kept
    }

    pub fn propagate(&mut self) {
        let priorities = self.nodes.iter().flat_map(|node| &node.stated.priorities).map(|it| it.1);
        for priority in priorities.chain([0]).sorted().dedup().collect_vec() {
            self.nodes.iter_mut().for_each(|node| node.reveal(priority));
            for stage in [Stage::Results, Stage::SameShapes, Stage::OtherShapes, Stage::Broadcasts]
            {
                self.settle(stage);
            }
        }
    }

    fn settle(&mut self, stage: Stage) {
        let (mut pending, mut is_pending) =
            (VecDeque::from_iter(0..self.edges.len()), vec![true; self.edges.len()]);
        while let Some(number) = pending.pop_front() {
            is_pending[number] = false;
            let edge = &self.edges[number];
            if edge.stage.min(Stage::OtherShapes) > stage {
                continue;
            }
            for node in
                edge.pass(&mut self.nodes, (edge.barrier.0 || edge.stage > stage, edge.barrier.1))
            {
                let others = self.nodes[node].edges.iter().copied();
                pending.extend(
                    others.filter(|&other| !std::mem::replace(&mut is_pending[other], true)),
                );
            }
        }
    }
}

impl Node {
    /// Takes on the stated dimensions that have this priority.
    fn reveal(&mut self, priority: i64) {
        for dim in 0..self.dims.len() {
            if self.stated.priorities.iter().find(|it| it.0 == dim).map_or(0, |it| it.1) == priority
            {
                self.sharding.dims[dim] = self.stated.sharding.dims[dim].clone();
                self.is_open[dim] = self.stated.open.contains(&dim);
            }
        }
    }

    /// Cuts a factor by more of `axes`, as far as that is possible, and tells whether it was.
    fn extend(&mut self, rule: &Rule, layout: &Layout, factor: usize, axes: &[Axis]) -> bool {
        let Some(dim) = layout.iter().position(|it| it.contains(&factor)) else { return false };
        let (own, factors) = (rule.project(layout, &self.sharding), &layout[dim]);
        let mut majors = factors.iter().take_while(|&&it| it != factor);
        let is_minor_end =
            self.sharding.dims[dim].len() == factors.iter().map(|&it| own[it].len()).sum::<usize>();
        let can_grow =
            self.is_open[dim] && is_minor_end && majors.all(|&it| rule.is_filled(it, &own));
        let (mut parts, before) = (Axis::count(&own[factor]), self.sharding.dims[dim].len());
        for &axis in axes.strip_prefix(&own[factor][..]).filter(|_| can_grow).unwrap_or_default() {
            let fits = match factors.len() {
                1 => parts < self.dims[dim],
                _ => rule.factors[factor].size % (parts * axis.size) == 0,
            };
            let taken = self
                .sharding
                .axes()
                .chain(self.stated.sharding.axes())
                .chain(&self.stated.replicated);
            if !fits || !axis.is_free_of(taken) {
                break;
            }
            self.sharding.dims[dim].push(axis);
            parts *= axis.size;
        }
        self.sharding.dims[dim].len() > before
    }
}

impl Edge {
    /// Passes shardings between the edge's nodes, and gives those that have changed.
    fn pass(&self, nodes: &mut [Node], barrier: (bool, bool)) -> Vec<usize> {
        let rule = &self.rule;
        let [operands, results] =
            [(&self.operands, &rule.operands), (&self.results, &rule.results)].map(
                |(nodes, layouts)| {
                    izip!(nodes, layouts).map(|(&node, (_, layout))| (node, layout)).collect_vec()
                },
            );
        let project = |nodes: &[Node], &(node, layout): &(usize, &Layout)| {
            rule.project(layout, &nodes[node].sharding)
        };
        let arrays = operands.iter().chain(&results);
        let known = arrays
            .map(|it| (project(nodes, it), nodes[it.0].dims.iter().product::<i64>()))
            .collect_vec();

        // Where two factors want one axis, that from the larger array gets it.
        let offers = (0..rule.factors.len()).filter_map(|factor| {
            let axes = compatible(known.iter().map(|(it, _)| &it[factor][..]));
            let sources =
                known.iter().enumerate().filter(|(_, (it, _))| it[factor].starts_with(&axes));
            let source = sources.map(|(position, &(_, count))| (Reverse(count), position)).min();
            Some((source?, factor, axes)).filter(|it| !it.2.is_empty())
        });
        let offers = offers
            .sorted_by_key(|(source, _, axes)| (source.0, Reverse(Axis::count(axes)), source.1))
            .collect_vec();

        let mut changed = Vec::new();
        for (&(node, layout), (_, factor, axes)) in
            results.iter().filter(|_| !barrier.0).cartesian_product(&offers)
        {
            changed.extend(nodes[node].extend(rule, layout, *factor, axes).then_some(node));
        }
        // An operand gets no more of a factor than the result has taken.
        let taken: Vec<Assignment> = results.iter().map(|it| project(nodes, it)).collect();
        for (&(node, layout), (_, factor, axes)) in
            operands.iter().filter(|_| !barrier.1).cartesian_product(&offers)
        {
            let holders =
                izip!(&results, &taken).filter(|(it, _)| it.1.iter().flatten().contains(factor));
            let length =
                holders.map(|(_, taken)| common(&taken[*factor], axes)).max().unwrap_or(axes.len());
            changed
                .extend(nodes[node].extend(rule, layout, *factor, &axes[..length]).then_some(node));
        }
        changed
    }
}

fn common(one: &[Axis], other: &[Axis]) -> usize {
    izip!(one, other).take_while(|(a, b)| a == b).count()
}

/// The longest axes of which each of `lists` is a start, or which are a start of it.
fn compatible<'a>(lists: impl Iterator<Item = &'a [Axis]> + Clone) -> Vec<Axis> {
    let longest = lists.clone().max_by_key(|it| it.len()).unwrap_or_default();
    let conflicts = lists.filter(|it| !longest.starts_with(it)).map(|it| common(it, longest));
    longest[..conflicts.min().unwrap_or(longest.len())].to_vec()
}
