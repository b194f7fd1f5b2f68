//! What a device is asked to run.

use std::fmt;

use strum::{EnumString, IntoStaticStr};

use super::{Function, Tensor};
use crate::artifact::Attributes;
use crate::frontend::builder::{Closure, NamedOp, Request};
use crate::types::{Result, invalid};

/// An op without its inputs: a [`NamedOp`], a [`Function`], or what a method of a tensor or a
/// variable asks for. It can be run any number of times, on any devices, and prints as its name.
#[derive(Clone, Copy)]
pub struct Op<'a>(pub(super) Form<'a>);

#[derive(Clone, Copy, Hash)]
pub(super) enum Form<'a> {
    Method(&'a Request<'a>),
    Named(&'a NamedOp<'a>),
    Trace {
        build: &'a Closure<'a>,
        inputs: usize,
        results: usize,
    },
    /// The first input is a variable, and the one value that is built replaces its own.
    Update {
        build: &'a Closure<'a>,
        inputs: usize,
    },
    Function(&'a Function),
    Builtin(Builtin),
}

/// The ops that compute nothing.
#[derive(Clone, Copy, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub(super) enum Builtin {
    Identity,
    Variable,
    ReadVariable,
    AssignVariable,
}

impl Builtin {
    pub fn op(self) -> Op<'static> {
        Op(Form::Builtin(self))
    }
}

impl Op<'_> {
    /// The name without its dialect, such as `add`; or a function's own; or `identity`, `trace`,
    /// `variable`, `read_variable`, `assign_variable` or `update_variable`.
    pub fn name(&self) -> String {
        let short = |full: &str| full.split_once('.').map_or(full, |(_, name)| name).into();
        match self.0 {
            Form::Method(request) => short(&request.kind.name()),
            Form::Named(named) => short(named.name()),
            Form::Trace { .. } => "trace".into(),
            Form::Update { .. } => "update_variable".into(),
            Form::Function(function) => function.name().into(),
            Form::Builtin(builtin) => <&str>::from(builtin).into(),
        }
    }

    /// The attributes, as the StableHLO specification names them.
    pub fn attributes(&self) -> Result<Attributes> {
        match self.0 {
            Form::Method(request) => request.attributes(),
            Form::Named(named) => Ok(named.attributes().clone()),
            _ => Ok(Attributes::default()),
        }
    }

    /// How many tensors it gives.
    pub fn result_count(&self) -> usize {
        match self.0 {
            Form::Method(request) => request.results,
            Form::Named(named) => named.result_count(),
            Form::Trace { results, .. } => results,
            Form::Function(function) => function.result_count(),
            Form::Update { .. } | Form::Builtin(Builtin::AssignVariable) => 0,
            Form::Builtin(_) => 1,
        }
    }

    /// Whether it changes the variable that is its first input.
    pub fn writes_variable(&self) -> bool {
        matches!(self.0, Form::Update { .. } | Form::Builtin(Builtin::AssignVariable))
    }

    /// Checks what the op's shape rule will not.
    pub(super) fn admit(&self, inputs: &[&Tensor]) -> Result<()> {
        self.admit_count(inputs.len())?;
        let takes_variable =
            self.writes_variable() || matches!(self.0, Form::Builtin(Builtin::ReadVariable));
        if takes_variable && !inputs[0].is_resource() {
            return Err(invalid!("the first input of `{self}` must be a variable's handle"));
        }
        Ok(())
    }

    pub(super) fn admit_count(&self, given: usize) -> Result<()> {
        let wanted = match self.0 {
            Form::Method(request) if request.admits(given) => given,
            Form::Method(_) => return Err(invalid!("`{self}` was given too few inputs")),
            Form::Named(named) if named.name().parse::<Builtin>().is_ok() => {
                return Err(invalid!("`{self}` takes no attributes, shapes or regions"));
            }
            Form::Named(_) => given,
            Form::Trace { inputs, .. } | Form::Update { inputs, .. } => inputs,
            Form::Function(function) => function.input_count(),
            Form::Builtin(Builtin::AssignVariable) => 2,
            Form::Builtin(_) => 1,
        };
        if given != wanted {
            return Err(invalid!("`{self}` takes {wanted} inputs, but was given {given}"));
        }
        Ok(())
    }

    pub(super) fn has_host_input(&self, position: usize) -> bool {
        matches!(self.0, Form::Function(function) if function.host_inputs().contains(&position))
    }

    /// Whether `input` need not move, wherever the op runs.
    pub(super) fn leaves_on_host(&self, position: usize, input: &Tensor) -> bool {
        self.has_host_input(position) && input.device().physical().is_some()
    }
}

impl<'a, 'b: 'a> From<&'a NamedOp<'b>> for Op<'a> {
    fn from(named: &'a NamedOp<'b>) -> Self {
        match named.name().parse() {
            Ok(builtin) if named.is_bare() => Self(Form::Builtin(builtin)),
            _ => Self(Form::Named(named)),
        }
    }
}

impl<'a> From<&'a Function> for Op<'a> {
    fn from(function: &'a Function) -> Self {
        Self(Form::Function(function))
    }
}

impl fmt::Display for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name())
    }
}

impl fmt::Debug for Op<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Op({self})")
    }
}
