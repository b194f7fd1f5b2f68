//! Threads of a block that share the loops over one row, and join what they find.
//!
//! ```text
//! along:   0 0 0 0 1 1 1 1     the team of each thread: neighbours read one row
//! across:  0 1 0 1 0 1 0 1     neighbours read neighbouring columns
//! ```
//!
//! Totals are joined by shuffles within a warp, and through shared memory between warps.

use std::rc::Rc;

use itertools::{Itertools, izip};

use super::share::Share;
use super::thread::{Evaluator, Partner};
use crate::codegen::element::Element;
use crate::codegen::evaluate::{Loop, Role};
use crate::codegen::graph::index::{Index, Var, ceil_div};
use crate::codegen::graph::{Access, Fold, Graph, Guard, Node};
use crate::codegen::schedule::gpu::{Layout, MOST_UNROLLED_STEPS};

/// The instructions that writing out steps may come to.
const MOST_UNROLLED_SIZE: i64 = 2000;

#[derive(Clone)]
pub struct Team {
    pub size: i64,
    /// The thread's number in its team, and the team's in its block.
    pub member: Index,
    place: Index,
    /// The teams in a block.
    count: i64,
    /// How far apart the threads of neighbouring members are.
    spacing: i64,
    /// The members that are in one warp.
    in_warp: i64,
    /// The lanes, if they go along the team's loops.
    lane: Option<Var>,
    steps_in_flight: i64,
    /// Each loop is cut into so many parts for as many teams, of which this takes one.
    pub part: Index,
    pub parts: i64,
}

/// A member's steps through a loop.
struct Steps {
    /// A variable, and the steps for each of its values.
    looped: Option<(Var, Vec<Share>)>,
    rest: Vec<Share>,
}

impl Team {
    pub fn new(evaluator: &Evaluator, layout: &Layout, lane: Option<Var>) -> Self {
        let thread = Index::from(evaluator.processor.thread);
        let (size, count) = (layout.team, layout.threads / layout.team);
        let (member, place, spacing) = match layout.is_across {
            true => (thread.clone() / count, thread % count, count),
            false => (thread.clone() % size, thread / size, 1),
        };
        let in_warp = (evaluator.processor.gpu.warp / spacing).clamp(1, size);
        Self {
            size,
            member,
            place,
            count,
            spacing,
            in_warp,
            lane,
            steps_in_flight: layout.steps_in_flight,
            part: 0.into(),
            parts: 1,
        }
    }

    /// The team's number among those of all blocks, if each takes `turns` numbers.
    pub fn number(&self, evaluator: &Evaluator, turn: i64, turns: i64) -> Index {
        (Index::from(evaluator.processor.block) * turns + turn) * self.count + self.place.clone()
    }

    fn lane_for(&self, vars: &[Var]) -> Option<Var> {
        self.lane.filter(|lane| vars.last().is_some_and(|last| last.extent % lane.extent == 0))
    }

    /// The steps that each member takes through loops over `vars`.
    pub fn step_count(&self, vars: &[Var]) -> i64 {
        ceil_div(Share::count(vars, self.lane_for(vars)), self.size * self.parts)
    }

    /// The member's point at one of its steps.
    pub fn share(&self, graph: &mut Graph, vars: &[Var], step: Index) -> Share {
        let step = self.part.clone() * self.step_count(vars) + step;
        Share::new(graph, vars, step * self.size + self.member.clone(), self.lane_for(vars))
    }

    fn steps(&self, graph: &mut Graph, vars: &[Var], roots: &[Node]) -> Steps {
        let (count, lane) = (self.step_count(vars), self.lane_for(vars));
        let size: i64 = graph.varying(roots, vars).iter().map(|&node| graph.cost(node)).sum();
        let most = MOST_UNROLLED_SIZE / (size * lane.map_or(1, |lane| lane.extent)).max(1);
        let width = self.steps_in_flight.min(most / 2).max(1);
        // The loop stops short of a step that some members do not have.
        let whole = count.min(Share::count(vars, lane) / self.size);
        let trips = if count <= most.min(MOST_UNROLLED_STEPS) { 0 } else { whole / width };
        let looped = (trips > 1).then(|| {
            let trip = graph.var(trips);
            let share = |step| self.share(graph, vars, Index::from(trip) * width + step);
            (trip, (0..width).map(share).collect())
        });
        let first = if looped.is_some() { trips * width } else { 0 };
        Steps {
            looped,
            rest: (first..count).map(|at| self.share(graph, vars, at.into())).collect(),
        }
    }

    /// Does the stores `roots` at every point of loops over `vars`.
    pub fn write(&self, evaluator: &mut Evaluator, vars: &[Var], roots: &[Node]) {
        let Steps { looped, rest } = self.steps(&mut evaluator.graph, vars, roots);
        let write = |this: &mut Evaluator, shares: &[Share]| {
            let at = |share: &Share| share.apply(&mut this.graph, roots);
            let stores = shares.iter().flat_map(at).collect_vec();
            this.load_ahead(&stores);
            this.write(&stores);
        };
        if let Some((trip, shares)) = looped {
            evaluator.each(&[Loop::whole(trip, Role::Plain)], &mut |this| write(this, &shares));
        }
        write(evaluator, &rest);
    }

    /// The result of `fold`, which every member gets.
    pub fn fold<'e>(&self, evaluator: &mut Evaluator<'e>, fold: &Fold) -> Vec<Element<'e>> {
        let own = self.own_total(&mut evaluator.graph, fold);
        let mut totals = evaluator.values(&own, 0);
        if let Some(lane) = self.lane_for(&fold.vars) {
            totals = totals.iter().map(|total| total.splat(lane.extent as usize)).collect();
            totals = evaluator.join_lanes(fold, &totals, &totals);
        }
        for distance in self.distances() {
            let other = evaluator.shuffle(&totals, Partner::Xor(distance * self.spacing));
            totals = evaluator.join(fold, totals, other);
        }
        if self.in_warp < self.size {
            let of_warps = self.exchange(evaluator, &totals).into_iter();
            totals = of_warps.tree_reduce(|a, b| evaluator.join(fold, a, b)).unwrap_or(totals);
        }
        let initial = evaluator.values(&fold.initial, 0);
        fold.combiner.emit(evaluator.emitter, &initial, &totals)
    }

    /// The nodes for the total of the member's own steps.
    fn own_total(&self, graph: &mut Graph, fold: &Fold) -> Vec<Node> {
        let Steps { looped, rest } = self.steps(graph, &fold.vars, &fold.inputs);
        let identity = graph.identity(fold);
        let inputs = |graph: &mut Graph, share: &Share| {
            let inputs = share.apply(graph, &fold.inputs);
            // A selection may see an element twice.
            let Some(identity) = &identity else { return inputs };
            let Some(guard) = share.guard() else { return identity.clone() };
            izip!(inputs, identity)
                .map(|(it, &none)| graph.choose(guard.clone(), it, none))
                .collect()
        };
        let sum = |graph: &mut Graph, first: Option<Vec<Node>>, shares: &[Share]| {
            let terms = shares.iter().map(|share| inputs(graph, share)).collect_vec();
            let all = first.into_iter().chain(terms);
            all.reduce(|a, b| graph.combine(&fold.combiner, &a, &b)).expect("a fold has a step")
        };
        let first = looped.map(|(trip, shares)| {
            let inputs = sum(graph, None, &shares);
            let initial = identity.clone().unwrap_or_else(|| fold.initial.clone());
            graph.members(&Rc::new(Fold { vars: vec![trip], inputs, initial, ..fold.clone() }))
        });
        sum(graph, first, &rest)
    }

    /// With each member's `totals` combined in order: those before this member, and all.
    pub fn prefixes<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        fold: &Fold,
        mut totals: Vec<Element<'e>>,
    ) -> [Vec<Element<'e>>; 2] {
        let emitter = evaluator.emitter;
        let combine = |a: &[Element<'e>], b: &[Element<'e>]| fold.combiner.emit(emitter, a, b);
        let identity = evaluator.values(&fold.initial, 0);
        let select = |holds, then: Vec<Element<'e>>, otherwise: &[Element<'e>]| {
            izip!(then, otherwise).map(|(a, &b)| Element::select(holds, a, b)).collect_vec()
        };
        let local = evaluator.index(&(self.member.clone() % self.in_warp), 0);
        let warp = evaluator.index(&(self.member.clone() / self.in_warp), 0);
        for distance in self.distances() {
            let earlier = evaluator.shuffle(&totals, Partner::Up(distance * self.spacing));
            totals = select(local.ge(distance), combine(&earlier, &totals), &totals);
        }
        let in_warp = match self.in_warp {
            1 => identity.clone(),
            _ => select(
                local.gt(0),
                evaluator.shuffle(&totals, Partner::Up(self.spacing)),
                &identity,
            ),
        };
        let (mut before, mut all) = (identity.clone(), identity);
        for (number, of_warp) in (0i64..).zip(self.exchange(evaluator, &totals)) {
            before = select(warp.eq(number), all.clone(), &before);
            all = combine(&all, &of_warp);
        }
        // The next call writes the same memory.
        evaluator.barrier();
        [combine(&before, &in_warp), all]
    }

    /// The distances between members in a warp at each round of doubling.
    fn distances(&self) -> impl Iterator<Item = i64> {
        (0..self.in_warp.ilog2()).map(|round| 1 << round)
    }

    /// The `values` of the team's last member in each warp.
    fn exchange<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        values: &[Element<'e>],
    ) -> Vec<Vec<Element<'e>>> {
        let warps = self.size / self.in_warp;
        let lane = evaluator.lane().filter(|_| values.iter().any(|value| value.lanes() > 1));
        let lanes = lane.map_or(1, |lane| lane.extent);
        let room = |value: &Element| evaluator.shared(warps * self.count * lanes, value.ty());
        let memories = values.iter().map(room).collect_vec();
        let slot = |memory, warp: Index| {
            let first = (warp * self.count + self.place.clone()) * lanes;
            Access::new(memory, first + lane.map_or(0.into(), Index::from))
        };
        let write = |this: &mut Evaluator<'e>| {
            for (&memory, &value) in izip!(&memories, values) {
                this.store(&slot(memory, self.member.clone() / self.in_warp), &[value], 0);
            }
        };
        let is_last = Guard::all([(self.member.clone() % self.in_warp - (self.in_warp - 1), 1)]);
        evaluator.guarded(&is_last.expect("some member is the last"), 0, write);
        evaluator.barrier();
        let of_warp = |warp: i64| {
            let load = |(&memory, like): (_, &Element)| {
                evaluator.load(&slot(memory, warp.into()), like.ty(), 0)
            };
            izip!(&memories, values).map(load).collect()
        };
        (0..warps).map(of_warp).collect()
    }
}
