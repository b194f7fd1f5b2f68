//! What matters in XLA's `CompileOptionsProto`: the grid of processes, and their devices.

use hloom::Result;

use crate::client::Client;
use crate::device::Device;
use crate::error::invalid;
use crate::wire::{Message, integer_field, message_field};

// The numbers of the fields of `CompileOptionsProto`,
const BUILD_OPTIONS: u64 = 3;
// of `ExecutableBuildOptionsProto`,
const NUM_REPLICAS: u64 = 4;
const NUM_PARTITIONS: u64 = 5;
const DEVICE_ASSIGNMENT: u64 = 9;
// of `DeviceAssignmentProto`,
const REPLICA_COUNT: u64 = 1;
const COMPUTATION_COUNT: u64 = 2;
const COMPUTATIONS: u64 = 3;
// and of one of its computations.
const DEVICE_IDS: u64 = 1;

/// Where the processes of a program run.
pub struct Placement {
    pub replicas: usize,
    pub partitions: usize,
    /// In the order `replica * partitions + partition`.
    pub devices: Vec<&'static Device>,
}

impl Placement {
    pub fn read(compile_options: &[u8], client: &Client) -> Result<Self> {
        let options = Message::read(compile_options)?;
        let build = options.message(BUILD_OPTIONS)?;
        let count = |number| build.integer(number).max(1) as usize;
        let (replicas, partitions) = (count(NUM_REPLICAS), count(NUM_PARTITIONS));

        let assignment = build.message(DEVICE_ASSIGNMENT)?;
        let ids = |computation| Message::read(computation)?.integers(DEVICE_IDS);
        let assigned = assignment.strings(COMPUTATIONS).map(ids).collect::<Result<Vec<_>>>()?;
        let device = |process: usize| {
            if assigned.is_empty() {
                return client.device(process as i64);
            }
            let id =
                assigned.get(process % partitions).and_then(|ids| ids.get(process / partitions));
            let missing = || invalid(format!("no device is assigned to process {process}"));
            client.device(*id.ok_or_else(missing)? as i64)
        };
        let devices =
            (0..replicas.saturating_mul(partitions)).map(device).collect::<Result<_>>()?;
        Ok(Self { replicas, partitions, devices })
    }

    pub fn replica_of(&self, device: &Device) -> usize {
        self.devices.iter().position(|it| it.id == device.id).unwrap_or(0) / self.partitions
    }

    /// As a serialised `DeviceAssignmentProto`.
    pub fn to_assignment(&self) -> Vec<u8> {
        let mut bytes = integer_field(REPLICA_COUNT, self.replicas as u64);
        bytes.extend(integer_field(COMPUTATION_COUNT, self.partitions as u64));
        for partition in 0..self.partitions {
            let devices = self.devices[partition..].iter().step_by(self.partitions);
            let ids = devices.flat_map(|device| integer_field(DEVICE_IDS, device.id as u64));
            bytes.extend(message_field(COMPUTATIONS, ids.collect()));
        }
        bytes
    }
}
