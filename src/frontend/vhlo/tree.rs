//! The ops of an artifact, with types, attributes and values still as numbers.

use super::container::Container;
use super::reader::{Reader, damaged, numbered};
use crate::frontend::text::MAX_NESTING;
use crate::types::{Error, Result, invalid, unsupported};

pub struct Node<'a> {
    pub name: &'a str,
    pub location: usize,
    /// The dictionary of attributes that are not the op's own.
    pub attributes: Option<usize>,
    pub properties: &'a [u8],
    pub results: Vec<usize>,
    pub operands: Vec<usize>,
    /// None for a region without a block.
    pub regions: Vec<Option<Region<'a>>>,
}

impl Node<'_> {
    pub fn blame(&self, error: Error) -> Error {
        error.context(format_args!("`{}`", self.name))
    }
}

pub struct Region<'a> {
    /// The number of the first argument or result; the others follow in order.
    pub first_value: usize,
    /// The type of each, and its location if it has one.
    pub arguments: Vec<(usize, Option<usize>)>,
    pub nodes: Vec<Node<'a>>,
}

/// The parts that an op may have, each a bit of its mask.
#[derive(Clone, Copy)]
enum Part {
    Attributes,
    Results,
    Operands,
    Successors,
    Regions,
    UseOrders,
    Properties,
}

/// The outermost op.
pub fn read<'a>(container: &'a Container) -> Result<Node<'a>> {
    let reader = &mut Reader::new(container.ops);
    match reader.flagged()? {
        (1, false) => Place { container, depth: 0, next_value: 0 }.node(reader),
        _ => Err(damaged("it holds no module")),
    }
}

#[derive(Clone, Copy)]
struct Place<'a> {
    container: &'a Container<'a>,
    depth: usize,
    /// A region's values are numbered after all those of the regions around it.
    next_value: usize,
}

impl<'a> Place<'a> {
    fn node(self, reader: &mut Reader) -> Result<Node<'a>> {
        let name = numbered(&self.container.op_names, reader.number()?)?;
        let (mask, location) = (reader.byte()?, reader.number()?);
        let has = |part: Part| mask >> part as u8 & 1 == 1;
        let attributes = has(Part::Attributes).then(|| reader.number()).transpose()?;
        let properties = match has(Part::Properties) {
            true => *numbered(&self.container.properties, reader.number()?)?,
            false => &[],
        };
        let mut list = |part| if has(part) { reader.list(Reader::number) } else { Ok(Vec::new()) };
        let (results, operands) = (list(Part::Results)?, list(Part::Operands)?);
        if has(Part::Successors) {
            return Err(unsupported!("`{name}` branches to a block, as no op of StableHLO does"));
        }
        if has(Part::UseOrders) {
            skip_use_orders(reader, results.len())?;
        }
        let regions = if has(Part::Regions) { self.regions(reader)? } else { Vec::new() };
        Ok(Node { name, location, attributes, properties, results, operands, regions })
    }

    fn regions(self, reader: &mut Reader) -> Result<Vec<Option<Region<'a>>>> {
        if self.depth == MAX_NESTING {
            return Err(invalid!("the program is nested more than {MAX_NESTING} levels deep"));
        }
        let inside = Self { depth: self.depth + 1, ..self };
        match reader.flagged()? {
            (count, false) => reader.repeat(count, |reader| inside.region(reader)),
            // Regions that use nothing from outside have a section and a numbering of their own.
            (count, true) => Reader::new(reader.section()?.1)
                .repeat(count, |reader| Self { next_value: 0, ..inside }.region(reader)),
        }
    }

    fn region(self, reader: &mut Reader) -> Result<Option<Region<'a>>> {
        match reader.number()? {
            0 => return Ok(None),
            1 => {}
            _ => return Err(unsupported!("a region of StableHLO has one block, not several")),
        }
        let inside = Self { next_value: self.next_value.saturating_add(reader.number()?), ..self };
        let (count, has_arguments) = reader.flagged()?;
        let arguments = if has_arguments { arguments(reader)? } else { Vec::new() };
        let nodes = reader.repeat(count, |reader| inside.node(reader))?;
        Ok(Some(Region { first_value: self.next_value, arguments, nodes }))
    }
}

fn arguments(reader: &mut Reader) -> Result<Vec<(usize, Option<usize>)>> {
    let types = reader.list(|reader| {
        let (ty, has_location) = reader.flagged()?;
        Ok((ty, has_location.then(|| reader.number()).transpose()?))
    })?;
    if reader.byte()? != 0 {
        skip_use_orders(reader, types.len())?;
    }
    Ok(types)
}

/// The order in which MLIR happened to list the uses of some values.
fn skip_use_orders(reader: &mut Reader, value_count: usize) -> Result<()> {
    let is_one_of_many = value_count > 1;
    for _ in 0..if is_one_of_many { reader.number()? } else { 1 } {
        is_one_of_many.then(|| reader.number()).transpose()?;
        let (count, _are_pairs) = reader.flagged()?;
        reader.repeat(count, Reader::number)?;
    }
    Ok(())
}
