//! Rewrites a pattern from Go's syntax into that of the `regex` crate.
//!
//! The two differ in the Perl classes, which are ASCII in Go, in which escapes exist, and in what
//! is literal: Go has no nested classes or set operators, and takes a stray brace as itself.

const MAX_REPEAT: u32 = 1000;

/// A pattern in the syntax of the `regex` crate.
pub struct Translation {
    pub pattern: String,
    /// About how many steps it takes to build the pattern's classes.
    pub steps: usize,
}

#[derive(Default)]
struct Translator<'a> {
    rest: &'a str,
    out: String,
    ignores_case: bool,
    /// How many classes may hold much of Unicode.
    wide_classes: usize,
}

enum Atom {
    Literal(char),
    Class(String),
}

/// Returns nothing for a fault that the `regex` crate would not find.
pub fn translate(pattern: &str) -> Option<Translation> {
    let mut translator = Translator { rest: pattern, ..Translator::default() };
    let mut follows_repetition = false;
    while !translator.rest.is_empty() {
        let is_repetition = translator.repetition()?;
        if is_repetition && follows_repetition {
            return None;
        }
        if !is_repetition {
            translator.element()?;
        }
        follows_repetition = is_repetition;
    }
    // Ignoring case takes a pass over every character of a class.
    let steps = translator.wide_classes * if translator.ignores_case { 250_000 } else { 2_000 };
    Some(Translation { pattern: translator.out, steps })
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let character = self.rest.chars().next()?;
        self.rest = &self.rest[character.len_utf8()..];
        Some(character)
    }

    fn accept(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (before, after) = self.rest.split_once(end)?;
        self.rest = after;
        Some(before)
    }

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Literal(character) if character.is_ascii_alphanumeric() => self.out.push(character),
            Atom::Literal(character) => self.out += &format!("\\x{{{:x}}}", u32::from(character)),
            Atom::Class(class) => self.out += &class,
        }
    }

    /// Copies a repetition operator, and returns whether there was one.
    fn repetition(&mut self) -> Option<bool> {
        let mut length = 1;
        if !self.rest.starts_with(['*', '+', '?']) {
            let Some(inner) = self.rest.strip_prefix('{') else { return Some(false) };
            let after = inner.trim_start_matches(|character: char| character.is_ascii_digit() || character == ',');
            let bounds = &inner[..inner.len() - after.len()];
            let mut numbers =
                bounds.strip_suffix(',').filter(|low| !low.contains(',')).unwrap_or(bounds).splitn(2, ',');
            let is_number =
                |text: &str| text == "0" || !text.is_empty() && !text.starts_with('0') && !text.contains(',');
            if !after.starts_with('}') || !numbers.clone().all(is_number) {
                return Some(false);
            }
            numbers.all(|number| number.parse().is_ok_and(|number: u32| number <= MAX_REPEAT)).then_some(())?;
            length = bounds.len() + 2;
        }
        length += usize::from(self.rest[length..].starts_with('?'));
        self.out += &self.rest[..length];
        self.rest = &self.rest[length..];
        Some(true)
    }

    fn element(&mut self) -> Option<()> {
        match self.next()? {
            '[' => self.class()?,
            '(' if self.accept("?P<") || self.accept("?<") => {
                let name = self.until(">").filter(|name| !name.is_empty() && name.chars().all(is_word))?;
                // Go lets a name start with a digit.
                self.out += &format!("(?P<_{name}>");
            }
            '(' if self.accept("?") => {
                let flags = &self.rest[..self.rest.find([':', ')'])? + 1];
                flags.chars().all(|flag| "imsU-:)".contains(flag)).then_some(())?;
                self.out += &if flags == ")" { String::new() } else { format!("(?{flags}") };
                self.ignores_case |= flags.contains('i');
                self.rest = &self.rest[flags.len()..];
            }
            operator @ ('(' | ')' | '|' | '.' | '^' | '$') => self.out.push(operator),
            '\\' if self.accept("Q") => {
                let quoted = self.until("\\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                quoted.chars().for_each(|character| self.push(Atom::Literal(character)));
            }
            '\\' if self.rest.starts_with(['A', 'z', 'b', 'B']) => {
                let assertion = self.next()?;
                self.out += &format!("(?-u:\\{assertion})");
            }
            '\\' => self.escape().map(|atom| self.push(atom))?,
            character => self.push(Atom::Literal(character)),
        }
        Some(())
    }

    fn class(&mut self) -> Option<()> {
        let open = if self.accept("^") { "[^" } else { "[" };
        self.out += open;
        loop {
            let atom = if self.rest.starts_with("[:") && self.rest[2..].contains(":]") {
                self.rest = &self.rest[2..];
                let name = self.until(":]")?;
                regex_syntax::ast::ClassAsciiKind::from_name(name.strip_prefix('^').unwrap_or(name))?;
                Atom::Class(format!("[:{name}:]"))
            } else {
                self.class_atom()?
            };
            let starts_range = matches!(atom, Atom::Literal(_)) && !self.rest.starts_with("-]") && self.accept("-");
            self.wide_classes += usize::from(matches!(&atom, Atom::Class(class) if class.contains('^')));
            self.push(atom);
            if starts_range {
                self.out.push('-');
                let Atom::Literal(end) = self.class_atom()? else { return None };
                self.wide_classes += usize::from(end > '\u{7ff}');
                self.push(Atom::Literal(end));
            }
            if self.accept("]") {
                self.out.push(']');
                return Some(());
            }
        }
    }

    fn class_atom(&mut self) -> Option<Atom> {
        if self.accept("\\") { self.escape() } else { self.next().map(Atom::Literal) }
    }

    fn escape(&mut self) -> Option<Atom> {
        let escape = self.next()?;
        let class = |members: &str, is_negated: bool| {
            Some(Atom::Class(format!("[{}{members}]", if is_negated != escape.is_uppercase() { "^" } else { "" })))
        };
        let code = match escape {
            'd' | 'D' => return class("0-9", false),
            'w' | 'W' => return class("0-9A-Za-z_", false),
            's' | 'S' => return class(r"\t\n\f\r ", false),
            'p' | 'P' => {
                self.wide_classes += 1;
                let name = if self.accept("{") { self.until("}")?.to_owned() } else { self.next()?.to_string() };
                let bare = name.strip_prefix('^').unwrap_or(&name);
                return class(&format!("\\p{{{bare}}}"), name.starts_with('^')).filter(|_| !name.contains(['=', ':']));
            }
            'x' if self.accept("{") => self
                .until("}")
                .filter(|digits| !digits.starts_with('+'))
                .and_then(|digits| u32::from_str_radix(digits, 16).ok())?,
            'x' => self.next()?.to_digit(16)? * 16 + self.next()?.to_digit(16)?,
            '0'..='7' => {
                let digits = self.rest.bytes().take(2).take_while(|digit| matches!(digit, b'0'..=b'7')).count();
                // A lone digit would be a back reference.
                let first = escape.to_digit(8).filter(|first| *first == 0 || digits > 0)?;
                (0..digits).try_fold(first, |code, _| Some(code * 8 + self.next()?.to_digit(8)?))?
            }
            'a' | 't' | 'n' | 'v' | 'f' | 'r' => 7 + "abtnvfr".find(escape)? as u32,
            _ if escape.is_ascii() && !escape.is_ascii_alphanumeric() => escape.into(),
            _ => return None,
        };
        char::from_u32(code).map(Atom::Literal)
    }
}

fn is_word(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}
