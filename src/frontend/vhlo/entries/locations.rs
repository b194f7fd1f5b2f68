//! Locations, of which hloom keeps the innermost position in a file: the one that errors report.
//! Of an argument it keeps the name.

use super::{Entries, Entry, Reader};
use crate::frontend::vhlo::reader::numbered;
use crate::ir::Location;
use crate::types::Result;

const CALL_SITE: u64 = 10;
const POSITION: u64 = 11;
const FUSED: u64 = 12;
const FUSED_WITH_METADATA: u64 = 13;
const NAMED: u64 = 14;
const RANGE: u64 = 22;

impl Entries<'_> {
    /// The location with this `number`, if it is a name.
    pub fn named_location(&mut self, number: usize) -> Result<Option<Location>> {
        let entry = *numbered(&self.container.attributes, number)?;
        let reader = &mut Reader::new(entry.bytes);
        if entry.is_text || entry.dialect != "builtin" || reader.unsigned()? != NAMED {
            return Ok(None);
        }
        Ok(self.next_attribute(reader)?.as_str().map(|name| Location::named(self.context, name)))
    }

    pub(super) fn decode_position(&mut self, entry: Entry) -> Result<Option<Location>> {
        if entry.is_text || entry.dialect != "builtin" {
            return Ok(None);
        }
        let reader = &mut Reader::new(entry.bytes);
        match reader.unsigned()? {
            code @ (POSITION | RANGE) => {
                let file = self.next_attribute(reader)?;
                let count = if code == RANGE { reader.number()? } else { 2 };
                let numbers = reader.repeat(count, Reader::unsigned)?;
                let [line, column] = [0, 1].map(|at| numbers.get(at).map_or(0, |&it| it as u32));
                Ok(file.as_str().map(|file| Location::new(self.context, file, line, column)))
            }
            CALL_SITE => self.position(reader.number()?),
            NAMED => {
                let (_name, inner) = (reader.number()?, reader.number()?);
                self.position(inner)
            }
            FUSED | FUSED_WITH_METADATA => {
                let mut parts = reader.list(Reader::number)?.into_iter();
                parts.find_map(|part| self.position(part).transpose()).transpose()
            }
            _ => Ok(None),
        }
    }
}
