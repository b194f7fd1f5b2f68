//! What the passes are told of a program's arguments, and what a client is told if they need more.

use itertools::Itertools;

use super::{Options, manifest};
use crate::artifact::Unspecialized;
use crate::frontend::{Module, exported_platforms};
use crate::ir::grid::Grid;
use crate::ir::{Attr, Entry, Op, Type};
use crate::passes::Functions;
use crate::types::{HostArray, Result, Shape, invalid};

/// What a specialisation knows of an argument.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Actual {
    Shape(Shape),
    /// A host input.
    Value(HostArray),
}

impl Actual {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Shape(_) => 0,
            Self::Value(array) => array.as_bytes().len(),
        }
    }
}

pub fn store_arguments(module: Op, options: &Options) {
    let context = module.context();
    let attribute = |actual: &Actual| match actual {
        Actual::Shape(shape) => Attr::of_type(Type::tensor(context, shape)),
        Actual::Value(array) => Attr::dense(Type::tensor(context, array.shape()), array.as_bytes()),
    };
    module.remove_attribute(Entry::ARGUMENTS);
    if let Some(arguments) = &options.arguments {
        let arguments = arguments.iter().map(attribute).collect_vec();
        module.set_attribute(Entry::ARGUMENTS, Attr::array(context, &arguments));
    }
}

/// Chooses the target's own platform, or else the CPU, whose custom calls a GPU can make through
/// the host. A serialised export lists its platforms, and text does not.
pub fn store_platform_index(module: Op, source: &Module, options: &Options) -> Result<()> {
    let platforms = match &options.platforms[..] {
        [] => exported_platforms(source.as_bytes()),
        named => named.iter().map(String::as_str).collect(),
    };
    if platforms.is_empty() {
        return Ok(());
    }
    let own =
        options.target.as_deref().and_then(|target| target.split(':').next()).unwrap_or("cpu");
    let position = |name| platforms.iter().position(|&platform| platform == name);
    let index = position(own).or_else(|| position("cpu")).ok_or_else(|| {
        invalid!("the program was exported for {}, but not for {own}", platforms.join(", "))
    })?;
    module.set_attribute(Entry::PLATFORM_INDEX, Attr::i64(module.context(), index as i64));
    Ok(())
}

/// What is known of a module whose code depends on its arguments. It must have its host inputs.
pub fn unspecialized(module: Op, options: &Options) -> Result<Option<Unspecialized>> {
    let function = Functions::of(module).entry()?;
    let entry = Entry { function, body: function.region(0) };
    if !entry.awaits_arguments() {
        return Ok(None);
    }
    let (signature, grid) = (manifest::signature(entry)?, Grid::of(module)?);
    if let Some(alias) =
        options.aliases.iter().find(|alias| signature.host_inputs.contains(&alias.argument))
    {
        let name = signature.argument_name(alias.argument);
        return Err(invalid!("{name} is a host input, so result {} cannot alias it", alias.result));
    }
    Ok(Some(Unspecialized {
        signature,
        replicas: grid.replicas as usize,
        partitions: grid.partitions as usize,
    }))
}
