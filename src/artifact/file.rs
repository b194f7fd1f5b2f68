//! An artifact as a file, in the format of docs/artifacts.md.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use bytemuck::{Pod, Zeroable};

use super::{Artifact, abi, manifest};
use crate::types::{
    ALIGNMENT, AlignedBytes, Error, ErrorKind, Result, SharedBytes, replace_file, unsupported,
};

const MAGIC: [u8; 8] = *b"\x89hloom\r\n";
const VERSION: u32 = 1;

/// Constants up to this size are checked and copied on reading, so that the file is not needed
/// again. Larger ones stay mapped, and untouched until they are used.
const MOST_COPIED_BYTES: usize = 1 << 20;

/// Little-endian, as every target is.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    magic: [u8; 8],
    version: u32,
    /// The CRC-32 of all that follows it, up to the constants.
    checksum: u32,
    abi_version: u32,
    constants_checksum: u32,
    /// Of the manifest, the object, the device image and the constants.
    sizes: [u64; 4],
}

const CHECKED_FROM: usize = std::mem::offset_of!(Header, abi_version);

impl Artifact {
    /// Whether `bytes` start as a saved artifact does.
    pub fn is_format_of(bytes: &[u8]) -> bool {
        bytes.starts_with(&MAGIC)
    }

    /// The artifact in a file. No code of it runs before [`Client::load`](crate::Client::load).
    ///
    /// Large constants are mapped and not copied, so the file must not be changed in place while the
    /// program is in use. Replacing or deleting it is safe.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let read = |path| Self::decode(&SharedBytes::of_file(File::open(path)?)?);
        read(path.as_ref()).map_err(|error| error.in_file(path.as_ref()))
    }

    /// The artifact in a copy of `bytes`.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::decode(&AlignedBytes::copy_of(bytes)?.into())
    }

    /// Writes the artifact. If that fails or is interrupted, an older file stays as it was.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        let head = self.head()?;
        replace_file(path.as_ref(), |file| {
            file.write_all(&head)?;
            Ok(file.write_all(&self.constants)?)
        })
    }

    /// The bytes that [`Self::write`] writes.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        Ok([&self.head()?, &self.constants[..]].concat())
    }

    /// Reads all the constants of an artifact that came from a file, and refuses damaged ones.
    pub(crate) fn check_constants(&self) -> Result<()> {
        match self.unchecked_constants {
            Some(checksum) if checksum != crc32fast::hash(&self.constants) => {
                Err(damaged("its constants do not match their checksum"))
            }
            _ => Ok(()),
        }
    }

    /// The artifact, once its constants have been checked for good.
    pub(crate) fn checked(self) -> Result<Self> {
        self.check_constants()?;
        Ok(Self { unchecked_constants: None, ..self })
    }

    /// The size of the file that [`Self::write`] writes.
    #[cfg(feature = "compiler")]
    pub(crate) fn file_bytes(&self) -> Result<u64> {
        Ok((self.head()?.len() + self.constants.len()) as u64)
    }

    /// All that comes before the constants.
    fn head(&self) -> Result<Vec<u8>> {
        let manifest = manifest::write(self)?;
        let image = self.device.as_ref().map_or(&[][..], |device| &device.image);
        let parts = [&manifest, &self.object, image, &self.constants];
        let mut header = Header {
            magic: MAGIC,
            version: VERSION,
            checksum: 0,
            abi_version: self.abi_version,
            constants_checksum: self
                .unchecked_constants
                .unwrap_or_else(|| crc32fast::hash(&self.constants)),
            sizes: parts.map(|part| part.len() as u64),
        };
        let mut head = [bytemuck::bytes_of(&header), &manifest, &self.object, image].concat();
        head.resize(head.len().next_multiple_of(ALIGNMENT), 0);
        header.checksum = crc32fast::hash(&head[CHECKED_FROM..]);
        head[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        Ok(head)
    }

    fn decode(file: &SharedBytes) -> Result<Self> {
        let header = Header::read(file)?;
        let sizes = header.sizes.map(|size| size as usize);
        let code_end =
            sizes[..3].iter().fold(size_of::<Header>(), |end, &it| end.saturating_add(it));
        let start = code_end.checked_next_multiple_of(ALIGNMENT).unwrap_or(usize::MAX);
        let (whole, length) = (start.saturating_add(sizes[3]), file.len());
        let constants = file.slice(start..whole).filter(|_| whole == length).ok_or_else(|| {
            let fault = if length < whole { "it is cut short" } else { "it is too long" };
            damaged(&format!("{fault}, with {length} bytes where its header says {whole}"))
        })?;
        if crc32fast::hash(&file[CHECKED_FROM..start]) != header.checksum {
            return Err(damaged("it does not match its checksum"));
        }
        if u64::from(header.abi_version) > abi::VERSION {
            return Err(newer("runtime interface", header.abi_version, abi::VERSION));
        }

        let (manifest, code) = file[size_of::<Header>()..code_end].split_at(sizes[0]);
        let (object, image) = code.split_at(sizes[1]);
        let mut artifact = Self {
            object: object.into(),
            constants,
            unchecked_constants: Some(header.constants_checksum),
            abi_version: header.abi_version,
            ..manifest::read(manifest)?
        };
        artifact.device.iter_mut().for_each(|device| device.image = image.into());
        if artifact.constants.len() > MOST_COPIED_BYTES {
            return Ok(artifact);
        }
        artifact.constants = artifact.constants.into_owned()?.into();
        artifact.checked()
    }
}

impl Header {
    fn read(file: &[u8]) -> Result<Self> {
        if !Artifact::is_format_of(file) {
            return Err(Error::new(ErrorKind::InvalidArgument, "this is not an artifact of hloom"));
        }
        let bytes = file.get(..size_of::<Self>()).ok_or_else(|| damaged("it is cut short"))?;
        let header: Self = bytemuck::pod_read_unaligned(bytes);
        match header.version {
            VERSION => Ok(header),
            0 => Err(damaged("it has no version")),
            version => Err(newer("format", version, VERSION.into())),
        }
    }
}

fn damaged(fault: &str) -> Error {
    Error::new(ErrorKind::DataLoss, format!("the artifact is damaged: {fault}"))
}

fn newer(what: &str, version: u32, known: u64) -> Error {
    unsupported!(
        "the artifact is of {what} {version}, but this hloom knows none after {known}; \
         use a newer hloom, or compile the program again"
    )
}
