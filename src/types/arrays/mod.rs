//! Files of arrays: NumPy's `.npy` and `.npz`, and `.safetensors`.
//!
//! NumPy has no name for `bf16` or the types of one byte that it lacks, and stores them as opaque
//! items such as `|V2`. So an array is read first, and then given its type by whoever expects it.

mod header;
mod index;
mod npy;
mod safetensors;

use std::fmt;
use std::fs::File;
use std::path::Path;

use itertools::Itertools;
pub use npy::{write_npy, write_npz};

use super::{ElementType, HostArray, Result, Shape, SharedBytes, invalid};

/// An array as a file holds it, put into row-major order and the host's byte order.
#[derive(Clone, Debug)]
pub struct StoredArray {
    name: Option<String>,
    item: Item,
    dims: Vec<i64>,
    bytes: SharedBytes,
}

/// What a file says of an array's elements.
#[derive(Clone, Copy, Debug)]
enum Item {
    Element(ElementType),
    /// Of this many bytes, and of any type that NumPy lacks.
    Opaque(usize),
}

impl StoredArray {
    /// The array's name. That of an `.npy` file has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The type of the elements, unless they are opaque items.
    pub fn element(&self) -> Option<ElementType> {
        match self.item {
            Item::Element(element) => Some(element),
            Item::Opaque(_) => None,
        }
    }

    /// The dimensions, outermost first.
    pub fn dims(&self) -> &[i64] {
        &self.dims
    }

    /// Whether the elements are of this type, or are opaque items that can stand for it.
    pub fn holds(&self, element: ElementType) -> bool {
        match self.item {
            Item::Element(own) => own == element,
            Item::Opaque(bytes) => header::is_opaque(element) && element.bytes() == bytes,
        }
    }

    /// The array, if it [holds](Self::holds) elements of this type.
    pub fn into_array(self, element: ElementType) -> Result<HostArray> {
        let (shape, bytes) = self.into_parts(element)?;
        HostArray::from_owned(shape, bytes.into_owned()?)
    }

    pub(crate) fn into_parts(self, element: ElementType) -> Result<(Shape, SharedBytes)> {
        if !self.holds(element) {
            return Err(invalid!("expected elements of type {element}, but the array is {self}"));
        }
        let shape = Shape::new(element, self.dims);
        shape.check_bytes(self.bytes.len())?;
        Ok((shape, self.bytes))
    }
}

/// Prints the shape, such as `f32[2,3]`, or `V2[2,3]` for opaque items.
impl fmt::Display for StoredArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.item {
            Item::Element(element) => write!(f, "{element}"),
            Item::Opaque(bytes) => write!(f, "V{bytes}"),
        }?;
        write!(f, "[{}]", self.dims().iter().format(","))
    }
}

/// The arrays in a file, in the order in which it holds them. Its format is told by its content.
/// The index of a checkpoint, such as `model.safetensors.index.json`, gives those of all its files.
///
/// A `.safetensors` file is mapped and not copied, so it must not be changed in place while its
/// arrays, or buffers of them, are in use. Replacing or deleting it is safe.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<StoredArray>> {
    let path = path.as_ref();
    with_contents(path, |file| match index::json(file) {
        Some(json) => index::read(json, path.parent().unwrap_or(path)),
        None => decode(file),
    })
}

fn read_one(path: &Path) -> Result<Vec<StoredArray>> {
    with_contents(path, decode)
}

fn with_contents<T>(path: &Path, read: impl FnOnce(&SharedBytes) -> Result<T>) -> Result<T> {
    let contents = File::open(path).map_err(Into::into).and_then(SharedBytes::of_file);
    contents.and_then(|file| read(&file)).map_err(|error| error.in_file(path))
}

fn decode(file: &SharedBytes) -> Result<Vec<StoredArray>> {
    if file.starts_with(header::MAGIC) {
        Ok(vec![npy::read_array(None, &mut &file[..])?])
    } else if safetensors::is(file) {
        safetensors::read(file)
    } else if file.starts_with(b"PK") {
        npy::read_archive(file)
    } else {
        Err(invalid!("this is not an .npy, .npz or .safetensors file"))
    }
}

fn check_rank(rank: usize) -> Result<()> {
    if rank > Shape::MAX_RANK {
        return Err(invalid!("the array has over {} dimensions", Shape::MAX_RANK));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
