//! The options of the commands that run programs.

use std::path::PathBuf;

use hloom::{Client, ClientOptions, ExecuteOptions, Result};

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
    pub fn client(&self) -> Result<Client> {
        self.client_with(|options| options)
    }

    pub fn client_with(
        &self,
        change: impl FnOnce(ClientOptions) -> ClientOptions,
    ) -> Result<Client> {
        let options = change(self.device.clone().devices(1));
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
