//! Conversions between host arrays and those of the `ndarray` crate.

use ndarray::{ArrayRef, ArrayViewD, Dimension};

use super::{Element, HostArray, Result, Shape, invalid};

impl HostArray {
    /// A row-major copy of an `ndarray` array in any layout.
    pub fn from_ndarray<T: Element, D: Dimension>(source: &ArrayRef<T, D>) -> Result<Self> {
        let dims: Vec<_> = source.shape().iter().map(|&dim| dim as i64).collect();
        let mut array = Self::zeros(Shape::new(T::TYPE, dims))?;
        array.as_mut_slice()?.iter_mut().zip(source).for_each(|(to, from)| *to = *from);
        Ok(array)
    }

    /// The array as an `ndarray` view, if its elements are of type `T`.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        let dims: Vec<_> = self.shape().dims().iter().map(|&dim| dim as usize).collect();
        ArrayViewD::from_shape(dims, self.as_slice()?).map_err(|error| invalid!("{error}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transposed_view_is_copied_in_row_major_order() {
        let matrix = ndarray::array![[1, 2, 3], [4, 5, 6]];
        let array = HostArray::from_ndarray(&matrix.t()).unwrap();
        assert_eq!(array, HostArray::new([3, 2], &[1, 4, 2, 5, 3, 6]).unwrap());
        assert_eq!(array.as_ndarray::<i32>().unwrap(), matrix.t().into_dyn());
    }
}
