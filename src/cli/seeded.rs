//! Arguments that are made up from a seed, for a benchmark that is given none.

use hloom::{
    Buffer, Complex, Device, Element, ElementType, HostArray, Result, Shape, Signature, bf16, f16,
};

use super::invalid;

/// The arguments at `positions`, the same at every run: floats from -1 to 1, and integers from 0 to 7.
pub fn arrays(signature: &Signature, positions: &[usize], device: &Device) -> Result<Vec<Buffer>> {
    let (shapes, mut random) = (signature.argument_leaves(), Random(0));
    let upload = |position: &usize| match shapes[*position] {
        Some(shape) if !shape.is_static() || signature.host_inputs.contains(position) => {
            Err(invalid(format!(
                "the code for {signature} depends on the arguments; give them with --inputs"
            )))
        }
        Some(shape) => device.upload(&random.array(shape)?),
        None => device.token(),
    };
    positions.iter().map(upload).collect()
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
