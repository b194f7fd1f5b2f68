//! The steps by which an array goes from one sharding to another, and what they cost.
//!
//! What shrinks a shard comes first, and what makes it grow last.

use itertools::{Itertools, izip};

use crate::types::{Axis, Shape, Sharding};

/// The bytes that could have been moved in the time that any collective takes.
pub const LATENCY_BYTES: f64 = 1024.0;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Pads or crops a dimension that no axis cuts.
    Resize {
        dim: usize,
        size: i64,
    },
    /// Keeps the device's own part.
    Slice {
        dim: usize,
        axes: Vec<Axis>,
    },
    Gather {
        dim: usize,
        axes: Vec<Axis>,
    },
    /// The axes pass from one dimension to another.
    Exchange {
        from: usize,
        to: usize,
        axes: Vec<Axis>,
    },
    /// Each device takes the shard of the one that is, along the first of each pair, where it is
    /// along the second.
    Permute(Vec<(Axis, Axis)>),
    /// The shards go from their devices in this order to their places, or with `back` from there.
    Reorder {
        order: Vec<i64>,
        back: bool,
    },
    /// Combines terms, and with a `dim` keeps the device's own part of that.
    Reduce {
        dim: Option<usize>,
        axes: Vec<Axis>,
    },
    /// Makes terms of copies, or with a `dim` of parts of that.
    Unreduce {
        dim: Option<usize>,
        axes: Vec<Axis>,
    },
}

pub struct Plan {
    pub steps: Vec<Step>,
    /// What a device receives, with an allowance for each collective.
    pub bytes: f64,
}

struct Planner {
    plan: Plan,
    now: Sharding,
    shard_bytes: f64,
}

pub fn plan(whole: &Shape, from: &Sharding, to: &Sharding) -> Plan {
    let (plan, shard_bytes) =
        (Plan { steps: Vec::new(), bytes: 0.0 }, from.shard_shape(whole).bytes() as f64);
    let mut planner = Planner { plan, now: from.clone(), shard_bytes };
    if from == to || whole.count() == 0 {
        return planner.plan;
    }
    planner.reorder(&from.order, false);
    // Shards that are padded in different ways meet only in the whole dimension.
    let mut between = to.clone();
    for (axes, old, &size) in izip!(&mut between.dims, &from.dims, whole.dims()) {
        if !old.is_empty() && padded(size, old) != padded(size, axes) {
            axes.clear();
        }
    }
    planner.reach(whole, &between);
    planner.reach(whole, to);
    planner.reorder(&to.order, true);
    planner.plan
}

fn padded(size: i64, axes: &[Axis]) -> i64 {
    (size + Axis::count(axes) - 1) / Axis::count(axes) * Axis::count(axes)
}

impl Planner {
    fn reorder(&mut self, order: &[i64], back: bool) {
        if !order.is_empty() {
            self.take(Step::Reorder { order: order.into(), back });
        }
    }

    fn reach(&mut self, whole: &Shape, to: &Sharding) {
        let sizes = izip!(0.., whole.dims(), self.now.dims.clone(), &to.dims);
        let sizes = sizes
            .map(|(dim, &size, old, new)| (dim, padded(size, &old), padded(size, new)))
            .collect_vec();
        let resize = |&(dim, _, size): &(usize, i64, i64)| Step::Resize { dim, size };
        self.plan.steps.extend(sizes.iter().filter(|it| it.1 < it.2).map(resize));
        while let Some(step) = self.next(to) {
            if matches!(step, Step::Unreduce { .. }) {
                self.now.reduction = to.reduction;
            }
            self.take(step);
        }
        self.plan.steps.extend(sizes.iter().filter(|it| it.1 > it.2).map(resize));
    }

    fn next(&self, to: &Sharding) -> Option<Step> {
        let (now, dims) = (&self.now, 0..to.dims.len());
        let is_kept = |axis: &Axis| to.unreduced.contains(axis) && now.reduction == to.reduction;
        let terms = now.unreduced.iter().copied().filter(|it| !is_kept(it)).collect_vec();
        // The axes that a dimension lacks once it has none too many, and those that it has too many.
        let missing =
            |dim: usize| to.dims[dim].strip_prefix(&now.dims[dim][..]).unwrap_or_default();
        let surplus = |dim: usize| {
            &now.dims[dim]
                [izip!(&now.dims[dim], &to.dims[dim]).take_while(|(a, b)| a == b).count()..]
        };
        let first_missing = |fits: &dyn Fn(&Axis) -> bool| {
            let run = |dim| (dim, missing(dim).iter().copied().take_while(fits).collect_vec());
            dims.clone().map(run).find(|(_, axes)| !axes.is_empty())
        };
        if let Some((dim, axes)) = first_missing(&|axis| axis.is_free_of(now.axes())) {
            return Some(Step::Slice { dim, axes });
        }
        if let Some((dim, axes)) = first_missing(&|axis| terms.contains(axis)) {
            return Some(Step::Reduce { dim: Some(dim), axes });
        }
        if !terms.is_empty() {
            return Some(Step::Reduce { dim: None, axes: terms });
        }
        let exchange = |(from, into): (usize, usize)| {
            let mut ends = (0..surplus(from).len()).map(|start| &surplus(from)[start..]);
            let axes = ends.find(|axes| missing(into).starts_with(axes))?.to_vec();
            Some(Step::Exchange { from, to: into, axes })
        };
        let leaving = dims.clone().filter_map(|dim| Some((dim, *surplus(dim).last()?)));
        let leave = |(dim, axis)| match to.unreduced.contains(&axis) {
            true => Step::Unreduce { dim: Some(dim), axes: vec![axis] },
            false => Step::Gather { dim, axes: vec![axis] },
        };
        let axes =
            to.unreduced.iter().copied().filter(|it| !now.unreduced.contains(it)).collect_vec();
        (permutation(now, to).map(Step::Permute))
            .or_else(|| dims.clone().cartesian_product(dims.clone()).find_map(exchange))
            .or_else(|| {
                leaving.min_by_key(|(_, axis)| to.dims.iter().flatten().contains(axis)).map(leave)
            })
            .or((!axes.is_empty()).then_some(Step::Unreduce { dim: None, axes }))
    }

    fn take(&mut self, step: Step) {
        let Self { now, shard_bytes, plan } = self;
        let shorten = |axes: &mut Vec<Axis>, by: &[Axis]| axes.truncate(axes.len() - by.len());
        let count = |axes: &[Axis]| Axis::count(axes) as f64;
        let (growth, moved) = match &step {
            Step::Slice { dim, axes } => {
                now.dims[*dim].extend(axes);
                (1.0 / count(axes), 0.0)
            }
            Step::Gather { dim, axes } => {
                shorten(&mut now.dims[*dim], axes);
                (count(axes), count(axes) - 1.0)
            }
            Step::Exchange { from, to, axes } => {
                shorten(&mut now.dims[*from], axes);
                now.dims[*to].extend(axes);
                (1.0, 1.0 - 1.0 / count(axes))
            }
            Step::Permute(pairs) => {
                let renamed =
                    |axis: Axis| pairs.iter().find(|it| it.0 == axis).map_or(axis, |it| it.1);
                now.dims.iter_mut().flatten().for_each(|axis| *axis = renamed(*axis));
                (1.0, 1.0)
            }
            Step::Reduce { dim, axes } => {
                now.unreduced.retain(|it| !axes.contains(it));
                dim.inspect(|&dim| now.dims[dim].extend(axes));
                let share = 1.0 - 1.0 / count(axes);
                dim.map_or((1.0, 2.0 * share), |_| (1.0 / count(axes), share))
            }
            Step::Unreduce { dim, axes } => {
                now.unreduced.extend(axes);
                dim.inspect(|&dim| shorten(&mut now.dims[dim], axes));
                (dim.map_or(1.0, |_| count(axes)), 0.0)
            }
            Step::Resize { .. } | Step::Reorder { .. } => (1.0, 1.0),
        };
        plan.bytes += moved * *shard_bytes;
        *shard_bytes *= growth;
        match (plan.steps.last_mut(), step) {
            (Some(Step::Gather { dim, axes }), Step::Gather { dim: same, axes: major })
                if *dim == same =>
            {
                axes.splice(..0, major);
            }
            (_, step) => {
                plan.bytes += if moved > 0.0 { LATENCY_BYTES } else { 0.0 };
                plan.steps.push(step);
            }
        }
    }
}

/// The pairs for [`Step::Permute`], if both shardings have the same shards on other devices.
fn permutation(from: &Sharding, to: &Sharding) -> Option<Vec<(Axis, Axis)>> {
    let sizes = |it: &Sharding| {
        it.dims.iter().map(|axes| axes.iter().map(|it| it.size).collect_vec()).collect_vec()
    };
    let (old, new) = (from.dims.concat(), to.dims.concat());
    let only = |these: &[Axis], others: &[Axis]| {
        these
            .iter()
            .copied()
            .filter(|it| !others.contains(it))
            .sorted_by_key(|it| it.size)
            .collect_vec()
    };
    let (freed, taken) = (only(&old, &new), only(&new, &old));
    let is_possible =
        old != new && sizes(from) == sizes(to) && taken.iter().all(|it| it.is_free_of(from.axes()));
    is_possible.then(|| izip!(old, new).chain(izip!(taken, freed)).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::types::ElementType::F32;

    const X: Axis = Axis { size: 2, stride: 2 };
    const Y: Axis = Axis { size: 2, stride: 1 };

    fn steps(rows: i64, from: [&[Axis]; 3], to: [&[Axis]; 3]) -> Vec<Step> {
        let sharding = |[a, b, terms]: [&[Axis]; 3]| Sharding {
            dims: vec![a.into(), b.into()],
            unreduced: terms.into(),
            ..Sharding::default()
        };
        plan(&Shape::new(F32, [rows, 8]), &sharding(from), &sharding(to)).steps
    }

    #[test]
    fn each_change_takes_its_own_collective() {
        let axes = vec![X, Y];
        assert_eq!(
            steps(8, [&axes, &[], &[]], [&[]; 3]),
            [Step::Gather { dim: 0, axes: axes.clone() }]
        );
        assert_eq!(
            steps(8, [&axes, &[], &[]], [&[], &axes, &[]]),
            [Step::Exchange { from: 0, to: 1, axes: axes.clone() }]
        );
        assert_eq!(
            steps(8, [&[X], &[Y], &[]], [&[Y], &[X], &[]]),
            [Step::Permute(vec![(X, Y), (Y, X)])]
        );
        assert_eq!(
            steps(8, [&[], &[], &axes], [&[Y], &[], &[]]),
            [
                Step::Reduce { dim: Some(0), axes: vec![Y] },
                Step::Reduce { dim: None, axes: vec![X] }
            ]
        );
    }

    #[test]
    fn a_dimension_is_padded_anew_only_when_it_is_whole() {
        let (gather, slice) =
            (Step::Gather { dim: 0, axes: vec![X] }, Step::Slice { dim: 0, axes: vec![X, Y] });
        let [crop, pad] = [5, 8].map(|size| Step::Resize { dim: 0, size });
        assert_eq!(steps(5, [&[X], &[], &[]], [&[X, Y], &[], &[]]), [gather, crop, pad, slice]);
    }
}
