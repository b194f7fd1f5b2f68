//! The JSON in a saved artifact, whose names are kept for ever.
//!
//! A field that is added needs `#[serde(default)]`, and a new version of the format if an older
//! runtime would go wrong without it.

use serde::{Deserialize, Serialize};

use super::{
    Aliasing, Artifact, CallSite, DeviceCode, KernelInfo, Partitioning, Processor, Signature,
};
use crate::types::{Result, Shape, SharedBytes, internal, unsupported};

/// It stands in for [`Artifact`], which a user must not be able to serialise without its code.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Artifact")]
struct Manifest {
    #[serde(skip)]
    abi_version: u32,
    processor: Processor,
    signature: Signature,
    aliasing: Aliasing,
    host_values: Vec<Vec<u8>>,
    #[serde(skip)]
    object: Vec<u8>,
    device: Option<DeviceCode>,
    #[serde(skip)]
    constants: SharedBytes,
    #[serde(skip)]
    unchecked_constants: Option<u32>,
    arena_bytes: usize,
    arena: Vec<(usize, Shape)>,
    scratch_bytes: usize,
    call_sites: Vec<CallSite>,
    kernels: Vec<KernelInfo>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_open_loop: bool,
    replicas: usize,
    partitions: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    partitioning: Option<Partitioning>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    digest: Option<u64>,
}

pub(super) fn write(artifact: &Artifact) -> Result<Vec<u8>> {
    let mut json = serde_json::Serializer::new(Vec::new());
    Manifest::serialize(artifact, &mut json).map_err(|error| internal!("{error}"))?;
    Ok(json.into_inner())
}

/// An artifact with no code and no constants yet.
pub(super) fn read(json: &[u8]) -> Result<Artifact> {
    let mut json = serde_json::Deserializer::from_slice(json);
    Manifest::deserialize(&mut json)
        .and_then(|artifact| json.end().map(|()| artifact))
        .map_err(|error| unsupported!("hloom cannot read the artifact's manifest: {error}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const ABSURD: &str = r#"{
        "processor": {"architecture": "x86_64", "features": []},
        "signature": {"parameters": [], "results": [], "host_inputs": []},
        "aliasing": {"aliases": [], "unused": []},
        "host_values": [],
        "device": null,
        "arena_bytes": 0,
        "arena": [[18446744073709551615, {"element": "I32", "dims": [2]}]],
        "scratch_bytes": 0,
        "call_sites": [],
        "kernels": [],
        "replicas": 9223372036854775807,
        "partitions": 9223372036854775807
    }"#;

    #[test]
    fn a_manifest_is_written_as_it_was_read() {
        let written = write(&read(ABSURD.as_bytes()).unwrap()).unwrap();
        assert_eq!(String::from_utf8(written).unwrap(), ABSURD.replace([' ', '\n'], ""));
    }

    #[test]
    fn an_artifact_with_absurd_counts_can_be_inspected() {
        let report = read(ABSURD.as_bytes()).unwrap().to_string();
        let replicas = format!("{} replicas", i64::MAX);
        assert!(report.contains(&replicas) && report.contains("i32[2]"), "{report}");
    }
}
