//! The typed attributes of a custom call.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::types::{Element, Error, HostArray, Result, Scalar, invalid};

/// The value of one attribute of a custom call.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Attribute {
    /// A boolean or a number, as an array of rank 0.
    Scalar(HostArray),
    /// A dense array or tensor.
    Array(HostArray),
    /// A string, which need not be UTF-8.
    String(Vec<u8>),
    /// A list of attributes.
    List(Vec<Attribute>),
    /// A nested dictionary.
    Dictionary(Attributes),
}

/// A dictionary of attributes. Each getter's error names the attribute.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attributes(BTreeMap<String, Attribute>);

impl Attributes {
    /// The attribute of this name, if there is one.
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.get(name)
    }

    /// The same attributes, with this one set.
    pub fn with(mut self, name: &str, value: impl Into<Attribute>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// The attributes, sorted by name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Attribute)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// A scalar of exactly the type `T`.
    pub fn scalar<T: Element>(&self, name: &str) -> Result<T> {
        let value = match self.get(name) {
            Some(Attribute::Scalar(value)) => value.as_slice().ok().and_then(<[T]>::first),
            _ => None,
        };
        value.copied().ok_or_else(|| self.expected(name, &format!("a scalar {}", T::TYPE)))
    }

    /// An integer of any width.
    pub fn integer(&self, name: &str) -> Result<i64> {
        let value = match self.get(name) {
            Some(Attribute::Scalar(value)) => value.values().next(),
            _ => None,
        };
        match value {
            Some(Scalar::Integer(value)) => i64::try_from(value).ok(),
            _ => None,
        }
        .ok_or_else(|| self.expected(name, "an integer that fits i64"))
    }

    /// A dense array or tensor.
    pub fn array(&self, name: &str) -> Result<&HostArray> {
        match self.get(name) {
            Some(Attribute::Array(array)) => Ok(array),
            _ => Err(self.expected(name, "an array")),
        }
    }

    /// The elements of a dense array or tensor of the type `T`.
    pub fn slice<T: Element>(&self, name: &str) -> Result<&[T]> {
        let elements = self.array(name)?.as_slice();
        elements.map_err(|_| self.expected(name, &format!("an array of {}", T::TYPE)))
    }

    /// A string of UTF-8.
    pub fn string(&self, name: &str) -> Result<&str> {
        match self.get(name) {
            Some(Attribute::String(bytes)) => str::from_utf8(bytes).ok(),
            _ => None,
        }
        .ok_or_else(|| self.expected(name, "a string of UTF-8"))
    }

    /// A nested dictionary.
    pub fn dictionary(&self, name: &str) -> Result<&Self> {
        match self.get(name) {
            Some(Attribute::Dictionary(nested)) => Ok(nested),
            _ => Err(self.expected(name, "a dictionary")),
        }
    }

    fn expected(&self, name: &str, what: &str) -> Error {
        match self.get(name) {
            Some(_) => invalid!("the attribute `{name}` must be {what}"),
            None => invalid!("the attribute `{name}` is missing; it must be {what}"),
        }
    }
}

impl<Name: Into<String>> FromIterator<(Name, Attribute)> for Attributes {
    fn from_iter<I: IntoIterator<Item = (Name, Attribute)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}

impl<T: Element> From<T> for Attribute {
    fn from(value: T) -> Self {
        Self::Scalar(HostArray::scalar(value))
    }
}

impl<T: Element, const N: usize> From<[T; N]> for Attribute {
    fn from(values: [T; N]) -> Self {
        Self::Array(HostArray::vector(&values))
    }
}

impl From<HostArray> for Attribute {
    fn from(array: HostArray) -> Self {
        Self::Array(array)
    }
}

impl From<Attributes> for Attribute {
    fn from(dictionary: Attributes) -> Self {
        Self::Dictionary(dictionary)
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}
