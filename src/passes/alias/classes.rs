//! Sets of nodes that share one buffer.
//!
//! Invariant: at no tick does a class hold two different contents, but for the tick at which a
//! kernel writes a result over an operand that allows it.

use std::collections::BTreeMap;

use super::dataflow::{Dataflow, Home};
use super::lifetimes::{Lifetimes, Node, Scope, Span, Tick};

/// A class, named by one of its nodes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Class(Node);

#[derive(Default)]
struct Storage {
    /// By their starts. Spans with equal contents never overlap.
    spans: BTreeMap<Tick, Span>,
    home: Option<Home>,
    /// The innermost scope that holds all the nodes.
    scope: Scope,
    nodes: usize,
}

pub struct Classes<'p> {
    lifetimes: &'p Lifetimes,
    parents: Vec<Node>,
    storage: Vec<Storage>,
}

impl<'p> Classes<'p> {
    /// The smallest classes that the program's ties allow.
    pub fn new(dataflow: &'p Dataflow) -> Self {
        let (lifetimes, nodes) = (&dataflow.lifetimes, 0..dataflow.shapes.len());
        let alone =
            |node| Storage { scope: lifetimes.scope_of(node), nodes: 1, ..Storage::default() };
        let mut storage: Vec<_> = nodes.clone().map(alone).collect();
        let eternities = dataflow.read_only.iter().map(|&node| (node, lifetimes.eternity(node)));
        for (node, span) in lifetimes.spans().into_iter().chain(eternities) {
            storage[node].insert(span);
        }
        for &(node, home) in &dataflow.homes {
            storage[node].home = Some(home);
        }
        let mut classes = Self { lifetimes, parents: nodes.collect(), storage };
        for &(a, b) in &dataflow.ties {
            classes.join(classes.of(a), classes.of(b));
        }
        classes
    }

    pub fn of(&self, mut node: Node) -> Class {
        while self.parents[node] != node {
            node = self.parents[node];
        }
        Class(node)
    }

    pub fn home(&self, class: Class) -> Option<Home> {
        self.storage[class.0].home
    }

    pub fn scope(&self, class: Class) -> Scope {
        self.storage[class.0].scope
    }

    /// Puts two nodes in one class, if that keeps the invariant.
    pub fn try_join(&mut self, a: Node, b: Node) {
        let (a, b) = (self.of(a), self.of(b));
        if a != b && self.storage[a.0].can_share_with(&self.storage[b.0]) {
            self.join(a, b);
        }
    }

    fn join(&mut self, Class(a): Class, Class(b): Class) {
        if a == b {
            return;
        }
        let (small, large) =
            if self.storage[a].nodes < self.storage[b].nodes { (a, b) } else { (b, a) };
        let joining = std::mem::take(&mut self.storage[small]);
        let joined = &mut self.storage[large];
        joining.spans.into_values().for_each(|span| joined.insert(span));
        joined.home = joined.home.or(joining.home);
        joined.scope = self.lifetimes.common_scope(joined.scope, joining.scope);
        joined.nodes += joining.nodes;
        self.parents[small] = large;
    }
}

impl Storage {
    fn overlapping(&self, start: Tick, end: Tick) -> impl Iterator<Item = &Span> {
        self.spans.range(..end).rev().map(|(_, span)| span).take_while(move |span| span.end > start)
    }

    fn can_share_with(&self, other: &Self) -> bool {
        if self.spans.len() < other.spans.len() {
            return other.can_share_with(self);
        }
        let hands_over =
            |old: &Span, new: &Span| old.end == new.start + 1 && old.heirs.contains(&new.contents);
        let fits = |a: &Span| {
            self.overlapping(a.start, a.end)
                .all(|b| a.contents == b.contents || hands_over(a, b) || hands_over(b, a))
        };
        (self.home.is_none() || other.home.is_none()) && other.spans.values().all(fits)
    }

    fn insert(&mut self, mut span: Span) {
        let overlapping = self.overlapping(span.start, span.end);
        let same = overlapping.filter(|other| other.contents == span.contents);
        for start in same.map(|other| other.start).collect::<Vec<_>>() {
            let other = self.spans.remove(&start).expect("it has just been found");
            span.start = span.start.min(start);
            if other.end > span.end {
                (span.end, span.heirs) = (other.end, other.heirs);
            } else if other.end == span.end {
                span.heirs.retain(|heir| other.heirs.contains(heir));
            }
        }
        self.spans.insert(span.start, span);
    }
}
