//! Types: VHLO's, and MLIR's own, which Shardy's ops and the module's attributes use.

use itertools::Itertools;

use super::{Entries, Entry, Reader, text_of, unknown};
use crate::frontend::vhlo::reader::damaged;
use crate::ir::Type;
use crate::types::{ElementType, Result, unsupported};

/// What a code stands for, whichever dialect it is of.
enum Form {
    Element(ElementType),
    Spelled(&'static str),
    /// A type that MLIR 22 cannot hold.
    Lacking(&'static str),
    Integer,
    Complex,
    Tensor,
    BoundedTensor,
    UnrankedTensor,
    Buffer,
    Tuple,
    Future,
    Function,
    Quantized,
    QuantizedPerAxis,
}

fn form(dialect: &str, code: u64) -> Option<Form> {
    use {ElementType::*, Form::*};
    Some(match (dialect, code) {
        ("vhlo", 0) => Element(Bool),
        ("vhlo", 1) | ("builtin", 9) => Complex,
        ("vhlo", 2..=7) => Element([BF16, F16, F32, F64, F8E4M3FN, F8E5M2][code as usize - 2]),
        ("vhlo", 8) | ("builtin", 2) => Function,
        ("vhlo", 9) | ("builtin", 1) => Spelled("index"),
        ("vhlo", 10..=14) => Element([I4, I8, I16, I32, I64][code as usize - 10]),
        ("vhlo", 15..=19) => Element([U4, U8, U16, U32, U64][code as usize - 15]),
        ("vhlo", 20) | ("builtin", 13) => Tensor,
        ("vhlo", 21) | ("builtin", 14) => BoundedTensor,
        ("vhlo", 22) | ("stablehlo", 0) => Spelled("!stablehlo.token"),
        ("vhlo", 23) | ("builtin", 15) => Tuple,
        ("vhlo", 24) => Quantized,
        ("vhlo", 25) | ("builtin", 18) => UnrankedTensor,
        ("vhlo", 27..=29) => Element([F8E4M3FNUZ, F8E5M2FNUZ, F8E4M3B11FNUZ][code as usize - 27]),
        ("vhlo", 30) => QuantizedPerAxis,
        ("vhlo", 31) => Element(I2),
        ("vhlo", 32) => Element(U2),
        ("vhlo", 33) | ("builtin", 12) => Spelled("none"),
        ("vhlo", 34) | ("builtin", 21) => Spelled("tf32"),
        ("vhlo", 35..=40) => {
            Element([F8E4M3, F8E3M4, F4E2M1FN, F6E2M3FN, F6E3M2FN, F8E8M0FNU][code as usize - 35])
        }
        ("vhlo", 41) => Buffer,
        ("vhlo", 42) => Future,
        ("vhlo", 43) => Lacking("f8E5M3FNU"),
        ("builtin", 0) => Integer,
        ("builtin", 3..=6) => Element([BF16, F16, F32, F64][code as usize - 3]),
        ("builtin", 22..=24) => Element([F8E5M2, F8E4M3, F8E4M3FN][code as usize - 22]),
        ("builtin", 25..=27) => {
            Element([F8E5M2FNUZ, F8E4M3FNUZ, F8E4M3B11FNUZ][code as usize - 25])
        }
        ("builtin", 28..=32) => {
            Element([F8E3M4, F4E2M1FN, F6E2M3FN, F6E3M2FN, F8E8M0FNU][code as usize - 28])
        }
        _ => return None,
    })
}

impl Entries<'_> {
    /// The rarer types are made from text, so that MLIR checks their parameters.
    pub(super) fn decode_type(&mut self, entry: Entry) -> Result<Type> {
        let context = self.context;
        let parse = |text: &str| Type::try_parse(context, text);
        if entry.is_text {
            return parse(text_of(entry)?);
        }
        let reader = &mut Reader::new(entry.bytes);
        let code = reader.unsigned()?;
        match form(entry.dialect, code).ok_or_else(|| unknown("type", entry, code))? {
            Form::Element(element) => Ok(Type::of_element(context, element)),
            Form::Spelled(text) => parse(text),
            Form::Lacking(name) => Err(unsupported!("the type {name} is not supported")),
            Form::Integer => {
                let both = reader.number()?;
                parse(&format!("{}{}", ["i", "si", "ui", "?"][both & 3], both >> 2))
            }
            Form::Complex => parse(&format!("complex<{}>", self.element(reader)?)),
            Form::Tensor => self.tensor(reader),
            Form::BoundedTensor => {
                let bounds = self.next_attribute(reader)?;
                let tensor = self.tensor(reader)?;
                Ok(tensor.scalar().tensor_of(&tensor.dims().unwrap_or_default(), Some(bounds)))
            }
            Form::UnrankedTensor => parse(&format!("tensor<*x{}>", self.element(reader)?)),
            Form::Buffer => {
                parse(&self.tensor(reader)?.to_string().replacen("tensor", "memref", 1))
            }
            Form::Tuple => Ok(Type::tuple(context, &self.type_list(reader)?)),
            Form::Future => Ok(Type::future(context, &self.type_list(reader)?)),
            Form::Function => {
                Ok(Type::function(context, &self.type_list(reader)?, &self.type_list(reader)?))
            }
            Form::Quantized => parse(&self.quantized(reader, false)?),
            Form::QuantizedPerAxis => parse(&self.quantized(reader, true)?),
        }
    }

    fn type_list(&mut self, reader: &mut Reader) -> Result<Vec<Type>> {
        reader.list(|reader| self.next_type(reader))
    }

    fn element(&mut self, reader: &mut Reader) -> Result<Type> {
        let ty = self.next_type(reader)?;
        match ty.is_tensor_element() {
            true => Ok(ty),
            false => Err(damaged(format_args!("no tensor has elements of type {ty}"))),
        }
    }

    fn tensor(&mut self, reader: &mut Reader) -> Result<Type> {
        let dims = reader.list(Reader::signed)?;
        if dims.iter().any(|&size| size < 0 && size != Type::DYNAMIC) {
            return Err(damaged("a tensor has a negative size"));
        }
        Ok(self.element(reader)?.tensor_of(&dims, None))
    }

    fn quantized(&mut self, reader: &mut Reader, is_per_axis: bool) -> Result<String> {
        let sign = if reader.unsigned()? & 1 == 1 { 'i' } else { 'u' };
        let storage = self.next_type(reader)?.element();
        let bits = storage.ok_or_else(|| damaged("a quantized type has no storage"))?.bits();
        let expressed = self.element(reader)?;
        let range = |reader: &mut Reader| -> Result<_> {
            Ok(format!("{sign}{bits}<{}:{}>:{expressed}", reader.signed()?, reader.signed()?))
        };
        let step = |(scale, zero): (f64, i64)| format!("{:#018x}:{zero}", scale.to_bits());
        if !is_per_axis {
            let step = step((reader.double()?, reader.signed()?));
            return Ok(format!("!quant.uniform<{}, {step}>", range(reader)?));
        }
        let (axis, range) = (reader.unsigned()?, range(reader)?);
        let (scales, zeros) = (reader.list(Reader::double)?, reader.list(Reader::signed)?);
        if scales.len() != zeros.len() {
            return Err(damaged("a quantized type has more scales or more zero points"));
        }
        let steps = scales.into_iter().zip(zeros).map(step).join(",");
        Ok(format!("!quant.uniform<{range}:{axis}, {{{steps}}}>"))
    }
}
