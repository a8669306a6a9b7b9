//! An `Origin` says who wrote an input.

/// Who wrote an input.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Origin {
    /// The author of the templates.
    Author,
    /// Someone else, such as whoever has opened a pull request. A line break in such a string could
    /// add fields or objects, so a template must quote, encode or indent it.
    Provider,
}
