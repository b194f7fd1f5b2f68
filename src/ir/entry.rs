//! The one function that is left after `expand`.

use super::{Attr, Block, Op, Opcode, Type, Value};
use crate::types::{Result, invalid};

/// The function that an execution runs. Kernels, once there are any, are private.
#[derive(Clone, Copy)]
pub struct Entry {
    pub function: Op,
    pub body: Block,
}

impl Entry {
    /// The attribute that keeps the type that a function or a custom call had in the source.
    pub const SIGNATURE: &str = "loom.signature";
    /// The attribute of an argument that names the result which lives in it.
    pub const ALIASED_RESULT: &str = "tf.aliasing_output";
    /// The argument's alias must hold, so the argument cannot be lent.
    pub const MUST_ALIAS: &str = "loom.must_alias";
    /// Any result may live in the argument.
    pub const DONOR: &str = "jax.buffer_donor";
    /// A result that is the argument itself needs no copy.
    pub const PASS_THROUGH: &str = "loom.pass_through";
    /// The attribute of the entry, or of a call, that lists the leaves among its arguments whose
    /// values are needed when compiling.
    pub const HOST_INPUTS: &str = "loom.host_inputs";
    /// The module's attribute that says what the entry is specialised for. For each leaf of its
    /// arguments it has a tensor type, or the dense value of a host input.
    pub const ARGUMENTS: &str = "loom.arguments";
    /// The module's attribute that gives the platform index of an export for several platforms.
    pub const PLATFORM_INDEX: &str = "loom.platform_index";
    /// The module's attribute that gives arguments their values: `{arg0 = dense<…>, …}`.
    pub const FROZEN: &str = "loom.frozen";

    pub fn of(module: Op) -> Result<Self> {
        let functions = module.region(0).ops().into_iter();
        let functions: Vec<Op> =
            functions.filter(|op| op.is(Opcode::Function) && !op.regions().is_empty()).collect();
        let marked = functions.iter().find(|op| op.attribute(Self::SIGNATURE).is_some());
        let public = || functions.iter().find(|op| op.attribute("sym_visibility").is_none());
        match marked.or_else(public).or(functions.first()) {
            Some(&function) => Ok(Self { function, body: function.region(0) }),
            None => Err(module.blame(invalid!("the module has no function"))),
        }
    }

    pub fn module(self) -> Op {
        self.function.parent().expect("a function is in a module")
    }

    /// The function's type as the source had it, with its tuples.
    pub fn signature(self) -> Type {
        let attribute = |name| self.function.attribute(name)?.as_type();
        let ty = attribute(Self::SIGNATURE).or_else(|| attribute("function_type"));
        ty.expect("a function has a type")
    }

    /// The number of flat arguments, also once the results have become arguments of the body.
    pub fn argument_count(self) -> usize {
        let (parameters, _) = self.signature().signature().unwrap_or_default();
        parameters.into_iter().flat_map(Type::leaves).count()
    }

    pub fn host_inputs(self) -> Vec<usize> {
        let listed = self.function.attribute(Self::HOST_INPUTS).and_then(Attr::as_i64s);
        listed.into_iter().flatten().map(|position| position as usize).collect()
    }

    /// Whether the code depends on the shapes or the values of the arguments.
    pub fn awaits_arguments(self) -> bool {
        let is_open = |argument: Value| argument.ty().is_dynamic();
        !self.host_inputs().is_empty() || self.body.arguments().into_iter().any(is_open)
    }

    /// The dictionary of attributes of each argument.
    pub fn argument_attributes(self) -> Vec<Attr> {
        let none = Attr::dictionary(self.function.context(), &[] as &[(&str, Attr)]);
        let stated = self.function.attribute("arg_attrs").and_then(Attr::as_array);
        stated.unwrap_or_else(|| vec![none; self.body.argument_count()])
    }

    /// Makes the function's type agree with the arguments of its body, and return nothing.
    pub fn retype(self) {
        let arguments: Vec<Type> = self.body.arguments().iter().map(|value| value.ty()).collect();
        let ty = Type::function(self.function.context(), &arguments, &[]);
        self.function.set_attribute("function_type", Attr::of_type(ty));
    }
}
