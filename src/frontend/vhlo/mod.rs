//! Imports StableHLO's portable artifacts: what `jax.export` serializes and PJRT hands to a plugin.
//!
//! An artifact is MLIR bytecode of `vhlo`, a frozen copy of StableHLO that MLIR alone cannot open.
//! `container` and `tree` take the bytecode apart, `entries` decodes the attributes and types that
//! it numbers, and `upgrade` turns each version of an op into today's StableHLO.
//!
//! Invariant: nothing is allocated for a count before its items have been read.

mod container;
mod entries;
mod export;
mod properties;
mod reader;
mod tree;
mod upgrade;

use itertools::Itertools;

pub use self::container::BYTECODE_MAGIC;
use self::container::Container;
use self::entries::Entries;
use self::export::Export;
use self::reader::{Reader, damaged};
use self::tree::{Node, Region};
use crate::ir::{Attr, Block, Cursor, Location, Op, OwnedModule, Type, Value};
use crate::types::{Error, ErrorKind, Result, unsupported};

/// The latest release of StableHLO whose ops hloom knows: major, minor and patch.
pub const STABLEHLO_VERSION: [u32; 3] = [1, 27, 4];

/// The artifact that `source` is, or that it holds if `jax.export` wrote it.
pub fn find(source: &[u8]) -> Option<&[u8]> {
    [Some(source), Export(source).module()].into_iter().flatten().find(|bytes| container::is(bytes))
}

/// The platforms among which the first argument chooses, if `source` is an export for several.
pub fn exported_platforms(source: &[u8]) -> Vec<&str> {
    let program = Export(source).module().filter(|module| container::is(module));
    let platforms = program.and_then(|_| Export(source).platforms());
    platforms.filter(|platforms| platforms.len() > 1).unwrap_or_default()
}

pub fn import(artifact: &[u8], name: &str) -> Result<OwnedModule> {
    let program = OwnedModule::empty();
    let filled = Container::read(artifact).and_then(|container| {
        fill(program.module(), &container).map_err(|error| explain(error, container.version))
    });
    filled.map_err(|error| match error.location() {
        Some(_) => error,
        None => error.context(name),
    })?;
    Ok(program)
}

/// Adds the likely reason why hloom does not know a part of an artifact of this version.
fn explain(error: Error, version: [u32; 3]) -> Error {
    if error.kind() != ErrorKind::Unimplemented || version <= STABLEHLO_VERSION {
        return error;
    }
    let [given, known] = [version, STABLEHLO_VERSION].map(|it| it.iter().join("."));
    unsupported!("{}; the artifact is of StableHLO {given}, and hloom has {known}", error.message())
        .at(error.location().cloned())
}

fn fill(module: Op, container: &Container) -> Result<()> {
    let root = tree::read(container)?;
    let ("builtin.module", [Some(body)]) = (root.name, &root.regions[..]) else {
        return Err(damaged("it holds no module"));
    };
    let entries = Entries::new(container, module.context());
    let mut importer = Importer { entries, scopes: Vec::new() };
    for (name, value) in importer.attributes(&root)? {
        module.set_attribute(&name, value);
    }
    importer.region(body, module.region(0))?;
    module.verify()
}

fn unknown_op(name: &str) -> Error {
    match name.split_once('.') {
        Some(("vhlo" | "sdy", _)) | None => unsupported!("hloom does not know the op `{name}`"),
        Some((dialect, _)) => {
            unsupported!("hloom does not read the dialect `{dialect}` in an artifact, for `{name}`")
        }
    }
}

struct Importer<'a> {
    entries: Entries<'a>,
    /// The values of each region that is open, and the number of the first of them.
    scopes: Vec<(usize, Vec<Value>)>,
}

impl Importer<'_> {
    fn region(&mut self, region: &Region, block: Block) -> Result<()> {
        let depth = self.scopes.len();
        self.scopes.push((region.first_value, block.arguments()));
        for node in &region.nodes {
            let cursor = Cursor::at_end(block, self.entries.location(node.location)?);
            let results =
                self.node(node, cursor).map_err(|error| error.at(cursor.location().source()))?;
            self.scopes[depth].1.extend(results);
        }
        self.scopes.pop();
        Ok(())
    }

    fn value(&self, number: usize) -> Result<Value> {
        let scope = self.scopes.iter().rfind(|(first, _)| *first <= number);
        let value = scope.and_then(|(first, values)| values.get(number - first));
        value.copied().ok_or_else(|| damaged("a value is used before it is defined"))
    }

    fn node(&mut self, node: &Node, cursor: Cursor) -> Result<Vec<Value>> {
        let operands: Vec<_> = node.operands.iter().map(|&at| self.value(at)).try_collect()?;
        if upgrade::is_identity(node.name) && operands.len() == node.results.len() {
            return Ok(operands);
        }
        let name = upgrade::name(node.name, cursor.block());
        if !cursor.context().load_op(&name) {
            return Err(unknown_op(node.name));
        }
        let attributes = self.attributes(node)?;
        let attributes = attributes.iter().map(|(name, value)| (&**name, *value)).collect_vec();
        if let ("func.func", [None]) = (&*name, &node.regions[..]) {
            return Ok(cursor.declare(&name, &attributes).results());
        }

        let regions: Option<Vec<_>> = node.regions.iter().map(Option::as_ref).collect();
        let regions = regions.ok_or_else(|| damaged("a region is empty"))?;
        let results = self.entries.types(&node.results).map_err(|error| node.blame(error))?;
        let arguments =
            regions.iter().map(|it| self.arguments(it, cursor).map_err(|error| node.blame(error)));
        let arguments: Vec<_> = arguments.try_collect()?;
        // The op owns its blocks before they are filled, so that an error leaks nothing.
        let blocks = arguments.iter().map(|_| Block::new(&[], cursor.location())).collect_vec();
        for (block, arguments) in blocks.iter().zip(arguments) {
            arguments.into_iter().for_each(|(ty, location)| _ = block.add_argument(ty, location));
        }
        let op = cursor.create(&name, &operands, &results, &attributes, &blocks);
        for (region, block) in regions.into_iter().zip(blocks) {
            self.region(region, block)?;
        }
        Ok(op.results())
    }

    fn arguments(&mut self, region: &Region, cursor: Cursor) -> Result<Vec<(Type, Location)>> {
        let argument = |&(ty, location): &(usize, Option<usize>)| {
            let name = location.map(|it| self.entries.named_location(it)).transpose()?.flatten();
            Ok((self.entries.types(&[ty])?[0], name.unwrap_or(cursor.location())))
        };
        region.arguments.iter().map(argument).collect()
    }

    /// The op's own attributes as StableHLO has them, and those that a framework has added.
    fn attributes(&mut self, node: &Node) -> Result<Vec<(String, Attr)>> {
        let numbers = properties::read(node.name, Reader::new(node.properties))?;
        let mut attribute = |number| self.entries.attribute(number).map_err(|it| node.blame(it));
        let own = numbers.into_iter().map(|(name, number)| attribute(number).map(|it| (name, it)));
        let own =
            upgrade::attributes(node.name, own.try_collect()?).map_err(|it| node.blame(it))?;
        let added = match node.attributes {
            Some(number) => attribute(number)?.as_dictionary(),
            None => Some(Vec::new()),
        };
        let added = added.ok_or_else(|| damaged("an op's attributes are no dictionary"))?;
        let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
        Ok(own.chain(added).unique_by(|(name, _)| name.clone()).collect())
    }
}
