//! An `Origin` says who wrote an input.

/// Who wrote an input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// The author of the templates.
    Author,
    /// A service that the author has chosen. A line break in such a string could
    /// add fields or objects, so a template must quote, encode or indent it.
    Provider,
    /// Anyone at all, as with a pull request's title. Such a string is never read as YAML: where it would have to be
    /// quoted, a placeholder is printed, and [`Environment::restore`](crate::Environment::restore) puts the text back.
    Stranger,
}
