//! Loops and branches, and the scopes that they open.

use itertools::{Itertools, izip};

use super::{Evaluator, Processor, Role, Scope};
use crate::codegen::element::Element;
use crate::codegen::emit::Lanes;
use crate::codegen::graph::Guard;
use crate::codegen::graph::index::Var;
use crate::ir::{Block, Value};

/// The values of a variable that a loop covers.
#[derive(Clone, Copy)]
pub enum Span<'e> {
    Whole,
    At(Lanes<'e>),
    /// From a multiple of the loop's step, up to another or to the variable's extent.
    Part(Lanes<'e>, Lanes<'e>),
}

#[derive(Clone, Copy)]
pub struct Loop<'e> {
    pub var: Var,
    pub span: Span<'e>,
    pub role: Role,
}

impl Loop<'_> {
    pub fn whole(var: Var, role: Role) -> Self {
        Self { var, span: Span::Whole, role }
    }
}

/// What a loop hands from each iteration to the next.
type Carried<'e> = Vec<Element<'e>>;

/// The machine values of `elements`. Padding that is not carried is never computed.
pub(super) fn flatten<'e>(elements: &[Element<'e>]) -> Vec<Lanes<'e>> {
    elements
        .iter()
        .flat_map(|element| element.parts())
        .flat_map(|it| it.in_transit().pieces())
        .collect()
}

/// Elements like `models`, which were flattened to `pieces`, that are made of `values`.
pub(super) fn regroup<'e>(
    models: &[Element<'e>],
    pieces: &[Lanes<'e>],
    values: &[Value],
) -> Carried<'e> {
    let mut pieces = izip!(pieces, values).map(|(piece, &value)| piece.with_value(value));
    let mut next = |model: Lanes<'e>| {
        let mut part = pieces.next().expect("a value for each part");
        while part.lanes() < model.lanes() {
            part = part.concat(pieces.next().expect("a value for each piece"));
        }
        model.with_value(part.arrived(model.ty()).value())
    };
    models.iter().map(|model| model.map_parts(&mut next)).collect()
}

fn values(lanes: &[Lanes]) -> Vec<Value> {
    lanes.iter().map(|lanes| lanes.value()).collect()
}

impl<'e, M: Processor<'e>> Evaluator<'e, M> {
    /// Runs `body` with the variables at these values.
    pub fn bind<T>(
        &mut self,
        bindings: &[(Var, Lanes<'e>)],
        body: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let (block, outer) = (self.emitter.cursor().block(), self.scope());
        self.open(Scope::new(block, bindings.to_vec(), outer.rows, outer.lanes), body)
    }

    /// Gives `var` this value for the rest of the innermost scope.
    pub fn assume(&mut self, var: Var, value: Lanes<'e>) {
        self.scope_mut().bindings.push((var, value));
    }

    /// Puts all values of `var` in the lanes for the rest of the innermost scope.
    pub fn assume_lanes(&mut self, var: Var) {
        self.assume(var, self.number(0));
        self.scope_mut().lanes = Some((var, var.extent as usize));
    }

    fn open<T>(&mut self, scope: Scope<'e>, body: impl FnOnce(&mut Self) -> T) -> T {
        let block = scope.block;
        self.scopes.push(scope);
        let result = self.emitter.within(block, || body(self));
        self.scopes.pop();
        result
    }

    /// A block that `body` fills, and that yields what it gives.
    pub(super) fn block(
        &mut self,
        arguments: &[Value],
        body: impl FnOnce(&mut Self, Block) -> Carried<'e>,
    ) -> Block {
        let types = arguments.iter().map(|argument| argument.ty()).collect_vec();
        let block = Block::new(&types, self.emitter.cursor().location());
        self.open(Scope::new(block, Vec::new(), self.scope().rows, self.scope().lanes), |this| {
            let yielded = values(&flatten(&body(this, block)));
            this.emitter.cursor().create("scf.yield", &yielded, &[], &[], &[]);
        });
        block
    }

    /// Runs `body` only if the scalar `condition` holds.
    pub fn when(&mut self, condition: Lanes<'e>, body: impl FnOnce(&mut Self)) {
        let then = self.block(&[], |this, _| {
            body(this);
            Vec::new()
        });
        let otherwise = self.block(&[], |_, _| Vec::new());
        self.emitter.cursor().create("scf.if", &[condition.value()], &[], &[], &[then, otherwise]);
    }

    /// Runs `body` only if `guard`, which is the same in all lanes, holds in one row.
    pub fn guarded(&mut self, guard: &Guard, row: usize, body: impl FnOnce(&mut Self)) {
        match self.condition(guard, row) {
            Some(holds) => self.when(holds, body),
            None => body(self),
        }
    }

    /// A counted loop that binds no variable.
    pub fn repeat(
        &mut self,
        (start, end, step): (Lanes<'e>, Lanes<'e>, i64),
        carried: Carried<'e>,
        body: impl FnOnce(&mut Self, Lanes<'e>, Carried<'e>) -> Carried<'e>,
    ) -> Carried<'e> {
        match start.as_int().zip(end.as_int()).map(|(start, end)| end - start) {
            Some(..=0) => return carried,
            Some(length) if length <= step => return body(self, start, carried),
            _ => {}
        }
        let pieces = flatten(&carried);
        let initial = values(&pieces);
        let block = self.block(&[&[start.value()], &initial[..]].concat(), |this, block| {
            let counter = start.with_value(block.argument(0));
            body(this, counter, regroup(&carried, &pieces, &block.arguments()[1..]))
        });
        let range = [start, end, start.constant(step)].map(Lanes::value);
        let operands = [&range[..], &initial[..]];
        let types = initial.iter().map(|value| value.ty()).collect_vec();
        let op = self.emitter.cursor().create("scf.for", &operands.concat(), &types, &[], &[block]);
        regroup(&carried, &pieces, &op.results())
    }

    /// A counted loop that binds no variable and carries nothing.
    pub fn count(
        &mut self,
        range: (Lanes<'e>, Lanes<'e>, i64),
        body: impl FnOnce(&mut Self, Lanes<'e>),
    ) {
        self.repeat(range, Vec::new(), |this, counter, nothing| {
            body(this, counter);
            nothing
        });
    }

    /// The first value of a loop's variable, and the one after its last.
    pub fn limits(&self, over: Loop<'e>) -> (Lanes<'e>, Lanes<'e>) {
        match over.span {
            Span::Whole => (self.number(0), self.number(over.var.extent)),
            Span::At(value) => (value, value + 1),
            Span::Part(start, end) => (start, end),
        }
    }

    /// Runs `body` for each whole tile of a loop, and then for what is left over.
    pub fn tiles(
        &mut self,
        over: Loop<'e>,
        mut carried: Carried<'e>,
        body: &mut dyn FnMut(&mut Self, Carried<'e>) -> Carried<'e>,
    ) -> Carried<'e> {
        let over = self.narrowed.get(&over.var).map_or(over, |&(least, limit)| {
            let (start, end) = self.limits(over);
            Loop { span: Span::Part(start.max(least), end.min(limit)), ..over }
        });
        let Loop { var, span, role } = over;
        let mut tile = |this: &mut Self, first: Lanes<'e>, count: i64, carried| {
            let (block, outer) = (this.emitter.cursor().block(), this.scope());
            let mut scope = Scope::new(block, vec![(var, first)], outer.rows, outer.lanes);
            match role {
                Role::Plain => {}
                Role::Unroll(_) => scope.rows = Some((var, count as usize)),
                Role::Vector(_) => scope.lanes = Some((var, count as usize)),
            }
            this.open(scope, |this| body(this, carried))
        };
        let step = role.step();
        let rest = var.extent % step;
        let (edge, (start, end)) = (self.number(var.extent - rest), self.limits(over));
        let (whole_end, rest_start) = match span {
            Span::At(value) => return tile(self, value, 1, carried),
            Span::Part(..) if rest > 0 => (end.min(edge), start.max(edge)),
            Span::Part(..) => (end, edge),
            Span::Whole => (edge, edge),
        };
        if var.extent >= step {
            let range = (start, whole_end, step);
            carried =
                self.repeat(range, carried, |this, at, carried| tile(this, at, step, carried));
        }
        if rest > 0 {
            let range = (rest_start, end, step);
            carried =
                self.repeat(range, carried, |this, _, carried| tile(this, edge, rest, carried));
        }
        carried
    }

    /// Runs `body` for each tile of nested loops that carry nothing.
    pub fn each(&mut self, loops: &[Loop<'e>], body: &mut dyn FnMut(&mut Self)) {
        let Some((&outer, inner)) = loops.split_first() else { return body(self) };
        self.tiles(outer, Vec::new(), &mut |this, nothing| {
            this.each(inner, body);
            nothing
        });
    }
}
