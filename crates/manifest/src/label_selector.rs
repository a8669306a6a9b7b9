//! Kubernetes label selectors in their string form. kube only writes this form; it cannot read it.

/// Requirements that must all hold.
#[derive(Debug)]
pub struct LabelSelector(Vec<(String, Test)>);

#[derive(Debug)]
enum Test {
    Exists,
    Absent,
    In(Vec<String>),
    NotIn(Vec<String>),
    Above(i64),
    Below(i64),
}

impl LabelSelector {
    /// Reads a selector such as `app in (a,b),!canary`. The error says what is wrong with it.
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut in_set = false;
        let requirements = text.split(|character| {
            in_set = character == '(' || (in_set && character != ')');
            character == ',' && !in_set
        });
        requirements.map(|requirement| parse_requirement(requirement.trim())).collect::<Result<_, _>>().map(Self)
    }

    /// Whether any labels at all could meet the requirements. A comparison of numbers is taken to be possible.
    pub fn can_match(&self) -> bool {
        let is_possible = |key: &String| {
            let tests = || self.0.iter().filter(|(own, _)| own == key).map(|(_, test)| test);
            let listed = tests().flat_map(|test| if let Test::In(set) = test { &set[..] } else { &[] });
            // No selector can name the last of these values.
            let mut values = listed.map(|value| Some(value.as_str())).chain([None, Some("?")]);
            values.any(|value| tests().all(|test| matches!(test, Test::Above(_) | Test::Below(_)) || test.holds(value)))
        };
        self.0.iter().all(|(key, _)| is_possible(key))
    }

    /// Whether every requirement holds. `label` gives the value of a key.
    pub fn matches(&self, label: impl Fn(&str) -> Option<String>) -> bool {
        self.0.iter().all(|(key, test)| test.holds(label(key).as_deref()))
    }
}

impl Test {
    fn holds(&self, value: Option<&str>) -> bool {
        let number = || value.and_then(|value| value.parse::<i64>().ok());
        let is_in = |set: &[String]| set.iter().any(|own| Some(own.as_str()) == value);
        match self {
            Self::Exists => value.is_some(),
            Self::Absent => value.is_none(),
            Self::In(set) => is_in(set),
            Self::NotIn(set) => !is_in(set),
            Self::Above(bound) => number().is_some_and(|number| number > *bound),
            Self::Below(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

fn parse_requirement(text: &str) -> Result<(String, Test), String> {
    if let Some(key) = text.strip_prefix('!') {
        return Ok((parse_key(key.trim())?, Test::Absent));
    }
    let end = text.find(|character: char| character.is_whitespace() || "=!<>()".contains(character));
    let (key, rest) = text.split_at(end.unwrap_or(text.len()));
    let rest = rest.trim();
    let after = |operator| rest.strip_prefix(operator).map(str::trim);
    let test = if rest.is_empty() {
        Test::Exists
    } else if let Some(value) = after("==").or(after("=")) {
        Test::In(vec![parse_value(value)?])
    } else if let Some(value) = after("!=") {
        Test::NotIn(vec![parse_value(value)?])
    } else if let Some(set) = after("in") {
        Test::In(parse_set(set)?)
    } else if let Some(set) = after("notin") {
        Test::NotIn(parse_set(set)?)
    } else if let Some(bound) = after(">") {
        Test::Above(parse_bound(bound)?)
    } else if let Some(bound) = after("<") {
        Test::Below(parse_bound(bound)?)
    } else {
        return Err(format!("expected =, !=, in or notin after {key:?}"));
    };
    Ok((parse_key(key)?, test))
}

fn parse_set(text: &str) -> Result<Vec<String>, String> {
    let inner = text.strip_prefix('(').and_then(|text| text.strip_suffix(')'));
    let inner = inner.ok_or_else(|| format!("write the set in parentheses, as in ({text})"))?;
    inner.split(',').map(|value| parse_value(value.trim())).collect()
}

fn parse_bound(text: &str) -> Result<i64, String> {
    parse_value(text)?.parse().map_err(|_| format!("{text:?} is not a whole number"))
}

fn parse_key(text: &str) -> Result<String, String> {
    match crate::names::is_label_key(text) {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} is not a label key")),
    }
}

fn parse_value(text: &str) -> Result<String, String> {
    match crate::names::is_label_value(text) {
        true => Ok(text.to_owned()),
        false => Err(format!("{text:?} is not a label value")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_operator_selects() {
        let labels = json!({"app": "a", "n": "5"});
        for (selector, expected) in [
            ("", true),
            ("app", true),
            ("!app", false),
            ("app == a, n>4", true),
            ("app in (b, a),!x", true),
            ("app notin (a)", false),
            ("x!=a", true),
            ("n<5", false),
        ] {
            assert_eq!(
                LabelSelector::parse(selector).unwrap().matches(|key| labels[key].as_str().map(str::to_owned)),
                expected,
                "{selector}"
            );
        }
    }

    #[test]
    fn malformed_selectors_are_refused() {
        for selector in ["a in b", "a,", "=b", "a=b=c", "a in (b", "a b", "!a=b", "a>x", "a=b c"] {
            assert!(LabelSelector::parse(selector).is_err(), "{selector}");
        }
    }
}
