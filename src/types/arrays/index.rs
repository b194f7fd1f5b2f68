//! The index of a checkpoint in several files, such as `model.safetensors.index.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{StoredArray, read_one};
use crate::types::{Result, invalid};

#[derive(serde::Deserialize)]
struct Index {
    /// The file of each array.
    weight_map: BTreeMap<String, PathBuf>,
}

/// The JSON object that a file is, if it is one.
pub fn json(file: &[u8]) -> Option<&[u8]> {
    let text = file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start();
    (text.starts_with(b"{") && !super::safetensors::is(file)).then_some(text)
}

/// The arrays that the index names, from the files in `folder`.
pub fn read(json: &[u8], folder: &Path) -> Result<Vec<StoredArray>> {
    let Index { weight_map } = serde_json::from_slice(json)
        .map_err(|error| invalid!("this JSON is no index of a checkpoint: {error}"))?;
    let mut arrays = Vec::new();
    for file in weight_map.values().unique() {
        let is_listed =
            |array: &StoredArray| array.name().and_then(|it| weight_map.get(it)) == Some(file);
        arrays.extend(read_one(&folder.join(file))?.into_iter().filter(is_listed));
    }
    let found = arrays.iter().filter_map(StoredArray::name).counts();
    match weight_map.iter().find(|(name, _)| !found.contains_key(name.as_str())) {
        Some((name, file)) => {
            Err(invalid!("{} lacks {name}, which the index says it has", file.display()))
        }
        None => Ok(arrays),
    }
}
