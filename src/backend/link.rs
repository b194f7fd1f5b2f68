//! From object files to a shared object.
//!
//! lld writes its output to a pipe. Given a file, it would have LLVM take over the signals of the
//! whole process to remove that file, and keep a record of it for ever.

use std::ffi::CString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::thread;

use crate::ir;
use crate::types::{Result, internal};

const FLAGS: [&str; 6] =
    ["-shared", "--no-undefined", "--threads=1", "--eh-frame-hdr", "-znorelro", "-znow"];

pub fn link(objects: &[Vec<u8>]) -> Result<Vec<u8>> {
    let folder = tempfile::Builder::new().prefix("hloom-").tempdir()?;
    let output = folder.path().join("program.so");
    let mut arguments = FLAGS.map(Into::into).to_vec();
    arguments.extend(["-o".into(), output.clone()]);
    for (number, object) in objects.iter().enumerate() {
        let path = folder.path().join(format!("{number}.o"));
        fs::write(&path, object)?;
        arguments.push(path);
    }

    // A process that is forked meanwhile holds the pipe open, so its end has to be marked. The
    // folder's name is random, and no program has it.
    let (pipe, end) = (named_pipe(&output)?, output.as_os_str().as_bytes());
    thread::scope(|scope| {
        let reader = thread::Builder::new().spawn_scoped(scope, || read_until(&pipe, end))?;
        let outcome = ir::link(&arguments);
        (&pipe).write_all(end)?;
        let read = reader.join().map_err(|_| internal!("the linker's output was lost"))?;
        outcome.and(Ok(read?))
    })
}

fn named_pipe(path: &Path) -> io::Result<File> {
    let name = CString::new(path.as_os_str().as_bytes())?;
    // SAFETY: the name is a C string.
    match unsafe { libc::mkfifo(name.as_ptr(), 0o600) } {
        0 => File::options().read(true).write(true).open(path),
        _ => Err(io::Error::last_os_error()),
    }
}

fn read_until(mut pipe: &File, end: &[u8]) -> io::Result<Vec<u8>> {
    let (mut bytes, mut piece) = (Vec::new(), [0; 1 << 16]);
    while !bytes.ends_with(end) {
        match pipe.read(&mut piece) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => bytes.extend_from_slice(&piece[..count?]),
        }
    }
    bytes.truncate(bytes.len() - end.len());
    Ok(bytes)
}
