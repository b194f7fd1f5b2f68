//! Arrays in host memory.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{AlignedBytes, Element, Result, Scalar, Shape, invalid, native};

/// A row-major array in host memory. Two arrays are equal if their shapes and bits are.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostArray {
    shape: Shape,
    bytes: AlignedBytes,
}

impl HostArray {
    /// The array with these dimensions that holds a copy of `values`.
    pub fn new<T: Element>(dims: impl AsRef<[i64]>, values: &[T]) -> Result<Self> {
        let shape = Shape::new(T::TYPE, dims);
        if shape.count() != values.len() as i64 {
            return Err(invalid!("{shape} cannot hold {} values", values.len()));
        }
        Self::from_bytes(shape, bytemuck::cast_slice(values))
    }

    /// The array of rank 0 that holds `value`.
    pub fn scalar<T: Element>(value: T) -> Self {
        Self { shape: Shape::scalar(T::TYPE), bytes: bytemuck::bytes_of(&value).into() }
    }

    /// The array of rank 1 that holds a copy of `values`.
    pub fn vector<T: Element>(values: &[T]) -> Self {
        let shape = Shape::new(T::TYPE, [values.len() as i64]);
        Self { shape, bytes: bytemuck::cast_slice(values).into() }
    }

    /// The array whose bits are all zero.
    pub fn zeros(shape: Shape) -> Result<Self> {
        shape.check()?;
        Ok(Self { bytes: AlignedBytes::zeroed(shape.bytes())?, shape })
    }

    /// The array that holds a copy of `bytes`, in the layout that [`ElementType`] describes.
    ///
    /// [`ElementType`]: super::ElementType
    pub fn from_bytes(shape: Shape, bytes: &[u8]) -> Result<Self> {
        Self::from_owned(shape, AlignedBytes::copy_of(bytes)?)
    }

    /// The array that holds `values`, in row-major order. A float is rounded to the nearest that
    /// the type has. A fraction for an integer, or any value beyond the type's range, is refused.
    pub fn from_values(shape: Shape, values: impl IntoIterator<Item = Scalar>) -> Result<Self> {
        let (element, mut array) = (shape.element(), Self::zeros(shape)?);
        let mut values = values.into_iter();
        let miscounted = invalid!("{} takes {} values", array.shape, array.shape.count());
        for place in array.bytes.chunks_exact_mut(element.bytes()) {
            let value = values.next().ok_or_else(|| miscounted.clone())?;
            place.copy_from_slice(&value.encode_within_range(element)?);
        }
        values.next().map_or(Ok(array), |_| Err(miscounted))
    }

    pub(crate) fn from_owned(shape: Shape, mut bytes: AlignedBytes) -> Result<Self> {
        shape.check_bytes(bytes.len())?;
        native::normalize(shape.element(), &mut bytes);
        Ok(Self { shape, bytes })
    }

    /// The element type and dimensions.
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The elements, if they are of type `T`.
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        native::elements(&self.shape, &self.bytes)
    }

    /// The elements for writing, if they are of type `T`.
    pub fn as_mut_slice<T: Element>(&mut self) -> Result<&mut [T]> {
        native::elements_mut(&self.shape, &mut self.bytes)
    }

    /// The bytes of the elements.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn into_bytes(self) -> AlignedBytes {
        self.bytes
    }

    pub(crate) fn as_mut_bytes(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    /// The values of the elements, whatever their type.
    pub fn values(&self) -> impl ExactSizeIterator<Item = Scalar> + '_ {
        (0..self.shape.count() as usize).map(|index| self.value(index))
    }

    /// The value at a position in row-major order.
    pub(crate) fn value(&self, index: usize) -> Scalar {
        let element = self.shape.element();
        Scalar::decode(element, &self.bytes[index * element.bytes()..][..element.bytes()])
    }
}

/// As a pair of the shape and the bytes.
impl Serialize for HostArray {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.shape, self.as_bytes()).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for HostArray {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (shape, bytes): (Shape, Vec<u8>) = Deserialize::deserialize(deserializer)?;
        Self::from_bytes(shape, &bytes).map_err(de::Error::custom)
    }
}
