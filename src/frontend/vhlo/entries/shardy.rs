//! Shardy's attributes, as the text that the dialect keeps of them.

use itertools::Itertools;

use super::{Entries, Entry, Reader, unknown};
use crate::frontend::vhlo::reader::{damaged, numbered};
use crate::types::Result;

impl Entries<'_> {
    pub(super) fn shardy(&mut self, entry: Entry) -> Result<String> {
        let reader = &mut Reader::new(entry.bytes);
        if entry.is_text {
            return reader.text().map(String::from);
        }
        Ok(match reader.unsigned()? {
            0 => {
                format!("{{{}}}", reader.list(|it| self.text(it))?.iter().map(quoted).format(", "))
            }
            1 => format!("{}={}", self.axis_name(reader)?, reader.signed()?),
            2 => match (self.texts(reader)?, reader.list(Reader::signed)?) {
                (axes, ids) if ids.is_empty() => format!("<[{axes}]>"),
                (axes, ids) => format!("<[{axes}], device_ids={ids:?}>"),
            },
            3 => format!(":({}){}", reader.signed()?, reader.signed()?),
            4 => {
                let (name, part) = (self.axis_name(reader)?, reader.optional_number()?);
                name + &part.map(|part| self.text_of(part)).transpose()?.unwrap_or_default()
            }
            5 => {
                let axes = reader.list(|it| self.text(it))?;
                let rest = (reader.byte()? == 0).then(|| "?".into());
                let priority = reader.optional_number()?.map(|it| format!("p{it}"));
                format!(
                    "{{{}}}{}",
                    axes.into_iter().chain(rest).format(", "),
                    priority.unwrap_or_default()
                )
            }
            code @ (6 | 15 | 17) => self.sharding(code, reader)?,
            7 | 16 => format!("[{}]", self.texts(reader)?),
            // The rules of custom calls, and the operands of Shardy's own collectives.
            8..=14 => String::new(),
            code => return Err(unknown("attribute", entry, code)),
        })
    }

    /// Later versions add the unreduced axes, and then their reduction.
    fn sharding(&mut self, code: u64, reader: &mut Reader) -> Result<String> {
        let mesh = self.next_attribute(reader)?;
        let mesh = match mesh.as_symbol() {
            Some(_) => mesh.to_string(),
            None => format!("mesh{}", mesh.as_str().unwrap_or_default()),
        };
        let (dims, replicated) = (self.texts(reader)?, self.texts(reader)?);
        let unreduced = if code == 6 { String::new() } else { self.texts(reader)? };
        let reduction = if code == 17 { reader.signed()? } else { 0 };
        let reduction = numbered(&["", "max", "min"], reduction as usize)?;
        let clause = |name: &str, axes: String| match axes.is_empty() {
            true => axes,
            false => format!(", {name}{{{axes}}}"),
        };
        let replicated = clause("replicated=", replicated);
        let unreduced = clause(&format!("unreduced={reduction}"), unreduced);
        Ok(format!("<{mesh}, [{dims}]{replicated}{unreduced}>"))
    }

    fn axis_name(&self, reader: &mut Reader) -> Result<String> {
        numbered(&self.container.strings, reader.number()?)
            .map(|name| quoted(String::from_utf8_lossy(name)))
    }

    fn text_of(&mut self, number: usize) -> Result<String> {
        let text = self.attribute(number)?.as_str().map(String::from);
        text.ok_or_else(|| damaged("a sharding is malformed"))
    }

    fn text(&mut self, reader: &mut Reader) -> Result<String> {
        self.text_of(reader.number()?)
    }

    fn texts(&mut self, reader: &mut Reader) -> Result<String> {
        Ok(reader.list(|it| self.text(it))?.join(", "))
    }
}

fn quoted(name: impl AsRef<str>) -> String {
    format!("{:?}", name.as_ref())
}
