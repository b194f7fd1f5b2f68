//! A folder in which to type `hloom` commands.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use hloom::{HostArray, arrays};
use tempfile::TempDir;

use crate::runtime::ADD;
use crate::support::text;

/// A directory with `add.mlir`, and its arguments in `in.npz` and in `a.npy` and `b.npy`.
pub struct Workspace(TempDir);

impl Workspace {
    pub fn new() -> Self {
        let workspace = Self(tempfile::tempdir().unwrap());
        let [a, b] = [[5f32, 7.0], [1.0, 2.5]].map(|values| HostArray::vector(&values));
        workspace.write("add.mlir", ADD);
        workspace.save("in.npz", &[("arg1", &b), ("arg0", &a)]);
        arrays::write_npy(workspace.path("a.npy"), &a).unwrap();
        arrays::write_npy(workspace.path("b.npy"), &b).unwrap();
        workspace
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn save(&self, name: &str, arrays: &[(&str, &HostArray)]) {
        arrays::write_npz(self.path(name), arrays.iter().copied()).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `hloom` with the words of `line`, and with `add.mlir` as standard input.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_hloom"));
        command.current_dir(&self.0).stdin(fs::File::open(self.path("add.mlir")).unwrap());
        command.args(line.split(' ')).env("HLOOM_CACHE_DIR", self.path("cache"));
        command
    }

    #[track_caller]
    pub fn hloom(&self, status: i32, line: &str) -> String {
        finish(status, &mut self.command(line))
    }
}

/// Checks the exit status, and gives standard output if that is 0 and standard error if not.
#[track_caller]
pub fn finish(status: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert_eq!(output.status.code(), Some(status), "{command:?}: {}", text(&output.stderr));
    text(if status == 0 { &output.stdout } else { &output.stderr })
}
