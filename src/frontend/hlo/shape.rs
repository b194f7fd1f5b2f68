//! HLO's shapes, with their layouts, and the literals that have them.

use itertools::Itertools;
use num_complex::Complex;
use strum::IntoEnumIterator;

use crate::frontend::scanner::Scanner;
use crate::frontend::text::MAX_NESTING;
use crate::ir::{Attr, Context, Type};
use crate::types::{ElementClass, ElementType, Result, Scalar, invalid, unsupported};

pub enum HloShape {
    Array(Array),
    Token,
    Tuple {
        members: Vec<HloShape>,
        /// For each member, the number of leaves up to its end.
        ends: Vec<usize>,
    },
}

pub struct Array {
    pub element: ElementType,
    /// Some may be [`Type::DYNAMIC`].
    pub dims: Vec<i64>,
    bounds: Vec<i64>,
    /// The axes from minor to major. Only `bitcast` and custom calls can tell.
    pub layout: Vec<usize>,
    /// Whether the layout says more than that, such as a tiling.
    pub has_special_layout: bool,
}

impl HloShape {
    pub fn read(scanner: &mut Scanner) -> Result<Self> {
        Self::read_nested(scanner, 0)
    }

    fn read_nested(scanner: &mut Scanner, depth: usize) -> Result<Self> {
        if depth > MAX_NESTING {
            return Err(scanner.blame(invalid!("tuples are nested more than {MAX_NESTING} deep")));
        }
        if scanner.sees("(") {
            let members = scanner.list("()", |member| Self::read_nested(member, depth + 1))?;
            let ends = members.iter().scan(0, |end, member| {
                *end += member.leaf_count();
                Some(*end)
            });
            Ok(Self::Tuple { ends: ends.collect(), members })
        } else if scanner.eat_keyword("token") {
            scanner.expect("[]").map(|()| Self::Token)
        } else {
            Array::read(scanner).map(Self::Array)
        }
    }

    /// Whether a shape is next, and not a name.
    pub fn is_next(mut scanner: Scanner) -> bool {
        scanner.sees("(") || scanner.word().is_ok() && scanner.sees("[")
    }

    pub fn array(&self) -> Result<&Array> {
        match self {
            Self::Array(array) => Ok(array),
            _ => Err(invalid!("expected an array, not a tuple or a token")),
        }
    }

    pub fn ty(&self, context: Context) -> Type {
        match self {
            Self::Array(Array { element, dims, bounds, .. }) => {
                Type::of_element(context, *element).tensor_of(dims, None).with_bounds(bounds)
            }
            Self::Token => Type::token(context),
            Self::Tuple { members, .. } => {
                Type::tuple(context, &members.iter().map(|member| member.ty(context)).collect_vec())
            }
        }
    }

    /// The arrays and tokens, depth first.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::Tuple { members, .. } => members.iter().flat_map(Self::leaves).collect(),
            leaf => vec![leaf],
        }
    }

    pub fn leaf_types(&self, context: Context) -> Vec<Type> {
        self.leaves().into_iter().map(|leaf| leaf.ty(context)).collect()
    }

    pub fn leaf_count(&self) -> usize {
        match self {
            Self::Tuple { ends, .. } => ends.last().copied().unwrap_or(0),
            _ => 1,
        }
    }

    /// The part that `path` leads to, and the position of its first leaf.
    pub fn part(&self, path: &[usize]) -> Result<(&Self, usize)> {
        path.iter().try_fold((self, 0), |(shape, first), &index| match shape {
            Self::Tuple { members, ends } if index < members.len() => {
                Ok((&members[index], first + ends[index] - members[index].leaf_count()))
            }
            _ => Err(invalid!("expected a tuple with a member {index}")),
        })
    }

    /// A literal of this shape, as a constant for each leaf.
    pub fn literal(&self, scanner: &mut Scanner, context: Context) -> Result<Vec<Attr>> {
        let Self::Tuple { members, .. } = self else {
            let array = self.array()?;
            if array.dims.contains(&Type::DYNAMIC) {
                return Err(unsupported!("a constant must have a static shape"));
            }
            let mut bytes = Vec::new();
            read_elements(scanner, array.element, &array.dims, &mut bytes)?;
            return Ok(vec![Attr::dense(self.ty(context), &bytes)]);
        };
        scanner.expect("(")?;
        let mut leaves = Vec::new();
        for member in members {
            if Self::is_next(*scanner) && !scanner.sees("(") {
                Self::read(scanner)?;
            }
            leaves.extend(member.literal(scanner, context)?);
            scanner.eat(",");
        }
        scanner.expect(")").map(|()| leaves)
    }
}

impl Array {
    fn read(scanner: &mut Scanner) -> Result<Self> {
        let start = *scanner;
        let element = scanner.word().ok().and_then(element_named);
        let element = element.ok_or_else(|| start.expected("a shape, such as `f32[2,3]`"))?;
        let too_large = || start.blame(invalid!("the shape is too large"));
        let size = |scanner: &mut Scanner| {
            let size: u64 = scanner.parse("a size")?;
            i64::try_from(size).map_err(|_| too_large())
        };
        let dims = scanner.list("[]", |scanner| match () {
            () if scanner.eat("?") => Ok((Type::DYNAMIC, Type::DYNAMIC)),
            () if scanner.eat("<=") => Ok((Type::DYNAMIC, size(scanner)?)),
            () => Ok((size(scanner)?, Type::DYNAMIC)),
        })?;
        let (dims, bounds): (Vec<_>, Vec<_>) = dims.into_iter().unzip();
        let mut sizes = dims.iter().chain(&bounds).filter(|&&size| size != Type::DYNAMIC);
        let count = sizes.try_fold(element.bytes() as i64, |count, &size| count.checked_mul(size));
        if count.is_none() || dims.len() > MAX_NESTING {
            return Err(too_large());
        }

        let layout = (0..dims.len()).rev().collect();
        let mut array = Self { element, dims, bounds, layout, has_special_layout: false };
        // After a space, a brace starts a literal or the body of a computation.
        if scanner.sees("{") && !scanner.follows_space() {
            array.read_layout(scanner)?;
        }
        Ok(array)
    }

    /// `{1,0}`, or `{1,0:T(8,128)}`.
    fn read_layout(&mut self, scanner: &mut Scanner) -> Result<()> {
        let start = *scanner;
        let text = scanner.opaque()?.trim_matches(['{', '}']);
        let (order, special) = text.split_once(':').unwrap_or((text, ""));
        let order = order.split_terminator(',').map(|axis| axis.trim().parse().ok());
        let order = order.collect::<Option<Vec<usize>>>();
        self.layout = order
            .filter(|order| order.iter().copied().sorted().eq(0..self.dims.len()))
            .ok_or_else(|| start.expected("a layout that lists each axis once"))?;
        self.has_special_layout = !special.is_empty();
        Ok(())
    }
}

/// HLO's names are MLIR's in lower case, except for these.
fn element_named(name: &str) -> Option<ElementType> {
    ElementType::iter().rev().find(|&element| {
        let bits = || name.get(1..).and_then(|bits| bits.parse().ok()) == Some(element.bits());
        match element.class() {
            ElementClass::Bool => name == "pred",
            ElementClass::Signed => name.starts_with('s') && bits(),
            ElementClass::Unsigned => name.starts_with('u') && bits(),
            ElementClass::Complex => name.starts_with('c') && bits(),
            ElementClass::Float => name.eq_ignore_ascii_case(&element.to_string()),
        }
    })
}

fn read_elements(
    scanner: &mut Scanner,
    element: ElementType,
    dims: &[i64],
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let start = *scanner;
    let Some((&size, inner)) = dims.split_first() else {
        bytes.extend(read_scalar(scanner, element)?.encode(element));
        return Ok(());
    };
    if scanner.sees("{...}") {
        return Err(scanner.blame(invalid!(
            "the dump leaves out this constant's elements; make it again with \
             XLA_FLAGS=--xla_dump_large_constants"
        )));
    }
    match scanner.list("{}", |item| read_elements(item, element, inner, bytes))?.len() {
        found if found as i64 == size => Ok(()),
        found => Err(start.blame(invalid!("expected {size} elements, but found {found}"))),
    }
}

fn read_scalar(scanner: &mut Scanner, element: ElementType) -> Result<Scalar> {
    let start = *scanner;
    let float = |scanner: &mut Scanner| {
        let value: f64 = scanner.parse("a number")?;
        if value.is_nan() && scanner.sees("(") {
            scanner.list("()", Scanner::word)?; // The payload.
        }
        Ok(value)
    };
    Ok(match element.class() {
        ElementClass::Bool => match scanner.word() {
            Ok("true" | "1") => Scalar::Bool(true),
            Ok("false" | "0") => Scalar::Bool(false),
            _ => return Err(start.expected("`true` or `false`")),
        },
        ElementClass::Signed | ElementClass::Unsigned => {
            let value = Scalar::Integer(scanner.parse("an integer")?);
            if Scalar::decode(element, &value.encode(element)) != value {
                return Err(start.expected(format_args!("an integer in the range of {element}")));
            }
            value
        }
        ElementClass::Float => Scalar::Float(float(scanner)?),
        ElementClass::Complex => match scanner.list("()", float)?[..] {
            [real, imaginary] => Scalar::Complex(Complex::new(real, imaginary)),
            _ => return Err(start.expected("a real and an imaginary part")),
        },
    })
}
