//! Arrays that are typed on the command line, such as `2.5`, `true` and `[[1, 2], [3, 4]]`.

use std::ffi::OsString;
use std::fmt;

use hloom::{ElementType, HostArray, Result, Scalar, Shape};

/// Values that have no type until they meet their parameter.
pub struct Literal {
    pub dims: Vec<i64>,
    values: Vec<Scalar>,
}

impl Literal {
    /// Nothing unless `text` is a value, or lists of values that make a rectangle.
    pub fn parse(text: &str) -> Option<Self> {
        let spaced = text.replace('[', " [ ").replace(']', " ] ").replace(',', " ");
        let mut tokens = spaced.split_whitespace();
        let literal = Self::read(tokens.next()?, &mut tokens, 0)?;
        let is_bare_list = literal.dims.is_empty() && text.contains(',');
        (tokens.next().is_none() && !is_bare_list).then_some(literal)
    }

    fn read<'a>(
        first: &str,
        rest: &mut impl Iterator<Item = &'a str>,
        depth: usize,
    ) -> Option<Self> {
        if first != "[" || depth == Shape::MAX_RANK {
            return Some(Self { dims: Vec::new(), values: vec![scalar(first)?] });
        }
        let (mut count, mut inner_dims, mut values) = (0, None, Vec::new());
        while let token = rest.next()?
            && token != "]"
        {
            let item = Self::read(token, rest, depth + 1)?;
            if *inner_dims.get_or_insert_with(|| item.dims.clone()) != item.dims {
                return None;
            }
            values.extend(item.values);
            count += 1;
        }
        Some(Self { dims: [vec![count], inner_dims.unwrap_or_default()].concat(), values })
    }

    pub fn into_array(self, element: ElementType) -> Result<HostArray> {
        HostArray::from_values(Shape::new(element, self.dims), self.values)
    }
}

/// Puts a space before a word such as `-1e-3`, which clap would take for flags. `-j` reads as a
/// complex number too, but stays the flag that it is.
pub fn unlike_flags(word: OsString) -> OsString {
    let is_negative =
        |word: &&str| word.starts_with('-') && *word != "-j" && scalar(word).is_some();
    let number = word.to_str().filter(is_negative);
    number.map(|number| format!(" {number}").into()).unwrap_or(word)
}

fn scalar(text: &str) -> Option<Scalar> {
    let boolean = text.to_lowercase().parse().map(Scalar::Bool).ok();
    let complex = || text.ends_with('j').then(|| text.parse().map(Scalar::Complex).ok())?;
    boolean
        .or_else(|| text.parse().map(Scalar::Integer).ok().filter(|_| text != "-0"))
        .or_else(|| text.parse().map(Scalar::Float).ok())
        .or_else(complex)
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dims[..] {
            [] => f.write_str("a scalar"),
            _ => write!(f, "the dimensions {:?}", self.dims),
        }
    }
}
