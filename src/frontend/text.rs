//! Makes MLIR text safe for MLIR's parser, and bridges the one difference between its versions.
//!
//! Invariant: every token keeps its line and column, so that errors point into the user's file.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::ir::pack_booleans;
use crate::types::{Result, SourceLocation, invalid};

/// Parsers and printers recurse once for each level, on a stack of unknown size.
pub(super) const MAX_NESTING: usize = 200;

/// Text without its byte order mark. It is refused if it is not text at all.
pub(super) fn plain<'a>(source: &'a [u8], name: &str) -> Result<&'a [u8]> {
    let text = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    if text.contains(&0) {
        let offset = text.iter().take_while(|&&byte| byte != 0).count();
        let error = invalid!("found a NUL byte; a program is UTF-8 text or MLIR bytecode");
        return Err(error.at(Some(locate(text, offset, name))));
    }
    Ok(text)
}

fn locate(text: &[u8], offset: usize, name: &str) -> SourceLocation {
    let mut lines = text[..offset].rsplit(|&byte| byte == b'\n');
    let column = lines.next().map_or(0, <[u8]>::len) as u32 + 1;
    SourceLocation { file: name.into(), line: lines.count() as u32 + 1, column }
}

/// `text` as MLIR 22 can parse it.
pub(super) fn repair<'a>(text: &'a [u8], name: &str) -> Result<Cow<'a, [u8]>> {
    let mut repaired = Cow::Borrowed(text);
    let mut nesting = Nesting::default();
    let mut at = 0;
    while at < text.len() {
        let rest = &text[at..];
        let length = match rest {
            [b'/', b'/', ..] => span(rest, |byte| byte != b'\n'),
            [b'-', b'>', ..] => 2,
            [b'"', ..] => {
                let length = string_length(rest);
                if let Some(packed) = packed_booleans(text, at..at + length) {
                    let padded = format!("{packed}{}", " ".repeat(length - packed.len()));
                    repaired.to_mut()[at..at + length].copy_from_slice(padded.as_bytes());
                }
                length
            }
            [b'#' | b'!', name @ ..] => {
                let in_name = |byte: u8| byte.is_ascii_alphanumeric() || b"_$.-".contains(&byte);
                let (alias, after) = rest.split_at(1 + span(name, in_name));
                nesting.meet_alias(alias, after.trim_ascii_start().starts_with(b"="));
                alias.len()
            }
            _ => {
                nesting.meet(rest[0]);
                1
            }
        };
        if nesting.deepest > MAX_NESTING {
            let error = invalid!("the program is nested more than {MAX_NESTING} levels deep");
            return Err(error.at(Some(locate(text, at, name))));
        }
        at += length;
    }
    Ok(repaired)
}

/// Counts open brackets, where an alias counts as the brackets of its definition.
#[derive(Default)]
struct Nesting<'a> {
    open: usize,
    /// The greatest depth since the last definition of an alias began.
    deepest: usize,
    defining: Option<&'a [u8]>,
    aliases: FxHashMap<&'a [u8], usize>,
}

impl<'a> Nesting<'a> {
    fn meet(&mut self, byte: u8) {
        match byte {
            b'(' | b'[' | b'{' | b'<' => {
                self.open += 1;
                self.deepest = self.deepest.max(self.open);
            }
            b')' | b']' | b'}' | b'>' => {
                self.open = self.open.saturating_sub(1);
                if self.open == 0 {
                    self.end_definition();
                }
            }
            _ => {}
        }
    }

    fn meet_alias(&mut self, alias: &'a [u8], is_defined_here: bool) {
        if is_defined_here && self.open == 0 {
            self.end_definition();
            (self.defining, self.deepest) = (Some(alias), 0);
        } else if let Some(depth) = self.aliases.get(alias) {
            self.deepest = self.deepest.max(self.open + depth);
        }
    }

    fn end_definition(&mut self) {
        self.aliases.extend(self.defining.take().map(|alias| (alias, self.deepest)));
    }
}

fn span(text: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    text.iter().position(|&byte| !accepts(byte)).unwrap_or(text.len())
}

/// The length of the string that `text` starts with. One that is never closed ends with its line.
fn string_length(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(rest) = text.get(at..) {
        match memchr::memchr3(b'"', b'\\', b'\n', rest) {
            Some(found) if rest[found] == b'\\' => at += found + 2,
            Some(found) => return at + found + 1,
            None => break,
        }
    }
    text.len()
}

/// MLIR 23, and so JAX, writes a byte for each boolean in `dense<"0x…"> : tensor<…xi1>`, where
/// MLIR 22 wants a bit. This gives the latter if the string at `literal` is the former.
fn packed_booleans(text: &[u8], literal: Range<usize>) -> Option<String> {
    let digits = text[literal.clone()].strip_prefix(b"\"0x")?.strip_suffix(b"\"")?;
    let mut rest = &text[literal.end..];
    for token in [">", ":", "tensor", "<"] {
        rest = rest.trim_ascii_start().strip_prefix(token.as_bytes())?;
    }
    let ty = str::from_utf8(&rest[..span(rest, |byte| byte.is_ascii_alphanumeric())]).ok()?;
    let mut dims = ty.strip_suffix("xi1")?.split('x');
    let count = dims.try_fold(1usize, |count, dim| count.checked_mul(dim.parse().ok()?))?;
    if count > 8 && digits == b"01" {
        return Some("\"0xFF\"".into());
    }
    if count < 2 || Some(digits.len()) != count.checked_mul(2) {
        return None;
    }
    let booleans =
        digits.chunks(2).map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok());
    let packed = pack_booleans(&booleans.collect::<Option<Vec<_>>>()?);
    Some(format!("\"0x{:02X}\"", packed.iter().format("")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(text: &str) -> Result<String> {
        let repaired = repair(plain(text.as_bytes(), "t")?, "t")?;
        Ok(String::from_utf8(repaired.into_owned()).unwrap())
    }

    #[test]
    fn booleans_are_packed_in_place() {
        let bytes = r#"dense<"0x010000010000000001"> : tensor<3x3xi1>"#;
        let bits = r#"dense<"0x0901"              > : tensor<3x3xi1>"#;
        assert_eq!(repaired(bytes).unwrap(), bits);
        assert_eq!(repaired(bits).unwrap(), bits);
        let integers = bytes.replace("xi1", "xi16");
        assert_eq!(repaired(&integers).unwrap(), integers);
    }

    #[test]
    fn a_byte_order_mark_is_skipped_and_a_nul_refused() {
        assert_eq!(repaired("\u{feff}module {}").unwrap(), "module {}");
        assert!(repaired("a\nbc\0").unwrap_err().to_string().starts_with("t:2:3: found a NUL"));
    }

    #[test]
    fn only_real_nesting_counts() {
        let brackets = "[".repeat(MAX_NESTING + 1);
        assert!(repaired(&brackets).is_err());
        assert!(repaired(&format!("\"\\\"{brackets}\" // {brackets}")).is_ok());
        assert!(repaired(&"(() -> ".repeat(MAX_NESTING + 1)).is_err());
        let aliases = (0..=MAX_NESTING).map(|at| format!("!t{} = tuple<!t{at}>\n", at + 1));
        assert!(repaired(&aliases.collect::<String>()).is_err());
    }
}
