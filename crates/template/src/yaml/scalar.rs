//! Chooses a string's style, and writes and folds it.

use super::resolve::is_another_type;
use super::writer::Writer;

/// A line folds at the first lone space past this column.
const WIDTH: usize = 80;
const BYTE_ORDER_MARK: char = '\u{feff}';

enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    Literal,
}

pub fn is_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

fn is_printable(character: char) -> bool {
    matches!(character, '\n' | ' '..='~' | '\u{a0}'..='\u{fffd}') && character != BYTE_ORDER_MARK
}

/// Each character with its neighbours.
fn in_context(text: &str) -> impl Iterator<Item = (Option<char>, char, Option<char>)> {
    let (mut previous, mut rest) = (None, text.chars().peekable());
    std::iter::from_fn(move || {
        rest.next().map(|character| (previous.replace(character), character, rest.peek().copied()))
    })
}

fn choose_style(text: &str) -> Style {
    let mut needs_quotes = text.starts_with("---") || text.starts_with("...") || text.ends_with(' ');
    let (mut has_line_feed, mut has_space_after_break) = (false, false);
    for (previous, character, next) in in_context(text) {
        match character {
            _ if !is_printable(character) => return Style::DoubleQuoted,
            _ if is_break(character) && previous == Some(' ') => return Style::DoubleQuoted,
            _ if is_break(character) => {
                needs_quotes = true;
                has_line_feed |= character == '\n';
                has_space_after_break |= next == Some(' ');
            }
            ':' => needs_quotes |= next.is_none_or(|next| next == ' '),
            '#' => needs_quotes |= previous.is_none_or(|previous| previous == ' '),
            _ if previous.is_some() => {}
            '?' | '-' => needs_quotes |= next.is_none_or(|next| next == ' '),
            _ => needs_quotes |= " ,[]{}&*!|>'\"%@`".contains(character),
        }
    }
    match () {
        () if has_line_feed && !text.ends_with(' ') => Style::Literal,
        () if has_line_feed || has_space_after_break || is_another_type(text) => Style::DoubleQuoted,
        () if needs_quotes => Style::SingleQuoted,
        () => Style::Plain,
    }
}

impl Writer<'_, '_> {
    pub(super) fn scalar(&mut self, text: &str, indent: usize, is_simple_key: bool) {
        let width = if is_simple_key { usize::MAX } else { WIDTH };
        match choose_style(text) {
            Style::Plain => self.folded(text, indent, width, false),
            Style::SingleQuoted => {
                self.put('\'');
                self.folded(text, indent, width, true);
                self.put('\'');
            }
            Style::DoubleQuoted => self.double_quoted(text, indent, width),
            Style::Literal => self.literal(text, indent),
        }
    }

    fn fold(&mut self, indent: usize) {
        self.line_break('\n');
        self.start_line(indent);
    }

    fn folded(&mut self, text: &str, indent: usize, width: usize, is_quoted: bool) {
        let is_solid = |neighbour: Option<char>| neighbour.is_some_and(|neighbour| neighbour != ' ');
        for (previous, character, next) in in_context(text) {
            if character == ' ' && self.column > width && is_solid(previous) && is_solid(next) {
                self.fold(indent);
            } else {
                self.put_indented(previous, character, indent);
                if is_quoted && character == '\'' {
                    self.put(character);
                }
            }
        }
    }

    /// Blank lines get no indentation.
    fn put_indented(&mut self, previous: Option<char>, character: char, indent: usize) {
        if is_break(character) {
            return self.line_break(character);
        }
        if previous.is_some_and(is_break) {
            self.start_line(indent);
        }
        self.put(character);
    }

    fn double_quoted(&mut self, text: &str, indent: usize, width: usize) {
        // go-yaml looks for the mark at the start of the string, whichever character it is testing.
        let escapes_all = text.starts_with(BYTE_ORDER_MARK);
        self.put('"');
        for (previous, character, next) in in_context(text) {
            let may_fold = previous.is_some_and(|previous| previous != ' ') && next.is_some();
            if escapes_all || !is_printable(character) || is_break(character) || matches!(character, '"' | '\\') {
                self.escape(character);
            } else if character == ' ' && self.column > width && may_fold {
                self.fold(indent);
                if next == Some(' ') {
                    self.put('\\');
                }
            } else {
                self.put(character);
            }
        }
        self.put('"');
    }

    fn escape(&mut self, character: char) {
        let code = u32::from(character);
        let (letter, digits) = match character {
            '\0' => ('0', 0),
            '\x07'..='\r' => (char::from(b"abtnvfr"[code as usize - 7]), 0),
            '\x1b' => ('e', 0),
            '"' | '\\' => (character, 0),
            '\u{a0}' => ('_', 0),
            '\u{2028}' => ('L', 0),
            '\u{2029}' => ('P', 0),
            ..='\u{ff}' => ('x', 2),
            '\u{100}'..='\u{ffff}' => ('u', 4),
            _ => ('U', 8),
        };
        self.put('\\');
        self.put(letter);
        (0..digits).rev().for_each(|digit| self.put(b"0123456789ABCDEF"[(code >> (4 * digit)) as usize & 15].into()));
    }

    fn literal(&mut self, text: &str, indent: usize) {
        self.put_all(if text.starts_with(|first| first == ' ' || is_break(first)) { "|2" } else { "|" });
        self.put_all(match text.strip_suffix(is_break) {
            None => "-",
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => "+",
            Some(_) => "",
        });
        self.line_break('\n');
        for (previous, character, _) in in_context(text) {
            self.put_indented(previous.or(Some('\n')), character, indent);
        }
    }
}
