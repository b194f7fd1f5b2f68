//! The header of an artifact, and the tables in which its ops look things up by number.

use itertools::Itertools;

use super::reader::{Reader, damaged, numbered};
use crate::types::{Result, unsupported};

/// How all of MLIR's bytecode starts, be it an artifact or not.
pub const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
const PRODUCER: &str = "StableHLO_v";
/// The version of MLIR's bytecode that every release since has used.
const BYTECODE_VERSION: u64 = 6;

#[derive(Clone, Copy)]
enum Section {
    Strings = 0,
    Dialects = 1,
    Entries = 2,
    EntrySizes = 3,
    Ops = 4,
    Properties = 8,
}

/// An attribute, a location or a type that has not been decoded.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub dialect: &'a str,
    /// Whether the bytes are MLIR's text, rather than in the dialect's own encoding.
    pub is_text: bool,
    pub bytes: &'a [u8],
}

pub struct Container<'a> {
    /// The release of StableHLO that it was written for.
    pub version: [u32; 3],
    pub strings: Vec<&'a [u8]>,
    /// Each with its dialect, as in `vhlo.add_v1`.
    pub op_names: Vec<String>,
    pub attributes: Vec<Entry<'a>>,
    pub types: Vec<Entry<'a>>,
    pub properties: Vec<&'a [u8]>,
    pub ops: &'a [u8],
}

/// Whether `bytes` start as an artifact: with the magic, a byte for the version, and the producer.
pub fn is(bytes: &[u8]) -> bool {
    matches!(bytes.strip_prefix(BYTECODE_MAGIC), Some([_, rest @ ..]) if rest.starts_with(PRODUCER.as_bytes()))
}

impl<'a> Container<'a> {
    pub fn read(artifact: &'a [u8]) -> Result<Self> {
        let reader = &mut Reader::new(artifact);
        let version = header(reader)?;
        let mut sections = Vec::new();
        while !reader.is_at_end() {
            sections.push(reader.section()?);
        }
        let section = |kind: Section| {
            let found = sections.iter().find(|(own, _)| *own == kind as u8);
            found.map(|(_, bytes)| Reader::new(bytes)).ok_or_else(|| damaged("it is cut short"))
        };

        let strings = strings(section(Section::Strings)?)?;
        let (dialects, op_names) = names(section(Section::Dialects)?, &strings)?;
        let (mut sizes, mut data) = (section(Section::EntrySizes)?, section(Section::Entries)?);
        let (attribute_count, type_count) = (sizes.number()?, sizes.number()?);
        let mut attributes = by_dialect(sizes, &dialects, |sizes, dialect| {
            let (size, is_encoded) = sizes.flagged()?;
            Ok(Entry { dialect, is_text: !is_encoded, bytes: data.bytes(size)? })
        })?;
        if attribute_count.checked_add(type_count) != Some(attributes.len()) {
            return Err(damaged("its attributes and types are miscounted"));
        }
        Ok(Self {
            types: attributes.split_off(attribute_count),
            properties: section(Section::Properties)?.list(Reader::blob)?,
            ops: section(Section::Ops)?.rest(),
            version,
            strings,
            op_names,
            attributes,
        })
    }
}

/// A version of an op never changes, so an artifact of any later release may still be readable.
fn header(reader: &mut Reader) -> Result<[u32; 3]> {
    reader.bytes(BYTECODE_MAGIC.len())?;
    let bytecode_version = reader.unsigned()?;
    let given = reader.text()?.trim_start_matches(PRODUCER);
    let Some([Ok(major), Ok(minor), Ok(patch)]) = given.split('.').map(str::parse).collect_array()
    else {
        return Err(damaged(format_args!("{given:?} is no version")));
    };
    match (major, bytecode_version) {
        (0, _) => Err(unsupported!(
            "the portable artifact is of StableHLO {given}, but hloom reads 1.0 and later"
        )),
        (_, BYTECODE_VERSION) => Ok([major, minor, patch]),
        (_, other) => Err(unsupported!(
            "the portable artifact of StableHLO {given} is in version {other} of MLIR's bytecode, \
             but hloom reads version {BYTECODE_VERSION}"
        )),
    }
}

/// Their sizes come first, from the last to the first, and each counts a final NUL.
fn strings<'a>(mut reader: Reader<'a>) -> Result<Vec<&'a [u8]>> {
    let sizes = reader.list(Reader::number)?;
    sizes.into_iter().rev().map(|size| Ok(&reader.bytes(size)?[..size.saturating_sub(1)])).collect()
}

/// The names of the dialects and of the ops.
fn names<'a>(mut reader: Reader, strings: &[&'a [u8]]) -> Result<(Vec<&'a str>, Vec<String>)> {
    const LONGEST: usize = 100;

    let name = |number| {
        let name = str::from_utf8(numbered::<&[u8]>(strings, number)?).ok();
        name.filter(|name| name.len() <= LONGEST).ok_or_else(|| damaged("a name is malformed"))
    };
    let dialects = reader.list(|reader| {
        let (number, has_version) = reader.flagged()?;
        has_version.then(|| reader.section()).transpose()?;
        name(number)
    })?;
    let _op_count = reader.number()?;
    let ops = by_dialect(reader, &dialects, |reader, dialect| {
        let (number, _is_registered) = reader.flagged()?;
        Ok(format!("{dialect}.{}", name(number)?))
    })?;
    Ok((dialects, ops))
}

/// The rest of a section that lists items in groups, each of one dialect.
fn by_dialect<'a, T>(
    mut reader: Reader,
    dialects: &[&'a str],
    mut item: impl FnMut(&mut Reader, &'a str) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = Vec::new();
    while !reader.is_at_end() {
        let dialect = *numbered(dialects, reader.number()?)?;
        items.extend(reader.list(|reader| item(reader, dialect))?);
    }
    Ok(items)
}
