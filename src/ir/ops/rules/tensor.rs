//! Tensor types as the rules see them: with dynamic and bounded dimensions, and quantized elements.

use std::fmt;

use itertools::Itertools;

use super::require;
use crate::ir::Quantization;
use crate::ir::{Context, Type};
use crate::types::{ElementClass, ElementType, Result, invalid};

/// What is known of a dimension's size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dim {
    Static(i64),
    /// At most this.
    Bounded(i64),
    Unknown,
}

impl Dim {
    /// The size that arithmetic has given, if it is one.
    pub fn exact(size: i128) -> Result<Self> {
        require!(size >= 0, "a dimension would have the negative size {size}");
        let size = size.try_into().map_err(|_| invalid!("a dimension of {size} is too large"))?;
        Ok(Self::Static(size))
    }

    pub fn size(self) -> Option<i64> {
        match self {
            Self::Static(size) => Some(size),
            _ => None,
        }
    }

    /// The greatest size that the dimension can have.
    pub fn limit(self) -> Option<i64> {
        match self {
            Self::Static(size) | Self::Bounded(size) => Some(size),
            Self::Unknown => None,
        }
    }

    /// The dimension after `resize`, which must not decrease as its argument grows.
    pub fn map(self, resize: impl FnOnce(i128) -> i128) -> Result<Self> {
        match self {
            Self::Static(size) => Self::exact(resize(size.into())),
            Self::Bounded(bound) => Ok(Self::exact(resize(bound.into()))?.as_bound()),
            Self::Unknown => Ok(self),
        }
    }

    /// Any size up to this one.
    pub fn as_bound(self) -> Self {
        self.limit().map_or(Self::Unknown, Self::Bounded)
    }

    /// All that is known of a dimension that is both, unless none can be.
    pub fn merge(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Unknown, known) | (known, Self::Unknown) => Some(known),
            (Self::Static(a), Self::Static(b)) => (a == b).then_some(self),
            (Self::Bounded(a), Self::Bounded(b)) => Some(Self::Bounded(a.min(b))),
            (Self::Static(size), Self::Bounded(bound))
            | (Self::Bounded(bound), Self::Static(size)) => {
                (size <= bound).then_some(Self::Static(size))
            }
        }
    }

    /// What is known of a dimension that is one or the other.
    pub fn either(self, other: Self) -> Self {
        match self.limit().zip(other.limit()) {
            _ if self == other => self,
            Some((a, b)) => Self::Bounded(a.max(b)),
            None => Self::Unknown,
        }
    }

    pub fn may_equal(self, other: Self) -> bool {
        self.merge(other).is_some()
    }

    pub fn may_hold(self, size: i64) -> bool {
        self.limit().is_none_or(|limit| size <= limit)
    }

    /// `divisor` must be positive.
    pub fn may_divide_by(self, divisor: i64) -> bool {
        self.size().is_none_or(|size| size % divisor == 0)
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Static(size) => write!(f, "{size}"),
            Self::Bounded(bound) => write!(f, "<={bound}"),
            Self::Unknown => f.write_str("?"),
        }
    }
}

/// [`Dim::merge`] for each axis.
pub fn merge_dims(a: &[Dim], b: &[Dim]) -> Option<Vec<Dim>> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, &b)| a.merge(b)).collect())?
}

/// The families of element types that ops take or refuse.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Class {
    Boolean,
    #[strum(to_string = "signed integer")]
    Signed,
    #[strum(to_string = "unsigned integer")]
    Unsigned,
    #[strum(to_string = "floating-point")]
    Float,
    Complex,
    #[strum(to_string = "per-tensor quantized")]
    PerTensor,
    #[strum(to_string = "per-axis quantized")]
    PerAxis,
    Index,
}

/// The type of a tensor's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Element(pub Type);

impl Element {
    pub fn new(context: Context, element: ElementType) -> Self {
        Self(Type::of_element(context, element))
    }

    pub fn plain(self) -> Option<ElementType> {
        self.0.element()
    }

    pub fn quantized(self) -> Option<Quantization> {
        self.0.quantization()
    }

    /// The axis along which the scales of a quantized type vary.
    pub fn quantized_axis(self) -> Option<usize> {
        self.quantized()?.axis
    }

    /// None for a type that StableHLO does not have.
    pub fn class(self) -> Option<Class> {
        match self.plain().map(ElementType::class) {
            Some(ElementClass::Bool) => Some(Class::Boolean),
            Some(ElementClass::Signed) => Some(Class::Signed),
            Some(ElementClass::Unsigned) => Some(Class::Unsigned),
            Some(ElementClass::Float) => Some(Class::Float),
            Some(ElementClass::Complex) => Some(Class::Complex),
            None => match self.quantized() {
                Some(Quantization { axis: Some(_), .. }) => Some(Class::PerAxis),
                Some(_) => Some(Class::PerTensor),
                None => self.0.is_index().then_some(Class::Index),
            },
        }
    }

    pub fn is(self, classes: &[Class]) -> bool {
        self.class().is_some_and(|class| classes.contains(&class))
    }

    /// The width of what is stored.
    pub fn bits(self) -> u32 {
        self.plain().or_else(|| Some(self.quantized()?.storage)).map_or(64, ElementType::bits)
    }

    /// The type of the real part.
    pub fn real(self) -> Self {
        self.plain().map_or(self, |plain| Self::new(self.0.context(), plain.real()))
    }

    /// The complex type that has parts of this type.
    pub fn complex(self) -> Result<Self> {
        match self.plain() {
            Some(ElementType::F32) => Ok(Self::new(self.0.context(), ElementType::C64)),
            Some(ElementType::F64) => Ok(Self::new(self.0.context(), ElementType::C128)),
            _ => Err(invalid!("complex numbers have parts of f32 or f64, not of {self}")),
        }
    }

    /// Whether the types are the same but for their scales, zero points and quantized axes.
    pub fn has_baseline_of(self, other: Self) -> bool {
        let baseline = |ty: Quantization| (ty.storage, ty.expressed, ty.min, ty.max);
        self == other
            || self
                .quantized()
                .zip(other.quantized())
                .is_some_and(|(a, b)| baseline(a) == baseline(b))
    }

    /// Whether a reduction may accumulate this type in `wider`.
    pub fn promotes_to(self, wider: Self) -> bool {
        let family = |element: Self| match element.class() {
            Some(Class::Unsigned) => (Some(Class::Signed), None),
            class => (class, element.quantized().map(|quantized| quantized.expressed)),
        };
        family(self) == family(wider) && self.bits() <= wider.bits()
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The type of a ranked tensor.
#[derive(Clone, PartialEq, Eq)]
pub struct Tensor {
    pub element: Element,
    pub dims: Vec<Dim>,
}

impl Tensor {
    pub fn of(ty: Type) -> Option<Self> {
        let sizes = ty.dims().filter(|_| ty.is_tensor())?;
        let bounds = ty.bounds().unwrap_or_default();
        let dim = |(axis, size)| match (size, bounds.get(axis)) {
            (Type::DYNAMIC, Some(&bound @ 0..)) => Dim::Bounded(bound),
            // Older programs write -1 where there is no bound.
            (Type::DYNAMIC, _) => Dim::Unknown,
            _ => Dim::Static(size),
        };
        Some(Self {
            element: Element(ty.scalar()),
            dims: sizes.into_iter().enumerate().map(dim).collect(),
        })
    }

    pub fn ty(&self) -> Type {
        let sizes = self.dims.iter().map(|dim| dim.size().unwrap_or(Type::DYNAMIC)).collect_vec();
        let bound = |dim: &Dim| if let Dim::Bounded(bound) = *dim { bound } else { Type::DYNAMIC };
        let bounds = self.dims.iter().map(bound).collect_vec();
        match bounds.iter().all(|&bound| bound == Type::DYNAMIC) {
            true => self.element.0.tensor_of(&sizes, None),
            false => self.element.0.tensor_of(&sizes, None).with_bounds(&bounds),
        }
    }

    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    pub fn sizes(&self) -> Option<Vec<i64>> {
        self.dims.iter().map(|dim| dim.size()).collect()
    }

    pub fn with_dims(&self, dims: impl IntoIterator<Item = Dim>) -> Self {
        Self { element: self.element, dims: dims.into_iter().collect() }
    }

    pub fn with_element(&self, element: Element) -> Self {
        Self { element, dims: self.dims.clone() }
    }

    pub fn with_dim(&self, axis: usize, dim: Dim) -> Self {
        let mut tensor = self.clone();
        tensor.dims[axis] = dim;
        tensor
    }

    /// The dimensions of `axes`, which must be in range.
    pub fn dims_at(&self, axes: &[usize]) -> Vec<Dim> {
        axes.iter().map(|&axis| self.dims[axis]).collect()
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ty().fmt(f)
    }
}

/// Whether the same values can have both lists of types.
pub fn are_compatible(a: &[Type], b: &[Type]) -> bool {
    let is_compatible = |a: Type, b: Type| {
        if let Some((a, b)) = Tensor::of(a).zip(Tensor::of(b)) {
            return a.element == b.element && merge_dims(&a.dims, &b.dims).is_some();
        }
        let members = a.tuple_members().zip(b.tuple_members());
        let members = members.or_else(|| a.future_members().zip(b.future_members()));
        members.is_some_and(|(a, b)| are_compatible(&a, &b))
    };
    a.len() == b.len() && a.iter().zip(b).all(|(&a, &b)| a == b || is_compatible(a, b))
}

/// Checks what a type must meet wherever it stands.
pub fn check_type(ty: Type) -> Result<()> {
    if let Some(members) = ty.tuple_members().or_else(|| ty.future_members()) {
        return members.into_iter().try_for_each(check_type);
    }
    let Some(tensor) = Tensor::of(ty) else { return Ok(()) };
    let most = crate::types::Shape::MAX_RANK;
    require!(
        tensor.rank() <= most,
        "a tensor has {} dimensions, but at most {most} are allowed",
        tensor.rank()
    );
    require!(
        ty.element().is_some() || !ty.scalar().to_string().starts_with("complex"),
        "the parts of a complex number must be f32 or f64, unlike those of {ty}"
    );
    if let Some(bounds) = ty.bounds() {
        let (count, rank) = (bounds.len(), tensor.rank());
        require!(count == rank, "{ty} has rank {rank}, but the number of its bounds is {count}");
        for (axis, (dim, bound)) in tensor.dims.iter().zip(bounds).enumerate() {
            require!(
                bound < 0 || dim.size().is_none(),
                "axis {axis} of {ty} is static, but has a bound"
            );
        }
    }
    // An empty tensor counts too, since its strides are still computed.
    let mut sizes = tensor.dims.iter().filter_map(|dim| dim.limit()).filter(|&size| size > 0);
    let bytes = sizes.try_fold(i64::from(tensor.element.bits().div_ceil(8)), i64::checked_mul);
    require!(bytes.is_some(), "the size of {ty} does not fit in 63 bits");
    tensor.element.quantized().map_or(Ok(()), |quantized| check_quantized(&tensor, &quantized))
}

fn check_quantized(tensor: &Tensor, quantized: &Quantization) -> Result<()> {
    let Quantization { min, max, axis, ref scales, ref zero_points, .. } = *quantized;
    require!(
        scales.iter().all(|&scale| scale > 0.0 && scale.is_finite()),
        "the scales of {tensor} must be positive and finite"
    );
    require!(
        zero_points.iter().all(|point| (min..=max).contains(point)),
        "the zero points of {tensor} must lie between {min} and {max}"
    );
    if let Some(axis) = axis {
        let count = Dim::Static(scales.len() as i64);
        require!(axis < tensor.rank(), "{tensor} is quantized along axis {axis}, which it lacks");
        let dim = tensor.dims[axis];
        require!(dim.may_equal(count), "{tensor} has {count} scales for an axis of size {dim}");
    }
    Ok(())
}
