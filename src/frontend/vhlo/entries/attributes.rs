//! Attributes: VHLO's, and MLIR's own, which frameworks put on the module.

use itertools::Itertools;

use super::{Entries, Entry, Reader, text_of, unknown};
use crate::frontend::vhlo::reader::{damaged, numbered};
use crate::ir::{Attr, Type};
use crate::types::{ElementType, Result, unsupported};

/// The name and the cases of each of VHLO's enumerations. A case is stored as its position.
fn choice(code: u64) -> Option<(&'static str, &'static [&'static str])> {
    Some(match code {
        3 => ("comparison_direction", &["EQ", "NE", "GE", "GT", "LE", "LT"]),
        4 => ("comparison_type", &["NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"]),
        7 => ("fft_type", &["FFT", "IFFT", "RFFT", "IRFFT"]),
        11 => ("precision", &["DEFAULT", "HIGH", "HIGHEST"]),
        12 => ("rng_algorithm", &["DEFAULT", "THREE_FRY", "PHILOX"]),
        13 => ("rng_distribution", &["", "UNIFORM", "NORMAL"]),
        16 => ("transpose", &["TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"]),
        19 => ("result_accuracy_mode", &["DEFAULT", "HIGHEST", "TOLERANCE"]),
        _ => return None,
    })
}

impl Entries<'_> {
    pub(super) fn decode_attribute(&mut self, entry: Entry) -> Result<Attr> {
        let context = self.context;
        if entry.dialect == "sdy" {
            return self.shardy(entry).map(|text| Attr::string(context, text));
        }
        if entry.is_text {
            return Attr::try_parse(context, text_of(entry)?);
        }
        let reader = &mut Reader::new(entry.bytes);
        let code = reader.unsigned()?;
        Ok(match (entry.dialect, code) {
            ("vhlo", 1) | ("builtin", 0) => {
                Attr::array(context, &reader.list(|reader| self.next_attribute(reader))?)
            }
            ("vhlo", 2) => Attr::bool(context, *numbered(&[false, true], reader.number()?)?),
            // The version of a custom call's convention.
            ("vhlo", 5) => Attr::i32(context, reader.number()?.try_into().unwrap_or(i32::MAX)),
            ("vhlo", 6) | ("builtin", 1) => self.dictionary(reader)?,
            ("vhlo", 8 | 9) | ("builtin", 8 | 9) => number(self.next_type(reader)?, reader)?,
            ("vhlo", 14) | ("builtin", 2) => {
                Attr::string(context, numbered(&self.container.strings, reader.number()?)?)
            }
            ("vhlo", 15) | ("builtin", 18) => tensor(self.next_type(reader)?, reader.blob()?)?,
            ("vhlo", 17) | ("builtin", 6) => Attr::of_type(self.next_type(reader)?),
            // The part of a mesh's axis.
            ("vhlo", 21) => Attr::i64s(context, &[reader.signed()?, reader.signed()?]),
            ("vhlo", _) if let Some((name, cases)) = choice(code) => {
                let number = reader.number()?;
                let case = cases.get(number).filter(|case| !case.is_empty());
                let unknown = || unsupported!("hloom does not know case {number} of `{name}`");
                Attr::case(context, name, case.ok_or_else(unknown)?)
            }
            ("vhlo", _) => {
                self.record(code, reader)?.ok_or_else(|| unknown("attribute", entry, code))?
            }
            ("builtin", 4) => Attr::symbol(context, &self.name(reader)?),
            ("builtin", 7) => Attr::unit(context),
            ("builtin", 17) => dense_array(self.next_type(reader)?, reader)?,
            _ => return Err(unknown("attribute", entry, code)),
        })
    }

    fn name(&mut self, reader: &mut Reader) -> Result<String> {
        let name = self.next_attribute(reader)?;
        let name = name.as_str().filter(|name| !name.is_empty());
        name.map(String::from).ok_or_else(|| damaged("a name is malformed"))
    }

    fn dictionary(&mut self, reader: &mut Reader) -> Result<Attr> {
        let entries =
            reader.list(|reader| Ok((self.name(reader)?, self.next_attribute(reader)?)))?;
        match entries.iter().map(|(name, _)| name).duplicates().next() {
            Some(name) => Err(damaged(format_args!("a dictionary has `{name}` twice"))),
            None => Ok(Attr::dictionary(self.context, &entries)),
        }
    }

    fn record(&mut self, code: u64, reader: &mut Reader) -> Result<Option<Attr>> {
        let context = self.context;
        let integer = |reader: &mut Reader| reader.signed().map(|it| Attr::i64(context, it));
        let list =
            |reader: &mut Reader| reader.list(Reader::signed).map(|it| Attr::i64s(context, &it));
        let f64 = Type::of_element(context, ElementType::F64);
        let double = |reader: &mut Reader| reader.double().map(|it| Attr::float(f64, it));
        let (name, fields) = match code {
            10 => (
                "output_operand_alias",
                vec![
                    ("output_tuple_indices", list(reader)?),
                    ("operand_index", integer(reader)?),
                    ("operand_tuple_indices", list(reader)?),
                ],
            ),
            18 => ("type_extensions", vec![("bounds", list(reader)?)]),
            20 => (
                "result_accuracy",
                vec![
                    ("atol", double(reader)?),
                    ("rtol", double(reader)?),
                    ("ulps", integer(reader)?),
                    ("mode", self.next_attribute(reader)?),
                ],
            ),
            22 => {
                let mut fields = vec![("name", self.next_attribute(reader)?)];
                if reader.number()? != 0 {
                    fields.push(("sub_axis_info", self.next_attribute(reader)?));
                }
                ("axis_ref", fields)
            }
            23 => {
                let mesh = self.next_attribute(reader)?;
                let mesh = mesh.as_str().map_or(mesh, |name| Attr::symbol(context, name));
                (
                    "replica_group_mesh_axes",
                    vec![("mesh", mesh), ("axes", self.next_attribute(reader)?)],
                )
            }
            24 => (
                "mesh_axis",
                vec![("name", self.next_attribute(reader)?), ("size", integer(reader)?)],
            ),
            25 => {
                let mut fields = vec![("axes", self.next_attribute(reader)?)];
                if let Some(ids) = reader.optional_number()? {
                    fields.push(("device_ids", self.attribute(ids)?));
                }
                ("mesh", fields)
            }
            _ => return Ok(None),
        };
        let record = Attr::try_record(context, name, &fields);
        record.map(Some).ok_or_else(|| damaged(format_args!("bad `{name}`")))
    }
}

/// The type of a number or of a constant's elements, where an index counts as its 64 bits.
fn element(ty: Type) -> Result<ElementType> {
    let element = ty.element().or(ty.scalar().is_index().then_some(ElementType::I64));
    element.ok_or_else(|| damaged(format_args!("no constant has the type {ty}")))
}

fn number(ty: Type, reader: &mut Reader) -> Result<Attr> {
    let element = element(ty)?;
    if ty != ty.scalar() || element.is_complex() {
        return Err(damaged(format_args!("no number has the type {ty}")));
    }
    let bits = reader.bits(element.bits())?;
    match element.is_float() {
        true => Attr::try_parse(ty.context(), &format!("{bits:#x} : {ty}")),
        false => Ok(Attr::integer(ty, bits)),
    }
}

fn tensor(ty: Type, data: &[u8]) -> Result<Attr> {
    let element = element(ty)?;
    let wrong = || damaged(format_args!("{} bytes are no constant of type {ty}", data.len()));
    let dims = ty.dims().filter(|_| ty.is_tensor()).ok_or_else(wrong)?;
    let total = |bytes: usize, &dim: &i64| bytes.checked_mul(dim.try_into().ok()?);
    let count = dims.iter().try_fold(1, total).filter(|&count| count <= isize::MAX as usize / 16);
    let (count, size) = (count.ok_or_else(wrong)?, element.bytes());
    // Booleans take a bit each, or in some releases a byte; a lone 0xFF is true throughout.
    if element == ElementType::Bool && data.len() == count.div_ceil(8) {
        let booleans = (0..count).map(|at| data[at / 8] >> (at % 8) & 1);
        return Ok(Attr::dense(ty, &booleans.collect_vec()));
    }
    if data.len() != size && data.len() != count * size {
        return Err(wrong());
    }
    Ok(Attr::dense(ty, data))
}

/// An `array<…>`.
fn dense_array(ty: Type, reader: &mut Reader) -> Result<Attr> {
    let (element, _count, data) = (element(ty)?, reader.number()?, reader.blob()?);
    let items = data.chunks_exact(element.bytes()).map(|bytes| match element {
        ElementType::Bool => (bytes[0] != 0).to_string(),
        _ => format!("0x{:02X}", bytes.iter().rev().format("")),
    });
    let colon = if data.is_empty() { "" } else { ":" };
    Attr::try_parse(ty.context(), &format!("array<{ty}{colon}{}>", items.format(",")))
}
