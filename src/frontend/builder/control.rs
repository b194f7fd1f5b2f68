//! Control flow, and other ops whose regions work on whole values.

use super::attributes::dictionary;
use super::emit::types_of;
use super::{Builder, Value, Values};
use crate::artifact::Attributes;
use crate::ir::ops::{Composite, OpKind};
use crate::ir::{Attr, Block, Cursor, Location};
use crate::types::invalid;

/// Control flow. Each closure is called once, to build its region, and may use values from outside.
impl Builder {
    /// Repeats `body` on the state while `condition` gives true, and gives the last state.
    ///
    /// ```
    /// # use hloom::builder::*;
    /// let builder = Builder::new("factorial");
    /// let start = [builder.scalar(1), builder.scalar(1)];
    /// let [_, product] = builder.while_loop(start, |[i, _]| i.le(5), |[i, p]| [i + 1, p * i]);
    /// builder.build(product)?;
    /// # Ok::<(), hloom::Error>(())
    /// ```
    #[track_caller]
    pub fn while_loop<'b, S: Values<'b>>(
        &'b self,
        initial: S,
        condition: impl FnOnce(S) -> Value<'b>,
        body: impl FnOnce(S) -> S,
    ) -> S {
        let (trees, leaves) = self.flatten(&initial.into_list());
        let (condition, _) = self.region(&trees, |state| vec![condition(S::from_list(state))]);
        let (body, _) = self.region(&trees, |state| body(S::from_list(state)).into_list());
        S::from_list(
            self.assemble(&trees, &self.emit(OpKind::While, &leaves, &[], &[condition, body])),
        )
    }

    /// What one of two branches gives, as the scalar `predicate` chooses. Only that one runs.
    #[track_caller]
    pub fn if_else<'b, S: Values<'b>>(
        &'b self,
        predicate: Value<'b>,
        on_true: impl FnOnce() -> S,
        on_false: impl FnOnce() -> S,
    ) -> S {
        let (on_true, trees) = self.region(&[], |_| on_true().into_list());
        let (on_false, _) = self.region(&[], |_| on_false().into_list());
        let leaves = self.emit(OpKind::If, &self.handles(&[predicate]), &[], &[on_true, on_false]);
        S::from_list(self.assemble(&trees, &leaves))
    }

    /// What one of `count` branches gives, which `branch` builds from their numbers. The `i32`
    /// scalar `index` chooses; one that is out of range chooses the last.
    #[track_caller]
    pub fn case<'b, S: Values<'b>>(
        &'b self,
        index: Value<'b>,
        count: usize,
        mut branch: impl FnMut(usize) -> S,
    ) -> S {
        if count == 0 {
            self.fail(invalid!("`stablehlo.case`: it must have at least one branch"));
        }
        let (first, trees) = self.region(&[], |_| branch(0).into_list());
        let mut branches = vec![first];
        for number in 1..count {
            branches.push(self.region(&[], |_| branch(number).into_list()).0);
        }
        S::from_list(
            self.assemble(
                &trees,
                &self.emit(OpKind::Case, &self.handles(&[index]), &[], &branches),
            ),
        )
    }

    /// The same values, across which the compiler moves and merges nothing.
    #[track_caller]
    pub fn optimization_barrier<'b, S: Values<'b>>(&'b self, values: S) -> S {
        let (trees, leaves) = self.flatten(&values.into_list());
        S::from_list(
            self.assemble(&trees, &self.emit(OpKind::OptimizationBarrier, &leaves, &[], &[])),
        )
    }

    /// An op with a name such as `my_library.gelu`, which means what `decomposition` builds from
    /// `operands`. The decomposition is a function of its own, and can use no other value.
    #[track_caller]
    pub fn composite<'b, S: Values<'b>, R: Values<'b>>(
        &'b self,
        name: &str,
        attributes: &Attributes,
        operands: S,
        decomposition: impl FnOnce(S) -> R,
    ) -> R {
        let (takes, leaves) = self.flatten(&operands.into_list());
        let (symbol, outside) = {
            let mut state = self.state.borrow_mut();
            state.function_count += 1;
            (format!("{name}.{}", state.function_count), std::mem::take(&mut state.open))
        };
        let location = Location::caller(self.program.context());
        let body = Block::new(&types_of(&leaves), location);
        let function = Cursor::at_end(self.module.region(0), location).function(&symbol, body);
        function.set_attribute("sym_visibility", Attr::string(function.context(), "private"));
        self.state.borrow_mut().open.push(body);
        let arguments = S::from_list(self.assemble(&takes, &body.arguments()));
        let (gives, results) = self.flatten(&decomposition(arguments).into_list());
        self.cursor().end_function(&results);
        self.state.borrow_mut().open = outside;

        let attributes = Some(dictionary(self, attributes));
        let kind = OpKind::Composite(Composite {
            name: name.into(),
            decomposition: symbol,
            attributes,
            version: 0,
        });
        R::from_list(self.assemble(&gives, &self.emit(kind, &leaves, &types_of(&results), &[])))
    }

    /// Starts the one collective op or slice that `op` builds from `operands`. The result is a
    /// future, for [`Self::async_done`].
    #[track_caller]
    pub fn async_start<'b, S: Values<'b>>(
        &'b self,
        operands: S,
        op: impl FnOnce(S) -> Value<'b>,
    ) -> Value<'b> {
        let (trees, leaves) = self.flatten(&operands.into_list());
        let (body, _) = self.region(&trees, |arguments| vec![op(S::from_list(arguments))]);
        self.results(self.emit(OpKind::AsyncStart, &leaves, &[], &[body]), 1)[0]
    }

    /// Waits for the result of [`Self::async_start`].
    #[track_caller]
    pub fn async_done<'b>(&'b self, future: Value<'b>) -> Value<'b> {
        self.one(OpKind::AsyncDone, &[future], &[])
    }
}
