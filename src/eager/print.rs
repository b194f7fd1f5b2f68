//! Prints tensors as `TensorHandle(value, shape=[3], dtype=DT_FLOAT, device=…)`.

use std::fmt;

use itertools::Itertools;

use super::Tensor;
use crate::types::ElementType;

impl Tensor {
    /// Its value as text, shortened if it is large; or what its custom device says in place of it.
    pub fn summary(&self) -> String {
        match self.handle() {
            Some(handle) => handle.summary(),
            None => self.to_host().map_or_else(|error| format!("<{error}>"), |it| it.to_string()),
        }
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let device = self.device();
        let shape = match self.shape() {
            Ok(shape) => shape,
            Err(error) => return write!(f, "TensorHandle(<{error}>, device={device})"),
        };
        let size = |&size: &i64| if size < 0 { "?".into() } else { size.to_string() };
        let (summary, dims) = (self.summary(), shape.dims().iter().map(size).join(","));
        let dtype = dtype(shape.element());
        write!(f, "TensorHandle({summary}, shape=[{dims}], dtype=DT_{dtype}, device={device})")
    }
}

impl fmt::Debug for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The name that TensorFlow gives the type, or would.
fn dtype(element: ElementType) -> String {
    use crate::types::ElementClass::*;
    let bits = element.bits();
    match (element, element.class()) {
        (ElementType::F16, _) => "HALF".into(),
        (ElementType::BF16, _) => "BFLOAT16".into(),
        (ElementType::F32, _) => "FLOAT".into(),
        (ElementType::F64, _) => "DOUBLE".into(),
        (_, Bool) => "BOOL".into(),
        (_, Signed) => format!("INT{bits}"),
        (_, Unsigned) => format!("UINT{bits}"),
        (_, Complex) => format!("COMPLEX{bits}"),
        (_, Float) => format!("FLOAT{bits}_{}", &element.to_string()[2..]),
    }
}
