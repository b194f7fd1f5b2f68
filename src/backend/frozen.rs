//! The values of frozen arguments, on their way to the pass that makes constants of them.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use itertools::Itertools;

use crate::ir::{Attr, Elements, Entry, Op, Type};
use crate::types::Shape;

/// A larger array is not copied into MLIR. A smaller one is, so that a splat is seen to be one.
const MOST_COPIED_BYTES: usize = 4096;

#[derive(Clone)]
pub struct Frozen {
    pub shape: Shape,
    pub elements: Elements,
}

impl Frozen {
    pub fn bytes(&self) -> &[u8] {
        (*self.elements).as_ref()
    }
}

pub fn store(module: Op, frozen: &BTreeMap<usize, Frozen>) {
    let entry = |(position, value): (&usize, &Frozen)| {
        let (name, ty) = (format!("arg{position}"), Type::tensor(module.context(), &value.shape));
        let constant = match value.bytes() {
            small if small.len() <= MOST_COPIED_BYTES => Attr::dense(ty, small),
            _ => Attr::resource(ty, &name, value.elements.clone()),
        };
        (name, constant)
    };
    if !frozen.is_empty() {
        let entries = frozen.iter().map(entry).collect_vec();
        module.set_attribute(Entry::FROZEN, Attr::dictionary(module.context(), &entries));
    }
}

impl PartialEq for Frozen {
    fn eq(&self, other: &Self) -> bool {
        (&self.shape, self.bytes()) == (&other.shape, other.bytes())
    }
}

impl Eq for Frozen {}

impl Hash for Frozen {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.shape, self.bytes()).hash(state);
    }
}

impl fmt::Debug for Frozen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Frozen({})", self.shape)
    }
}
