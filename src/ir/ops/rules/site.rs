//! What a rule is given, and the checks that many rules share.

use std::fmt::Display;
use std::ops::Range;

use super::Class::*;
use super::*;

/// The element types that an operand or a result may have.
pub type Classes = &'static [Class];

pub const ANY: Classes = &[Boolean, Signed, Unsigned, Float, Complex, PerTensor, PerAxis];
/// What most ops take: all but types that are quantized per axis.
pub const UNIFORM: Classes = &[Boolean, Signed, Unsigned, Float, Complex, PerTensor];
pub const NUMBERS: Classes = &[Signed, Unsigned, Float, Complex, PerTensor];
pub const INEXACT: Classes = &[Float, Complex, PerTensor];
pub const FLOATS: Classes = &[Float, PerTensor];
pub const INTEGERS: Classes = &[Signed, Unsigned];
pub const EXTENTS: Classes = &[Signed, Unsigned, Index];
pub const QUANTIZED: Classes = &[PerTensor, PerAxis];

/// An op, or one that is about to be built, without its attributes.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub context: Context,
    pub operands: &'a [Value],
    pub regions: &'a [Block],
    pub declared: &'a [Type],
}

/// The types that a region takes and gives.
pub struct Region {
    pub takes: Vec<Type>,
    pub gives: Vec<Type>,
}

impl Region {
    pub fn of(block: Block) -> Self {
        let types = |values: Vec<Value>| values.into_iter().map(Value::ty).collect();
        Self { takes: types(block.arguments()), gives: types(block.yielded()) }
    }

    pub fn must_take(&self, name: impl Display, types: &[Type]) -> Result<()> {
        let holds = are_compatible(&self.takes, types);
        require!(holds, "{name} must take {}, but takes {}", list(types), list(&self.takes));
        Ok(())
    }

    pub fn must_give(&self, name: impl Display, types: &[Type]) -> Result<()> {
        let holds = are_compatible(&self.gives, types);
        require!(holds, "{name} must return {}, but returns {}", list(types), list(&self.gives));
        Ok(())
    }
}

impl Site<'_> {
    pub fn count(self, count: usize) -> Result<()> {
        let found = self.operands.len();
        require!(found == count, "the number of operands must be {count}, but is {found}");
        Ok(())
    }

    pub fn at_least(self, count: usize) -> Result<()> {
        let found = self.operands.len();
        require!(found >= count, "the number of operands must be at least {count}, but is {found}");
        Ok(())
    }

    pub fn operand_types(self) -> Vec<Type> {
        self.operands.iter().map(|operand| operand.ty()).collect()
    }

    pub fn tensor(self, position: usize, classes: Classes) -> Result<Tensor> {
        self.at_least(position + 1)?;
        tensor(self.operands[position].ty(), classes, format_args!("operand {position}"))
    }

    /// All the operands, of which there must be one for each entry.
    pub fn tensors<const N: usize>(self, classes: [Classes; N]) -> Result<[Tensor; N]> {
        self.count(N)?;
        let tensors: Vec<_> = (0..N).map(|at| self.tensor(at, classes[at])).try_collect()?;
        Ok(std::array::from_fn(|at| tensors[at].clone()))
    }

    pub fn range(self, positions: Range<usize>, classes: Classes) -> Result<Vec<Tensor>> {
        positions.map(|position| self.tensor(position, classes)).collect()
    }

    /// All the operands, of which there must be at least one.
    pub fn variadic(self, classes: Classes) -> Result<Vec<Tensor>> {
        self.at_least(1)?;
        self.range(0..self.operands.len(), classes)
    }

    /// A vector operand of `length` integers, and their values if it is a constant.
    pub fn extents(self, position: usize, length: usize, name: &str) -> Result<Option<Vec<i64>>> {
        let vector = self.tensor(position, EXTENTS)?;
        require!(
            vector.dims == [Dim::Static(length as i64)],
            "{name} must be a vector of the static length {length}, not {vector}"
        );
        Ok(self.operands[position].as_integers())
    }

    pub fn regions<const N: usize>(self) -> Result<[Region; N]> {
        let found = self.regions.len();
        require!(found == N, "the number of regions must be {N}, but is {found}");
        Ok(std::array::from_fn(|position| Region::of(self.regions[position])))
    }

    /// A result that the operands do not determine.
    pub fn result(self, position: usize, classes: Classes) -> Result<Tensor> {
        let ty = self.declared.get(position);
        let ty = ty.ok_or_else(|| invalid!("the type of result {position} must be given"))?;
        tensor(*ty, classes, format_args!("result {position}"))
    }

    /// Likewise, where there is a default.
    pub fn optional_result(self, position: usize, classes: Classes) -> Result<Option<Tensor>> {
        (position < self.declared.len()).then(|| self.result(position, classes)).transpose()
    }

    /// `result`, with the declared scale and zero point: an op that computes may choose new ones.
    pub fn rescaled(self, position: usize, mut result: Tensor) -> Tensor {
        let declared = self.declared.get(position).map(|ty| Element(ty.scalar()));
        let is_alike = |other: &Element| {
            *other != result.element
                && other.has_baseline_of(result.element)
                && other.quantized_axis() == result.element.quantized_axis()
        };
        result.element = declared.filter(is_alike).unwrap_or(result.element);
        result
    }

    pub fn element(self, element: ElementType) -> Element {
        Element::new(self.context, element)
    }

    pub fn scalar(self, element: ElementType) -> Tensor {
        Tensor { element: self.element(element), dims: Vec::new() }
    }
}

/// `ty`, which must be a tensor with elements of these classes.
pub fn tensor(ty: Type, classes: Classes, name: impl Display) -> Result<Tensor> {
    let tensor =
        Tensor::of(ty).ok_or_else(|| invalid!("{name} must be a ranked tensor, not {ty}"))?;
    require!(
        tensor.element.is(classes),
        "{name} must have {} elements, but is {ty}",
        match classes {
            [others @ .., last] if !others.is_empty() =>
                format!("{} or {last}", others.iter().format(", ")),
            _ => classes.iter().join(""),
        }
    );
    Ok(tensor)
}

pub fn types(tensors: &[Tensor]) -> Vec<Type> {
    tensors.iter().map(Tensor::ty).collect()
}

/// Dimensions as `[2, ?, <=4]`.
pub fn show(dims: &[Dim]) -> String {
    format!("[{}]", dims.iter().format(", "))
}

/// The dimensions that all of `tensors` have. There must be at least one.
pub fn common_dims<'a>(
    tensors: impl IntoIterator<Item = &'a Tensor>,
    name: &str,
) -> Result<Vec<Dim>> {
    let mut all = tensors.into_iter().map(|tensor| &tensor.dims);
    let first = all.next().cloned().unwrap_or_default();
    all.try_fold(first, |common, dims| {
        merge_dims(&common, dims).ok_or_else(|| {
            invalid!(
                "{name} must have the same dimensions, not {} and {}",
                show(&common),
                show(dims)
            )
        })
    })
}

pub fn same_element(a: &Tensor, b: &Tensor, name: &str) -> Result<()> {
    let (a, b) = (a.element, b.element);
    require!(a == b, "{name} must have the same element type, not {a} and {b}");
    Ok(())
}

/// Like [`same_element`], but scales and zero points may differ.
pub fn same_baseline(a: &Tensor, b: &Tensor, name: &str) -> Result<()> {
    if a.element.has_baseline_of(b.element) { Ok(()) } else { same_element(a, b, name) }
}

pub fn check_scalar(tensor: &Tensor, name: &str) -> Result<()> {
    require!(tensor.rank() == 0, "{name} must have rank 0, but is {tensor}");
    Ok(())
}

pub fn check_axis(axis: usize, rank: usize, name: &str) -> Result<()> {
    require!(axis < rank, "{name} {axis} is out of range for rank {rank}");
    Ok(())
}

/// Checks that `axes` are distinct, and below `rank`.
pub fn check_axes(axes: &[usize], rank: usize, name: &str) -> Result<()> {
    for (position, axis) in axes.iter().enumerate() {
        require!(*axis < rank, "axis {axis} of {name} {axes:?} is out of range for rank {rank}");
        require!(!axes[..position].contains(axis), "axis {axis} is twice among {name} {axes:?}");
    }
    Ok(())
}

/// Checks that a list has an entry for each axis of `tensor`.
pub fn check_per_axis(count: usize, tensor: &Tensor, name: &str) -> Result<()> {
    let rank = tensor.rank();
    require!(count == rank, "{tensor} has rank {rank}, but the number of {name} is {count}");
    Ok(())
}

/// The size of an axis after `step - 1` gaps are put between each two of its elements.
pub fn dilated(size: i128, step: i128) -> i128 {
    if size == 0 { 0 } else { (size - 1) * step + 1 }
}
