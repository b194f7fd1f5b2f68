//! A user's closure that builds ops, with what tells it from other closures.

use std::hash::{Hash, Hasher};

use super::{Builder, Value};

type Build<'a> = dyn for<'r> Fn(&'r Builder, &[Value<'r>]) -> Vec<Value<'r>> + 'a;

pub struct Closure<'a> {
    build: Box<Build<'a>>,
    /// The address of its code, if it captures nothing. Two functions can only share an address if
    /// they do the same, so this then says all about what it builds.
    code: Option<usize>,
}

impl<'a> Closure<'a> {
    pub fn new<F>(build: F) -> Self
    where
        F: for<'r> Fn(&'r Builder, &[Value<'r>]) -> Vec<Value<'r>> + 'a,
    {
        let call: for<'r> fn(&F, &'r Builder, &[Value<'r>]) -> Vec<Value<'r>> =
            |build, builder, arguments| build(builder, arguments);
        Self { build: Box::new(build), code: (size_of::<F>() == 0).then_some(call as usize) }
    }

    pub fn call<'r>(&self, builder: &'r Builder, arguments: &[Value<'r>]) -> Vec<Value<'r>> {
        (self.build)(builder, arguments)
    }

    /// Whether its hash leaves open what it builds.
    pub fn captures(&self) -> bool {
        self.code.is_none()
    }
}

impl Hash for Closure<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.code.hash(state);
    }
}
