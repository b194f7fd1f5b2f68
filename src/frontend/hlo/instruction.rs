//! Builds the ops of one instruction.
//!
//! Invariant: a value is the list of its leaves, and their types are those of its declared shape.

use itertools::{Itertools, chain, zip_eq};

use super::attributes::case;
use super::shape::{Array, HloShape};
use super::syntax::Instruction;
use super::{Function, Functions, custom_call, dot, kinds};
use crate::frontend::scanner::Scanner;
use crate::ir::ops::{Channel, Elementwise, OpKind, list};
use crate::ir::{Block, Cursor, Type, Value};
use crate::types::{ElementType, Result, Shape, invalid, unsupported};

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub shape: &'a HloShape,
    pub leaves: &'a [Value],
}

pub struct Site<'a> {
    pub cursor: Cursor,
    pub instruction: &'a Instruction<'a>,
    pub operands: Vec<Operand<'a>>,
    pub functions: &'a Functions<'a>,
}

impl Site<'_> {
    /// The leaves of the instruction's value.
    pub fn build(&self) -> Result<Vec<Value>> {
        let leaves = self.build_unchecked()?;
        self.instruction.attributes.ensure_all_read()?;
        let (found, declared) = (types(&leaves), self.declared());
        if found != declared {
            let (opcode, found, declared) =
                (self.instruction.opcode, list(&found), list(&declared));
            return Err(invalid!("`{opcode}` gives {found}, but is declared to give {declared}"));
        }
        Ok(leaves)
    }

    fn build_unchecked(&self) -> Result<Vec<Value>> {
        let Instruction { opcode, attributes, shape, .. } = self.instruction;
        match *opcode {
            "constant" => self.constant(),
            "tuple" | "copy" => Ok(self.leaves()),
            "add-dependency" => Ok(self.operands::<2>()?[0].leaves.to_vec()),
            "get-tuple-element" => self.member(attributes.required("index", Scanner::index)?),
            "bitcast" => self.bitcast(),
            "call" => self.function("to_apply")?.call(self.cursor, &self.leaves()),
            "fusion" => self.function("calls")?.call(self.cursor, &self.leaves()),
            "conditional" => self.conditional(),
            "custom-call" => custom_call::build(self),
            "dot" | "dot-general" => {
                self.op(dot::kind(self)?, &self.leaves(), &self.declared(), &[])
            }
            "all-to-all" => self.all_to_all(),
            "rng" => {
                let dims = &shape.array()?.dims;
                let dims = self
                    .cursor
                    .array(&Shape::new(ElementType::I64, [dims.len() as i64]), dims.clone());
                let kind = OpKind::Rng(attributes.required("distribution", case("rng_"))?);
                self.op(kind, &chain(self.leaves(), [dims]).collect_vec(), &self.declared(), &[])
            }
            "send" | "recv" => self.transfer(),
            "send-done" | "recv-done" => {
                kinds::transfer(attributes, 0)?; // It repeats what the start said.
                let data = if *opcode == "recv-done" { self.member(0)? } else { Vec::new() };
                Ok([data, self.member(2)?].concat())
            }
            _ => {
                let (mut kind, computations) = kinds::of(self.instruction)?;
                // HLO calls the one order of integers total, which StableHLO says only of floats.
                if let OpKind::Elementwise(Elementwise::Compare { total_order, .. }) = &mut kind {
                    let is_float =
                        |leaf: &Value| leaf.ty().element().is_some_and(|it| it.is_float());
                    *total_order &= self.leaves().iter().all(is_float);
                }
                let region = |name: &&str| self.function(name)?.region(self.cursor, None);
                let regions: Vec<_> = computations.iter().map(region).try_collect()?;
                self.op(kind, &self.leaves(), &self.declared(), &regions)
            }
        }
    }

    fn declared(&self) -> Vec<Type> {
        self.instruction.shape.leaf_types(self.cursor.context())
    }

    pub fn leaves(&self) -> Vec<Value> {
        self.operands.iter().flat_map(|operand| operand.leaves).copied().collect()
    }

    fn operands<const N: usize>(&self) -> Result<[Operand<'_>; N]> {
        let (opcode, found) = (self.instruction.opcode, self.operands.len());
        let wrong = |_| invalid!("the number of operands of `{opcode}` must be {N}, not {found}");
        self.operands[..].try_into().map_err(wrong)
    }

    pub fn op(
        &self,
        kind: OpKind,
        operands: &[Value],
        declared: &[Type],
        regions: &[Block],
    ) -> Result<Vec<Value>> {
        Ok(self.cursor.portable_op(kind, operands, declared, regions)?.results())
    }

    /// The function of the computation that an attribute names.
    fn function(&self, attribute: &str) -> Result<&Function> {
        self.instruction.attributes.required(attribute, |name| self.functions.read(name))
    }

    fn constant(&self) -> Result<Vec<Value>> {
        let mut text = self.instruction.immediate;
        let leaves = self.instruction.shape.literal(&mut text, self.cursor.context())?;
        text.expect(")")?;
        let constant = |value| self.op(OpKind::Constant(value), &[], &[value.ty()], &[]);
        leaves.into_iter().map(constant).flatten_ok().collect()
    }

    /// A member of the only operand.
    fn member(&self, index: usize) -> Result<Vec<Value>> {
        let [tuple] = self.operands()?;
        let (member, first) = tuple.shape.part(&[index])?;
        Ok(tuple.leaves[first..first + member.leaf_count()].to_vec())
    }

    /// The same bytes in memory, under another shape and layout.
    fn bitcast(&self) -> Result<Vec<Value>> {
        let [operand] = self.operands()?;
        let (from, to) = (operand.shape.array()?, self.instruction.shape.array()?);
        let ((from_order, from_stored), (to_order, to_stored)) = (stored(from)?, stored(to)?);
        if from_stored.bytes() != to_stored.bytes() {
            return Err(invalid!("`bitcast` from {from_stored} to {to_stored} changes the size"));
        }

        let (from_bits, to_bits) = (from.element.bits(), to.element.bits());
        if from_bits != to_bits && from_bits.min(to_bits) < 8 {
            return Err(unsupported!(
                "`bitcast` from {from_stored} to {to_stored} is not supported"
            ));
        }

        let cursor = self.cursor;
        let mut value = cursor.transpose(operand.leaves[0], &from_order);
        if from.element != to.element {
            let parts = i64::from(to_bits / from_bits);
            if parts > 1 {
                value = cursor.reshape(value, &[to_stored.count(), parts]);
            }
            let declared = Type::tensor(cursor.context(), &Shape::scalar(to.element));
            let kind = OpKind::Elementwise(Elementwise::BitcastConvert);
            value = self.op(kind, &[value], &[declared], &[])?[0];
        }
        let back = (0..to_order.len()).sorted_by_key(|&axis| to_order[axis]).collect_vec();
        Ok(vec![cursor.transpose(cursor.reshape(value, to_stored.dims()), &back)])
    }

    fn conditional(&self) -> Result<Vec<Value>> {
        let read_all = |names: &mut Scanner| names.list("{}", |name| self.functions.read(name));
        let branches =
            match self.instruction.attributes.optional("branch_computations", read_all)? {
                Some(branches) => branches,
                None => {
                    vec![self.function("true_computation")?, self.function("false_computation")?]
                }
            };
        let operands = self.operands.split_first().filter(|(_, rest)| rest.len() == branches.len());
        let (selector, arguments) = operands
            .ok_or_else(|| invalid!("`conditional` takes a selector, and an operand per branch"))?;
        let regions: Vec<_> = zip_eq(branches, arguments)
            .map(|(branch, argument)| branch.region(self.cursor, Some(argument.leaves)))
            .try_collect()?;
        let is_boolean = selector.shape.array()?.element == ElementType::Bool;
        let kind = if is_boolean && regions.len() == 2 { OpKind::If } else { OpKind::Case };
        self.op(kind, selector.leaves, &self.declared(), &regions)
    }

    /// With `dimensions` it splits one array; without, it has an operand for each process.
    fn all_to_all(&self) -> Result<Vec<Value>> {
        let (cursor, attributes) = (self.cursor, &self.instruction.attributes);
        let groups = kinds::groups(attributes)?;
        let exchange = |operands: &[Value], axis, count: usize| {
            let (groups, split_count) = (groups.clone(), count as i64);
            let kind =
                OpKind::AllToAll { split_axis: axis, concat_axis: axis, split_count, groups };
            self.op(kind, operands, &[], &[])
        };
        let parts = self.leaves();
        if !attributes.axes("dimensions")?.is_empty() {
            let group = groups.ids.first();
            let group = group.ok_or_else(|| unsupported!("`all-to-all` needs `replica_groups`"))?;
            return exchange(&parts, attributes.axis()?, group.len());
        }
        let shape = types(&parts).into_iter().all_equal_value().ok().and_then(Type::shape);
        let shape = shape.ok_or_else(|| invalid!("`all-to-all` takes arrays of one shape"))?;
        let rows =
            parts.iter().map(|&part| cursor.reshape(part, &[1, shape.count()])).collect_vec();
        let rows = exchange(&[cursor.concatenate(&rows, 0)], 0, parts.len())?[0];
        let part = |row| cursor.reshape(cursor.slice_along(rows, 0, row, row + 1), shape.dims());
        Ok((0..parts.len() as i64).map(part).collect())
    }

    /// A transfer is complete once it has started. It gives the data, a context and a token.
    fn transfer(&self) -> Result<Vec<Value>> {
        let Instruction { opcode, attributes, shape, .. } = self.instruction;
        let (mut leaves, context) = (self.leaves(), self.cursor.context());
        if *opcode == "send" {
            let kind = OpKind::Send(kinds::transfer(attributes, Channel::TO_HOST)?);
            let token = self.op(kind, &leaves, &[], &[])?;
            leaves.splice(leaves.len() - 1.., token);
        } else {
            let kind = OpKind::Recv(kinds::transfer(attributes, Channel::FROM_HOST)?);
            let declared = chain(shape.part(&[0])?.0.leaf_types(context), [Type::token(context)]);
            leaves = self.op(kind, &leaves, &declared.collect_vec(), &[])?;
        }
        leaves.insert(leaves.len() - 1, self.cursor.scalar(ElementType::U32, 0));
        Ok(leaves)
    }
}

pub fn types(values: &[Value]) -> Vec<Type> {
    values.iter().map(|value| value.ty()).collect()
}

/// An array's axes from major to minor, and the row-major shape that its memory has.
fn stored(array: &Array) -> Result<(Vec<usize>, Shape)> {
    if array.has_special_layout || array.dims.contains(&Type::DYNAMIC) {
        return Err(unsupported!("`bitcast` of a tiled, packed or dynamic array is not supported"));
    }
    let order = array.layout.iter().rev().copied().collect_vec();
    let dims = order.iter().map(|&axis| array.dims[axis]).collect_vec();
    Ok((order, Shape::new(array.element, dims)))
}
