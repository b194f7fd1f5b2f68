//! How the results of a partitioned program lie on its devices. The caller, who did the
//! partitioning, says so when compiling, and jaxlib asks for it back to join shards into arrays.

use std::ptr::null;

use hloom::Result;

use crate::error::invalid;

/// A serialised `OpSharding` for each result.
pub struct Shardings {
    messages: Vec<Vec<u8>>,
    addresses: Vec<usize>,
    sizes: Vec<usize>,
}

impl Shardings {
    /// Each message is in hexadecimal, and ends with a comma.
    pub fn read(text: &[u8]) -> Result<Self> {
        let byte = |digits: &[u8]| {
            u8::from_str_radix(str::from_utf8(digits).ok().filter(|it| it.len() == 2)?, 16).ok()
        };
        let message = |text: &[u8]| text.strip_suffix(b",")?.chunks(2).map(byte).collect();
        let messages: Option<Vec<Vec<u8>>> =
            text.split_inclusive(|&it| it == b',').map(message).collect();
        let messages = messages.ok_or_else(|| invalid("the results' shardings are malformed"))?;
        Ok(Self {
            addresses: messages.iter().map(|it| it.as_ptr().expose_provenance()).collect(),
            sizes: messages.iter().map(Vec::len).collect(),
            messages,
        })
    }

    /// The number of messages, their starts and their sizes. Null stands for not known.
    pub fn columns(shardings: Option<&Self>) -> (usize, *const *const u8, *const usize) {
        shardings.map_or((0, null(), null()), |it| {
            (it.messages.len(), it.addresses.as_ptr().cast(), it.sizes.as_ptr())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_may_be_empty_but_not_cut() {
        assert_eq!(Shardings::read(b"08ff,,").unwrap().messages, [vec![8, 255], vec![]]);
        assert!(Shardings::read(b"").unwrap().messages.is_empty());
        assert!([&b"08"[..], b"080,", b"zz,"].iter().all(|text| Shardings::read(text).is_err()));
    }
}
