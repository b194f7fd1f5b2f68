//! The kernel for a chain of products, such as attention.
//!
//! ```text
//! load the left factors of the block's rows
//! for each pass, for each step of columns
//!   each warp multiplies its 16 rows by the columns, and computes on these wide values in registers
//!   it folds the results into its totals, or stages them as the left factor of the sink
//!   it adds the product of those and the sink's right factor to its sums
//! ```

use itertools::{Itertools, chain, izip};

use super::pipeline::{Pipeline, Sums};
use super::stage::Stage;
use super::tile::Tile;
use super::{add, in_lanes};
use crate::codegen::element::Element;
use crate::codegen::gpu::share::Share;
use crate::codegen::gpu::thread::{Evaluator, Partner};
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Access, Graph, Guard, Memory, Node};
use crate::codegen::schedule::gpu::{Chain, Pass, TOTALS};

pub fn emit(evaluator: &mut Evaluator, plan: &Chain) {
    evaluator.reserve(plan.shared[1] as usize);
    let place = Index::from(evaluator.processor.block).unravel(&plan.tiles);
    let passes =
        plan.passes.iter().map(|pass| Walk::new(evaluator, plan, pass, &place)).collect_vec();

    let lefts = passes.iter().flat_map(|walk| &walk.wide).unique_by(|tile| tile.tiled.starts[0]);
    let (copied, fetched): (Vec<_>, Vec<_>) =
        lefts.map(|tile| tile.feed(0, 0.into(), 0.into())).partition(|it| it.is_copied());
    copied.iter().for_each(|feed| feed.copy(evaluator));
    for feed in fetched {
        let values = feed.fetch(evaluator);
        feed.fill(evaluator, &values);
    }
    if !copied.is_empty() {
        evaluator.commit_copies();
        evaluator.wait_for_copies(0);
    }
    passes.iter().for_each(|walk| walk.run(evaluator));

    let (first, thread) = (&passes[0].wide[0], Index::from(evaluator.processor.thread));
    let member = Share::new(&mut evaluator.graph, &plan.batch.0, place[0].clone(), None);
    let row = Share::new(
        &mut evaluator.graph,
        &plan.rows.0,
        first.origin[0].clone() + thread.clone(),
        None,
    );
    let share = member.and(row).only_if(thread, first.tiled.tiling.tile[0]);
    let stores = share.apply(&mut evaluator.graph, &plan.roots);
    evaluator.write(&stores);
}

/// A block's way through one pass.
///
/// A thread's state is the sums of the sink, and then for each of its rows the members of all totals,
/// with a lane for each column of a run.
struct Walk<'a> {
    plan: &'a Chain,
    pass: &'a Pass,
    batch: Index,
    step: Var,
    stage: Var,
    wide: Vec<Tile<'a>>,
    sink: Option<Tile<'a>>,
    /// The thread's rows in the tile, and the length of its runs.
    rows: Vec<Index>,
    lanes: usize,
}

impl<'a> Walk<'a> {
    fn new(evaluator: &mut Evaluator, plan: &'a Chain, pass: &'a Pass, place: &[Index]) -> Self {
        let [step, stage] = [pass.steps, pass.stages].map(|count| evaluator.graph.var(count));
        let tile = |tiled, across| {
            Tile::new(evaluator, tiled, place[0].clone(), [place[1].clone(), across])
        };
        let wide = pass.wide.iter().map(|tiled| tile(tiled, step.into())).collect_vec();
        let sink = pass.sink.as_ref().map(|tiled| tile(tiled, place[2].clone()));
        let runs = wide[0].runs(&wide[0].zeros(evaluator));
        let rows = runs.iter().map(|([row, _], _)| row.clone()).unique().collect();
        Self {
            plan,
            pass,
            batch: place[0].clone(),
            step,
            stage,
            wide,
            sink,
            rows,
            lanes: runs[0].1.lanes(),
        }
    }

    fn run(&self, evaluator: &mut Evaluator) {
        let column = self.wide[0].origin[1].clone();
        let wide = self.wide.iter().map(|tile| tile.feed(1, self.stage.into(), 0.into()));
        let feeds =
            chain(wide, self.sink.as_ref().map(|sink| sink.feed(1, self.stage.into(), column)))
                .collect();
        let pipeline = Pipeline {
            feeds,
            step: self.step,
            stage: self.stage,
            block_steps: Some(self.pass.block_steps),
        };

        let zeros = self.sink.as_ref().map_or(Vec::new(), |sink| sink.zeros(evaluator));
        let (count, identities) = (zeros.len(), self.identities(&mut evaluator.graph));
        let identities = evaluator
            .values(&identities, 0)
            .into_iter()
            .map(|it| it.splat(self.lanes))
            .collect_vec();
        let state = pipeline.run(
            evaluator,
            [zeros, identities.repeat(self.rows.len())].concat(),
            |a, b| [add(&a[..count], &b[..count]), self.join(&a[count..], &b[count..])].concat(),
            |evaluator, state| {
                let totals = self.compute_on_wide_values(evaluator);
                let mut sums = state[..count].to_vec();
                if let Some(sink) = &self.sink {
                    evaluator.barrier();
                    sums = sink.multiply(evaluator, [0.into(), self.stage.into()], sums);
                }
                [sums, self.join(&state[count..], &totals)].concat()
            },
        );

        self.store_totals(evaluator, &state[count..]);
        if let Some(sink) = &self.sink {
            sink.finish(
                evaluator,
                &state[..count],
                Memory::Shared(self.plan.shared[0] as usize),
                &[],
            );
        }
        evaluator.barrier();
    }

    /// For each member of the totals, the input that changes nothing.
    fn identities(&self, graph: &mut Graph) -> Vec<Node> {
        self.pass
            .totals
            .iter()
            .flat_map(|(fold, _)| graph.identity(fold).expect("the plan has checked it"))
            .collect()
    }

    /// Combines two lists of the members of all totals, each for as many rows.
    fn join<'e>(&self, mut a: &[Element<'e>], mut b: &[Element<'e>]) -> Sums<'e> {
        let (mut folds, mut joined) = (self.pass.totals.iter().cycle(), Vec::new());
        while let Some((first, (fold, _))) = a.first().zip(folds.next()) {
            let count = fold.inputs.len();
            joined.extend(fold.combiner.emit(first.parts()[0].emitter(), &a[..count], &b[..count]));
            (a, b) = (&a[count..], &b[count..]);
        }
        joined
    }

    /// Stages one step's left factor of the sink, and gives the totals of that step.
    fn compute_on_wide_values<'e>(&self, evaluator: &mut Evaluator<'e>) -> Sums<'e> {
        let of_product = |tile: &Tile| {
            let zeros = tile.zeros(evaluator);
            tile.runs(&tile.multiply(evaluator, [0.into(), self.stage.into()], zeros))
        };
        let (runs, mut terms) = (self.wide.iter().map(of_product).collect_vec(), Vec::new());
        for (nth, ([row, column], _)) in runs[0].iter().enumerate() {
            let wide = runs.iter().map(|runs| runs[nth].1).collect_vec();
            in_lanes(evaluator, self.lanes as i64, |evaluator, lane| {
                let at = [row.clone(), column.clone() + lane];
                let mut values = self.values_at(evaluator, &at, &wide);
                if let Some(sink) = &self.pass.sink {
                    let factor = values.split_off(values.len() - 1);
                    evaluator.store(&Stage::new(sink, 0, 0.into()).access(at), &factor, 0);
                }
                terms.push((row, values));
            });
        }
        let of_row = |row: &Index| {
            let terms = terms.iter().filter(|it| it.0 == row).map(|it| it.1.clone());
            terms.tree_reduce(|a, b| self.join(&a, &b)).expect("a row has a run")
        };
        self.rows.iter().flat_map(of_row).collect()
    }

    /// The inputs of the totals, and then the sink's left factor, where the wide products are `wide`.
    /// Beyond the last column they change nothing.
    fn values_at<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        at: &[Index; 2],
        wide: &[Element<'e>],
    ) -> Sums<'e> {
        let (graph, Pass { columns, totals, sink, .. }) = (&mut evaluator.graph, self.pass);
        let [row, column] = [0, 1].map(|side| self.wide[0].origin[side].clone() + at[side].clone());
        let factor = sink.as_ref().map(|sink| sink.factors[0]);
        let sums = self.pass.wide.iter().map(|tiled| tiled.product.sum);
        let inputs = totals.iter().flat_map(|(fold, _)| fold.inputs.clone());
        let nodes = chain!(sums, inputs, factor.map(|it| it.node)).collect_vec();
        let neutral =
            chain(self.identities(graph), factor.map(|it| graph.constant(it.ty, 0))).collect_vec();

        let values = [
            self.plan.batch.at(self.batch.clone()),
            self.plan.rows.nearest(graph, row, 1, 0.into()),
            columns.nearest(graph, column.clone(), 1, 0.into()),
        ];
        let (nodes, inside) =
            (graph.substitute(&nodes, &values.concat()), Guard::all([(column, columns.extent())]));
        izip!(&nodes, wide).for_each(|(&sum, &value)| evaluator.remember(sum, 0, value));
        let value = |(&node, neutral)| {
            let node = inside
                .clone()
                .map_or(neutral, |inside| evaluator.graph.choose(inside, node, neutral));
            evaluator.value(node, 0).splat(self.lanes)
        };
        izip!(&nodes[wide.len()..], neutral).map(value).collect()
    }

    /// Joins the totals of the lanes that share a row, and leaves them in shared memory.
    fn store_totals<'e>(&self, evaluator: &mut Evaluator<'e>, mut state: &[Element<'e>]) {
        for (row, (fold, memories)) in self.rows.iter().cartesian_product(&self.pass.totals) {
            let own = state.split_off(..memories.len()).expect("each row has each total");
            let mut totals = evaluator.join_lanes(fold, own, own);
            for distance in self.wide[0].tiled.unit().distances_in_row() {
                let other = evaluator.shuffle(&totals, Partner::Xor(distance));
                totals = evaluator.join(fold, totals, other);
            }
            let initial = evaluator.values(&fold.initial, 0);
            let place = (self.wide[0].origin[0].clone() + row.clone()) % TOTALS;
            for (&memory, total) in izip!(memories, evaluator.join(fold, initial, totals)) {
                evaluator.store(&Access::new(memory, place.clone()), &[total], 0);
            }
        }
    }
}
