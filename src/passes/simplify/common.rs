//! Finds the earlier op that computes the same as a given one.
//!
//! Invariant: a splat, an iota or a broadcast is used only in its own block. It costs nothing once
//! it is fused into its user, but would have to be stored to cross into a loop or a branch.

use rustc_hash::FxHashMap;

use super::dead::has_effect;
use crate::ir::ops::{Elementwise, OpKind};
use crate::ir::{Cursor, Mapping, Op, Opcode, Type, Value};
use crate::types::{ElementType, Result};

/// The ops met so far, in the current block and in each around it.
#[derive(Default)]
pub struct Available(Vec<FxHashMap<Vec<Token>, Op>>);

/// A part of an op's description. Equal descriptions mean equal results.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Token {
    Op(OpKind),
    Result(Type),
    Outer(Value),
    /// A value of the op's own region, by the order of definition.
    Inner(usize),
}

impl Available {
    pub fn enter(&mut self) {
        self.0.push(FxHashMap::default());
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// An earlier op that can stand for `op`. If there is none, `op` can stand for later ones.
    pub fn find_or_add(&mut self, op: Op, kind: OpKind) -> Result<Option<Op>> {
        if matches!(kind, OpKind::OptimizationBarrier | OpKind::Empty) || has_effect(op) {
            return Ok(None);
        }
        let commutes = matches!(kind, OpKind::Elementwise(function) if commutes(function, op.result(0).shape().element()));
        let description = describe(op, kind)?;
        let visible = if is_broadcast(op) { 1 } else { self.0.len() };
        // A copy that `localize_operands` has added may be visited afterwards.
        let is_other = |found: &&Op| **found != op && found.block().is_some();
        let find = |description: &[Token]| {
            let mut scopes = self.0.iter().rev().take(visible);
            scopes.find_map(|scope| scope.get(description).filter(is_other)).copied()
        };
        let mut earlier = find(&description);
        if earlier.is_none() && commutes {
            let mut swapped = description.clone();
            swapped.swap(1, 2);
            earlier = find(&swapped);
        }
        if let (None, Some(scope)) = (earlier, self.0.last_mut()) {
            scope.insert(description, op);
        }
        Ok(earlier)
    }

    /// Gives the block of `op` its own copy of each broadcast that `op` takes from another block.
    pub fn localize_operands(&mut self, op: Op) -> Result<()> {
        for (position, operand) in op.operands().into_iter().enumerate() {
            let is_foreign = |source: &Op| source.block() != op.block() && is_broadcast(*source);
            let Some(source) = operand.producer().filter(is_foreign) else { continue };
            let copy = Cursor::before(op).copy(source, &mut Mapping::default());
            op.set_operand(position, copy.result(0));
            if let Some(earlier) = self.find_or_add(copy, OpKind::of(copy)?)? {
                copy.replace_with(&earlier.results());
            }
        }
        Ok(())
    }
}

/// Whether `op` makes many elements out of few.
pub fn is_broadcast(op: Op) -> bool {
    match op.opcode() {
        Opcode::Constant => op.result(0).as_splat().is_some(),
        opcode => matches!(opcode, Opcode::Iota | Opcode::BroadcastInDim),
    }
}

/// Whether swapping the operands changes no bit. A complex product rounds its factors unequally.
pub fn commutes(function: Elementwise, element: ElementType) -> bool {
    use Elementwise::*;
    function == Add
        || matches!(function, Multiply | Maximum | Minimum | And | Or | Xor)
            && !element.is_complex()
}

fn describe(op: Op, kind: OpKind) -> Result<Vec<Token>> {
    let mut tokens = vec![Token::Op(kind)];
    tokens.extend(op.operands().into_iter().map(Token::Outer));
    tokens.extend(op.result_types().into_iter().map(Token::Result));
    let mut inner = FxHashMap::default();
    let define = |inner: &mut FxHashMap<Value, usize>, values: Vec<Value>| {
        values.into_iter().for_each(|value| _ = inner.insert(value, inner.len()));
    };
    op.regions().into_iter().for_each(|region| define(&mut inner, region.arguments()));
    for nested in op.nested() {
        let token = |value| inner.get(&value).map_or(Token::Outer(value), |&at| Token::Inner(at));
        tokens.push(Token::Op(OpKind::of(nested)?));
        tokens.extend(nested.operands().into_iter().map(token));
        tokens.extend(nested.result_types().into_iter().map(Token::Result));
        define(&mut inner, nested.results());
    }
    Ok(tokens)
}
