//! Cuts a nest into launches that each keep the device busy, and that repeat little work.
//!
//! A fold that many threads would each compute goes into a launch of its own. One with few results
//! and many steps is cut into parts, whose totals a second launch joins. Neither uses atomics, so
//! the order of a sum depends on the shapes and the target alone.

use std::rc::Rc;

use itertools::Itertools;

use super::layout::Layout;
use super::{Geometry, Schedule, Scheduler, Stage, other_kind};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::{Fold, Nest, Node, volume};
use crate::codegen::schedule::Traffic;
use crate::codegen::schedule::text::{illegal, legal};
use crate::types::Result;

impl Scheduler {
    pub(super) fn choose_for_nest(&mut self, nest: &Nest) -> Schedule {
        let layout = Layout::choose(self, nest);
        let lengths = layout.folds.iter().map(|&node| self.graph.fold_at(node).length());
        let parts = layout.parts(self, lengths.chain([volume(&layout.inner)]).max().unwrap_or(1));
        let threads = layout.describe(&nest.vars);
        let node = match (self.repeated_fold(nest, &layout), &layout.folds[..]) {
            (Some(node), _) => node,
            (None, &[node]) if parts > 1 && layout.inner.is_empty() => {
                let (_, _, join) = self.in_parts(nest, layout, node, parts);
                return Schedule::SplitK {
                    parts,
                    threads,
                    join: Box::new(self.choose_for_nest(&join)),
                };
            }
            (None, &[first, ..]) if parts > 1 => first,
            (None, []) => return self.choose_transpose(nest).unwrap_or(Schedule::Threads(threads)),
            (None, _) => return Schedule::Threads(threads),
        };
        let fold =
            self.numbered_folds(nest).iter().position(|&it| it == node).expect("it is outermost");
        let [first, rest] =
            self.ahead(nest, node).map(|nest| Box::new(self.choose_for_nest(&nest)));
        Schedule::Ahead { fold, first, rest }
    }

    pub(super) fn plan_nest(&mut self, nest: &Nest, schedule: &Schedule) -> Result<()> {
        match schedule {
            Schedule::Threads(threads) => {
                let layout = Layout::plan(self, nest, threads)?;
                let (geometry, roots) = (layout.geometry(), nest.roots.clone());
                self.add(Stage::Threads { layout, roots, part: None }, nest, geometry)
            }
            &Schedule::Transpose { axis, lanes, block } => {
                self.plan_transpose(nest, axis, lanes, block)
            }
            Schedule::Product(product) => self.plan_product(nest, product),
            Schedule::Ahead { fold, first, rest } => {
                let node = self.numbered_folds(nest).get(*fold).copied();
                let nests = self.ahead(
                    nest,
                    node.ok_or_else(|| illegal(format_args!("it has no fold {fold}")))?,
                );
                self.plan_nest(&nests[0], first)?;
                self.plan_nest(&nests[1], rest)
            }
            Schedule::SplitK { parts, threads, join } => {
                let layout = Layout::plan(self, nest, threads)?;
                let (&[node], []) = (&layout.folds[..], &layout.inner[..]) else {
                    return Err(illegal("only one fold that teams share can be split"));
                };
                let is_its_own = self.graph.vars(node).len() == layout.rows.len();
                legal!(
                    is_its_own && (2..=self.graph.fold_at(node).length()).contains(parts),
                    "it cannot have {parts} parts"
                );
                let (stage, geometry, rest) = self.in_parts(nest, layout, node, *parts);
                self.add(stage, nest, geometry)?;
                self.plan_nest(&rest, join)
            }
            _ => Err(other_kind()),
        }
    }

    /// The outermost folds, in an order that depends on the fusion alone.
    fn numbered_folds(&self, nest: &Nest) -> Vec<Node> {
        let folds = self.graph.outermost_folds(nest).into_iter();
        folds.sorted_by_key(|&node| self.graph.fold_at(node).vars.first().copied()).collect()
    }

    /// A fold that `layout` would repeat for longer than a launch of its own takes.
    fn repeated_fold(&self, nest: &Nest, layout: &Layout) -> Option<Node> {
        let (graph, machine) = (&self.graph, &self.machine);
        graph.outermost_folds(nest).into_iter().find(|node| {
            let (results, length) = (volume(graph.vars(*node)), graph.fold_at(*node).length());
            let is_in_rows = graph.vars(*node).iter().all(|var| layout.rows.contains(var));
            let times = volume(if is_in_rows { &layout.rows } else { &nest.vars });
            let cached = |elements: f64| {
                machine.transfer(Traffic::in_order(4.0 * elements), machine.l2_bytes() as f64)
            };
            let repeating =
                cached((times - results) as f64 * length as f64) / self.processors() as f64;
            let once = 4.0 * cached(volume(&nest.vars) as f64) / self.processors() as f64;
            // A thread that takes all steps by itself waits for each few.
            let alone = machine.nanos(
                length as f64 * machine.levels[0].latency_cycles / machine.overlapped_misses,
            );
            let is_long_alone = !layout.folds.contains(node) && alone > machine.launch_nanos;
            times > results && (is_long_alone || repeating > machine.launch_nanos.max(once))
        })
    }

    /// The nest that computes the fold at `node`, and the rest, which loads its results.
    fn ahead(&mut self, nest: &Nest, node: Node) -> [Nest; 2] {
        let graph = &mut self.graph;
        let fold = Rc::new(graph.fold_at(node).clone());
        let vars = nest.vars.iter().copied().filter(|&var| graph.depends(node, var)).collect_vec();
        let members = graph.members(&fold);
        let (roots, loads) = self.workspace.carry(graph, &vars, &members);
        let rest = graph.replace_fold(&nest.roots, &fold, &loads);
        [Nest { vars, roots }, Nest { vars: nest.vars.clone(), roots: rest }]
    }

    /// The launch that does the fold at `node` in parts, and the nest that folds their totals.
    fn in_parts(
        &mut self,
        nest: &Nest,
        layout: Layout,
        node: Node,
        parts: i64,
    ) -> (Stage, Geometry, Nest) {
        let (fold, part) = (Rc::new(self.graph.fold_at(node).clone()), self.graph.var(parts));
        let (stage, geometry, inputs) = self.totals_of_parts(layout, &fold, part);
        let totals = self.graph.looped_fold(Fold { vars: vec![part], inputs, ..(*fold).clone() });
        let roots = self.graph.replace_fold(&nest.roots, &fold, &totals);
        (stage, geometry, Nest { vars: nest.vars.clone(), roots })
    }

    /// The launch that does each `part` of the steps of `fold`, and the loads of its totals.
    pub(super) fn totals_of_parts(
        &mut self,
        mut layout: Layout,
        fold: &Fold,
        part: Var,
    ) -> (Stage, Geometry, Vec<Node>) {
        let initial = self.graph.identity(fold).unwrap_or_else(|| fold.initial.clone());
        let members = self.graph.members(&Rc::new(Fold { initial, ..fold.clone() }));
        let is_outermost = layout.is_across || layout.row_lanes > 1;
        layout.rows.insert(if is_outermost { 0 } else { layout.rows.len() }, part);
        layout.folds = vec![members[0]];
        let (roots, loads) = self.workspace.carry(&mut self.graph, &layout.rows, &members);
        let geometry = layout.geometry();
        (Stage::Threads { layout, roots, part: Some(part) }, geometry, loads)
    }
}
