//! The schedules for a scatter, in which several updates may meet in one element.
//!
//! | If | Then |
//! |---|---|
//! | They cannot meet | A thread for each |
//! | Their order does not matter | Atomics |
//! | Each replaces the element | An election, which the last wins |
//! | Otherwise, or if they are few | Each element has an owner, which takes them in order |
//!
//! Only atomics on floats give bits that differ from run to run, and a setting rules those out.

use itertools::Itertools;

use super::{Schedule, Scheduler, Stage};
use crate::codegen::graph::index::{Atom, Index, Var, ceil_power_of_two};
use crate::codegen::graph::scalarize::Scatter;
use crate::codegen::graph::{Access, Combiner, Expr, Graph, Nest, Node, volume};
use crate::codegen::schedule::text::{illegal, legal};
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{I32, I64};
use crate::types::Result;

struct Updates {
    vars: Vec<Var>,
    /// The variables at whose different values updates can meet, in the order of the updates.
    contested: Vec<Var>,
    access: Access,
    values: Vec<Node>,
    combiner: Combiner,
}

impl Scheduler {
    pub(super) fn choose_scatter(&mut self, scatter: &Scatter) -> Schedule {
        let updates = Updates::of(&self.graph, scatter);
        if updates.contested.is_empty() || scatter.is_unique && self.optimize {
            return self.choose_for_nest(&scatter.nest);
        }
        // So few updates that could meet are taken in order as soon as a launch starts.
        let in_order = volume(&updates.contested) as f64
            * self.machine.nanos(self.machine.levels[2].latency_cycles);
        let block = self.block_for(volume(&updates.vars));
        if self.optimize && in_order > 1.5 * self.machine.launch_nanos {
            if self.atomic_ops(&updates).is_some() {
                return Schedule::Atomic { block };
            }
            if let Some((_, winners)) = self.elect(&updates) {
                return Schedule::Election {
                    block,
                    winners: Box::new(self.choose_for_nest(&winners)),
                };
            }
        }
        let vars = updates.uncontested().collect_vec();
        let wanted = (self.capacity() / volume(&vars)).min(volume(&updates.contested) / 4);
        let count = if self.optimize {
            ceil_power_of_two(wanted.min(updates.key(&vars).most()))
        } else {
            1
        };
        Schedule::Owners { count, block: self.block_for(count * volume(&vars)) }
    }

    pub(super) fn plan_scatter(&mut self, scatter: &Scatter, schedule: &Schedule) -> Result<()> {
        let (updates, nest) = (Updates::of(&self.graph, scatter), &scatter.nest);
        match *schedule {
            Schedule::Atomic { block } => {
                let ops = self
                    .atomic_ops(&updates)
                    .ok_or_else(|| illegal("the order of its updates matters"))?;
                self.add_atomic(nest, ops, block)
            }
            Schedule::Election { block, ref winners } => {
                let (votes, nest) =
                    self.elect(&updates).ok_or_else(|| illegal("its updates do not replace"))?;
                votes
                    .into_iter()
                    .try_for_each(|(op, vote)| self.add_atomic(&vote, vec![op], block))?;
                self.plan_nest(&nest, winners)
            }
            // Every owner looks at every update, and does those whose key is its own.
            Schedule::Owners { count, block } => {
                legal!((1..=1 << 24).contains(&count), "it cannot have {count} owners");
                let (mut vars, owner) =
                    (updates.uncontested().collect_vec(), self.graph.var(count));
                let is_own = (updates.key(&vars) % count - Index::from(owner), 1);
                let Some(guard) = updates.access.guard.and([is_own]) else { return Ok(()) };
                let update = Expr::Update(
                    Access { guard, ..updates.access },
                    updates.values,
                    updates.combiner,
                );
                let update = self.graph.add(update, self.graph.ty(nest.roots[0]));
                vars.insert(0, owner);
                let geometry = self.geometry(&vars, block)?;
                self.add(
                    Stage::Owners { vars, in_order: updates.contested, update, geometry },
                    nest,
                    geometry,
                )
            }
            _ => {
                legal!(updates.contested.is_empty() || scatter.is_unique, "its updates may meet");
                self.plan_nest(nest, schedule)
            }
        }
    }

    fn atomic_ops(&self, updates: &Updates) -> Option<Vec<Elementwise>> {
        let is_exact = updates.values.iter().all(|&value| !self.graph.ty(value).real().is_float());
        match &updates.combiner {
            Combiner::Monoid(ops) if is_exact || !self.deterministic => Some(ops.clone()),
            _ => None,
        }
    }

    fn add_atomic(&mut self, nest: &Nest, ops: Vec<Elementwise>, block: i64) -> Result<()> {
        let (vars, geometry) = (nest.vars.clone(), self.geometry(&nest.vars, block)?);
        self.add(Stage::Atomic { vars, update: nest.roots[0], ops, geometry }, nest, geometry)
    }

    /// If each update replaces its element: the atomic updates that find the number of the last one
    /// for each key, and the nest that does those alone.
    fn elect(&mut self, updates: &Updates) -> Option<([(Elementwise, Nest); 2], Nest)> {
        let (Combiner::General(function), width) = (&updates.combiner, updates.values.len()) else {
            return None;
        };
        function.results.iter().copied().eq(width..2 * width).then_some(())?;
        let Access { memory, offset, guard } = &updates.access;
        let data = offset.atoms().into_iter().filter(|atom| !matches!(atom, Atom::Var(_)));
        let moving = data.flat_map(Atom::vars).collect_vec();
        let in_window = |var: &Var| !moving.contains(&var) && !guard.depends(*var);
        let window = updates.uncontested().filter(in_window).collect_vec();
        let voters = updates.vars.iter().copied().filter(|var| !window.contains(var)).collect_vec();

        let (key, count) = (updates.key(&window), volume(&updates.contested));
        let (graph, ty) = (&mut self.graph, if count < 1 << 31 { I32 } else { I64 });
        let winners = self.workspace.reserve(key.most() + 1, ty);
        let slot = Access { memory: winners, offset: key, guard: guard.clone() };
        let number = Index::over(&updates.contested);
        let (zero, vote) = (graph.constant(ty, 0), graph.position(number.clone(), ty));
        let votes = [(Elementwise::And, zero), (Elementwise::Maximum, vote)].map(|(op, value)| {
            let update = Expr::Update(slot.clone(), vec![value], Combiner::Monoid(vec![op]));
            (op, Nest { vars: voters.clone(), roots: vec![graph.add(update, ty)] })
        });

        let winner = graph.add(Expr::Load(slot), ty);
        let guard = guard.and([(graph.clamped(winner, 0, count - 1) - number, 1)])?;
        let store = |(position, &value): (usize, &Node)| {
            let access = Access {
                memory: memory.member(position),
                offset: offset.clone(),
                guard: guard.clone(),
            };
            graph.add(Expr::Store(access, vec![value]), graph.ty(value))
        };
        let roots = updates.values.iter().enumerate().map(store).collect();
        Some((votes, Nest { vars: updates.vars.clone(), roots }))
    }
}

impl Updates {
    fn of(graph: &Graph, Scatter { nest, .. }: &Scatter) -> Self {
        let update = graph.expr(nest.roots[0]).clone();
        let contested =
            nest.vars.iter().copied().filter(|&var| !update.updates_own_elements(var)).collect();
        let Expr::Update(access, values, combiner) = update else {
            unreachable!("it is a scatter")
        };
        Self { vars: nest.vars.clone(), contested, access, values, combiner }
    }

    /// A number that is the same for two updates if they meet, from the offset without `left_out`.
    /// It is not negative where the guard holds.
    fn key(&self, left_out: &[Var]) -> Index {
        let offset = &self.access.offset;
        let terms = left_out.iter().map(|&var| Index::from(var) * offset.weight(var));
        let rest = offset.clone() - terms.sum::<Index>() - offset.constant();
        let falling = rest.terms().iter().filter(|(_, weight)| *weight < 0);
        let lowest: i64 =
            falling.map(|(atom, weight)| Index::from(atom.clone()).most() * weight).sum();
        (rest.clone() - lowest) / rest.common_factor()
    }

    fn uncontested(&self) -> impl Iterator<Item = Var> {
        self.vars.iter().copied().filter(|var| !self.contested.contains(var))
    }
}
