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
use crate::ir::{Attr, Block, Cursor, Op, Program, Value};
use crate::types::{Result, unsupported};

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

pub fn import(artifact: &[u8], name: &str) -> Result<Program> {
    let program = Program::empty();
    fill(program.module(), artifact).map_err(|error| match error.location() {
        Some(_) => error,
        None => error.context(name),
    })?;
    Ok(program)
}

fn fill(module: Op, artifact: &[u8]) -> Result<()> {
    let container = &Container::read(artifact)?;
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
            return Err(unsupported!("hloom does not know the op `{}`", node.name));
        }
        let attributes = self.attributes(node)?;
        let attributes = attributes.iter().map(|(name, value)| (&**name, *value)).collect_vec();
        if let ("func.func", [None]) = (&*name, &node.regions[..]) {
            return Ok(cursor.declare(&name, &attributes).results());
        }

        let regions: Option<Vec<_>> = node.regions.iter().map(Option::as_ref).collect();
        let regions = regions.ok_or_else(|| damaged("a region is empty"))?;
        let results = self.entries.types(&node.results)?;
        let arguments: Vec<_> =
            regions.iter().map(|region| self.entries.types(&region.arguments)).try_collect()?;
        // The op owns its blocks before they are filled, so that an error leaks nothing.
        let blocks =
            arguments.iter().map(|types| Block::new(types, cursor.location())).collect_vec();
        let op = cursor.create(&name, &operands, &results, &attributes, &blocks);
        for (region, block) in regions.into_iter().zip(blocks) {
            self.region(region, block)?;
        }
        Ok(op.results())
    }

    /// The op's own attributes as StableHLO has them, and those that a framework has added.
    fn attributes(&mut self, node: &Node) -> Result<Vec<(String, Attr)>> {
        let mut own = Vec::new();
        for (name, number) in properties::read(node.name, Reader::new(node.properties))? {
            own.push((name, self.entries.attribute(number)?));
        }
        let own = upgrade::attributes(node.name, own)
            .map_err(|error| error.context(format_args!("`{}`", node.name)))?;
        let added = match node.attributes {
            Some(number) => self.entries.attribute(number)?.as_dictionary(),
            None => Some(Vec::new()),
        };
        let added = added.ok_or_else(|| damaged("an op's attributes are no dictionary"))?;
        let own = own.into_iter().map(|(name, value)| (name.to_owned(), value));
        Ok(own.chain(added).unique_by(|(name, _)| name.clone()).collect())
    }
}
