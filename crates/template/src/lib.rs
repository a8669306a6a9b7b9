//! The template language of ResourceSets: Go's `text/template` between `<<` and `>>`, with slim-sprig's functions.
//!
//! What a template prints ends up in names, checksums and pod templates, so the aim is the bytes
//! that Go gives, its oddities included. `tests/differential.rs` holds us to that.
//!
//! The crates that port Go's templates have one integer type and UTF-8 strings, put no bound on
//! work or memory, and cannot tell who wrote a string. So the lexer, parser and evaluator are ours.

mod buffer;
mod checksum;
mod environment;
mod error;
mod evaluate;
mod format;
mod functions;
mod json;
mod limits;
mod number;
mod origin;
mod placeholders;
mod syntax;
mod template;
mod text;
mod time;
mod unicode;
mod value;
mod yaml;

pub use checksum::adler32;
pub use environment::Environment;
pub use error::Error;
pub use functions::regex_cache::compile_regex;
pub use origin::Origin;
pub use template::{Inputs, Template};
pub use yaml::to_yaml;
