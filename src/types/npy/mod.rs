//! NumPy's `.npy` and `.npz` files.
//!
//! NumPy has no name for `bf16` or the types of one byte that it lacks, and stores them as opaque
//! items such as `|V2`. So an array is read first, and then given its type by whoever expects it.

mod header;

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Cursor, Read, Seek, Write};
use std::path::Path;

use header::{Header, MAGIC};
use itertools::Itertools;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::{AlignedBytes, ElementType, Error, HostArray, Result, Shape, file, invalid};

/// An array as a file holds it, put into row-major order and the host's byte order.
#[derive(Debug)]
pub struct StoredArray {
    name: Option<String>,
    header: Header,
    bytes: AlignedBytes,
}

impl StoredArray {
    /// The array's name in an `.npz` file. That of an `.npy` file has none.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The dimensions, outermost first.
    pub fn dims(&self) -> &[i64] {
        &self.header.dims
    }

    /// The array, if it has elements of this type, or opaque items that can stand for them.
    pub fn into_array(self, element: ElementType) -> Result<HostArray> {
        if !self.header.holds(element) {
            return Err(invalid!("expected elements of type {element}, but the array is {self}"));
        }
        HostArray::from_owned(Shape::new(element, self.header.dims), self.bytes)
    }

    fn read(name: Option<String>, source: &mut impl Read) -> Result<Self> {
        let header = Header::read(source)?;
        let size = header
            .dims
            .iter()
            .fold(header.item_bytes, |size, &dim| size.saturating_mul(dim as usize));
        let mut bytes = AlignedBytes::zeroed(size)?;
        source.read_exact(&mut bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => {
                invalid!("the file ends before the array's {size} bytes do")
            }
            _ => error.into(),
        })?;
        // An archive checks its checksum on reaching the end.
        io::copy(&mut source.take(1), &mut io::sink())?;
        if header.swapped {
            bytes.chunks_exact_mut(header.word_bytes()).for_each(<[u8]>::reverse);
        }
        if header.fortran_order {
            bytes = to_row_major(&bytes, &header)?;
        }
        Ok(Self { name, header, bytes })
    }
}

/// Prints the shape, such as `f32[2,3]`, or `V2[2,3]` for opaque items.
impl fmt::Display for StoredArray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.header.element {
            Some(element) => write!(f, "{element}"),
            None => write!(f, "V{}", self.header.item_bytes),
        }?;
        write!(f, "[{}]", self.dims().iter().format(","))
    }
}

fn to_row_major(column_major: &[u8], header: &Header) -> Result<AlignedBytes> {
    let (mut bytes, item_bytes) = (AlignedBytes::zeroed(column_major.len())?, header.item_bytes);
    for (position, item) in bytes.chunks_exact_mut(item_bytes).enumerate() {
        let (mut rest, mut source) = (position, 0);
        for &dim in header.dims.iter().rev() {
            source = source * dim as usize + rest % dim as usize;
            rest /= dim as usize;
        }
        item.copy_from_slice(&column_major[source * item_bytes..][..item_bytes]);
    }
    Ok(bytes)
}

/// The arrays in an `.npy` or `.npz` file, which are told apart by their content.
pub fn read(path: impl AsRef<Path>) -> Result<Vec<StoredArray>> {
    let read = |path| {
        let mut file = File::open(path)?;
        if file.metadata()?.is_file() {
            return read_from(BufReader::new(file));
        }
        let mut piped = Vec::new();
        file.read_to_end(&mut piped)?;
        read_from(Cursor::new(piped))
    };
    read(path.as_ref()).map_err(|error| error.in_file(path.as_ref()))
}

fn read_from(mut source: impl Read + Seek) -> Result<Vec<StoredArray>> {
    let mut start = Vec::new();
    source.by_ref().take(MAGIC.len() as u64).read_to_end(&mut start)?;
    source.rewind()?;
    if start == MAGIC {
        return Ok(vec![StoredArray::read(None, &mut source)?]);
    } else if !start.starts_with(b"PK") {
        return Err(invalid!("this is neither an .npy nor an .npz file"));
    }
    let mut archive = ZipArchive::new(source).map_err(archive_error)?;
    let entries = 0..archive.len();
    let read_entry = |index| {
        let mut entry = archive.by_index(index).map_err(archive_error)?;
        let name = String::from_utf8_lossy(entry.name_raw()).trim_end_matches(".npy").to_owned();
        StoredArray::read(Some(name.clone()), &mut entry).map_err(|error| error.context(name))
    };
    entries.map(read_entry).collect()
}

fn archive_error(error: zip::result::ZipError) -> Error {
    match error {
        zip::result::ZipError::Io(error) => error.into(),
        other => invalid!("{other}"),
    }
}

/// Writes an `.npy` file. If that fails, an older file at `path` stays as it was.
pub fn write_npy(path: impl AsRef<Path>, array: &HostArray) -> Result<()> {
    file::replace(path.as_ref(), |file| write_array(file, array))
}

/// Writes an uncompressed `.npz` file. If that fails, an older file at `path` stays as it was.
pub fn write_npz<'a>(
    path: impl AsRef<Path>,
    arrays: impl IntoIterator<Item = (impl AsRef<str>, &'a HostArray)>,
) -> Result<()> {
    file::replace(path.as_ref(), |file| {
        let mut archive = ZipWriter::new(BufWriter::new(file));
        let options = SimpleFileOptions::default()
            .compression_method(CompressionMethod::Stored)
            .large_file(true);
        for (name, array) in arrays {
            archive.start_file(format!("{}.npy", name.as_ref()), options).map_err(archive_error)?;
            write_array(&mut archive, array)?;
        }
        Ok(archive.finish().map_err(archive_error)?.flush()?)
    })
}

fn write_array(sink: &mut impl Write, array: &HostArray) -> Result<()> {
    sink.write_all(&header::encode(array.shape()))?;
    Ok(sink.write_all(array.as_bytes())?)
}

#[cfg(test)]
mod tests;
