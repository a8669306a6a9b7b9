//! What an instance's annotations ask for.

use std::time::Duration;

use flux_operator_manifest::Object;
use serde::Deserialize;
use serde_json::Value;

use super::{DeletionPolicy, FieldError};
use crate::{duration, keys};

/// The timing of an instance.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settings {
    /// The interval between routine reconciliations, or `None` if they are turned off.
    pub interval: Option<Duration>,
    /// The interval between polls of the artifact's digest, or `None` if they are turned off.
    pub artifact_interval: Option<Duration>,
    /// The time that new controllers have to become healthy.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let minutes = Duration::from_mins;
        Self { interval: Some(minutes(60)), artifact_interval: Some(minutes(10)), timeout: minutes(5) }
    }
}

impl Settings {
    /// Reads the annotations, and fails on the first one that is not a duration.
    pub fn read(instance: &Object) -> Result<Self, FieldError> {
        let (settings, errors) = Self::default().overridden_by(instance);
        errors.into_iter().next().map_or(Ok(settings), Err)
    }

    /// Reads the annotations. One that cannot be read gets its default, and an entry in the list.
    pub fn read_with_defaults(instance: &Object) -> (Self, Vec<FieldError>) {
        let (settings, mut errors) = Self::default().overridden_by(instance);
        if !reconcile_is_one_of(instance, &["", "enabled", "disabled"]) {
            errors.push(in_annotation(keys::RECONCILE, "must be enabled or disabled. The default, enabled, is used"));
        }
        (settings, errors)
    }

    /// These settings with those that the annotations state. One that cannot be read gets an entry in the list.
    pub fn overridden_by(self, instance: &Object) -> (Self, Vec<FieldError>) {
        let (defaults, mut errors) = (self, Vec::new());
        let mut read = |key, default: Option<Duration>| match instance.annotation(key).map(duration::parse) {
            Some(Ok(given)) => Some(given).filter(|given| !given.is_zero()),
            Some(Err(error)) => {
                let used = duration::format(default.unwrap_or_default());
                errors.push(in_annotation(key, format!("{error}. The default, {used}, is used")));
                default
            }
            None => default,
        };
        // The floor keeps `1ms`, a slip for `1m`, from overloading a registry.
        let floor = |every: Duration| every.max(Duration::from_secs(1));
        let settings = Self {
            interval: read(keys::RECONCILE_EVERY, defaults.interval).map(floor),
            artifact_interval: read(keys::RECONCILE_ARTIFACT_EVERY, defaults.artifact_interval).map(floor),
            timeout: read(keys::RECONCILE_TIMEOUT, Some(defaults.timeout)).unwrap_or(defaults.timeout),
        };
        (settings, errors)
    }
}

/// Whether the operator must leave the cluster alone.
pub fn is_suspended(instance: &Object) -> bool {
    instance.annotation(keys::RECONCILE).is_some_and(|value| value.eq_ignore_ascii_case("disabled"))
}

/// The policy of the field or the annotation, whichever keeps more. A suspended instance is
/// orphaned. This reads nothing else, so an instance whose spec is broken can still be deleted.
pub fn deletion_policy(instance: &Object) -> Result<DeletionPolicy, FieldError> {
    if is_suspended(instance) {
        return Ok(DeletionPolicy::Orphan);
    }
    // Someone who wrote `false` believes that the instance is suspended, and that deleting it leaves Flux.
    if !reconcile_is_one_of(instance, &["", "enabled", "enable", "true", "yes", "on"]) {
        return Err(in_annotation(keys::RECONCILE, "must be enabled or disabled"));
    }
    stated_policy(instance)
}

/// The policy of the field or the annotation, whether or not the instance is suspended.
pub(crate) fn stated_policy(instance: &Object) -> Result<DeletionPolicy, FieldError> {
    let read = Option::<DeletionPolicy>::deserialize;
    let annotation: &Value = &instance["metadata"]["annotations"][keys::DELETION_POLICY];
    let annotated = read(annotation).map_err(|error| in_annotation(keys::DELETION_POLICY, error))?;
    let field =
        read(&instance["spec"]["deletionPolicy"]).map_err(|error| FieldError::new("spec.deletionPolicy", error))?;
    Ok(annotated.max(field).unwrap_or(DeletionPolicy::Uninstall))
}

fn reconcile_is_one_of(instance: &Object, values: &[&str]) -> bool {
    values.iter().any(|value| instance.annotation(keys::RECONCILE).unwrap_or_default().eq_ignore_ascii_case(value))
}

fn in_annotation(key: &str, problem: impl ToString) -> FieldError {
    FieldError::new(format!("metadata.annotations[{key}]"), problem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn annotated(key: &str, value: &str) -> Object {
        Object(json!({"metadata": {"annotations": {key: value}}, "spec": {}}))
    }

    #[test]
    fn zero_turns_an_interval_off() {
        let settings = Settings::read(&annotated(keys::RECONCILE_EVERY, "0")).unwrap();
        assert_eq!(settings, Settings { interval: None, ..Settings::default() });
    }

    #[test]
    fn a_bad_duration_gets_the_default_and_names_its_annotation() {
        for key in [keys::RECONCILE_EVERY, keys::RECONCILE_ARTIFACT_EVERY, keys::RECONCILE_TIMEOUT] {
            assert!(Settings::read(&annotated(key, "1d")).unwrap_err().to_string().contains(key));
            let (settings, errors) = Settings::read_with_defaults(&annotated(key, "1hr"));
            assert_eq!((settings, errors.len()), (Settings::default(), 1));
            assert!(errors[0].to_string().contains(key));
        }
    }

    #[test]
    fn an_unknown_word_for_reconcile_is_a_warning_and_stops_only_a_deletion_in_doubt() {
        for (value, warnings, may_delete) in [("Enabled", 0, true), ("true", 1, true), ("false", 1, false)] {
            let instance = annotated(keys::RECONCILE, value);
            let found = (Settings::read_with_defaults(&instance).1.len(), deletion_policy(&instance).is_ok());
            assert_eq!(found, (warnings, may_delete), "{value}");
            assert!(Settings::read(&instance).is_ok() && stated_policy(&instance).is_ok());
        }
    }

    #[test]
    fn the_policy_that_keeps_more_wins() {
        let mut instance = annotated(keys::DELETION_POLICY, "KeepResources");
        for (field, expected) in [("Uninstall", DeletionPolicy::KeepResources), ("Orphan", DeletionPolicy::Orphan)] {
            instance["spec"]["deletionPolicy"] = json!(field);
            assert_eq!(deletion_policy(&instance), Ok(expected));
        }
        assert_eq!(deletion_policy(&annotated(keys::RECONCILE, "Disabled")), Ok(DeletionPolicy::Orphan));
        assert_eq!(deletion_policy(&annotated("other", "")), Ok(DeletionPolicy::Uninstall));
        assert!(deletion_policy(&annotated(keys::RECONCILE, "false")).is_err());
        assert!(deletion_policy(&annotated(keys::DELETION_POLICY, "orphan")).is_err());
    }
}
