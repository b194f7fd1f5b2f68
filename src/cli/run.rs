//! `hloom run`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use hloom::{Buffer, Profile, Result, arrays};

use super::inputs::Sources;
use super::program::Runnable;
use super::running::Running;
use super::{invalid, note, print};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    program: Runnable,
    #[command(flatten)]
    inputs: Sources,
    /// Save the results, as result0, result1 and so on in an .npz file, or the only one as .npy
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save what each kernel does in this run, as a trace that ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    running: Running,
    /// Compile afresh, and leave the compile cache alone
    #[cfg(feature = "compiler")]
    #[arg(long)]
    no_cache: bool,
}

impl Run {
    pub fn run(self) -> Result<()> {
        self.output.as_deref().map_or(Ok(()), admit_output)?;
        let (source, inputs) = self.program.read(&self.inputs, false)?;
        let source = if self.trace.is_some() { source.profiled()? } else { source };
        let devices = self.program.devices(&source)?;
        let client = match source {
            #[cfg(feature = "compiler")]
            super::program::Source::Module(..) if !self.no_cache => {
                self.running.client_with(devices, super::compiling::with_cache)
            }
            _ => self.running.client(devices),
        }?;
        let executable = source.executable(&client)?;
        // It holds the frozen arguments, as the executable now does.
        drop(source);
        let leaves = executable.signature().result_leaves();
        let positions: Vec<_> =
            (0..leaves.len()).filter(|&index| leaves[index].is_some()).collect();
        let single =
            self.output.as_ref().is_some_and(|path| path.extension() == Some("npy".as_ref()));
        if single && positions.len() != 1 {
            let count = positions.len();
            return Err(invalid(format!(
                "an .npy file holds one array, but the program has {count} results; use .npz"
            )));
        }
        let buffers = inputs.upload(executable.signature(), executable.device())?;
        let executable = executable.specialize(&buffers)?;
        let arguments = buffers.into_iter().map(Buffer::donate);
        for unused in &executable.aliasing().unused {
            note(format_args!(
                "warning: the donation of arg{} is not used: {}",
                unused.argument, unused.reason
            ));
        }

        let (options, profile) = (self.running.options(), Arc::<Mutex<Profile>>::default());
        let options =
            if self.trace.is_some() { options.profile_into(profile.clone()) } else { options };
        let outputs = executable.execute_with(arguments, &options)?;
        if client.process() != 0 {
            return Ok(());
        }
        if let (Some(path), Ok(profile)) = (self.trace, profile.lock()) {
            hloom::write_file(path, profile.to_trace_json().as_bytes())?;
        }
        let download = |&index: &usize| Ok((format!("result{index}"), outputs[index].to_host()?));
        let results = positions.iter().map(download).collect::<Result<Vec<_>>>()?;
        match self.output {
            Some(path) if single => arrays::write_npy(path, &results[0].1),
            Some(path) => {
                arrays::write_npz(path, results.iter().map(|(name, array)| (name, array)))
            }
            None => results.iter().try_for_each(|(name, array)| {
                print(format_args!("{name}: {}\n{array}", array.shape()))
            }),
        }
    }
}

/// Refuses now what would otherwise be found out only after a long run.
fn admit_output(path: &Path) -> Result<()> {
    let fault = if path.is_dir() {
        "it is a folder"
    } else if !std::path::absolute(path)?.parent().is_some_and(Path::is_dir) {
        "its folder does not exist"
    } else if path.extension() == Some("safetensors".as_ref()) {
        "results are saved as .npz or .npy"
    } else {
        return Ok(());
    };
    Err(invalid(format!("cannot write {}: {fault}", path.display())))
}
