//! Named attributes, of an op or of one of StableHLO's records, read with their types checked.
//!
//! An op that is given by name has plain data for attributes: a dictionary for a record, a string
//! for a case, a vector for an `array<…>`. In a program, MLIR has refused these before.

use std::str::FromStr;

use itertools::Itertools;

use crate::ir::ops::require;
use crate::ir::{Attr, Op, Type};
use crate::types::{Result, invalid};

/// A set of named attributes. An optional list that is absent is empty, and a flag is false.
pub enum Fields {
    Op(Op),
    Record(Vec<(String, Attr)>),
}

impl Fields {
    pub fn of_record(record: Attr) -> Option<Self> {
        record.fields().unwrap_or(record).as_dictionary().map(Self::Record)
    }

    pub fn get(&self, name: &str) -> Option<Attr> {
        match self {
            Self::Op(op) => op.attribute(name),
            Self::Record(fields) => {
                fields.iter().find(|field| field.0 == name).map(|field| field.1)
            }
        }
    }

    /// The attribute as `decode` reads it, if it is there. `kind` says what `decode` accepts.
    pub fn optional<T>(
        &self,
        name: &str,
        kind: &str,
        decode: impl FnOnce(Attr) -> Option<T>,
    ) -> Result<Option<T>> {
        let decode =
            |attr| decode(attr).ok_or_else(|| invalid!("`{name}` must be {kind}, not {attr}"));
        self.get(name).map(decode).transpose()
    }

    pub fn required<T>(
        &self,
        name: &str,
        kind: &str,
        decode: impl FnOnce(Attr) -> Option<T>,
    ) -> Result<T> {
        self.optional(name, kind, decode)?.ok_or_else(|| invalid!("`{name}` is missing"))
    }

    /// An optional array, with each entry as `decode` reads it.
    pub fn array<T>(
        &self,
        name: &str,
        kind: &str,
        decode: impl FnMut(Attr) -> Option<T>,
    ) -> Result<Option<Vec<T>>> {
        self.optional(name, kind, |attr| attr.as_array()?.into_iter().map(decode).collect())
    }

    pub fn attr(&self, name: &str) -> Result<Attr> {
        self.required(name, "an attribute", Some)
    }

    pub fn record(&self, name: &str) -> Result<Self> {
        self.required(name, "a record", Self::of_record)
    }

    pub fn optional_record(&self, name: &str) -> Result<Option<Self>> {
        self.optional(name, "a record", Self::of_record)
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        let decode =
            |attr: Attr| attr.as_bool().or((attr == Attr::unit(attr.context())).then_some(true));
        Ok(self.optional(name, "a boolean", decode)?.unwrap_or(false))
    }

    pub fn integer(&self, name: &str) -> Result<i64> {
        self.required(name, "an integer", Attr::as_i64)
    }

    pub fn optional_integer(&self, name: &str) -> Result<Option<i64>> {
        self.optional(name, "an integer", Attr::as_i64)
    }

    /// An axis, a position or a count.
    pub fn natural<T: TryFrom<i64>>(&self, name: &str) -> Result<T> {
        let value = self.integer(name)?;
        require!(value >= 0, "`{name}` cannot be negative, but is {value}");
        T::try_from(value).map_err(|_| invalid!("`{name}` is too large: {value}"))
    }

    pub fn float(&self, name: &str) -> Result<f64> {
        self.required(name, "a floating-point number", Attr::as_f64)
    }

    pub fn ty(&self, name: &str) -> Result<Type> {
        self.required(name, "a type", Attr::as_type)
    }

    pub fn string(&self, name: &str) -> Result<String> {
        self.required(name, "a string of UTF-8", |attr| attr.as_str().map(String::from))
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        Ok(self
            .optional(name, "a string", |attr| attr.as_bytes().map(Vec::from))?
            .unwrap_or_default())
    }

    pub fn symbol(&self, name: &str) -> Result<String> {
        self.required(name, "a symbol", symbol)
    }

    pub fn case<T: FromStr>(&self, name: &str) -> Result<T> {
        self.required(name, "one of the cases that the specification lists", case)
    }

    pub fn optional_integers(&self, name: &str) -> Result<Vec<i64>> {
        Ok(self.optional(name, "an array of integers", integers)?.unwrap_or_default())
    }

    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        self.required(name, "an array of integers", integers)
    }

    pub fn axes(&self, name: &str) -> Result<Vec<usize>> {
        self.attr(name).and_then(|_| self.optional_axes(name))
    }

    pub fn optional_axes(&self, name: &str) -> Result<Vec<usize>> {
        let axes = self.optional_integers(name)?;
        naturals(&axes)
            .ok_or_else(|| invalid!("`{name}` cannot have a negative entry, but is {axes:?}"))
    }

    /// Arrays that have an entry for each axis, as the entries of each axis.
    pub fn per_axis<const N: usize>(&self, names: [&str; N]) -> Result<Vec<[i64; N]>> {
        let arrays: Vec<_> = names.iter().map(|name| self.integers(name)).try_collect()?;
        require!(
            arrays.iter().map(Vec::len).all_equal(),
            "`{}` must have one length, but are {:?}",
            names.iter().format("`, `"),
            arrays.iter().format(", ")
        );
        Ok((0..arrays[0].len()).map(|axis| std::array::from_fn(|at| arrays[at][axis])).collect())
    }

    /// The rows of an optional matrix of integers.
    pub fn rows(&self, name: &str) -> Result<Vec<Vec<i64>>> {
        let decode = |attr: Attr| {
            let ([_, width], entries) =
                (<[i64; 2]>::try_from(attr.ty().dims()?).ok()?, attr.as_integers()?);
            Some(entries.chunks(width.max(1) as usize).map(Vec::from).collect())
        };
        Ok(self.optional(name, "a tensor of integers that has rank 2", decode)?.unwrap_or_default())
    }

    pub fn pairs(&self, name: &str) -> Result<Vec<[i64; 2]>> {
        let pair = |row: Vec<i64>| {
            row.try_into()
                .map_err(|row| invalid!("each row of `{name}` must be a pair, unlike {row:?}"))
        };
        self.rows(name)?.into_iter().map(pair).collect()
    }
}

pub fn naturals(values: &[i64]) -> Option<Vec<usize>> {
    values.iter().map(|&value| value.try_into().ok()).collect()
}

pub fn symbol(attr: Attr) -> Option<String> {
    attr.as_symbol().map(String::from)
}

pub fn case<T: FromStr>(attr: Attr) -> Option<T> {
    attr.as_case().as_deref().or(attr.as_str())?.parse().ok()
}

/// The entries of a vector of integers or booleans.
pub fn vector(attr: Attr) -> Option<Vec<i64>> {
    attr.as_integers().filter(|_| attr.ty().dims().is_some_and(|dims| dims.len() == 1))
}

fn integers(attr: Attr) -> Option<Vec<i64>> {
    attr.as_i64s().or_else(|| vector(attr))
}

pub fn booleans(attr: Attr) -> Option<Vec<bool>> {
    attr.as_bools().or_else(|| Some(vector(attr)?.into_iter().map(|entry| entry != 0).collect()))
}
