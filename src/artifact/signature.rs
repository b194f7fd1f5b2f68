//! The types of a program's parameters and results, and which of them share memory.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::types::{Shape, ValueType};

/// The types of a program's parameters and results.
///
/// An execution takes and gives the *leaves* of these, depth first, and *argument* and *result*
/// numbers count those leaves. Without tuples they are the parameters and results themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The types of the parameters.
    pub parameters: Vec<ValueType>,
    /// The types of the results.
    pub results: Vec<ValueType>,
    /// The arguments whose values the code is compiled for, in ascending order. They may lie on
    /// any device, and are read with no transfer from one of the CPU.
    pub host_inputs: Vec<usize>,
    /// One for each argument, or none if the program says nothing of any.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub argument_labels: Vec<Label>,
    /// Likewise for the results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub result_labels: Vec<Label>,
}

/// What a program says of an argument or a result, beside its type. It changes nothing of how the
/// program runs: every array is row-major, and in its device's memory.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Label {
    /// The name in an argument's location, such as `params['w']`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its `mhlo.memory_kind`, such as `pinned_host`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_kind: Option<String>,
    /// Its `mhlo.layout_mode`: `default`, `auto`, or the dimensions from minor to major, as `{0,1}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layout: Option<String>,
}

impl Signature {
    /// The shape of each argument, or `None` for a token.
    pub fn argument_leaves(&self) -> Vec<Option<&Shape>> {
        self.parameters.iter().flat_map(ValueType::leaves).collect()
    }

    /// The shape of each flat result, or `None` for a token.
    pub fn result_leaves(&self) -> Vec<Option<&Shape>> {
        self.results.iter().flat_map(ValueType::leaves).collect()
    }

    /// The name that the program gives an argument.
    pub fn name_of(&self, argument: usize) -> Option<&str> {
        self.argument_labels.get(argument)?.name.as_deref()
    }

    /// What a message calls an argument: `parameter 1`, or `parameter 1 at {0,2}` within a tuple.
    pub(crate) fn argument_name(&self, argument: usize) -> String {
        let names = self.parameters.iter().enumerate().flat_map(|(number, parameter)| {
            parameter.leaf_paths().into_iter().map(move |path| match path[..] {
                [] => format!("parameter {number}"),
                _ => format!("parameter {number} at {{{}}}", path.iter().format(",")),
            })
        });
        let place = { names }.nth(argument).unwrap_or_else(|| format!("argument {argument}"));
        self.name_of(argument).map_or(place.clone(), |name| format!("{place} ({name})"))
    }
}

/// Prints one line, or with `{:#}` a line for each argument, host input and result.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if f.alternate() {
            return self.report(f);
        }
        let (parameters, results) = (self.parameters.iter(), self.results.iter());
        write!(f, "({}) -> ({})", parameters.format(", "), results.format(", "))
    }
}

/// Which results live in the memory of arguments, as the compiler settled it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Aliasing {
    /// The aliases that hold. A result has at most one.
    pub aliases: Vec<Alias>,
    /// The arguments that the program offers for donation, but that no result can use.
    pub unused: Vec<UnusedDonation>,
}

/// A result that lives in the memory of an argument. Both are numbered as leaves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Alias {
    /// The result's position.
    pub result: usize,
    /// The argument's position.
    pub argument: usize,
    /// What happens when the argument is only lent.
    pub kind: AliasKind,
}

impl Alias {
    /// The alias of this result and this argument.
    pub fn new(result: usize, argument: usize, kind: AliasKind) -> Self {
        Self { result, argument, kind }
    }
}

/// The kinds of [`Alias`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum AliasKind {
    /// The program overwrites the argument if it is donated, and a copy of it if it is lent.
    May,
    /// The program overwrites the argument, and lending it is an error.
    Must,
    /// The result is the argument, which the program never writes, so they share memory even if
    /// the argument is lent.
    PassThrough,
}

/// An argument that is marked for donation in vain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnusedDonation {
    /// The argument's position.
    pub argument: usize,
    /// Why no result can live in it.
    pub reason: String,
}
