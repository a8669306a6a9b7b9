//! The rules for the root sync. The renderer checks its fields against the release's own CRDs.

use super::field::{Checked, FieldError, object_name, reference};
use crate::duration;
use crate::v1::{Provider, SourceKind, Sync};

pub(super) fn check(sync: &Sync) -> Checked {
    object_name("spec.sync.name", &sync.name)?;
    FieldError::unless(sync.name.len() <= 63, "spec.sync.name", "is longer than 63 characters")?;
    object_name("spec.sync.pullSecret", &sync.pull_secret)?;
    object_name("spec.sync.serviceAccountName", &sync.service_account_name)?;
    flux_duration("spec.sync.interval", &sync.interval)?;
    if !sync.timeout.is_empty() {
        flux_duration("spec.sync.timeout", &sync.timeout)?;
    }
    for (field, secret) in [
        ("certSecretRef", sync.cert_secret_ref.as_ref()),
        ("proxySecretRef", sync.proxy_secret_ref.as_ref()),
        ("verify.secretRef", sync.verify.as_ref().and_then(|verify| verify.secret_ref.as_ref())),
        ("decryption.secretRef", sync.decryption.as_ref().and_then(|decryption| decryption.secret_ref.as_ref())),
    ] {
        reference(&format!("spec.sync.{field}"), secret)?;
    }
    let has_range = !sync.semver.is_empty();
    for (is_wrong, field, problem) in [
        (sync.reference.is_none() && !has_range, "ref", "is required, unless semver is set"),
        (has_range && !sync.reference().is_empty(), "semver", "takes the place of ref; set only one"),
        (has_range && sync.kind == SourceKind::Bucket, "semver", "a Bucket has no versions; put its name in ref"),
        (!has_range && !sync.semver_filter.is_empty(), "semverFilter", "needs semver"),
        (
            sync.provider == Some(Provider::Gcp) && sync.kind == SourceKind::Git,
            "provider",
            "gcp needs kind OCIRepository or Bucket",
        ),
        (
            sync.provider == Some(Provider::Github) && sync.kind != SourceKind::Git,
            "provider",
            "github needs kind GitRepository",
        ),
    ] {
        FieldError::unless(!is_wrong, &format!("spec.sync.{field}"), problem)?;
    }
    Ok(())
}

/// Of the durations that Go reads, Flux takes only these units, and digits on both sides of a point.
fn flux_duration(field: &str, text: &str) -> Checked {
    duration::parse(text).map_err(|error| FieldError::new(field, error))?;
    let is_plain = text.ends_with(['s', 'm', 'h'])
        && text.chars().all(|c| c.is_ascii_digit() || ".smh".contains(c))
        && text.split(['s', 'm', 'h']).all(|number| !number.starts_with('.') && !number.ends_with('.'));
    FieldError::unless(is_plain, field, "use whole or decimal numbers with ms, s, m or h")
}
