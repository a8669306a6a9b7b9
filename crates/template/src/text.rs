//! Strings, which are bytes as in Go and remember whether a provider wrote them.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::ops::Deref;
use std::rc::Rc;

use crate::Origin;
use crate::limits::{Budget, Result};

/// How much of a string is a provider's. A string made from several has the greatest of their taints.
#[derive(Clone, Copy, Debug, Default, Eq, Ord, PartialEq, PartialOrd)]
pub enum Taint {
    #[default]
    None,
    /// It holds a provider's text, but its line breaks are harmless. Decoding it could reveal others.
    Provider,
    /// It holds a stranger's text in quotes, which protect it only if they start a value.
    Quoted,
    /// It holds a stranger's text that YAML would not read as it stands.
    Syntax,
    /// It holds a provider's line break, and so may not be printed.
    LineBreak,
}

impl Taint {
    /// The taint of what is decoded from a string with this taint.
    pub fn decoded(self) -> Self {
        match self {
            Self::None => self,
            Self::Quoted | Self::Syntax => Self::Syntax,
            _ => Self::LineBreak,
        }
    }

    /// The taint once the line breaks are quoted or indented.
    pub fn quoted(self) -> Self {
        if matches!(self, Self::Quoted | Self::Syntax) { Self::Quoted } else { self.min(Self::Provider) }
    }
}

/// Strings are equal and ordered by their bytes alone.
#[derive(Clone, Default)]
pub struct Text {
    bytes: Rc<[u8]>,
    pub taint: Taint,
}

impl Text {
    pub fn new(bytes: &[u8], taint: Taint) -> Self {
        let is_harmless = taint == Taint::LineBreak && !bytes.contains(&b'\n') && !has_other_line_break(bytes);
        Self { bytes: bytes.into(), taint: if is_harmless { Taint::Provider } else { taint } }
    }

    /// Makes a string at the budget's expense.
    pub fn charged(bytes: &[u8], taint: Taint, budget: &Budget) -> Result<Self> {
        budget.allocate(bytes.len() + 2 * size_of::<usize>())?;
        budget.step(1)?;
        Ok(Self::new(bytes, taint))
    }

    pub fn input(text: &str, origin: Origin) -> Self {
        let taint = match origin {
            Origin::Author => Taint::None,
            Origin::Stranger if !is_plain(text) => Taint::Syntax,
            _ => Taint::LineBreak,
        };
        Self::new(text.as_bytes(), taint)
    }
}

/// Whether the text has no sign that could end a scalar or change its type, wherever it is printed.
fn is_plain(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic())
        && !text.ends_with(' ')
        && text.chars().all(|c| c.is_alphanumeric() || " -_./+()".contains(c))
        && !["y", "n", "yes", "no", "on", "off", "true", "false", "null"]
            .iter()
            .any(|word| text.eq_ignore_ascii_case(word))
}

/// Whether the text has a line break of YAML 1.1 that does not end in a line feed.
pub fn has_other_line_break(bytes: &[u8]) -> bool {
    memchr::memchr3_iter(b'\r', 0xc2, 0xe2, bytes).any(|at| match bytes[at..] {
        [b'\r', b'\n', ..] => false,
        [b'\r', ..] | [0xc2, 0x85, ..] | [0xe2, 0x80, 0xa8 | 0xa9, ..] => true,
        _ => false,
    })
}

/// Shows the start of a string, in quotes, for a message.
pub fn excerpt(bytes: &[u8]) -> String {
    format!("{:?}", String::from_utf8_lossy(&bytes[..bytes.len().min(200)]))
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self::new(text.as_bytes(), Taint::None)
    }
}

impl Deref for Text {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Borrow<[u8]> for Text {
    fn borrow(&self) -> &[u8] {
        &self.bytes
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&String::from_utf8_lossy(self))
    }
}

impl PartialEq for Text {
    fn eq(&self, other: &Self) -> bool {
        self.bytes == other.bytes
    }
}

impl Eq for Text {}

impl PartialOrd for Text {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Text {
    fn cmp(&self, other: &Self) -> Ordering {
        self.bytes.cmp(&other.bytes)
    }
}
