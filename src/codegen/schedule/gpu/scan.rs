//! The schedules for inclusive prefixes along an axis.

use super::layout::{Layout, lanes};
use super::{Schedule, Scheduler, Stage, other_kind};
use crate::codegen::graph::index::Var;
use crate::codegen::graph::scalarize::{SHORTEST_REORDERED_SCAN, Scan};
use crate::codegen::graph::{Fold, Nest, Node, volume};
use crate::codegen::schedule::text::{illegal, legal};
use crate::types::Result;

/// The most arrays in a scan whose totals teams exchange.
const MOST_MEMBERS: usize = 4;

pub struct TeamScan {
    pub scan: Scan,
    /// The same steps as a fold, which starts from the identity.
    pub fold: Fold,
    /// Its first row is the part.
    pub layout: Layout,
    pub part: Var,
    /// The loads of the total of each part, if there are several.
    pub totals: Option<Vec<Node>>,
}

impl Scheduler {
    /// The fold for `scan`, if teams can share its steps.
    fn shared_fold(&mut self, scan: &Scan) -> Option<Fold> {
        let inputs = Scan::split(&self.graph, &scan.nest.roots).1;
        let is_long = scan.along.extent >= SHORTEST_REORDERED_SCAN && inputs.len() <= MOST_MEMBERS;
        let fold = Fold::new(vec![scan.along], inputs, Vec::new(), scan.combiner.clone());
        Some(Fold { initial: self.graph.identity(&fold).filter(|_| is_long)?, ..fold })
    }

    pub(super) fn choose_scan(&mut self, scan: &Scan) -> Schedule {
        let (rows, length) = (scan.nest.vars.clone(), scan.along.extent);
        if self.shared_fold(scan).filter(|_| self.optimize).is_none() {
            return Schedule::SerialScan { block: self.block_for(volume(&rows)) };
        }
        let layout =
            match Scan::split(&self.graph, &scan.nest.roots).0[0].offset.weight(scan.along).abs() {
                1 => Layout::along(self, rows, length, lanes(self, &scan.nest.roots, scan.along)),
                // A member takes a few steps at once, though they do not lie side by side.
                _ => Layout::across(self, rows, length, [1, if length % 4 == 0 { 4 } else { 1 }]),
            };
        Schedule::Scan {
            parts: layout.parts(self, length),
            threads: layout.describe(&scan.nest.vars),
        }
    }

    pub(super) fn plan_scan(&mut self, scan: &Scan, schedule: &Schedule) -> Result<()> {
        let (vars, length) = (&scan.nest.vars, scan.along.extent);
        let whole =
            Nest { vars: [&vars[..], &[scan.along]].concat(), roots: scan.nest.roots.clone() };
        let (parts, threads) = match schedule {
            &Schedule::SerialScan { block } => {
                let geometry = self.geometry(vars, block)?;
                return self.add(Stage::SerialScan(scan.clone(), geometry), &whole, geometry);
            }
            Schedule::Scan { parts, threads } => (*parts, threads),
            _ => return Err(other_kind()),
        };
        let fold = self.shared_fold(scan).ok_or_else(|| illegal("teams cannot share this scan"))?;
        let mut layout = Layout::plan(self, &whole, threads)?;
        let fits = layout.inner == [scan.along]
            && layout.row_lanes * layout.turns == 1
            && length % layout.step_lanes == 0;
        legal!(fits && (1..=length).contains(&parts), "its teams do not fit the scan");
        (layout.inner, layout.folds) = Default::default();

        let (part, mut totals) = (self.graph.var(parts), None);
        if parts > 1 {
            let (stage, geometry, loads) = self.totals_of_parts(layout.clone(), &fold, part);
            self.add(stage, &whole, geometry)?;
            totals = Some(loads);
        }
        layout.rows.insert(0, part);
        let geometry = layout.geometry();
        self.add(
            Stage::Scan(TeamScan { scan: scan.clone(), fold, layout, part, totals }),
            &whole,
            geometry,
        )
    }
}
