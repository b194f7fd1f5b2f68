//! The options of the commands that run programs.

use std::path::PathBuf;

use hloom::{Client, ClientOptions, ExecuteOptions, Result};

use super::invalid;

/// Where and how programs run.
#[derive(clap::Args)]
pub struct Running {
    /// cpu, cuda, rocm or gpu-emu; or a GPU with its target, such as cuda:sm_80 or gpu-emu:64
    #[arg(long, default_value = "cpu")]
    device: ClientOptions,
    /// How many threads share a kernel [default: the CPU quota]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    threads: Option<u16>,
    /// A shared library whose exported functions handle custom calls
    #[arg(long, value_name = "LIBRARY")]
    load: Vec<PathBuf>,
    /// Treat subnormal numbers as zero, as XLA does on the CPU
    #[arg(long)]
    flush_subnormals: bool,
}

impl Running {
    pub fn client(&self, devices: usize) -> Result<Client> {
        self.client_with(devices, |options| options)
    }

    /// Several `devices` are dealt out to the processes of a launcher, if there is one.
    pub fn client_with(
        &self,
        devices: usize,
        change: impl FnOnce(ClientOptions) -> ClientOptions,
    ) -> Result<Client> {
        let options = change(self.device.clone());
        let options = match ClientOptions::launched_processes().filter(|&it| it > 1 && devices > 1)
        {
            Some(processes) if !devices.is_multiple_of(processes) => {
                return Err(invalid(format!(
                    "{processes} processes cannot share the program's {devices} devices evenly"
                )));
            }
            Some(processes) => options.devices(devices / processes).cluster(None),
            None => options.devices(devices),
        };
        let options =
            self.threads.iter().fold(options, |options, &count| options.threads(count.into()));
        let client = Client::new(options)?;
        for library in &self.load {
            // SAFETY: the user trusts the library that they name, as they would a program.
            unsafe { client.load_handlers(library) }?;
        }
        Ok(client)
    }

    pub fn options(&self) -> ExecuteOptions {
        ExecuteOptions::default().flush_subnormals(self.flush_subnormals)
    }
}
