//! `hloom bench`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use hloom::{Argument, Buffer, Error, Executable, ExecuteOptions, Profile, Result};

use super::inputs::Sources;
use super::program::Runnable;
use super::running::Running;
use super::{invalid, note, print, seeded};

/// The least time and number of calls of the warm-up and of the sample.
const WARM_UP: (Duration, usize) = (Duration::from_millis(50), 1);
const SAMPLE: (Duration, usize) = (Duration::from_millis(300), 5);

#[derive(clap::Args)]
pub struct Bench {
    #[command(flatten)]
    program: Runnable,
    #[command(flatten)]
    inputs: Sources,
    #[command(flatten)]
    running: Running,
    /// Print the figures as JSON, and any profile on standard error
    #[arg(long)]
    json: bool,
    /// Also list the kernels by their time
    #[arg(long)]
    profile: bool,
    /// Save the profile as a trace that ui.perfetto.dev opens
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let (source, inputs) = self.program.read(&self.inputs, true)?;
        let wants_profile = self.profile || self.trace.is_some();
        let to_profile = wants_profile.then(|| source.profiled()).transpose()?;
        let devices = self.program.devices(&source)?;
        let (client, options) = (self.running.client(devices)?, self.running.options());
        let start = Instant::now();
        let executable = source.executable(&client)?;
        let compiling = start.elapsed();
        let (signature, device) = (executable.signature(), executable.device());
        let buffers = if self.inputs.is_empty() {
            seeded::arrays(signature, &Vec::from_iter(0..signature.argument_leaves().len()), device)
        } else {
            inputs.upload(signature, device)
        }?;
        let start = Instant::now();
        let executable = executable.specialize(&buffers)?;
        let compile_ms = milliseconds(compiling + start.elapsed());
        let caller = Caller::new(&executable, buffers);
        let times = match executable.argument_shardings() {
            Some(_) if wants_profile => {
                return Err(invalid("a profile is of one device; add --devices 1"));
            }
            Some(_) => {
                caller.repeat_sharded(&executable, &options, client.devices_by_process().len())?
            }
            None => {
                caller.repeat(WARM_UP, |arguments| executable.execute_with(arguments, &options))?;
                caller.repeat(SAMPLE, |arguments| executable.execute_with(arguments, &options))?
            }
        };
        if client.process() != 0 {
            return Ok(());
        }
        let (run_ms, min_ms) = (milliseconds(times[times.len() / 2]), milliseconds(times[0]));
        let (calls, threads, temp_bytes) = (times.len(), client.threads(), executable.temp_bytes());
        if self.json {
            print(serde_json::json!({
                "compile_ms": compile_ms, "run_ms": run_ms, "temp_bytes": temp_bytes,
                "min_ms": min_ms, "calls": calls, "threads": threads,
            }))?;
        } else {
            let (median, fastest) = (times[calls / 2], times[0]);
            print(format_args!("compile  {compile_ms:.1} ms"))?;
            print(format_args!(
                "run      {median:.3?} (median of {calls} calls on {threads} threads; fastest {fastest:.3?})"
            ))?;
            print(format_args!("temp     {temp_bytes} bytes"))?;
        }
        let Some(profiled) = to_profile else { return Ok(()) };

        // The figures above are those of code that does not time itself.
        let executable = profiled.executable(&client)?;
        let mut profile = Profile::default();
        caller.repeat(WARM_UP, |arguments| executable.execute_with(arguments, &options))?;
        caller.repeat(SAMPLE, |arguments| {
            executable.execute_profiled(arguments, &options, &mut profile)
        })?;
        match (self.profile, self.json) {
            (true, true) => note(&profile),
            (true, false) => print(format_args!("\n{profile}"))?,
            (false, _) => {}
        }
        self.trace
            .map_or(Ok(()), |path| hloom::write_file(path, profile.to_trace_json().as_bytes()))
    }
}

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The arguments of every call, and for each whether the program uses its donation.
struct Caller(Vec<(Buffer, bool)>);

impl Caller {
    fn new(executable: &Executable, buffers: Vec<Buffer>) -> Self {
        let mut arguments: Vec<_> = buffers.into_iter().map(|buffer| (buffer, false)).collect();
        executable.aliasing().aliases.iter().for_each(|alias| arguments[alias.argument].1 = true);
        Self(arguments)
    }

    /// The times of the calls, sorted. They cover allocating the results and the device's work,
    /// but neither making the copies that are donated nor freeing the results.
    fn repeat<Outputs, Failure: Into<Error>>(
        &self,
        (least_time, least_calls): (Duration, usize),
        mut call: impl FnMut(std::vec::Drain<'_, Argument<'_>>) -> Result<Outputs, Failure>,
    ) -> Result<Vec<Duration>> {
        let (begun, mut times, mut arguments) = (Instant::now(), Vec::new(), Vec::new());
        while times.len() < least_calls || begun.elapsed() < least_time {
            for (buffer, donated) in &self.0 {
                let copy = donated.then(|| buffer.copy_to(buffer.device())).transpose()?;
                copy.as_ref().unwrap_or(buffer).ready().wait()?;
                arguments.push(copy.map_or(buffer.lend(), Buffer::donate));
            }
            let start = Instant::now();
            let _outputs = call(arguments.drain(..)).map_err(Into::into)?;
            times.push(start.elapsed());
        }
        times.sort_unstable();
        Ok(times)
    }

    /// Likewise, for arguments that lie on their devices already. Several `processes` must make
    /// equally many calls, and so cannot go by the clock.
    fn repeat_sharded(
        &self,
        executable: &Executable,
        options: &ExecuteOptions,
        processes: usize,
    ) -> Result<Vec<Duration>> {
        let shard = |(position, (buffer, _)): (usize, &(Buffer, bool))| {
            executable.shard(position, &buffer.to_host()?)
        };
        let arguments = self.0.iter().enumerate().map(shard).collect::<Result<Vec<_>>>()?;
        let sample = if processes > 1 { (Duration::ZERO, 4 * SAMPLE.1) } else { SAMPLE };
        let call = |_: std::vec::Drain<'_, Argument<'_>>| {
            executable.execute_sharded(arguments.clone(), options)
        };
        Self(Vec::new()).repeat((Duration::ZERO, WARM_UP.1), call)?;
        Self(Vec::new()).repeat(sample, call)
    }
}
