//! Control flow whose condition differs from lane to lane.
//!
//! All lanes go through the code that any of them needs, and each keeps only its own result.

use super::Lanes;
use crate::ir::{Block, Value};

impl<'e> Lanes<'e> {
    /// `usual`, but for what `rare` gives in the lanes where the boolean `self` is true.
    /// The code of `rare` runs only if there is such a lane.
    pub fn rarely<const N: usize>(
        self,
        usual: [Self; N],
        rare: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let usual = usual.map(|value| value.splat(value.lanes.max(self.lanes)));
        let taken = self.region([], "scf.yield", |[]| {
            rare().iter().zip(usual).map(|(&rare, usual)| self.select(rare, usual).value).collect()
        });
        let skipped = self.region([], "scf.yield", |[]| values(&usual));
        self.structured("scf.if", &[self.any().value], usual, [taken, skipped])
    }

    /// Runs `body` only if the boolean `self` is true in some lane.
    pub fn when(self, body: impl FnOnce()) {
        self.rarely([], || {
            body();
            []
        });
    }

    /// Applies `step` to `state` until `goes_on` is false in all lanes. A step must leave alone
    /// the results of the lanes that have finished.
    pub fn repeat<const N: usize>(
        state: [Self; N],
        goes_on: impl FnOnce([Self; N]) -> Self,
        step: impl FnOnce([Self; N]) -> [Self; N],
    ) -> [Self; N] {
        let anchor = state[0];
        let test = anchor.region(state, "scf.condition", |state| {
            [vec![goes_on(state).any().value], values(&state)].concat()
        });
        let body = anchor.region(state, "scf.yield", |state| values(&step(state)));
        anchor.structured("scf.while", &values(&state), state, [test, body])
    }

    /// A block that takes values like `arguments`, and ends with what `body` gives.
    fn region<const N: usize>(
        self,
        arguments: [Self; N],
        terminator: &str,
        body: impl FnOnce([Self; N]) -> Vec<Value>,
    ) -> Block {
        let emitter = self.emitter;
        let block = Block::new(&arguments.map(|like| like.value.ty()), emitter.cursor().location());
        emitter.within(block, || {
            let results =
                body(std::array::from_fn(|at| arguments[at].with_value(block.argument(at))));
            emitter.cursor().create(terminator, &results, &[], &[], &[]);
        });
        block
    }

    fn structured<const N: usize>(
        self,
        name: &str,
        operands: &[Value],
        results: [Self; N],
        regions: [Block; 2],
    ) -> [Self; N] {
        let types = results.map(|like| like.value.ty());
        let op = self.emitter.cursor().create(name, operands, &types, &[], &regions);
        std::array::from_fn(|at| results[at].with_value(op.result(at)))
    }
}

fn values(lanes: &[Lanes]) -> Vec<Value> {
    lanes.iter().map(|lanes| lanes.value).collect()
}
