//! The tokens of HLO text and of sharding annotations. Space and comments may stand between any two.

use std::fmt::Display;
use std::str::FromStr;

use crate::types::{Error, Result, SourceLocation, invalid};

/// A place in the text, from which the rest is read. A copy is a bookmark.
#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    file: &'a str,
    /// Never starts with space or a comment.
    rest: &'a str,
    line: u32,
    column: u32,
    follows_space: bool,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str, file: &'a str) -> Self {
        let mut scanner = Self { file, rest: text, line: 1, column: 1, follows_space: false };
        scanner.take(0);
        scanner
    }

    pub fn location(&self) -> SourceLocation {
        SourceLocation { file: self.file.into(), line: self.line, column: self.column }
    }

    pub fn blame(&self, error: Error) -> Error {
        error.at(Some(self.location()))
    }

    pub fn expected(&self, what: impl Display) -> Error {
        let found = self.rest.split_whitespace().next().map_or("nothing".into(), |token| {
            format!("`{}`", token.chars().take(24).collect::<String>())
        });
        self.blame(invalid!("expected {what}, but found {found}"))
    }

    pub fn is_at_end(&self) -> bool {
        self.rest.is_empty()
    }

    pub fn sees(&self, token: &str) -> bool {
        self.rest.starts_with(token)
    }

    pub fn follows_space(&self) -> bool {
        self.follows_space
    }

    pub fn sees_digit(&self) -> bool {
        self.rest.starts_with(|first: char| first.is_ascii_digit())
    }

    fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        for byte in taken.bytes() {
            match byte {
                b'\n' => (self.line, self.column) = (self.line.saturating_add(1), 1),
                _ => self.column = self.column.saturating_add(1),
            }
        }
        taken
    }

    /// The next `length` bytes. The space and comments after them are skipped.
    fn take(&mut self, length: usize) -> &'a str {
        let taken = self.advance(length);
        self.follows_space = self.rest.starts_with(char::is_whitespace);
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let end = match self.rest.as_bytes() {
                [b'/', b'/', ..] => "\n",
                [b'/', b'*', ..] => "*/",
                _ => return taken,
            };
            self.advance(self.rest.find(end).map_or(self.rest.len(), |at| at + end.len()));
        }
    }

    /// Skips `token` if it is next.
    pub fn eat(&mut self, token: &str) -> bool {
        let is_next = self.sees(token);
        if is_next {
            self.take(token.len());
        }
        is_next
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(format_args!("`{token}`"))) }
    }

    /// Skips `keyword` if it is next, and is not just the start of a name.
    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.peek_word() == keyword && self.eat(keyword)
    }

    fn peek_word(&self) -> &'a str {
        let is_inside = |c: char| c.is_ascii_alphanumeric() || "_.-+".contains(c);
        &self.rest[..self.rest.find(|c| !is_inside(c)).unwrap_or(self.rest.len())]
    }

    /// A name, a keyword or a number. A `%` before a name means nothing.
    pub fn word(&mut self) -> Result<&'a str> {
        self.eat("%");
        match self.peek_word() {
            "" => Err(self.expected("a name")),
            word => Ok(self.take(word.len())),
        }
    }

    /// A word that parses as a `T`, which `what` describes.
    pub fn parse<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let word = self.peek_word();
        let value = word.parse().map_err(|_| self.expected(what))?;
        self.take(word.len());
        Ok(value)
    }

    pub fn integer(&mut self) -> Result<i64> {
        self.parse("an integer")
    }

    pub fn index(&mut self) -> Result<usize> {
        self.parse("a number from 0 up")
    }

    /// Items between two brackets such as `"{}"`, separated by commas.
    pub fn list<T>(
        &mut self,
        brackets: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let (open, close) = brackets.split_at(1);
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            if !self.eat(",") && !self.sees(close) {
                return Err(self.expected(format_args!("`,` or `{close}`")));
            }
        }
        Ok(items)
    }

    /// `{0,2}`
    pub fn indices(&mut self) -> Result<Vec<usize>> {
        self.list("{}", Self::index)
    }

    /// Text of any form, up to the first comma or space that is in no bracket and no string.
    pub fn opaque(&mut self) -> Result<&'a str> {
        let (mut depth, mut in_string) = (0, false);
        let mut bytes = self.rest.bytes().enumerate();
        let length = loop {
            match bytes.next() {
                None if depth > 0 || in_string => {
                    return Err(self.blame(invalid!("a bracket or a string is never closed")));
                }
                None => break self.rest.len(),
                Some((_, b'\\')) if in_string => _ = bytes.next(),
                Some((_, b'"')) => in_string = !in_string,
                Some(_) if in_string => {}
                Some((_, b'(' | b'[' | b'{')) => depth += 1,
                Some((_, b')' | b']' | b'}')) if depth > 0 => depth -= 1,
                Some((at, byte)) if depth == 0 && b",)]} \t\r\n".contains(&byte) => break at,
                Some(_) => {}
            }
        };
        if length == 0 { Err(self.expected("a value")) } else { Ok(self.take(length)) }
    }

    /// The text between two quotes, as it is written.
    pub fn quoted(&mut self) -> Result<&'a str> {
        let mut is_escaped = false;
        let is_end = |next: char| {
            let is_end = next == '"' && !is_escaped;
            is_escaped = next == '\\' && !is_escaped;
            is_end
        };
        let length = self.rest.strip_prefix('"').and_then(|rest| rest.find(is_end));
        let length = length.ok_or_else(|| self.expected("a name in quotes"))?;
        Ok(&self.take(length + 2)[1..=length])
    }

    /// The bytes of a quoted string with C's escapes.
    pub fn string(&mut self) -> Result<Vec<u8>> {
        let start = *self;
        let malformed = || start.expected("a string");
        let quoted = self.opaque()?.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        let mut rest = quoted.ok_or_else(malformed)?.as_bytes();
        let mut bytes = Vec::new();
        while !rest.is_empty() {
            let (byte, length) = first_byte(rest).ok_or_else(malformed)?;
            bytes.push(byte);
            rest = &rest[length..];
        }
        Ok(bytes)
    }
}

/// The byte that the start of a string's text stands for, and the length of its spelling.
fn first_byte(text: &[u8]) -> Option<(u8, usize)> {
    let number = |start: usize, radix: u32, most: usize| {
        let digits = text[start..].iter().take(most);
        let count = digits.take_while(|&&digit| char::from(digit).is_digit(radix)).count();
        let digits = str::from_utf8(&text[start..start + count]).ok()?;
        Some((u8::from_str_radix(digits, radix).ok()?, start + count))
    };
    match *text {
        [b'\\', b'0'..=b'7', ..] => number(1, 8, 3),
        [b'\\', b'x', ..] => number(2, 16, 2),
        [b'\\', b'n', ..] => Some((b'\n', 2)),
        [b'\\', b'r', ..] => Some((b'\r', 2)),
        [b'\\', b't', ..] => Some((b'\t', 2)),
        [b'\\', itself @ (b'\\' | b'"' | b'\''), ..] => Some((itself, 2)),
        [b'\\', ..] | [] => None,
        [byte, ..] => Some((byte, 1)),
    }
}
