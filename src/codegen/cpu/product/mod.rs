//! The kernel for matrix products, convolutions and sums down columns.
//!
//! All are a fold of `left(m, k) * right(k, n)`, whatever the two factors compute:
//!
//! ```text
//! for each task: a block of n and a block of m
//!   for each block of k
//!     pack right[k block, n block] into panels one tile wide, unless they hold it already
//!     for each tile of m, for each tile of n
//!       sum over the k block in registers: left is broadcast, right is in the lanes
//!   compute the results from the sums
//! ```
//!
//! So whatever feeds `right` is done while packing, and whatever follows is done from the cache.

mod blocking;
mod pairs;
mod prefetch;
mod shape;
mod sums;

use itertools::Itertools;

use self::blocking::Blocking;
use self::prefetch::Prefetch;
use self::shape::Product;
use self::sums::Sums;
use super::evaluate::{Evaluator, Role, Span};
use super::grid::Block;
use super::scratch::Scratch;
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::index::{Index, Var};
use crate::codegen::graph::{Expr, Fold, Memory, Nest, Node, volume};
use crate::types::ElementType::I64;

/// Emits `nest` and gives the number of tasks, if it is a product.
pub fn emit(evaluator: &mut Evaluator, nest: &Nest) -> Option<i64> {
    let product = Product::find(&mut evaluator.graph, evaluator.machine, nest)?;
    let paired = evaluator
        .emitter
        .features()
        .pair_products
        .then(|| pairs::pair_up(&mut evaluator.graph, &product));
    let product = paired.flatten().unwrap_or(product);
    let blocking = Blocking::choose(&evaluator.graph, evaluator.machine, &product);
    let kernel = Kernel::new(evaluator, product, blocking);
    let tasks = &kernel.blocking.tasks;
    let (span, count) = match kernel.blocking.is_parallel {
        true => (evaluator.tasks(), tasks.count()),
        false => (Span::Whole, 1),
    };
    tasks
        .each(evaluator, span, &mut |evaluator, number, task| kernel.task(evaluator, number, task));
    Some(count)
}

struct Kernel {
    product: Product,
    blocking: Blocking,
    /// The fold, reading the panels if there are any.
    fold: Fold,
    panels: Option<Scratch>,
    /// Where the sums wait, unless the results are stored straight from registers.
    sums: Option<Sums>,
    prefetch: Prefetch,
}

impl Kernel {
    fn new(evaluator: &mut Evaluator, product: Product, blocking: Blocking) -> Self {
        let ty = evaluator.graph.ty(product.sum);
        let (bytes, n) = (ty.bytes() as i64, product.n);
        let mut fold = product.fold(&evaluator.graph).clone();
        let panels = blocking.packs.then(|| {
            let k = Index::over(&fold.vars[blocking.depth_var..]);
            let panels = Scratch::new(
                evaluator,
                blocking.depth * blocking.width * bytes,
                k * blocking.lanes + n,
            );
            let packed = evaluator.graph.add(Expr::Load(panels.access.clone()), ty);
            fold.inputs = evaluator.graph.replace(&fold.inputs, product.right, packed);
            panels
        });
        let sums = blocking.keeps_sums.then(|| Sums::new(evaluator, &product, &blocking));
        let prefetch = Prefetch::plan(evaluator, &product, &blocking);
        Self { product, blocking, fold, panels, sums, prefetch }
    }

    fn start<'e>(&self, evaluator: &Evaluator<'e>, block: &Block<'e>, var: Var) -> Lanes<'e> {
        evaluator.limits(block.over(var, Role::Plain)).0
    }

    fn task<'e>(&self, evaluator: &mut Evaluator<'e>, number: Lanes<'e>, task: &Block<'e>) {
        let Self { product, blocking, .. } = self;
        let outer = product.outer().map(|var| task.over(var, Role::Plain)).collect_vec();
        let origin = self.sums.as_ref().map(|sums| {
            let row = product.m.map_or(evaluator.number(0), |m| self.start(evaluator, task, m));
            (sums.origin, -(row * blocking.pitch() + self.start(evaluator, task, product.n)))
        });
        evaluator.each(&outer, &mut |evaluator| {
            evaluator.bind(origin.as_slice(), |evaluator| {
                blocking.depths.each(evaluator, Span::Whole, &mut |evaluator, nth, depths| {
                    self.pack_once(evaluator, number, task, depths);
                    self.multiply(evaluator, task, depths, nth);
                });
                self.finish(evaluator, task);
            });
        });
    }

    /// Runs `body` with the panels' origin bound for the current tile of n.
    fn in_panel<'e, T>(
        &self,
        evaluator: &mut Evaluator<'e>,
        (task, depths): (&Block<'e>, &Block<'e>),
        body: impl FnOnce(&mut Evaluator<'e>) -> T,
    ) -> T {
        let Self { product, blocking, fold, .. } = self;
        let origin = self.panels.as_ref().map(|panels| {
            let first = self.start(evaluator, task, product.n);
            let panel = ((evaluator.binding(product.n) - first).unsigned() / blocking.lanes)
                .signed()
                * blocking.lanes;
            let inner = volume(&fold.vars[blocking.depth_var + 1..]);
            let skipped = self.start(evaluator, depths, fold.vars[blocking.depth_var])
                * (inner * blocking.lanes);
            (panels.origin, panel * (blocking.depth - 1) - first - skipped)
        });
        evaluator.bind(origin.as_slice(), body)
    }

    /// Packs the panels, unless this thread's last task has left the same ones.
    fn pack_once<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        number: Lanes<'e>,
        task: &Block<'e>,
        depths: &Block<'e>,
    ) {
        let Some(panels) = &self.panels else { return };
        if self.blocking.tasks_per_pack == 1 {
            return self.pack(evaluator, panels, task, depths);
        }
        let header = evaluator.base(Memory::Scratch(0));
        let key = number / self.blocking.tasks_per_pack + 1;
        evaluator.when(header.load(I64, 1).ne(key), |evaluator| {
            header.store(key);
            self.pack(evaluator, panels, task, depths);
        });
    }

    fn pack<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        panels: &Scratch,
        task: &Block<'e>,
        depths: &Block<'e>,
    ) {
        let Product { n, right, .. } = self.product;
        let store =
            evaluator.graph.store(panels.access.memory, panels.access.offset.clone(), right);
        let mut tiling = evaluator.machine.tiling(
            &evaluator.graph,
            &[&self.fold.vars[..], &[n]].concat(),
            &[store],
        );
        let last = tiling.len() - 1;
        match tiling[last - 1] {
            // A transposed source is read along its own rows.
            (var, role @ Role::Rows(_))
                if self.blocking.depths.cuts_at_multiples(var, role.step()) =>
            {
                tiling.swap(last - 1, last);
            }
            (var, _) => {
                tiling[last - 1] = (var, Role::Plain);
                tiling[last] = (n, Role::Lanes(self.blocking.lanes as usize));
            }
        }
        let over =
            |&(var, role): &(Var, Role)| if var == n { task } else { depths }.over(var, role);
        evaluator.each(&tiling.iter().map(over).collect_vec(), &mut |evaluator| {
            self.in_panel(evaluator, (task, depths), |evaluator| evaluator.write(&[store]));
        });
    }

    /// Sums the `nth` block of k for each tile of the task.
    fn multiply<'e>(
        &self,
        evaluator: &mut Evaluator<'e>,
        task: &Block<'e>,
        depths: &Block<'e>,
        nth: Lanes<'e>,
    ) {
        let Self { product, blocking, fold, .. } = self;
        let rows = product.m.map(|m| task.over(m, Role::Rows(blocking.rows as usize)));
        let columns = task.over(product.n, Role::Lanes(blocking.lanes as usize));
        let step = |&var: &Var| (depths.over(var, Role::Plain), blocking.depths.length(var));
        let steps = fold.vars.iter().map(step).collect_vec();
        let ty = evaluator.graph.ty(product.sum);
        let is_partial = blocking.depths.count() > 1;
        let identity = fold.combiner.identity(evaluator.emitter, &[ty]).filter(|_| is_partial);

        evaluator.each(&rows.into_iter().chain([columns]).collect_vec(), &mut |evaluator| {
            let rows = 0..evaluator.rows(product.m.as_slice());
            let lanes = evaluator.lane_count(&[product.n]);
            let start = |row| {
                let initial = evaluator.value(fold.initial[0], row);
                let later = |one: &Vec<_>| Element::select(nth.eq(0), initial, one[0]);
                identity.as_ref().map_or(initial, later).splat(lanes)
            };
            let start = rows.map(start).collect();
            let first_k = self.start(evaluator, depths, fold.vars[blocking.depth_var]);
            let ahead = self.prefetch.binding(evaluator, (product, blocking), first_k);
            let totals = evaluator.bind(ahead.as_slice(), |evaluator| {
                let sum = |evaluator: &mut Evaluator<'e>| {
                    evaluator.accumulate(fold, &steps, start, &self.prefetch.loads)
                };
                self.in_panel(evaluator, (task, depths), sum)
            });
            let Some(sums) = &self.sums else {
                totals
                    .into_iter()
                    .enumerate()
                    .for_each(|(row, total)| evaluator.remember(product.sum, row, total));
                return evaluator.write(&product.roots);
            };
            for (row, total) in totals.into_iter().enumerate() {
                sums.add(evaluator, nth, row, total);
            }
        });
        if let Some(sums) = &self.sums {
            let rows = product.m.map(|m| task.over(m, Role::Plain));
            sums.carry(evaluator, nth, &rows.into_iter().chain([columns]).collect_vec());
        }
    }

    /// Computes the task's results from its sums.
    fn finish<'e>(&self, evaluator: &mut Evaluator<'e>, task: &Block<'e>) {
        let Some(sums) = &self.sums else { return };
        let Product { sum, n, m, ref roots, is_transposed, .. } = self.product;
        let graph = &mut evaluator.graph;
        let kept = graph.add(Expr::Load(sums.complete().clone()), graph.ty(sum));
        let roots: Vec<Node> = graph.replace(roots, sum, kept);
        let mut vars = m.into_iter().chain([n]).collect_vec();
        if is_transposed {
            vars.reverse();
        }
        let fit = |(var, role)| task.over(var, self.blocking.tasks.fit(var, role));
        let loops =
            evaluator.machine.tiling(graph, &vars, &roots).into_iter().map(fit).collect_vec();
        evaluator.each(&loops, &mut |evaluator| evaluator.write(&roots));
    }
}
