//! `hloom devices`.

use hloom::{Client, ClientOptions, Result};

use super::print;

#[derive(clap::Args)]
pub struct Devices {
    /// cpu, cuda, rocm or gpu-emu
    #[arg(long, default_value = "cpu")]
    device: ClientOptions,
}

impl Devices {
    pub fn run(self) -> Result<()> {
        let client = Client::new(self.device)?;
        for device in client.devices() {
            let threads = format!("{} threads", client.threads());
            print(format_args!(
                "{device}: {}, {}",
                device.name(),
                device.target().unwrap_or(&threads)
            ))?;
        }
        client.device().libraries().into_iter().try_for_each(|library| match library.file {
            Ok(file) => print(format_args!("{}: {}", library.name, file.display())),
            Err(reason) => print(format_args!("{} is not in use: {reason}", library.name)),
        })
    }
}
