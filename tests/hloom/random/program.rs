//! Whole random programs: their steps, loops, branches, results and donations.

use std::fmt;

use hloom::ElementType::*;
use itertools::Itertools;
use proptest::prelude::*;

use super::claims::Claim;
use super::dice::Dice;
use super::writer::{Input, Value, Writer, limit};

pub struct Program {
    /// The text as it is, and with some arguments offered for donation.
    pub text: String,
    pub donating: String,
    /// The text with further results, which the claims refer to.
    pub reference: String,
    pub inputs: Vec<Input>,
    pub values: Vec<Value>,
    /// One for each result.
    pub claims: Vec<Claim>,
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.donating)
    }
}

/// Each step has a seed of its own, so shrinking can drop one and leave the others much as they are.
pub fn programs() -> impl Strategy<Value = Program> {
    let budget = prop::sample::select(&[40, 40, 600, 600, 600, 8000, 8000, 150_000][..]);
    let steps = prop::collection::vec(any::<u64>().no_shrink(), 1..14);
    (budget, steps).prop_map(|(budget, steps)| Writer::new(budget, steps).finish())
}

impl Writer {
    fn finish(mut self) -> Program {
        self.block(usize::MAX);
        // What nothing uses is a result, and so is some of the rest.
        let mut results = self.pool.clone();
        results.retain(|value| self.is_unused(value) || self.dice.one_in(8));
        if results.is_empty() {
            results.push(self.any());
        }
        let claim = |result: &Value| match self.inexact.contains(&result.name) {
            true => Claim::Nothing,
            false => Claim::SameBits,
        };
        let claims = results.iter().map(claim).chain(self.claimed.iter().map(|it| it.claim));
        let claims = claims.collect();
        results.extend(self.claimed.iter().map(|it| it.value.clone()));
        let references = self.claimed.iter().flat_map(|it| it.references.clone());
        let with_references = results.iter().cloned().chain(references).collect_vec();

        let mut unaliased = results.iter().enumerate().collect_vec();
        let offers = self.arguments.iter().map(|(argument, _)| {
            let heirs = unaliased.iter().positions(|it| it.1.has_type_of(argument)).collect_vec();
            match self.dice.below(4) {
                0 => " {jax.buffer_donor = true}".into(),
                1 | 2 if !heirs.is_empty() => {
                    let (result, _) = unaliased.remove(self.dice.pick(&heirs));
                    format!(" {{tf.aliasing_output = {result} : i32}}")
                }
                _ => String::new(),
            }
        });
        let offers = offers.collect_vec();

        let text = |results: &[Value], offers: &[String]| {
            let types = results.iter().map(Value::ty).join(", ");
            let names = results.iter().map(|result| &result.name).join(", ");
            let arguments = self.arguments.iter().zip(offers);
            let arguments =
                arguments.map(|((it, _), offer)| format!("{}: {}{offer}", it.name, it.ty()));
            let (arguments, body) = (arguments.format(", "), &self.text);
            format!(
                "func.func @main({arguments}) -> ({types}) {{\n{body}  return {names} : {types}\n}}\n"
            )
        };
        let no_offers = vec![String::new(); offers.len()];
        Program {
            text: text(&results, &no_offers),
            donating: text(&results, &offers),
            reference: text(&with_references, &no_offers),
            claims,
            values: self.arguments.iter().map(|(it, _)| it).chain(&self.named).cloned().collect(),
            inputs: self.arguments.iter().map(|(_, input)| input.clone()).collect(),
        }
    }

    fn is_unused(&self, value: &Value) -> bool {
        let follows = |(at, name): (usize, &str)| self.text[at + name.len()..].chars().next();
        let mentions = self.text.match_indices(&value.name).filter_map(follows);
        !value.name.starts_with("%arg")
            && mentions.filter(|next| !next.is_ascii_digit()).count() == 1
    }

    fn block(&mut self, steps: usize) {
        for _ in 0..steps {
            let Some(seed) = self.steps.next() else { return };
            self.dice = Dice::new(seed);
            let values = self.step();
            self.pool.extend(values);
        }
    }

    fn step(&mut self) -> Vec<Value> {
        vec![match self.dice.below(if self.depth < 3 { 45 } else { 41 }) {
            0..8 => self.any_elementwise(),
            8 => self.any_row_sums(),
            9 | 10 => self.any_convert(),
            11 => self.any_broadcast(),
            12 | 13 => self.any_transpose(),
            14 | 15 => self.any_reshape(),
            16 => self.any_slice(),
            17 => self.any_pad(),
            18 => self.any_reverse(),
            19 => self.any_concatenate(),
            20 => self.any_dynamic_slice(),
            21 | 22 => self.any_update(),
            23 => self.any_gather(),
            24 => self.any_scatter(),
            25..29 => self.any_reduce(),
            29 => return self.any_argmax(),
            30 | 31 => self.any_reduce_window(),
            32..35 => self.any_dot(),
            35 | 36 => self.any_convolution(),
            37 if self.dice.one_in(3) => return self.any_top_k(),
            37 => return self.any_sort(),
            38..41 => self.any_maximum(),
            41 => return self.any_case(),
            _ => return self.any_while(),
        }]
    }

    /// Some values, several of one type as a rule, with room to grow a little.
    fn state(&mut self) -> Vec<Value> {
        let mut state = vec![self.any()];
        for _ in 0..self.dice.below(4) {
            let first = state[0].clone();
            let likes_first = !self.dice.one_in(3);
            state.push(if likes_first { self.like(&first) } else { self.any() });
        }
        if state[0].rank() > 0 && self.dice.one_in(4) {
            state[0] = self.splat(&state[0], 0);
        }
        let roomy = |it: &Value| it.with_bound(it.bound.max(1000.0).min(limit(it.element)));
        state.iter().map(roomy).collect()
    }

    /// Writes some steps, and gives values that can take the places of `state`.
    fn successors(&mut self, state: &[Value]) -> Vec<Value> {
        self.pool.extend_from_slice(state);
        let steps = self.dice.below(4);
        self.block(steps);
        let successor = |old: &Value| {
            let alike = self.pool.iter().filter(|it| it.has_type_of(old)).cloned().collect_vec();
            let source = match self.dice.below(3) {
                0 => old.clone(),
                1 => self.dice.pick(&alike),
                _ => alike[alike.len() - 1].clone(),
            };
            let new = match self.dice.below(if old.rank() == 0 { 4 } else { 8 }) {
                0 | 1 => source,
                2 | 3 => self.elementwise(&source),
                4 => self.update(&source),
                5 if self.dice.one_in(2) => self.scatter(&source),
                5 => self.add_scattered(&source),
                _ => {
                    let shifts =
                        source.dims.iter().map(|&size| self.dice.between(-1, 1) * size.min(1));
                    let low = shifts.collect_vec();
                    let high = low.iter().map(|low| -low).collect_vec();
                    let shifted = self.pad(&source, &low, &high, &vec![0; low.len()]);
                    self.elementwise(&shifted)
                }
            };
            self.tame(&new, old.bound)
        };
        state.iter().map(successor).collect()
    }

    fn any_while(&mut self) -> Vec<Value> {
        let mut state = self.state();
        state.insert(0, self.scalar(I32, 0));
        let trips = match self.dice.pick(&[None, None, Some(0), Some(1), Some(2), Some(3), Some(4)])
        {
            Some(trips) => self.scalar(I32, trips),
            None => self.argument(I32, &[], 0, 5),
        };
        let (condition, _) =
            self.region(&state, |writer, it| vec![writer.compare("LT", &it[0], &trips)]);
        let (body, _) = self.region(&state, |writer, state| {
            let one = writer.scalar(I32, 1);
            let counter = writer.binary("add", &state[0], &one);
            writer.pool.push(state[0].clone());
            [vec![counter], writer.successors(&state[1..])].concat()
        });
        self.ops("while", &state.iter().collect_vec(), &[condition, body], "", &state).split_off(1)
    }

    fn any_case(&mut self) -> Vec<Value> {
        let (state, count) = (self.state(), self.dice.between(1, 3));
        let index = self.indices(I32, &[], count - 1);
        let branches =
            (0..count).map(|_| self.region(&[], |writer, _| writer.successors(&state)).0);
        let branches = branches.collect_vec();
        self.ops("case", &[&index], &branches, "", &state)
    }
}
