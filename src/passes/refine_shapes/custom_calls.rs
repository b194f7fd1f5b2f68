//! The custom calls by which JAX says what StableHLO cannot: assertions on shapes, dynamic forms of
//! more ops, and the shapes of any call's results.

use itertools::{Itertools, izip};

use super::known::Known;
use crate::ir::ops::{CustomCall, OpKind, WindowAxis, check_type, require};
use crate::ir::{Attr, Cursor, Op, Type, Value};
use crate::passes::analysis::compile_time::{
    DYNAMIC_RNG_BIT_GENERATOR, DYNAMIC_TOP_K, SHAPE_ASSERTION, shape_operands,
};
use crate::passes::expand::ANNOTATIONS;
use crate::passes::rewrite::edit::rebuild_call;
use crate::passes::rewrite::functions::{
    APPROXIMATE_TOP_K, DYNAMIC_APPROXIMATE_TOP_K, DYNAMIC_REDUCE_WINDOW, Functions,
};
use crate::types::{Error, Result, invalid};

/// The values that replace `op`, if it is dynamic. All the operands that it needs are known.
pub fn replacement(
    op: Op,
    call: &CustomCall,
    known: &Known,
    functions: &Functions,
) -> Result<Option<Vec<Value>>> {
    let site = Site { op, call, known, cursor: Cursor::before(op) };
    let shape_operands = shape_operands(op, call)?;
    Ok(Some(match call.target.as_str() {
        SHAPE_ASSERTION => site.assertion()?,
        DYNAMIC_REDUCE_WINDOW => site.reduce_window(functions)?,
        DYNAMIC_TOP_K => site.top_k()?,
        DYNAMIC_RNG_BIT_GENERATOR => site.random_bits()?,
        _ if !shape_operands.is_empty() => site.with_stated_shapes(&shape_operands)?,
        DYNAMIC_APPROXIMATE_TOP_K => site.approximate_top_k()?,
        _ => {
            site.take_shapes_of_operands();
            return Ok(None);
        }
    }))
}

#[derive(Clone, Copy)]
struct Site<'a> {
    op: Op,
    call: &'a CustomCall,
    known: &'a Known,
    cursor: Cursor,
}

impl Site<'_> {
    fn malformed(self) -> Error {
        invalid!("the operands, results and attributes of @{} do not agree", self.call.target)
    }

    /// The `count` integers in `value`.
    fn integers(self, value: Value, count: usize) -> Result<Vec<i64>> {
        let values = self.known.integers(value).filter(|values| values.len() == count);
        values.ok_or_else(|| self.malformed())
    }

    /// `declared`, with the dimensions in `shape`.
    fn shaped(self, declared: Type, shape: Value) -> Result<Type> {
        let Some(open) = declared.dims() else { return Ok(declared) };
        let dims = self.integers(shape, open.len())?;
        require!(dims.iter().all(|&size| size >= 0), "the shape {dims:?} has a negative size");
        let ty = declared.scalar().tensor_of(&dims, None);
        check_type(ty).map(|()| ty)
    }

    /// Operands: the condition, then the numbers that the message calls `{0}`, `{1}` and so on.
    fn assertion(self) -> Result<Vec<Value>> {
        let scalars = self.op.operands().into_iter().map(|value| Ok(self.integers(value, 1)?[0]));
        let scalars = scalars.collect::<Result<Vec<i64>>>()?;
        let (&holds, numbers) = scalars.split_first().ok_or_else(|| self.malformed())?;
        if holds != 0 {
            return Ok(Vec::new());
        }
        let message = self.op.attribute("error_message");
        let message = message.as_ref().and_then(Attr::as_str).unwrap_or("a shape assertion fails");
        let fill = |message: String, (position, number): (usize, &i64)| {
            message.replace(&format!("{{{position}}}"), &number.to_string())
        };
        Err(invalid!("{}", numbers.iter().enumerate().fold(message.to_owned(), fill)))
    }

    /// Operands: those of `reduce_window`, then its five attributes.
    fn reduce_window(self, functions: &Functions) -> Result<Vec<Value>> {
        let operands = self.op.operands();
        let Some((data @ [first, ..], &[sizes, strides, base_dilations, dilations, padding])) =
            operands.split_last_chunk()
        else {
            return Err(self.malformed());
        };
        let rank = first.ty().dims().unwrap_or_default().len();
        let each = |value| self.integers(value, rank);
        let padding = self.integers(padding, 2 * rank)?.into_iter().tuples();
        let window =
            izip!(each(sizes)?, each(strides)?, each(base_dilations)?, each(dilations)?, padding);
        let window = window.map(|(size, stride, base_dilation, window_dilation, (low, high))| {
            WindowAxis { size, stride, low, high, base_dilation, window_dilation, reversed: false }
        });
        let combiner = functions.callee(self.op)?.ok_or_else(|| self.malformed())?;
        let combiner = functions.region_of(self.cursor, combiner)?;
        Ok(self.cursor.op(OpKind::ReduceWindow(window.collect()), data, &[combiner])?.results())
    }

    fn top_k(self) -> Result<Vec<Value>> {
        let [array, k] = self.op.operands()[..] else { return Err(self.malformed()) };
        Ok(self.cursor.op(OpKind::TopK { k: self.integers(k, 1)?[0] }, &[array], &[])?.results())
    }

    /// Its last operand is k, which the shapes of its results say as well.
    fn approximate_top_k(self) -> Result<Vec<Value>> {
        let mut operands = self.op.operands();
        operands.pop().ok_or_else(|| self.malformed())?;
        let call = CustomCall { target: APPROXIMATE_TOP_K.into(), ..self.call.clone() };
        Ok(rebuild_call(self.op, call, &operands, &self.op.result_types()).results())
    }

    fn random_bits(self) -> Result<Vec<Value>> {
        let algorithm =
            self.op.attribute("rng_algorithm").and_then(|it| it.as_case()?.parse().ok());
        let (&[state, shape], &[_, bits], Some(algorithm)) =
            (&self.op.operands()[..], &self.op.result_types()[..], algorithm)
        else {
            return Err(self.malformed());
        };
        let results = [state.ty(), self.shaped(bits, shape)?];
        Ok(self
            .cursor
            .op_typed(OpKind::RngBitGenerator(algorithm), &[state], &results, &[])
            .results())
    }

    /// The call without the operands at `positions`, whose values become its results' dimensions.
    fn with_stated_shapes(self, positions: &[usize]) -> Result<Vec<Value>> {
        fn without<T>(items: Vec<T>, positions: &[usize]) -> Vec<T> {
            let kept = items.into_iter().enumerate().filter(|(at, _)| !positions.contains(at));
            kept.map(|(_, item)| item).collect()
        }
        let declared = self.op.result_types();
        let leaves = izip!(declared.iter().flat_map(|tree| tree.leaves()), positions);
        let leaves = leaves.map(|(leaf, &position)| self.shaped(leaf, self.op.operand(position)));
        let mut leaves = leaves.collect::<Result<Vec<_>>>()?.into_iter();
        let results = declared.iter().map(|tree| tree.with_leaves(&mut leaves)).collect_vec();

        let mut call = self.call.clone();
        call.operand_layouts = call.operand_layouts.map(|layouts| without(layouts, positions));
        for alias in &mut call.aliases {
            alias.operand = (0..alias.operand).filter(|at| !positions.contains(at)).count();
        }
        Ok(rebuild_call(self.op, call, &without(self.op.operands(), positions), &results).results())
    }

    /// A result that is an operand, or lives in one, has its shape.
    fn take_shapes_of_operands(self) {
        let (operands, results) = (self.op.operands(), self.op.results());
        let is_annotation = ANNOTATIONS.contains(&self.call.target.as_str());
        let annotated = (0..results.len()).filter(|_| is_annotation).map(|at| (at, at));
        let aliased = self.call.aliases.iter().filter(|alias| alias.operand_path.is_empty());
        let aliased =
            aliased.map(|alias| (alias.operand, alias.output_path.first().copied().unwrap_or(0)));
        for (from, to) in annotated.chain(aliased) {
            if let (Some(operand), Some(result)) = (operands.get(from), results.get(to))
                && result.ty().is_tensor()
                && result.ty().is_dynamic()
            {
                result.set_type(operand.ty());
            }
        }
    }
}
