//! A `Spec` holds the flags, width and precision of one directive, and pads text to match.

use crate::buffer::Buffer;
use crate::unicode::characters;

/// The flags, width and precision of one directive.
#[derive(Clone, Copy, Default)]
pub(super) struct Spec {
    pub(super) plus: bool,
    pub(super) minus: bool,
    pub(super) sharp: bool,
    pub(super) space: bool,
    pub(super) zero: bool,
    /// Set by `%#v`, in place of `sharp`.
    pub(super) go_syntax: bool,
    pub(super) width: usize,
    pub(super) precision: Option<usize>,
}

impl Spec {
    pub(super) fn pad(self, out: &mut Buffer, text: impl AsRef<[u8]>) {
        let text = text.as_ref();
        let padding = self.width - characters(text).take(self.width).count();
        if !self.minus {
            out.fill(if self.zero { b'0' } else { b' ' }, padding);
        }
        out.push(text);
        if self.minus {
            out.fill(b' ', padding);
        }
    }

    pub(super) fn pad_with_spaces(self, out: &mut Buffer, text: impl AsRef<[u8]>) {
        Self { zero: false, ..self }.pad(out, text);
    }

    pub(super) fn sign(self, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Self { plus: true, .. } => "+",
            Self { space: true, .. } => " ",
            _ => "",
        }
    }
}
