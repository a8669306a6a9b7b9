//! Version ranges in the syntax of Masterminds/semver, which Helm and Flux use. The `semver` crate
//! reads `2.8.3` as a caret range, and knows neither `||` nor `2.3 - 2.5`.

use std::cmp::Ordering;
use std::str::FromStr;

use flux_operator_manifest::Minor;
use semver::{Prerelease, Version};

use crate::Error;

const MAX_LENGTH: usize = 512;

/// A range of versions. It has alternatives, each a list of comparisons that must all hold.
#[derive(Clone, Debug)]
pub struct VersionRange {
    text: String,
    alternatives: Vec<Vec<Comparison>>,
}

#[derive(Clone, Debug)]
struct Comparison {
    operator: Operator,
    /// The lowest version that the text names, with zero in each part that was left open.
    floor: Version,
    /// How many of major, minor and patch were given.
    given: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Operator {
    Equal,
    NotEqual,
    Above,
    AtLeast,
    Below,
    AtMost,
    Tilde,
    Caret,
}

/// Longer spellings first, as some start with shorter ones.
const OPERATORS: [(&str, Operator); 11] = [
    (">=", Operator::AtLeast),
    ("=>", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("=<", Operator::AtMost),
    ("!=", Operator::NotEqual),
    ("~>", Operator::Tilde),
    ("~", Operator::Tilde),
    ("^", Operator::Caret),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
];

impl FromStr for VersionRange {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let alternatives =
            (text.len() <= MAX_LENGTH).then(|| text.split("||").map(parse_alternative).collect()).flatten();
        let refuse = || Error::Range(flux_operator_manifest::text::truncate(text, MAX_LENGTH));
        Ok(Self { text: text.to_owned(), alternatives: alternatives.ok_or_else(refuse)? })
    }
}

fn parse_alternative(text: &str) -> Option<Vec<Comparison>> {
    let mut comparisons: Vec<Comparison> = Vec::new();
    let mut rest = text.trim();
    while !rest.is_empty() {
        let spelled = OPERATORS.iter().find_map(|(spelling, operator)| Some((*operator, rest.strip_prefix(spelling)?)));
        let (operator, tail) = match (spelled, rest.strip_prefix("- ")) {
            (Some(found), _) => found,
            (None, Some(tail)) => {
                comparisons.last_mut().filter(|from| from.operator == Operator::Equal)?.operator = Operator::AtLeast;
                (Operator::AtMost, tail)
            }
            (None, None) => (Operator::Equal, rest),
        };
        let tail = tail.trim_start();
        let (version, tail) = tail.split_at(tail.find(|c: char| c.is_whitespace() || c == ',').unwrap_or(tail.len()));
        comparisons.push(Comparison::parse(operator, version)?);
        rest = tail.trim_start();
        if let Some(tail) = rest.strip_prefix(',') {
            rest = Some(tail.trim_start()).filter(|tail| !tail.is_empty())?;
        }
    }
    (!comparisons.is_empty()).then_some(comparisons)
}

impl Comparison {
    fn parse(operator: Operator, text: &str) -> Option<Self> {
        let without_build = text.strip_prefix('v').unwrap_or(text).split('+').next()?;
        let (core, pre) = match without_build.split_once('-') {
            Some((core, pre)) => (core, Prerelease::new(pre).ok().filter(|pre| !pre.is_empty())?),
            None => (without_build, Prerelease::EMPTY),
        };
        let (mut numbers, mut given) = ([0; 3], 0);
        for (index, part) in core.split('.').enumerate() {
            let slot = numbers.get_mut(index)?;
            if !matches!(part, "x" | "X" | "*") {
                let number = part.parse().ok()?;
                if given == index {
                    (*slot, given) = (number, given + 1);
                }
            }
        }
        let [major, minor, patch] = numbers;
        Some(Self { operator, floor: Version { pre, ..Version::new(major, minor, patch) }, given })
    }

    /// Compares the first `parts` of major, minor and patch.
    fn compare_start(&self, version: &Version, parts: usize) -> Ordering {
        let numbers = |version: &Version| [version.major, version.minor, version.patch];
        numbers(version)[..parts].cmp(&numbers(&self.floor)[..parts])
    }

    fn holds(&self, version: &Version) -> bool {
        let reaches_floor = version.cmp_precedence(&self.floor).is_ge();
        let order =
            if self.given == 3 { version.cmp_precedence(&self.floor) } else { self.compare_start(version, self.given) };
        let shares = |parts: usize| reaches_floor && self.compare_start(version, parts.min(self.given)).is_eq();
        match self.operator {
            Operator::Equal => order.is_eq() && reaches_floor,
            Operator::NotEqual => order.is_ne(),
            Operator::Above => order.is_gt(),
            Operator::AtLeast => reaches_floor,
            Operator::Below => !reaches_floor,
            Operator::AtMost => order.is_le(),
            Operator::Tilde => shares(2),
            Operator::Caret if self.floor.major > 0 => shares(1),
            Operator::Caret if self.floor.minor > 0 => shares(2),
            Operator::Caret => shares(3),
        }
    }
}

impl VersionRange {
    /// A prerelease matches only an alternative that mentions one, as `>=2.7.0-0` does.
    pub fn matches(&self, version: &Version) -> bool {
        self.alternatives.iter().any(|all| {
            let allows_prerelease = all.iter().any(|comparison| !comparison.floor.pre.is_empty());
            (version.pre.is_empty() || allows_prerelease) && all.iter().all(|comparison| comparison.holds(version))
        })
    }

    fn names(&self, minor: Minor) -> bool {
        let names =
            |one: &Comparison| one.given >= 2 && one.operator != Operator::NotEqual && Minor::from(&one.floor) == minor;
        self.alternatives.iter().flatten().any(names)
    }

    /// The newest version in the range. One past `newest_known` counts only if the range names
    /// its minor, so that `2.x` never drifts into a Flux that nobody has tried with this operator.
    pub fn select(&self, available: &[Version], newest_known: Minor) -> Result<Version, Error> {
        let matching = || available.iter().filter(|version| self.matches(version));
        let is_allowed =
            |version: &&Version| Minor::from(*version) <= newest_known || self.names(Minor::from(*version));
        matching().filter(is_allowed).max().cloned().ok_or_else(|| {
            let hint = match matching().max().map(Minor::from) {
                Some(minor) => format!("{minor} is newer than this operator knows, so name it, as in {minor}.x"),
                None => {
                    let is_newest_patch = |version: &Version| {
                        !available.iter().any(|other| other > version && Minor::from(other) == Minor::from(version))
                    };
                    let near = available
                        .iter()
                        .rev()
                        .filter(|version| self.names(Minor::from(*version)) || is_newest_patch(version));
                    format!(
                        "the nearest in the distribution are {}",
                        near.take(30).map(Version::to_string).collect::<Vec<_>>().join(", ")
                    )
                }
            };
            Error::NoMatch { range: self.text.clone(), hint }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn select(range: &str) -> Option<String> {
        let available = ["2.7.5", "2.8.0", "2.8.3", "2.8.8", "2.9.0-rc.1", "2.9.4", "2.10.1", "2.11.0", "3.0.0"];
        let available = available.map(|version| Version::parse(version).unwrap());
        range.parse::<VersionRange>().unwrap().select(&available, Minor(2, 9)).ok().map(|version| version.to_string())
    }

    #[test]
    fn selects_as_masterminds_does() {
        for (range, expected) in [
            ("2.8.3", "2.8.3"),
            ("=v2.8.3", "2.8.3"),
            ("2.8", "2.8.8"),
            ("~2.8.1", "2.8.8"),
            ("~> 2", "2.9.4"),
            ("^2.7.1", "2.9.4"),
            ("<2.8", "2.7.5"),
            ("<=2.8", "2.8.8"),
            (">2.7, <2.8.3", "2.8.0"),
            ("2.x != 2.9", "2.8.8"),
            ("2.7 - 2.8.3", "2.8.3"),
            ("2.7.x||2.8.0", "2.8.0"),
            ("<2.9.0", "2.8.8"),
            (">=2.9.0-0 <2.9.0", "2.9.0-rc.1"),
        ] {
            assert_eq!(select(range).as_deref(), Some(expected), "{range}");
        }
        assert_eq!(select(">2.8 <2.9"), None);
    }

    #[test]
    fn an_unknown_minor_must_be_named() {
        for range in ["*", "2.x", ">=2.8", "<3", "<2.12", ">=2.8 !=2.10.0"] {
            assert_eq!(select(range).as_deref(), Some("2.9.4"), "{range}");
        }
        for range in ["2.10.x", "2.10.1", ">=2.10", "2.9.x || 2.10.x"] {
            assert_eq!(select(range).as_deref(), Some("2.10.1"), "{range}");
        }
        assert_eq!(select("3.x"), None);
    }

    #[test]
    fn refuses_what_is_not_a_range() {
        for text in
            ["", "latest", "2.8.3.1", "2.8,", ">=", "2.x ||", "- 2.8", ">2 - 3", "2..1", "2.8.3-", &"2 ".repeat(300)]
        {
            assert!(text.parse::<VersionRange>().is_err(), "{text:?}");
        }
    }
}
