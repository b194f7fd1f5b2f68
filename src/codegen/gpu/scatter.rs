//! The kernels for a scatter, in which several updates may meet in one element.
//!
//! | If | Then |
//! |---|---|
//! | They cannot meet | A thread for each |
//! | Their order does not matter | Atomics |
//! | Each replaces the element | An election, which the last wins |
//! | Otherwise, or if they are few | Each element has an owner, which takes them in order |
//!
//! Only atomics on floats give bits that differ from run to run, and a setting rules those out.

use itertools::{Itertools, izip};

use super::kernels::Kernels;
use super::share::Share;
use super::stages;
use crate::codegen::evaluate::{Loop, Role};
use crate::codegen::graph::index::{Atom, Index, Var, ceil_power_of_two};
use crate::codegen::graph::{Access, Combiner, Expr, Graph, Memory, Nest, Node, volume};
use crate::ir::ops::Elementwise;
use crate::types::ElementType::{I32, I64};

/// So few updates that could meet are as soon taken in order.
const FEW: i64 = 16;

struct Scatter {
    vars: Vec<Var>,
    /// The variables at whose different values updates can meet, in the order of the updates.
    contested: Vec<Var>,
    access: Access,
    values: Vec<Node>,
    combiner: Combiner,
}

pub fn emit(kernels: &mut Kernels, nest: Nest, has_unique_indices: bool) {
    let update = kernels.graph.expr(nest.roots[0]).clone();
    let contested = nest.vars.iter().copied().filter(|&var| !update.updates_own_elements(var));
    let contested = contested.collect_vec();
    if contested.is_empty() || has_unique_indices && kernels.optimize {
        return stages::emit(kernels, nest);
    }
    let Expr::Update(access, values, combiner) = update else { unreachable!("it is a scatter") };
    let scatter = Scatter { vars: nest.vars, contested, access, values, combiner };
    let is_exact = scatter.values.iter().all(|&value| !kernels.graph.ty(value).real().is_float());
    let width = scatter.values.len();
    match &scatter.combiner {
        _ if !kernels.optimize || volume(&scatter.contested) <= FEW => scatter.in_order(kernels),
        Combiner::Monoid(ops) if is_exact || !kernels.deterministic => {
            atomically(kernels, &scatter.vars, nest.roots[0], ops);
        }
        Combiner::General(function) if function.results.iter().copied().eq(width..2 * width) => {
            scatter.by_election(kernels);
        }
        _ => scatter.in_order(kernels),
    }
}

/// The memory of member `position` of an update whose first member goes to `first`.
fn member(first: Memory, position: usize) -> Memory {
    match first {
        Memory::Buffer(buffer) => Memory::Buffer(buffer + position),
        only => only,
    }
}

/// Launches a thread for `update` at each point of `vars`.
fn atomically(kernels: &mut Kernels, vars: &[Var], update: Node, ops: &[Elementwise]) {
    kernels.launch(kernels.spread(volume(vars)), |evaluator| {
        let share = Share::new(&mut evaluator.graph, vars, evaluator.machine.number(), None);
        for update in share.apply(&mut evaluator.graph, &[update]) {
            let Expr::Update(access, values, _) = evaluator.graph.expr(update).clone() else {
                unreachable!("it is an update")
            };
            let values = evaluator.values(&values, 0);
            evaluator.guarded(&access.guard, 0, |this| {
                for (position, &op, value) in izip!(0.., ops, values) {
                    let access =
                        Access::new(member(access.memory, position), access.offset.clone());
                    this.update_atomically(&access, op, value);
                }
            });
        }
    });
}

impl Scatter {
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

    /// Every owner looks at every update, and does those whose key is its own.
    fn in_order(&self, kernels: &mut Kernels) {
        let mut vars = self.uncontested().collect_vec();
        let key = self.key(&vars);
        let wanted = (kernels.capacity() / volume(&vars)).min(volume(&self.contested) / 4);
        let owners = if kernels.optimize { ceil_power_of_two(wanted.min(key.most())) } else { 1 };
        let owner = kernels.graph.var(owners);
        vars.insert(0, owner);
        let Some(guard) = self.access.guard.and([(key % owners - Index::from(owner), 1)]) else {
            return;
        };
        let access = Access { guard, ..self.access.clone() };
        let update = Expr::Update(access, self.values.clone(), self.combiner.clone());
        let update = kernels.graph.add(update, kernels.graph.ty(self.values[0]));
        kernels.launch(kernels.spread(volume(&vars)), |evaluator| {
            let share = Share::new(&mut evaluator.graph, &vars, evaluator.machine.number(), None);
            let roots = share.apply(&mut evaluator.graph, &[update]);
            let loops = self.contested.iter().map(|&var| Loop::whole(var, Role::Plain));
            evaluator.each(&loops.collect_vec(), &mut |this| this.write(&roots));
        });
    }

    /// Finds the number of the last update for each key, and then does those updates alone.
    fn by_election(&self, kernels: &mut Kernels) {
        let Access { memory, offset, guard } = &self.access;
        let data = offset.atoms().into_iter().filter(|atom| !matches!(atom, Atom::Var(_)));
        let moving = data.flat_map(Atom::vars).collect_vec();
        let in_window = |var: &Var| !moving.contains(&var) && !guard.depends(*var);
        let window = self.uncontested().filter(in_window).collect_vec();
        let voters = self.vars.iter().copied().filter(|var| !window.contains(var)).collect_vec();

        let (key, count) = (self.key(&window), volume(&self.contested));
        let ty = if count < 1 << 31 { I32 } else { I64 };
        let winners = kernels.scratch(key.most() + 1, ty);
        let slot = Access { memory: winners, offset: key, guard: guard.clone() };
        let number = Index::over(&self.contested);
        let graph = &mut kernels.graph;
        let (zero, vote) = (graph.constant(ty, 0), graph.position(number.clone(), ty));
        let vote_by = |graph: &mut Graph, op, value| {
            graph.add(Expr::Update(slot.clone(), vec![value], Combiner::Monoid(vec![op])), ty)
        };
        for (op, value) in [(Elementwise::And, zero), (Elementwise::Maximum, vote)] {
            let update = vote_by(&mut kernels.graph, op, value);
            atomically(kernels, &voters, update, &[op]);
        }

        let graph = &mut kernels.graph;
        let winner = graph.add(Expr::Load(slot), ty);
        let Some(guard) = guard.and([(graph.clamped(winner, 0, count - 1) - number, 1)]) else {
            return;
        };
        let store = |(position, &value): (usize, &Node)| {
            let (memory, offset) = (member(*memory, position), offset.clone());
            let access = Access { memory, offset, guard: guard.clone() };
            graph.add(Expr::Store(access, vec![value]), graph.ty(value))
        };
        let roots = self.values.iter().enumerate().map(store).collect();
        stages::emit(kernels, Nest { vars: self.vars.clone(), roots });
    }
}
