//! NumPy's `.npy` files, and the `.npz` archives of them.

use std::io::{self, BufWriter, Cursor, Read, Write};
use std::path::Path;

use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

use super::header::{self, Header};
use super::{Item, StoredArray};
use crate::types::{AlignedBytes, Error, HostArray, Result, file, invalid};

pub(super) fn read_array(name: Option<String>, source: &mut impl Read) -> Result<StoredArray> {
    let header = Header::read(source)?;
    let size =
        header.dims.iter().fold(header.item_bytes, |size, &dim| size.saturating_mul(dim as usize));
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
    let item = header.element.map_or(Item::Opaque(header.item_bytes), Item::Element);
    Ok(StoredArray { name, item, dims: header.dims, bytes: bytes.into() })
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

pub(super) fn read_archive(file: &[u8]) -> Result<Vec<StoredArray>> {
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(archive_error)?;
    let entries = 0..archive.len();
    let read_entry = |index| {
        let mut entry = archive.by_index(index).map_err(archive_error)?;
        let name = String::from_utf8_lossy(entry.name_raw());
        let name = name.strip_suffix(".npy").unwrap_or(&name).to_owned();
        read_array(Some(name.clone()), &mut entry).map_err(|error| error.context(name))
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
