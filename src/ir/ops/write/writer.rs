//! Collects named attributes of each type.

use itertools::Itertools;

use crate::ir::{Attr, Context, Type};
use crate::types::{ElementType, Shape};

/// Collects the attributes of an op, or the fields of a record.
pub struct Writer {
    context: Context,
    pub entries: Vec<(&'static str, Attr)>,
}

pub type Name = &'static str;

impl Writer {
    pub fn new(context: Context) -> Self {
        Self { context, entries: Vec::new() }
    }

    pub fn attr(mut self, name: Name, value: Attr) -> Self {
        self.entries.push((name, value));
        self
    }

    pub fn made(self, name: Name, make: impl FnOnce(Context) -> Attr) -> Self {
        let value = make(self.context);
        self.attr(name, value)
    }

    pub fn when(self, condition: bool, write: impl FnOnce(Self) -> Self) -> Self {
        if condition { write(self) } else { self }
    }

    pub fn optional<T>(self, value: Option<T>, write: impl FnOnce(Self, T) -> Self) -> Self {
        match value {
            Some(value) => write(self, value),
            None => self,
        }
    }

    pub fn flag(self, name: Name, value: bool) -> Self {
        self.made(name, |context| Attr::bool(context, value))
    }

    pub fn unit(self, name: Name, is_set: bool) -> Self {
        self.when(is_set, |a| a.made(name, Attr::unit))
    }

    pub fn i32(self, name: Name, value: i32) -> Self {
        self.made(name, |context| Attr::i32(context, value))
    }

    pub fn integer(self, name: Name, value: i64) -> Self {
        self.made(name, |context| Attr::i64(context, value))
    }

    pub fn axis(self, name: Name, axis: usize) -> Self {
        self.integer(name, axis as i64)
    }

    pub fn integers(self, name: Name, values: &[i64]) -> Self {
        self.made(name, |context| Attr::i64s(context, values))
    }

    pub fn each<T>(self, name: Name, items: &[T], value: impl Fn(&T) -> i64) -> Self {
        self.integers(name, &items.iter().map(value).collect_vec())
    }

    pub fn axes(self, name: Name, axes: &[usize]) -> Self {
        self.each(name, axes, |&axis| axis as i64)
    }

    pub fn string(self, name: Name, value: impl AsRef<[u8]>) -> Self {
        self.made(name, |context| Attr::string(context, value))
    }

    pub fn case(self, name: Name, kind: &str, value: impl Into<Name>) -> Self {
        self.made(name, |context| Attr::case(context, kind, value.into()))
    }

    pub fn array<T>(self, name: Name, items: &[T], make: impl Fn(Context, &T) -> Attr) -> Self {
        self.made(name, |context| {
            Attr::array(context, &items.iter().map(|item| make(context, item)).collect_vec())
        })
    }

    pub fn into_record(self, kind: &str) -> Attr {
        Attr::record(self.context, kind, &self.entries)
    }

    pub fn record(self, name: Name, kind: &str, fields: impl FnOnce(Self) -> Self) -> Self {
        self.made(name, |context| fields(Self::new(context)).into_record(kind))
    }

    /// Short rows are filled up with -1.
    pub fn matrix(self, name: Name, rows: &[impl AsRef<[i64]>], width: usize) -> Self {
        let entries =
            rows.iter().flat_map(|row| row.as_ref().iter().copied().pad_using(width, |_| -1));
        let shape = Shape::new(ElementType::I64, [rows.len() as i64, width as i64]);
        self.made(name, |context| {
            Attr::dense_i64s(Type::tensor(context, &shape), &entries.collect_vec())
        })
    }
}
