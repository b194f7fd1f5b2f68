//! A program's arguments: from the files that the user names, or made up from a seed.

use std::path::{Path, PathBuf};

use hloom::npy::{self, StoredArray};
use hloom::{
    Buffer, Complex, Element, ElementType, Executable, HostArray, Result, Shape, bf16, f16,
};

use super::invalid;

/// The arrays in the files of `--inputs`.
pub struct Inputs<'a>(Vec<(&'a Path, StoredArray)>);

impl<'a> Inputs<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let mut arrays = Vec::new();
        for path in paths {
            arrays.extend(npy::read(path)?.into_iter().map(|array| (path.as_path(), array)));
        }
        Ok(Self(arrays))
    }

    /// An array named `argN` is argument N. Those with no name of their own, in `.npy` files or as
    /// `arr_N`, take the other positions in order. Tokens need no array.
    pub fn upload(self, executable: &Executable) -> Result<Vec<Buffer>> {
        let shapes = executable.signature().argument_leaves();
        let mut given: Vec<_> = shapes.iter().map(|_| None).collect();
        let (mut unnamed, mut strangers) = (Vec::new(), Vec::new());
        for (path, array) in self.0 {
            let numbered = |prefix| array.name()?.strip_prefix(prefix)?.parse::<usize>().ok();
            if let Some(index) = numbered("arg") {
                let (file, count) = (path.display(), shapes.len());
                let surplus = || {
                    invalid(format!(
                        "{file} has arg{index}, but the program takes {count} arguments"
                    ))
                };
                if let Some((first, _)) =
                    given.get_mut(index).ok_or_else(surplus)?.replace((path, array))
                {
                    return Err(invalid(format!(
                        "arg{index} is in both {} and {file}",
                        first.display()
                    )));
                }
            } else if let Some(name) = array.name().filter(|_| numbered("arr_").is_none()) {
                strangers.push(name.to_owned());
            } else {
                unnamed.push((path, array));
            }
        }

        let (mut unnamed, device) = (unnamed.into_iter(), executable.device());
        let upload = |(index, (shape, named)): (usize, (Option<&Shape>, Option<_>))| {
            let Some(shape) = shape else { return device.token() };
            let (path, array) = named
                .or_else(|| unnamed.next())
                .ok_or_else(|| missing(index, shape, &strangers))?;
            let wrong = invalid(format!(
                "arg{index}: expected {shape}, but {} has {array}",
                path.display()
            ));
            let array =
                array.into_array(shape.element()).ok().filter(|array| array.shape() == shape);
            device.upload(&array.ok_or(wrong)?)
        };
        let buffers =
            shapes.into_iter().zip(given).enumerate().map(upload).collect::<Result<_>>()?;
        match unnamed.next() {
            Some((path, array)) => Err(invalid(format!(
                "the program has no argument left for {array} in {}",
                path.display()
            ))),
            None => Ok(buffers),
        }
    }
}

fn missing(index: usize, shape: &Shape, strangers: &[String]) -> hloom::Error {
    let advice = match strangers {
        [] => "give it with --inputs".into(),
        names => format!("the arrays must be named arg0, arg1 and so on, not {}", names.join(", ")),
    };
    invalid(format!("arg{index} is missing: expected {shape}; {advice}"))
}

/// Arguments that are the same at every run: floats from -1 to 1, and integers from 0 to 7.
pub fn seeded(executable: &Executable) -> Result<Vec<Buffer>> {
    let (mut random, device) = (Random(0), executable.device());
    let upload = |shape: Option<&Shape>| match shape {
        Some(shape) => device.upload(&random.array(shape)?),
        None => device.token(),
    };
    executable.signature().argument_leaves().into_iter().map(upload).collect()
}

/// A linear congruential generator, of which only the high bits are used.
struct Random(u64);

impl Random {
    fn bits(&mut self, count: u32) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        self.0 >> (64 - count)
    }

    fn float(&mut self) -> f64 {
        self.bits(32) as f64 / f64::from(1u32 << 31) - 1.0
    }

    fn array(&mut self, shape: &Shape) -> Result<HostArray> {
        fn fill<T: Element>(shape: &Shape, value: impl FnMut() -> T) -> Result<HostArray> {
            let mut array = HostArray::zeros(shape.clone())?;
            array.as_mut_slice()?.fill_with(value);
            Ok(array)
        }
        let element = shape.element();
        let as_type = |element| Shape::new(element, shape.dims());
        let bits = match (element, element.bytes()) {
            (ElementType::Bool, _) => return fill(shape, || self.bits(1) == 1),
            (ElementType::BF16, _) => return fill(shape, || bf16::from_f64(self.float())),
            (ElementType::F16, _) => return fill(shape, || f16::from_f64(self.float())),
            (ElementType::F32, _) => return fill(shape, || self.float() as f32),
            (ElementType::F64, _) => return fill(shape, || self.float()),
            (ElementType::C64, _) => {
                return fill(shape, || Complex::new(self.float() as f32, self.float() as f32));
            }
            (ElementType::C128, _) => {
                return fill(shape, || Complex::new(self.float(), self.float()));
            }
            // With six bits, a float of one byte is positive and finite in every format.
            (_, 1) if element.is_float() => fill(&as_type(ElementType::U8), || self.bits(6) as u8),
            (_, 1) => fill(&as_type(ElementType::U8), || self.bits(3) as u8),
            (_, 2) => fill(&as_type(ElementType::U16), || self.bits(3) as u16),
            (_, 4) => fill(&as_type(ElementType::U32), || self.bits(3) as u32),
            _ => fill(&as_type(ElementType::U64), || self.bits(3)),
        };
        HostArray::from_bytes(shape.clone(), bits?.as_bytes())
    }
}
