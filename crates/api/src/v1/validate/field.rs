//! The error of a field, and the checks that many fields share.

use std::collections::BTreeMap;

use flux_operator_manifest::names::{is_dns_label, is_dns_subdomain, is_label_key, is_label_value};

use crate::v1::Reference;

/// A fault in an instance, with the path of the field to change.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{field}: {problem}")]
pub struct FieldError {
    /// The path of the field.
    pub field: String,
    /// What is wrong with it, and how to mend it.
    pub problem: String,
}

impl FieldError {
    /// An error about this field.
    pub fn new(field: impl Into<String>, problem: impl ToString) -> Self {
        Self { field: field.into(), problem: problem.to_string() }
    }

    /// Fails with an error about this field, unless the rule holds.
    pub fn unless(holds: bool, field: &str, problem: impl ToString) -> Checked {
        if holds { Ok(()) } else { Err(Self::new(field, problem)) }
    }
}

pub(super) type Checked = Result<(), FieldError>;

pub(super) fn at_most(field: &str, count: usize, limit: usize) -> Checked {
    FieldError::unless(count <= limit, field, format!("has {count} entries; the limit is {limit}"))
}

pub(super) fn dns_label(field: &str, name: &str) -> Checked {
    FieldError::unless(
        is_dns_label(name),
        field,
        format!("{name:?} must be at most 63 lower-case letters, digits and inner dashes"),
    )
}

/// An empty name means that the field is not set.
pub(super) fn object_name(field: &str, name: &str) -> Checked {
    let problem = format!("{name:?} must be lower-case letters, digits, and inner dashes and dots");
    FieldError::unless(name.is_empty() || is_dns_subdomain(name), field, problem)
}

pub(super) fn label_key(field: &str, key: &str) -> Checked {
    FieldError::unless(is_label_key(key), field, format!("{key:?} is not a key such as example.com/team"))
}

pub(super) fn labels(field: &str, labels: &BTreeMap<String, String>) -> Checked {
    labels.iter().try_for_each(|(key, value)| {
        let field = format!("{field}[{key}]");
        label_key(&field, key)?;
        FieldError::unless(
            is_label_value(value),
            &field,
            "a label's value is at most 63 letters, digits and inner '-', '_' and '.'",
        )
    })
}

pub(super) fn reference(field: &str, reference: Option<&Reference>) -> Checked {
    let Some(Reference { name }) = reference else { return Ok(()) };
    FieldError::unless(!name.is_empty(), &format!("{field}.name"), "must not be empty")?;
    object_name(&format!("{field}.name"), name)
}
