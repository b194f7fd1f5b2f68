//! The header of an `.npy` file: a Python dictionary of the type, the order and the dimensions.

use std::io::Read;

use itertools::Itertools;
use strum::IntoEnumIterator;

use crate::types::{ALIGNMENT, ElementClass, ElementType, Result, Shape, invalid};

pub const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST: usize = 1 << 20;
const NATIVE_ORDER: char = if cfg!(target_endian = "big") { '>' } else { '<' };

#[derive(Debug)]
pub struct Header {
    /// `None` for opaque items.
    pub element: Option<ElementType>,
    pub item_bytes: usize,
    /// Whether the byte order is not the host's.
    pub swapped: bool,
    pub fortran_order: bool,
    pub dims: Vec<i64>,
}

/// NumPy's letter for the kind of an element: `V` if it does not know the type.
fn kind(element: ElementType) -> char {
    match element.class() {
        ElementClass::Bool => 'b',
        ElementClass::Signed if element.bits() >= 8 => 'i',
        ElementClass::Unsigned if element.bits() >= 8 => 'u',
        ElementClass::Float if element.bits() >= 16 && element != ElementType::BF16 => 'f',
        ElementClass::Complex => 'c',
        _ => 'V',
    }
}

pub fn is_opaque(element: ElementType) -> bool {
    kind(element) == 'V'
}

impl Header {
    pub fn read(source: &mut impl Read) -> Result<Self> {
        let mut take = |count: usize| -> Result<Vec<u8>> {
            let mut bytes = Vec::new();
            source.take(count as u64).read_to_end(&mut bytes)?;
            if bytes.len() < count {
                Err(invalid!("the file ends within its header"))
            } else {
                Ok(bytes)
            }
        };
        let length_bytes = match take(MAGIC.len() + 2)?.strip_prefix(MAGIC) {
            Some([1, _]) => 2,
            Some([2 | 3, _]) => 4,
            Some([major, minor]) => {
                return Err(invalid!("version {major}.{minor} of the .npy format is unknown"));
            }
            _ => return Err(invalid!("this is not an .npy file")),
        };
        let length = take(length_bytes)?
            .iter()
            .rev()
            .fold(0, |length, &byte| length << 8 | usize::from(byte));
        if length > LONGEST {
            return Err(invalid!(
                "the .npy header has {length} bytes, but at most {LONGEST} are allowed"
            ));
        }
        Self::parse(&String::from_utf8_lossy(&take(length)?).replace('"', "'"))
    }

    fn parse(text: &str) -> Result<Self> {
        let malformed = || invalid!("the .npy header is malformed");
        let field = |name: &str| {
            let (_, rest) = text.split_once(&format!("'{name}'")).ok_or_else(malformed)?;
            rest.trim_start().strip_prefix(':').map(str::trim_start).ok_or_else(malformed)
        };
        let between = |text: &'_ str, open, close| {
            Some(text.strip_prefix(open)?.split_once(close)?.0.to_owned())
        };
        let descr = between(field("descr")?, '\'', '\'')
            .ok_or_else(|| invalid!("an array of records cannot be an argument"))?;
        let dims = between(field("shape")?, '(', ')').ok_or_else(malformed)?;
        let dims = dims
            .split(',')
            .map(|dim| dim.trim().trim_end_matches('L'))
            .filter(|dim| !dim.is_empty());
        let dims = dims
            .map(|dim| dim.parse().ok().filter(|&dim| dim >= 0))
            .collect::<Option<Vec<_>>>()
            .ok_or_else(malformed)?;
        super::check_rank(dims.len())?;

        let code = descr.trim_start_matches(['<', '>', '|', '=']);
        let known = ElementType::iter()
            .find(|&element| code == format!("{}{}", kind(element), element.bytes()));
        let (element, item_bytes) = match known {
            Some(element) => ((!is_opaque(element)).then_some(element), element.bytes()),
            // This is how ml_dtypes describes the type.
            None if code == "f1" => (Some(ElementType::F8E5M2), 1),
            None if code.starts_with('O') => {
                return Err(invalid!("the array holds pickled objects, which are never loaded"));
            }
            None => return Err(invalid!("NumPy's type `{descr}` is not a type of StableHLO")),
        };
        let swapped = descr.starts_with(['<', '>']) && !descr.starts_with(NATIVE_ORDER);
        let fortran_order = field("fortran_order")?.starts_with("True");
        Ok(Self { element, item_bytes, swapped, fortran_order, dims })
    }

    /// The size of the units that have a byte order.
    pub fn word_bytes(&self) -> usize {
        self.element.map_or(self.item_bytes, |element| element.real().bytes())
    }
}

/// All that comes before the elements in the file of a row-major array.
pub fn encode(shape: &Shape) -> Vec<u8> {
    let (kind, bytes) = (kind(shape.element()), shape.element().bytes());
    let order = if kind == 'V' || bytes == 1 { '|' } else { NATIVE_ORDER };
    let dims = shape.dims().iter().format_with("", |dim, f| f(&format_args!("{dim}, ")));
    let text =
        format!("{{'descr': '{order}{kind}{bytes}', 'fortran_order': False, 'shape': ({dims}), }}");
    let (version, length_bytes) = if text.len() + ALIGNMENT < 1 << 16 { (1, 2) } else { (2, 4) };
    let prefix = MAGIC.len() + 2 + length_bytes;
    let length = (prefix + text.len() + 1).next_multiple_of(ALIGNMENT) - prefix;
    let padded = text.clone() + &" ".repeat(length - text.len() - 1) + "\n";
    [MAGIC, &[version, 0], &length.to_le_bytes()[..length_bytes], padded.as_bytes()].concat()
}
