//! Finding an artifact's cosign signatures, in both forms that cosign publishes.

use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

use super::Signer;
use super::session::Session;
use crate::Error;

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
const SIMPLE_SIGNING_TYPE: &str = "application/vnd.dev.cosign.simplesigning.v1+json";
/// How many of each form are looked at. Anyone who can push can add more.
const MAX_SIGNATURES: usize = 32;

/// Succeeds if any one signature of the manifest with this digest is the signer's.
pub(super) async fn verify(session: &mut Session<'_>, signer: &Signer, digest: &str) -> Result<(), Error> {
    let tag = digest.replace(':', "-");
    let mut problems = Vec::new();

    // cosign 3: a Sigstore bundle that refers to the artifact. A registry without the referrers API lists those under a tag.
    let index = match session.optional_json(&format!("referrers/{digest}")).await? {
        Value::Null => session.optional_json(&format!("manifests/{tag}")).await?,
        index => index,
    };
    let referrers = items(&index["manifests"]).iter().take(MAX_SIGNATURES);
    let referrers = referrers.map(|referrer| Some(text(&referrer["digest"])));
    // The older form has a layer for each signature. It is a referrer too, or under a tag that ends in .sig.
    for referrer in referrers.chain([None]) {
        let manifest = match referrer {
            Some(referrer) => session.json_by_digest("manifests", referrer).await?,
            None => session.optional_json(&format!("manifests/{tag}.sig")).await?,
        };
        for layer in items(&manifest["layers"]).iter().take(MAX_SIGNATURES) {
            let (media_type, blob) = (text(&layer["mediaType"]), text(&layer["digest"]));
            let checked = if media_type.starts_with(BUNDLE_TYPE) {
                signer.check_bundle(&session.json_by_digest("blobs", blob).await?, digest)
            } else if media_type == SIMPLE_SIGNING_TYPE || referrer.is_none() {
                signer.check_simple_signing(&session.by_digest("blobs", blob).await?, &layer["annotations"], digest)
            } else {
                continue;
            };
            match checked {
                Ok(()) => return Ok(()),
                Err(problem) => problems.push(problem),
            }
        }
    }
    problems.dedup();
    Err(Error::Signature(match some_of(problems).as_str() {
        "" => format!("{digest} has no cosign signature"),
        problems => format!("no cosign signature of {digest} is accepted: {problems}"),
    }))
}
