//! Draws a fused program in Graphviz's language: a box for each op, and a frame around each body
//! of a loop or a branch.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::{Block, Entry, Op, Opcode, Value};

/// How many kinds of op the box of a fusion lists.
const MOST_KINDS: usize = 12;

pub fn draw(entry: Entry) -> String {
    let mut drawing = Drawing::default();
    drawing.block(entry.body, "arg", "results");
    let lines = drawing.nodes.iter().chain(&drawing.edges).format("\n  ");
    format!("digraph program {{\n  node [shape=box, fontname=monospace];\n  {lines}\n}}\n")
}

#[derive(Default)]
struct Drawing {
    nodes: Vec<String>,
    /// They follow all frames, since an edge within one would pull both of its ends into it.
    edges: Vec<String>,
    sources: FxHashMap<Value, usize>,
}

impl Drawing {
    /// Gives the node of what the block yields.
    fn block(&mut self, block: Block, argument: &str, yields: &str) -> usize {
        for (position, value) in block.arguments().into_iter().enumerate() {
            self.node(&format!("{argument}{position}"), "shape=ellipse", &[], &[value]);
        }
        block.ops().into_iter().dropping_back(1).for_each(|op| self.op(op));
        self.node(yields, "shape=ellipse", &block.yielded(), &[])
    }

    fn op(&mut self, op: Op) {
        let is_control = matches!(kind(op).as_str(), "while" | "case" | "if");
        let style = if op.is(Opcode::Fusion) { "style=filled" } else { "style=solid" };
        let node = self.node(&label(op), style, &op.operands(), &op.results());
        for (position, region) in op.regions().into_iter().enumerate().filter(|_| is_control) {
            let title = match (op.is(Opcode::While), position) {
                (true, 0) => "condition".into(),
                (true, _) => "body".into(),
                (false, _) => format!("branch {position}"),
            };
            self.nodes.push(format!("subgraph cluster_{node}_{position} {{ label={title:?};"));
            let end = self.block(region, "carry", "yield");
            self.nodes.push("}".into());
            self.edges.push(format!("n{end} -> n{node} [style=dashed];"));
        }
    }

    fn node(&mut self, label: &str, style: &str, reads: &[Value], gives: &[Value]) -> usize {
        let node = self.nodes.len();
        let shapes =
            gives.iter().map(|it| it.ty().shape().map_or("token".into(), |it| it.to_string()));
        let label = std::iter::once(label.to_owned()).chain(shapes).join("\n");
        self.nodes.push(format!("n{node} [label={label:?}, {style}];"));
        let sources = reads.iter().filter_map(|value| self.sources.get(value)).unique();
        self.edges.extend(sources.map(|source| format!("n{source} -> n{node};")));
        self.sources.extend(gives.iter().map(|&value| (value, node)));
        node
    }
}

fn kind(op: Op) -> String {
    op.name().split_once('.').map_or(op.name(), |(_, kind)| kind).into()
}

fn label(op: Op) -> String {
    if let Some(target) = op.attribute("call_target_name") {
        return format!("@{}", target.as_str().unwrap_or_default());
    } else if !op.is(Opcode::Fusion) {
        return kind(op);
    }
    let members = op.region(0).ops().into_iter().dropping_back(1).map(kind).collect_vec();
    let counts = members.iter().counts();
    let mut kinds = members.iter().unique().map(|kind| match counts[kind] {
        1 => kind.clone(),
        count => format!("{kind} x{count}"),
    });
    let listed = kinds.by_ref().take(MOST_KINDS).join("\n");
    if kinds.next().is_some() { listed + "\n..." } else { listed }
}
