//! Makes the operands of each op agree on how its factors are cut, by the cheapest change.
//!
//! An array is resharded only when an op needs that, and once for all such ops: in the block that
//! defines it, so not on each trip of a loop. An op with no rule gets whole operands.
//!
//! Invariant: afterwards the shardings of an op's results are those that it gives by itself.

use itertools::{Itertools, chain, iproduct, izip};
use rustc_hash::FxHashMap;

use super::analysis::factors::{self, Assignment, Kind, Linearity, Rule, dims};
use super::analysis::reshard::{self, LATENCY_BYTES};
use super::analysis::shardings::{self, rank};
use super::analysis::storage::host_ops;
use crate::ir::ops::{Manual, OpKind};
use crate::ir::{Cursor, Entry, Op, Opcode, Value};
use crate::types::{Axis, Reduction, Result, Sharding};

/// The steps of an op, such as the multiplications of a product, that take as long as moving a byte.
const STEPS_PER_BYTE: f64 = 32.0;

pub fn run(module: Op) -> Result<()> {
    if !shardings::is_sharded(module) {
        return Ok(());
    }
    let entry = Entry::of(module)?;
    let ops = host_ops(entry.function);
    let (wanted, [_, results]) = (shardings::all(entry, &ops)?, shardings::of_entry(entry)?);
    let mut inserter = Inserter { wanted, results, versions: FxHashMap::default() };
    ops.into_iter().try_for_each(|op| inserter.visit(op).map_err(|error| op.blame(error)))
}

struct Inserter {
    /// What propagation has found, for each value and for the function's results.
    wanted: FxHashMap<Value, Sharding>,
    results: Vec<Sharding>,
    /// The forms that a value has so far, if it has others than the wanted one.
    versions: FxHashMap<Value, Vec<(Sharding, Value)>>,
}

/// The shardings in which an op takes its operands and gives its results.
struct Choice {
    operands: Vec<Sharding>,
    results: Vec<Sharding>,
}

impl Inserter {
    fn visit(&mut self, op: Op) -> Result<()> {
        let whole = |values: Vec<Value>| {
            values.into_iter().map(|it| Sharding::replicated(rank(it))).collect()
        };
        let wanted = |op: Op| op.results().iter().map(|it| self.wanted[it].clone()).collect_vec();
        let mut choice = Choice { operands: whole(op.operands()), results: whole(op.results()) };
        let kind = OpKind::of(op)?;
        match &kind {
            OpKind::Shard(_) | OpKind::While => {
                choice = Choice { operands: wanted(op), results: wanted(op) }
            }
            OpKind::Case => choice.results = wanted(op),
            OpKind::Return => {
                let parent = op.parent().expect("a region has an op");
                if !parent.is(Opcode::While) || op.block() == Some(parent.region(1)) {
                    choice.operands = wanted(parent);
                }
            }
            _ if op.is(Opcode::Return) && self.results.len() == op.operand_count() => {
                choice.operands = self.results.clone()
            }
            OpKind::ToLocal(manual) => {
                let [own, global] = crossing(manual, op.result(0), &self.wanted[&op.result(0)])?;
                choice = Choice { operands: vec![global], results: vec![own] };
            }
            OpKind::ToGlobal(manual) => {
                let [own, global] = crossing(manual, op.operand(0), &self.wanted[&op.operand(0)])?;
                choice = Choice { operands: vec![own], results: vec![global] };
            }
            _ => factors::rules(op, &kind)?
                .iter()
                .for_each(|rule| self.choose(op, &kind, rule, &mut choice)),
        }
        for (position, sharding) in choice.operands.iter().enumerate() {
            op.set_operand(position, self.version(op.operand(position), sharding, op));
        }
        shardings::set_of_results(op, &choice.results);
        for (result, given) in izip!(op.results(), choice.results) {
            let wanted = self.wanted[&result].clone();
            let has_terms = given.unreduced.iter().any(|it| !wanted.unreduced.contains(it));
            self.versions.insert(result, vec![(given, result)]);
            // Terms are as large as their sum, or larger, so they go at once.
            if let Some(next) = op.next().filter(|_| has_terms && !result.is_unused()) {
                self.reshard(result, &wanted, Cursor::before(next).located(op.location()));
                self.versions.get_mut(&result).expect("it has been added").remove(0);
            }
        }
        Ok(())
    }

    fn forms(&self, value: Value) -> Vec<(Sharding, Value)> {
        self.versions
            .get(&value)
            .cloned()
            .unwrap_or_else(|| vec![(self.wanted[&value].clone(), value)])
    }

    /// The form of `value` from which `sharding` is reached most cheaply, and the price.
    fn nearest(&self, value: Value, sharding: &Sharding) -> ((Sharding, Value), f64) {
        let price = |form: &Sharding| match value.ty().shape() {
            Some(shape) if form != sharding => reshard::plan(&shape, form, sharding).bytes + 1.0,
            _ => 0.0,
        };
        let priced = self.forms(value).into_iter().map(|form| (price(&form.0), form));
        priced
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(price, form)| (form, price))
            .expect("it has a form")
    }

    fn version(&mut self, value: Value, sharding: &Sharding, user: Op) -> Value {
        let around = value
            .block()
            .and_then(|block| user.ancestor_in(block))
            .expect("a value comes before its user");
        self.reshard(value, sharding, Cursor::before(around).located(user.location()))
    }

    fn reshard(&mut self, value: Value, sharding: &Sharding, cursor: Cursor) -> Value {
        let ((form, source), _) = self.nearest(value, sharding);
        if form == *sharding {
            return source;
        }
        let op = cursor.op_typed(OpKind::Reshard, &[source], &[source.ty()], &[]);
        shardings::set_of_results(op, std::slice::from_ref(sharding));
        let forms = chain(self.forms(value), [(sharding.clone(), op.result(0))]).collect();
        self.versions.insert(value, forms);
        op.result(0)
    }

    /// Fills in `choice` for the arrays of one rule, from the few ways that those suggest.
    fn choose(&self, op: Op, kind: &OpKind, rule: &Rule, choice: &mut Choice) {
        let results = rule
            .results
            .iter()
            .map(|(at, layout)| rule.project(layout, &self.wanted[&op.result(*at)]));
        let operands = rule.operands.iter().flat_map(|(at, layout)| {
            let forms = self.forms(op.operand(*at)).into_iter().map(|it| it.0);
            forms.map(|sharding| rule.project(layout, &sharding)).collect_vec()
        });
        let suggested = results.chain(operands).unique().collect_vec();
        let (terms, reduction) = self.kept_terms(op, kind);
        let kept = terms.iter().flatten().copied().unique().collect_vec();
        let candidates = iproduct!(&suggested, [&suggested[..], &[]], [true, false]).map(
            |(first, rest, sums)| {
                let may_sum = |own| sums && (kept.is_empty() || own == reduction);
                assign(rule, chain([first], rest), &kept, may_sum)
            },
        );
        let ways = candidates.unique().map(|assignment| {
            let with_terms = |layout, unreduced, reduction| {
                Sharding { unreduced, reduction, ..Rule::sharding(layout, &assignment) }
                    .normalized()
            };
            let sums =
                izip!(&rule.factors, &assignment).filter_map(|(factor, axes)| match factor.kind {
                    Kind::Summed(reduction) if !axes.is_empty() => Some((reduction, axes)),
                    _ => None,
                });
            let (own, axes) = sums.fold((reduction, kept.clone()), |(_, all), (own, axes)| {
                (own, [&all[..], axes].concat())
            });
            let way = Choice {
                operands: rule
                    .operands
                    .iter()
                    .map(|(at, it)| with_terms(it, terms[*at].clone(), reduction))
                    .collect(),
                results: rule
                    .results
                    .iter()
                    .map(|(_, it)| with_terms(it, axes.clone(), own))
                    .collect(),
            };
            (assignment, way)
        });
        let mut ways = ways.collect_vec();
        let price = |(assignment, way): &(Assignment, Choice)| {
            let taking = izip!(&rule.operands, &way.operands)
                .map(|((at, _), it)| self.nearest(op.operand(*at), it).1);
            let giving = izip!(&rule.results, &way.results).filter_map(|((at, _), given)| {
                Some(
                    reshard::plan(
                        &op.result(*at).ty().shape()?,
                        given,
                        &self.wanted[&op.result(*at)],
                    )
                    .bytes,
                )
            });
            taking.chain(giving).sum::<f64>() + own_price(kind, rule, assignment)
        };
        let prices = ways.iter().map(|way| if ways.len() > 1 { price(way) } else { 0.0 });
        let Some(best) = prices.position_min_by(f64::total_cmp) else { return };
        let (_, best) = ways.swap_remove(best);
        izip!(&rule.operands, best.operands).for_each(|(&(at, _), it)| choice.operands[at] = it);
        izip!(&rule.results, best.results).for_each(|(&(at, _), it)| choice.results[at] = it);
    }

    /// The axes along which each operand stays in terms, since the op is linear and they are wanted.
    fn kept_terms(&self, op: Op, kind: &OpKind) -> (Vec<Vec<Axis>>, Reduction) {
        let mut terms = vec![Vec::new(); op.operand_count()];
        let Some(wanted) =
            op.results().first().map(|it| &self.wanted[it]).filter(|it| !it.unreduced.is_empty())
        else {
            return (terms, Reduction::Sum);
        };
        let linearity = factors::linearity(op, kind, wanted.reduction);
        for axis in &wanted.unreduced {
            let has_terms = |&&at: &&usize| {
                let forms = self.forms(op.operand(at));
                forms
                    .iter()
                    .any(|(it, _)| it.unreduced.contains(axis) && it.reduction == wanted.reduction)
            };
            let operands = match &linearity {
                Some(Linearity::Jointly(all)) if all.iter().any(|it| has_terms(&it)) => {
                    all.iter().collect()
                }
                Some(Linearity::Separately(each)) => Vec::from_iter(each.iter().find(has_terms)),
                _ => Vec::new(),
            };
            operands.into_iter().for_each(|&at| terms[at].push(*axis));
        }
        (terms, wanted.reduction)
    }
}

/// Cuts each factor as the first of `suggested` that can, by axes that are not `taken`.
fn assign<'a>(
    rule: &Rule,
    suggested: impl Iterator<Item = &'a Assignment>,
    taken: &[Axis],
    may_sum: impl Fn(Reduction) -> bool,
) -> Assignment {
    let mut assignment = vec![Vec::new(); rule.factors.len()];
    for (factor, axes) in suggested.flat_map(|it| it.iter().enumerate()) {
        let Some(more) = axes.strip_prefix(&assignment[factor][..]) else { continue };
        if matches!(rule.factors[factor].kind, Kind::Summed(reduction) if !may_sum(reduction)) {
            continue;
        }
        let free = more
            .iter()
            .take_while(|axis| axis.is_free_of(assignment.iter().flatten().chain(taken)));
        let mut lengths = assignment[factor].len() + 1..=assignment[factor].len() + free.count();
        if let Some(length) =
            lengths.rfind(|&it| rule.admits(&assignment, factor, Axis::count(&axes[..it])))
        {
            assignment[factor] = axes[..length].to_vec();
        }
    }
    assignment
}

/// The price of an op's own work on one device. What only moves data is fused into its users.
fn own_price(kind: &OpKind, rule: &Rule, assignment: &Assignment) -> f64 {
    let cut = izip!(&rule.factors, assignment);
    let exchanges = cut
        .clone()
        .filter(|(it, axes)| matches!(it.kind, Kind::Shifted | Kind::Folded) && !axes.is_empty());
    let steps = match kind {
        OpKind::Slice(_) | OpKind::Pad(_) | OpKind::Reverse { .. } | OpKind::Concatenate { .. } => {
            0.0
        }
        _ => cut
            .map(|(factor, axes)| (factor.size as f64 / Axis::count(axes) as f64).ceil())
            .product(),
    };
    exchanges.count() as f64 * LATENCY_BYTES + steps / STEPS_PER_BYTE
}

/// The sharding of a device's `own` array, as near to `wanted` as leaves no padding between the
/// parts, and that of the array of which it is a part.
fn crossing(manual: &Manual, own: Value, wanted: &Sharding) -> Result<[Sharding; 2]> {
    let (mut global, mut local): (Sharding, _) =
        (shardings::read(manual.sharding)?, wanted.clone());
    for (major, axes, size) in izip!(&mut global.dims, &mut local.dims, dims(own)) {
        while !major.is_empty() && size % Axis::count(axes) != 0 {
            axes.pop();
        }
        major.extend(&*axes);
    }
    if global.unreduced.is_empty() {
        global.reduction = local.reduction;
    } else if global.reduction != local.reduction {
        local.unreduced.clear();
    }
    global.unreduced.extend(&local.unreduced);
    local.order.clear();
    Ok([local.normalized(), global.normalized()])
}
