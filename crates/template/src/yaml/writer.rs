//! A `Writer` puts out characters and keeps track of the column and the indentation.

use crate::buffer::Buffer;

pub(super) struct Writer<'a, 'b> {
    pub(super) out: &'a mut Buffer<'b>,
    /// Counted in characters.
    pub(super) column: usize,
    /// Whether the line holds only indentation and indicators such as `-`, so that a collection may start on it.
    pub(super) is_in_indentation: bool,
}

impl Writer<'_, '_> {
    /// Moves to a column, on a new line unless this one is still blank that far.
    pub(super) fn start_line(&mut self, indent: usize) {
        if !self.is_in_indentation || self.column > indent {
            self.line_break('\n');
        }
        self.out.fill(b' ', indent - self.column);
        self.column = indent;
    }

    pub(super) fn line_break(&mut self, character: char) {
        self.out.push_char(character);
        (self.column, self.is_in_indentation) = (0, true);
    }

    pub(super) fn indicator(&mut self, indent: usize, indicator: u8) {
        self.start_line(indent);
        self.out.push_byte(indicator);
        self.column += 1;
    }

    pub(super) fn put(&mut self, character: char) {
        self.out.push_char(character);
        (self.column, self.is_in_indentation) = (self.column + 1, false);
    }

    pub(super) fn put_all(&mut self, text: &str) {
        text.chars().for_each(|character| self.put(character));
    }
}
