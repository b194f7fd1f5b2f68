//! Compiles a program for the shapes and the host inputs that it meets, once for each.
//!
//! A hit only builds a key and looks it up. Whatever else can be wrong with the arguments, the
//! specialisation refuses as any executable does.

use itertools::{Itertools, izip};
use smallvec::SmallVec;

use super::Client;
use super::precompute::evaluate;
use crate::artifact::{Artifact, Signature};
use crate::backend::{self, Actual, Options};
use crate::frontend::Module;
use crate::runtime::{
    Argument, Buffer, CacheCounters, CodeCache, Executable, Specializer, check_count,
};
use crate::types::{Result, Shape, invalid};

type Key = SmallVec<[u8; 256]>;

pub(super) struct Specializations {
    module: Module,
    options: Options,
    client: Client,
    signature: Signature,
    parameters: Vec<Parameter>,
    cache: CodeCache<Executable>,
}

struct Parameter {
    /// `None` for a token.
    shape: Option<Shape>,
    is_host_input: bool,
    /// Whether the code depends on the argument, by its dimensions or by its value.
    matters: bool,
}

impl Specializations {
    pub fn new(module: &Module, options: Options, signature: &Signature, client: &Client) -> Self {
        Self {
            module: module.clone(),
            client: client.clone(),
            signature: signature.clone(),
            parameters: Parameter::all(signature),
            cache: CodeCache::new(options.max_specializations),
            options,
        }
    }

    fn compile(&self, arguments: &[Argument<'_>]) -> Result<Executable> {
        let buffers = arguments.iter().map(Argument::buffer).collect_vec();
        let actuals = actuals(&self.signature, &buffers)?;
        let described =
            izip!(&self.parameters, &actuals).filter(|(parameter, _)| parameter.matters);
        let described = described.map(|(_, actual)| describe(actual)).join(", ");
        let options = Options { arguments: Some(actuals), ..self.options.clone() };
        let entry = self.client.entry(&self.module, &options);
        let compile =
            || backend::compile(&self.module, &options, evaluate).map(|it| entry.keep(it));
        let artifact = entry.recall().map_or_else(compile, Ok);
        let artifact =
            artifact.map_err(|error| error.context(format_args!("for ({described})")))?;
        Executable::load(self.sharing_constants(artifact), self.client.device().clone())
    }

    /// A model's weights may be constants, and are then held once and not once for each size.
    fn sharing_constants(&self, artifact: Artifact) -> Artifact {
        let others = self.cache.values();
        let mut held = others.iter().filter_map(Executable::artifact).map(|other| &other.constants);
        match held.find(|constants| constants[..] == artifact.constants[..]) {
            Some(constants) => Artifact { constants: constants.clone(), ..artifact },
            None => artifact,
        }
    }
}

impl Specializer for Specializations {
    fn specialize(&self, arguments: &[Argument<'_>]) -> Result<Executable> {
        check_count(self.parameters.len(), arguments.len())?;
        let mut key = Key::new();
        for (position, (parameter, argument)) in izip!(&self.parameters, arguments).enumerate() {
            let name = || self.signature.argument_name(position);
            parameter
                .add_to_key(argument.buffer(), &mut key)
                .map_err(|error| error.context(name()))?;
        }
        self.cache.get_or_compile(&key, || self.compile(arguments))
    }

    fn counters(&self) -> CacheCounters {
        self.cache.counters()
    }
}

/// What a specialisation for these arguments knows of each.
pub(super) fn actuals(signature: &Signature, buffers: &[&Buffer]) -> Result<Vec<Actual>> {
    let parameters = Parameter::all(signature);
    check_count(parameters.len(), buffers.len())?;
    izip!(parameters, buffers).map(|(parameter, buffer)| parameter.actual(buffer)).collect()
}

impl Parameter {
    fn all(signature: &Signature) -> Vec<Self> {
        let parameter = |(position, shape): (usize, Option<&Shape>)| {
            let is_host_input = signature.host_inputs.contains(&position);
            let matters = is_host_input || shape.is_some_and(|shape| !shape.is_static());
            Self { shape: shape.cloned(), is_host_input, matters }
        };
        signature.argument_leaves().into_iter().enumerate().map(parameter).collect()
    }

    /// The parameter fixes the rank and the element type, so no two arguments add the same bytes.
    fn add_to_key(&self, buffer: &Buffer, key: &mut Key) -> Result<()> {
        let Some(shape) = self.shape.as_ref().filter(|_| self.matters) else { return Ok(()) };
        if !shape.admits(buffer.shape()) {
            return Err(invalid!("expected {shape}, but got {}", buffer.shape()));
        }
        key.extend_from_slice(bytemuck::cast_slice(buffer.shape().dims()));
        if self.is_host_input {
            buffer.read(|bytes| {
                key.extend_from_slice(bytes);
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Only what the key holds, so that the code suits every call with that key.
    fn actual(&self, buffer: &Buffer) -> Result<Actual> {
        Ok(match &self.shape {
            _ if self.is_host_input => Actual::Value(buffer.to_host()?),
            Some(shape) if !self.matters => Actual::Shape(shape.clone()),
            _ => Actual::Shape(buffer.shape().clone()),
        })
    }
}

fn describe(actual: &Actual) -> String {
    match actual {
        Actual::Shape(shape) => shape.to_string(),
        Actual::Value(array) => {
            format!("{} {}", array.shape(), array.to_string().split_whitespace().join(" "))
        }
    }
}
