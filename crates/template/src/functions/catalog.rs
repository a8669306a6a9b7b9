//! The catalog finds a function or a method by its name.

use super::function::Function;
use super::{
    choice, comparison, dates, encoding, lists, maps, numbers, paths, patterns, printing, slug, strings, urls,
};

const GROUPS: [&[Function]; 13] = [
    choice::FUNCTIONS,
    comparison::FUNCTIONS,
    dates::FUNCTIONS,
    encoding::FUNCTIONS,
    lists::FUNCTIONS,
    maps::FUNCTIONS,
    numbers::FUNCTIONS,
    paths::FUNCTIONS,
    patterns::FUNCTIONS,
    printing::FUNCTIONS,
    slug::FUNCTIONS,
    strings::FUNCTIONS,
    urls::FUNCTIONS,
];

pub fn find(name: &str) -> Option<&'static Function> {
    GROUPS.into_iter().flatten().find(|function| function.name == name)
}

/// Finds a method of a time. Its receiver comes before the arguments.
pub fn find_method(name: &str) -> Option<&'static Function> {
    dates::METHODS.iter().find(|method| method.name == name)
}

#[test]
fn there_are_177_distinct_names() {
    let names: Vec<_> = GROUPS.into_iter().flatten().map(|function| function.name).collect();
    assert_eq!((names.len(), std::collections::BTreeSet::from_iter(&names).len()), (177, 177));
}
