//! A template can call these functions: Go's own, slim-sprig's, `inputs`, `slugify` and `toYaml`.

mod call;
mod catalog;
mod choice;
mod comparison;
mod dates;
mod encoding;
mod function;
mod lists;
mod maps;
mod numbers;
mod parameter;
mod paths;
mod patterns;
mod printing;
mod re2;
pub mod regex_cache;
mod slug;
mod strings;
mod urls;

pub use call::Call;
pub use catalog::{find, find_method};
pub use function::{Body, Function};
pub use parameter::Parameter;
pub use regex_cache::RegexCache;
