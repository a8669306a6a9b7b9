//! This module compiles regular expressions within the limits, and keeps them for one render.

use std::collections::HashMap;
use std::rc::Rc;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};

use super::re2;
use crate::limits::{Budget, Fault, Result, invalid};
use crate::text::excerpt;

const MAX_PATTERN_LENGTH: usize = 16 << 10;
/// The `regex` crate does not say how large a compiled pattern is, so each size is tried and charged in turn.
const COMPILED_SIZES: [usize; 4] = [8 << 10, 64 << 10, 512 << 10, 4 << 20];
const MAX_CACHED_SIZE: usize = 8 << 20;
/// The compiler recurses, with large frames.
const MAX_NESTING: u32 = 50;
/// A search keeps the bounds of every group for every state.
pub(super) const MAX_GROUPS: usize = 64;

/// The patterns that one render has compiled.
#[derive(Default)]
pub struct RegexCache {
    patterns: HashMap<Vec<u8>, Rc<Pattern>>,
    size: usize,
}

pub(super) struct Pattern {
    pub(super) regex: Regex,
    /// How many states can be alive at one byte of the text, at worst.
    pub(super) width: usize,
    /// How far a search can read past the end of its match.
    pub(super) overshoot: usize,
}

impl RegexCache {
    pub(super) fn get(&mut self, source: &[u8], budget: &Budget) -> Result<Rc<Pattern>> {
        if let Some(pattern) = self.patterns.get(source) {
            return Ok(pattern.clone());
        }
        let (pattern, size) = compile(source, budget)?;
        if self.size + size > MAX_CACHED_SIZE {
            *self = Self::default();
        }
        self.size += size;
        Ok(self.patterns.entry(source.to_vec()).or_insert(Rc::new(pattern)).clone())
    }
}

/// Compiles a pattern in Go's syntax, within the limits that a template has.
pub fn compile_regex(source: &str) -> std::result::Result<Regex, &'static str> {
    compile(source.as_bytes(), &Budget::default()).map(|(pattern, _)| pattern.regex).map_err(|fault| match fault {
        Fault::Invalid(_) => "it is not a regular expression in RE2's syntax",
        _ => "the regular expression is too large",
    })
}

fn compile(source: &[u8], budget: &Budget) -> Result<(Pattern, usize)> {
    if source.len() > MAX_PATTERN_LENGTH {
        return Err(Fault::RegexSize);
    }
    budget.step(100 + 40 * source.len())?;
    let refuse = || invalid(format!("invalid regular expression {}", excerpt(source)));
    let Some(re2::Translation { pattern: translated, steps }) = str::from_utf8(source).ok().and_then(re2::translate)
    else {
        return refuse();
    };
    budget.step(steps)?;
    let tree = match regex_syntax::ParserBuilder::new().nest_limit(MAX_NESTING).build().parse(&translated) {
        Ok(tree) if tree.properties().explicit_captures_len() <= MAX_GROUPS => tree,
        Err(regex_syntax::Error::Parse(error))
            if !matches!(error.kind(), regex_syntax::ast::ErrorKind::NestLimitExceeded(_)) =>
        {
            return refuse();
        }
        Err(regex_syntax::Error::Translate(_)) => return refuse(),
        _ => return Err(Fault::RegexSize),
    };
    for size in COMPILED_SIZES {
        budget.step(size / 4 + steps + 20 * source.len())?;
        match RegexBuilder::new(&translated).size_limit(size).dfa_size_limit(4 * size).build() {
            Ok(regex) => return Ok((Pattern { regex, width: width(&tree), overshoot: overshoot(&tree) }, size)),
            Err(regex::Error::CompiledTooBig(_)) => {}
            Err(_) => return refuse(),
        }
    }
    Err(Fault::RegexSize)
}

fn width(tree: &Hir) -> usize {
    match tree.kind() {
        HirKind::Literal(literal) => literal.0.len(),
        HirKind::Repetition(repetition) => {
            width(&repetition.sub).saturating_mul(repetition.max.unwrap_or(repetition.min).max(1) as usize)
        }
        kind => kind.subs().iter().map(width).fold(1, usize::saturating_add),
    }
}

fn overshoot(tree: &Hir) -> usize {
    match tree.kind() {
        HirKind::Repetition(repetition) if matches!(repetition.sub.kind(), HirKind::Class(_) | HirKind::Literal(_)) => {
            repetition.sub.properties().maximum_len().unwrap_or(0)
        }
        HirKind::Capture(capture) => overshoot(&capture.sub),
        _ => tree.properties().maximum_len().unwrap_or(usize::MAX),
    }
}
