//! Runs self-checking cases as artifacts in another process, which may be for another processor.

use std::process::{Command, Stdio};

use hloom::{CheckCase, CompileOptions, Error, ErrorKind, Result, arrays};

use super::invalid;

#[derive(clap::Args)]
pub struct Runner {
    /// What to compile for if there is a runner, as for hloom compile
    #[arg(long, default_value = "cpu", requires = "runner")]
    target: String,
    /// Compile each case for --target, and run it with this hloom, such as "qemu-aarch64 ./hloom"
    #[arg(long, value_name = "COMMAND", conflicts_with = "Running")]
    runner: Option<String>,
}

impl Runner {
    /// Whether there is a runner. It is an error if it or the target would fail every case.
    pub fn is_wanted(&self) -> Result<bool> {
        if self.runner.is_none() {
            return Ok(false);
        }
        hloom::Module::new("func.func @main() { return }")
            .compile_for(&self.target, &CompileOptions::default())?;
        self.call(|command| command.arg("--version")).map(|()| true)
    }

    pub fn run(&self, case: &CheckCase, options: &CompileOptions) -> Result<()> {
        let Some((module, arguments)) = case.program()? else { return Ok(()) };
        let (artifact, folder) = (module.compile_for(&self.target, options)?, tempfile::tempdir()?);
        let [program, inputs] = ["case.hloom", "case.npz"].map(|name| folder.path().join(name));
        artifact.write(&program)?;
        let names = (0..).map(|index| format!("arg{index}"));
        arrays::write_npz(&inputs, names.zip(&arguments))?;
        self.call(|command| {
            command.arg("run").arg(program).arg("--inputs").arg(inputs);
            command.args(["--device", artifact.target()])
        })
    }

    fn call(&self, arguments: impl FnOnce(&mut Command) -> &mut Command) -> Result<()> {
        let mut words = self.runner.iter().flat_map(|line| line.split_whitespace());
        let name = words.next().ok_or_else(|| invalid("--runner names no command"))?;
        let output = arguments(Command::new(name).args(words).stdout(Stdio::null())).output();
        let output = output.map_err(|error| invalid(format!("cannot run {name}: {error}")))?;
        if output.status.success() {
            return Ok(());
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        let message = format!("{name} ended with {}: {}", output.status, complaint.trim());
        Err(Error::new(ErrorKind::Aborted, message))
    }
}
