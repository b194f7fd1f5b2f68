//! Decodes the attributes, types and locations of an artifact, each once and only if it is used.

mod attributes;
mod locations;
mod shardy;
mod types;

use super::container::{Container, Entry};
use super::reader::{Reader, numbered};
use crate::frontend::text::{self, MAX_NESTING, MOST_PARTS};
use crate::ir::{Attr, Context, Location, Type};
use crate::types::{Error, Result, invalid, unsupported};

pub struct Entries<'a> {
    container: &'a Container<'a>,
    context: Context,
    attributes: Vec<Option<(Attr, Extent)>>,
    types: Vec<Option<(Type, Extent)>>,
    locations: Vec<Option<(Option<Location>, Extent)>>,
    /// The extent so far of each entry that is being decoded, the innermost last.
    open: Vec<Extent>,
}

/// The size of an entry, with all that it refers to written out.
#[derive(Clone, Copy)]
struct Extent {
    depth: usize,
    parts: usize,
}

impl<'a> Entries<'a> {
    pub fn new(container: &'a Container, context: Context) -> Self {
        Self {
            container,
            context,
            attributes: vec![None; container.attributes.len()],
            types: vec![None; container.types.len()],
            locations: vec![None; container.attributes.len()],
            open: Vec::new(),
        }
    }

    pub fn attribute(&mut self, number: usize) -> Result<Attr> {
        let entry = *numbered(&self.container.attributes, number)?;
        self.once(|it| &mut it.attributes[number], |it| it.decode_attribute(entry))
    }

    pub fn types(&mut self, numbers: &[usize]) -> Result<Vec<Type>> {
        numbers.iter().map(|&number| self.ty(number)).collect()
    }

    pub fn location(&mut self, number: usize) -> Result<Location> {
        Ok(self.position(number)?.unwrap_or(Location::unknown(self.context)))
    }

    fn ty(&mut self, number: usize) -> Result<Type> {
        let entry = *numbered(&self.container.types, number)?;
        self.once(|it| &mut it.types[number], |it| it.decode_type(entry))
    }

    fn position(&mut self, number: usize) -> Result<Option<Location>> {
        let entry = *numbered(&self.container.attributes, number)?;
        self.once(|it| &mut it.locations[number], |it| it.decode_position(entry))
    }

    fn next_attribute(&mut self, reader: &mut Reader) -> Result<Attr> {
        self.attribute(reader.number()?)
    }

    fn next_type(&mut self, reader: &mut Reader) -> Result<Type> {
        self.ty(reader.number()?)
    }

    /// What is in `slot`, which `decode` fills the first time.
    fn once<T: Copy>(
        &mut self,
        slot: impl Fn(&mut Self) -> &mut Option<(T, Extent)>,
        decode: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let too_large = || {
            invalid!("a type or an attribute has over {MAX_NESTING} levels or {MOST_PARTS} parts")
        };
        let known = *slot(self);
        let (value, extent) = match known {
            Some(known) => known,
            None if self.open.len() == MAX_NESTING => return Err(too_large()),
            None => {
                self.open.push(Extent { depth: 1, parts: 1 });
                let value = decode(self)?;
                let extent = self.open.pop().expect("it was pushed above");
                *slot(self).insert((value, extent))
            }
        };
        if let Some(outer) = self.open.last_mut() {
            outer.depth = outer.depth.max(extent.depth + 1);
            outer.parts += extent.parts;
            if outer.depth > MAX_NESTING || outer.parts > MOST_PARTS {
                return Err(too_large());
            }
        }
        Ok(value)
    }
}

/// The text of an entry that has no encoding, once it is safe for MLIR's parser.
fn text_of<'a>(entry: Entry<'a>) -> Result<&'a str> {
    let text = Reader::new(entry.bytes).text()?;
    text::repair(text.as_bytes(), "").map_err(|error| invalid!("{}", error.message()))?;
    Ok(text)
}

fn unknown(what: &str, entry: Entry, code: u64) -> Error {
    unsupported!("hloom does not know {what} {code} of the dialect `{}`", entry.dialect)
}
