//! Substitutes variables and nodes, simplifying whatever that decides.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::index::{Atom, Index, Var};
use super::{Access, Expr, Fold, Graph, Memory, Node};

/// The replacements so far. A node that maps to `None` is a store that can never happen.
struct Rewrite<'a> {
    vars: &'a [(Var, Index)],
    nodes: FxHashMap<Node, Option<Node>>,
}

impl Graph {
    /// `roots` with each variable replaced by its index, less the stores that this rules out.
    pub fn substitute(&mut self, roots: &[Node], vars: &[(Var, Index)]) -> Vec<Node> {
        let replaced: Vec<_> = vars.iter().map(|(var, _)| *var).collect();
        let mut rewrite = Rewrite { vars, nodes: FxHashMap::default() };
        // What is inside a fold can vary with the fold's variables alone, and is then unchanged.
        let stale = self.varying(roots, &replaced);
        rewrite.run(self, &stale, roots)
    }

    /// `roots` with `new` wherever they read `old`.
    pub fn replace(&mut self, roots: &[Node], old: Node, new: Node) -> Vec<Node> {
        let mut rewrite = Rewrite { vars: &[], nodes: [(old, Some(new))].into_iter().collect() };
        let stale: Vec<_> = self.reachable(roots).into_iter().filter(|&node| node > old).collect();
        rewrite.run(self, &stale, roots)
    }

    /// `nodes` with `new` in the place of `old`, where that is one of them or of their own operands.
    pub fn replace_operand(&mut self, nodes: &[Node], old: Node, new: Node) -> Vec<Node> {
        let mut rewrite = Rewrite { vars: &[], nodes: [(old, Some(new))].into_iter().collect() };
        let stale: Vec<_> = nodes.iter().copied().filter(|&node| node != old).collect();
        rewrite.run(self, &stale, nodes)
    }
}

impl Rewrite<'_> {
    fn run(&mut self, graph: &mut Graph, stale: &[Node], roots: &[Node]) -> Vec<Node> {
        for &node in stale {
            let rebuilt = self.rebuild(graph, node);
            self.nodes.insert(node, rebuilt);
        }
        roots.iter().filter_map(|root| *self.nodes.get(root).unwrap_or(&Some(*root))).collect()
    }

    fn node(&self, node: Node) -> Node {
        self.nodes.get(&node).copied().flatten().unwrap_or(node)
    }

    fn all(&self, nodes: &[Node]) -> Vec<Node> {
        nodes.iter().map(|&node| self.node(node)).collect()
    }

    fn index(&self, graph: &Graph, index: &Index) -> Index {
        index.map(&mut |atom| match atom {
            Atom::Data(data) => graph.clamped(self.node(data.node), data.min, data.max),
            _ => match self.vars.iter().find(|(var, _)| *atom == Atom::Var(*var)) {
                Some((_, replacement)) => replacement.clone(),
                None => atom.clone().into(),
            },
        })
    }

    fn access(&self, graph: &Graph, access: &Access) -> Option<Access> {
        let memory = match access.memory {
            Memory::Row(row) => Memory::Row(self.node(row)),
            other => other,
        };
        let guard = access.guard.map(|index| self.index(graph, index))?;
        Some(Access { memory, offset: self.index(graph, &access.offset), guard })
    }

    fn rebuild(&self, graph: &mut Graph, node: Node) -> Option<Node> {
        let ty = graph.ty(node);
        let expr = match graph.expr(node).clone() {
            Expr::Constant(_) => return Some(node),
            Expr::Position(index) => return Some(graph.position(self.index(graph, &index), ty)),
            Expr::Apply(op, operands) => return Some(graph.apply(op, &self.all(&operands), ty)),
            Expr::Choose(guard, [inside, outside]) => {
                let (inside, outside) = (self.node(inside), self.node(outside));
                let guard = guard.map(|index| self.index(graph, index));
                return Some(guard.map_or(outside, |guard| graph.choose(guard, inside, outside)));
            }
            Expr::Load(access) => self.access(graph, &access).map_or(Expr::Constant(0), Expr::Load),
            Expr::Fold(fold, member) => {
                let (inputs, initial) = (self.all(&fold.inputs), self.all(&fold.initial));
                Expr::Fold(Rc::new(Fold { inputs, initial, ..Rc::unwrap_or_clone(fold) }), member)
            }
            Expr::Dot(types, pair) => Expr::Dot(types, pair.map(|factor| self.node(factor))),
            Expr::Row(var, value) => Expr::Row(var, self.node(value)),
            Expr::Store(access, values) => {
                Expr::Store(self.access(graph, &access)?, self.all(&values))
            }
            Expr::Update(access, values, combiner) => {
                Expr::Update(self.access(graph, &access)?, self.all(&values), combiner)
            }
        };
        Some(graph.add(expr, ty))
    }
}
