//! Makes MLIR text safe for MLIR's parser, and bridges the one difference between its versions.
//!
//! Invariant: every token keeps its line and column, so that errors point into the user's file.

use std::borrow::Cow;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::pack_booleans;
use crate::types::{Result, SourceLocation, invalid, unsupported};

/// Parsers and printers recurse once for each level, on a stack of unknown size.
pub(super) const MAX_NESTING: usize = 200;
/// Types and attributes share their parts, so a few bytes could make one that takes for ever to walk.
pub(super) const MOST_PARTS: usize = 1 << 22;

/// Text without its byte order mark. It is refused if it is not text at all.
pub(super) fn plain<'a>(source: &'a [u8], name: &str) -> Result<&'a [u8]> {
    let text = source.strip_prefix("\u{feff}".as_bytes()).unwrap_or(source);
    if text.contains(&0) {
        let offset = text.iter().take_while(|&&byte| byte != 0).count();
        let error = invalid!(
            "found a NUL byte; a program is UTF-8 text, MLIR bytecode, or a whole export of JAX"
        );
        return Err(error.at(Some(locate(text, offset, name))));
    }
    Ok(text)
}

fn locate(text: &[u8], offset: usize, name: &str) -> SourceLocation {
    let mut lines = text[..offset].rsplit(|&byte| byte == b'\n');
    let column = lines.next().map_or(0, <[u8]>::len) as u32 + 1;
    SourceLocation { file: name.into(), line: lines.count() as u32 + 1, column }
}

/// `text` as MLIR 22 can parse it, and with a file position behind every location.
pub(super) fn repair<'a>(text: &'a [u8], name: &str) -> Result<Cow<'a, [u8]>> {
    let mut repaired = Cow::Borrowed(text);
    let mut replace = |range: Range<usize>, new: &[u8]| {
        let (start, rest) = repaired.to_mut()[range].split_at_mut(new.len());
        start.copy_from_slice(new);
        rest.iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
    };
    let (mut nesting, mut results) = (Nesting::default(), Results::default());
    let mut index_arrays = IndexArrays::default();
    for token in tokens(text) {
        let (word, after) = (&text[token.clone()], &text[token.end..]);
        let met = nesting.meet(word, after).and_then(|()| results.meet(word, text.len()));
        let met = met.and_then(|()| index_arrays.meet(word)).and_then(|()| check_type(word));
        met.map_err(|error| error.at(Some(locate(text, token.start, name))))?;
        if let Some(packed) = packed_booleans(text, token.clone()) {
            replace(token, packed.as_bytes());
        }
    }
    if memchr::memmem::find(text, b"loc(").is_some() {
        vague_locations(text).into_iter().for_each(|location| replace(location, b""));
    }
    Ok(repaired)
}

/// Refuses the one element type of StableHLO that MLIR 22 lacks. A token has the sizes before it.
fn check_type(token: &[u8]) -> Result<()> {
    match token.strip_suffix(b"f8E5M3FNU") {
        Some([] | [b'x'] | [b'0'..=b'9', .., b'x']) => {
            Err(unsupported!("the type f8E5M3FNU is not supported"))
        }
        _ => Ok(()),
    }
}

/// The strings, words, arrows and other single characters of `text`.
pub(super) fn tokens(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let in_word = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.');
    let mut end = 0;
    std::iter::from_fn(move || {
        loop {
            let (start, rest) = (end, &text[end..]);
            let (length, is_token) = match rest {
                [] => return None,
                [b' ' | b'\t' | b'\r' | b'\n', ..] => (1, false),
                [b'/', b'/', ..] => (span(rest, |byte| byte != b'\n'), false),
                [b'-', b'>', ..] => (2, true),
                [b'"', ..] => (string_length(rest), true),
                [b'#' | b'!' | b'%' | b'@', name @ ..] => {
                    (1 + span(name, |byte| in_word(byte) || byte == b'-'), true)
                }
                _ => (span(rest, in_word).max(1), true),
            };
            end += length;
            if is_token {
                return Some(start..end);
            }
        }
    })
}

/// Counts open brackets, where an alias counts as the brackets of its definition.
#[derive(Default)]
struct Nesting<'a> {
    open: usize,
    /// Of all since the last definition of an alias began.
    extent: Extent,
    defining: Option<&'a [u8]>,
    aliases: FxHashMap<&'a [u8], Extent>,
}

/// What a piece of text comes to once its aliases are written out.
#[derive(Clone, Copy, Default)]
struct Extent {
    depth: usize,
    /// The uses of aliases, however indirect.
    parts: usize,
}

impl<'a> Nesting<'a> {
    fn meet(&mut self, token: &'a [u8], after: &[u8]) -> Result<()> {
        let is_before = |next: &[u8]| after.trim_ascii_start().starts_with(next);
        match token[0] {
            b'(' | b'[' | b'{' | b'<' => {
                self.open += 1;
                self.extent.depth = self.extent.depth.max(self.open);
            }
            b')' | b']' | b'}' | b'>' => {
                self.open = self.open.saturating_sub(1);
                if self.open == 0 && !is_before(b"->") {
                    self.end_definition();
                }
            }
            b'#' | b'!' if self.open == 0 && is_before(b"=") => {
                self.end_definition();
                (self.defining, self.extent) = (Some(token), Extent::default());
            }
            b'#' | b'!' => {
                let Extent { depth, parts } = self.aliases.get(token).copied().unwrap_or_default();
                if parts > MOST_PARTS {
                    return Err(invalid!("written out, this alias has over {MOST_PARTS} parts"));
                }
                self.extent.depth = self.extent.depth.max(self.open + depth);
                self.extent.parts += 1 + parts;
            }
            _ => {}
        }
        if self.extent.depth > MAX_NESTING {
            return Err(invalid!("the program is nested more than {MAX_NESTING} levels deep"));
        }
        Ok(())
    }

    fn end_definition(&mut self) {
        self.aliases.extend(self.defining.take().map(|alias| (alias, self.extent)));
    }
}

/// Counts the results that uses such as `%name#3` speak of. MLIR makes room for them on trust.
#[derive(Default)]
struct Results<'a> {
    previous: &'a [u8],
    highest: FxHashMap<&'a [u8], usize>,
    total: usize,
}

impl<'a> Results<'a> {
    /// A text has at least a byte for each result that it defines.
    fn meet(&mut self, token: &'a [u8], text_bytes: usize) -> Result<()> {
        let name = std::mem::replace(&mut self.previous, token);
        let (Some(b'%'), [b'#', rest @ ..]) = (name.first(), token) else { return Ok(()) };
        let digits = String::from_utf8_lossy(&rest[..span(rest, |byte| byte.is_ascii_digit())]);
        // MLIR refuses by itself what is no such number.
        let Ok(number) = digits.parse::<u32>() else { return Ok(()) };
        let highest = self.highest.entry(name).or_default();
        self.total += (number as usize).saturating_sub(*highest);
        *highest = (number as usize).max(*highest);
        match self.total > text_bytes {
            true => Err(invalid!("`{}` has no result {number}", String::from_utf8_lossy(name))),
            false => Ok(()),
        }
    }
}

/// Looks for `array<index: …>`, on which MLIR's parser crashes.
#[derive(Default)]
struct IndexArrays<'a> {
    previous: [&'a [u8]; 2],
    aliases_of_index: FxHashSet<&'a [u8]>,
}

impl<'a> IndexArrays<'a> {
    fn meet(&mut self, token: &'a [u8]) -> Result<()> {
        let previous = self.previous;
        self.previous = [previous[1], token];
        let is_index = || token == b"index" || self.aliases_of_index.contains(token);
        match previous {
            [b"array", b"<"] if is_index() => {
                return Err(invalid!("an `array` cannot hold `index`; use `i64`"));
            }
            [alias @ [b'!', ..], b"="] if is_index() => _ = self.aliases_of_index.insert(alias),
            _ => {}
        }
        Ok(())
    }
}

/// Each `loc(…)` of an op that names no line, such as `loc("x")`. Without it, MLIR
/// gives the op its place in this text, which is of more use in an error.
fn vague_locations(text: &[u8]) -> Vec<Range<usize>> {
    let (mut precise_aliases, mut candidates) = (FxHashSet::default(), Vec::new());
    let mut previous: [&[u8]; 2] = [b""; 2];
    let mut tokens = tokens(text);
    while let Some(token) = tokens.next() {
        if text[token.start..].starts_with(b"loc(") {
            let (mut open, mut end, mut has_line, mut aliases) = (0, token.end, false, Vec::new());
            for inner in tokens.by_ref() {
                match text[inner.start] {
                    b'(' => open += 1,
                    b')' => open -= 1,
                    b':' => has_line = true,
                    b'#' => aliases.push(&text[inner.clone()]),
                    _ => {}
                }
                if open == 0 {
                    end = inner.end;
                    break;
                }
            }
            match previous {
                [alias, b"="]
                    if has_line || aliases.iter().any(|it| precise_aliases.contains(it)) =>
                {
                    precise_aliases.insert(alias);
                }
                [_, b"=" | b"," | b"[" | b"<"] => {} // An attribute.
                // An argument's name.
                _ if matches!(text[end..].trim_ascii_start(), [b',' | b')', ..]) => {}
                _ if !has_line && open == 0 => candidates.push((token.start..end, aliases)),
                _ => {}
            }
        }
        previous = [previous[1], &text[token]];
    }
    // An op may use an alias that is defined after it.
    candidates.retain(|(_, aliases)| !aliases.iter().any(|alias| precise_aliases.contains(alias)));
    candidates.into_iter().map(|(range, _)| range).collect()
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
    fn locations_without_a_line_are_dropped() {
        let aliases = r#"#py = loc("f.py":1:2) #named = loc("f"(#py)) #none = loc(unknown)"#;
        let given = r#"a {b = loc("c")} loc("x") d loc(#named) e loc(#none)"#;
        let kept = r#"a {b = loc("c")}          d loc(#named) e           "#;
        assert_eq!(repaired(&format!("{given} {aliases}")).unwrap(), format!("{kept} {aliases}"));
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
