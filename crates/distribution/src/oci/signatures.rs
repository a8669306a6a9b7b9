//! Finding an artifact's cosign signatures, in both forms that cosign publishes.

use flux_operator_manifest::text::some_of;
use flux_operator_manifest::tree::{items, text};
use serde_json::Value;

use super::Signer;
use super::session::Session;
use crate::Error;

const BUNDLE_TYPE: &str = "application/vnd.dev.sigstore.bundle";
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
    for referrer in items(&index["manifests"]).iter().take(MAX_SIGNATURES) {
        let manifest = session.json_by_digest("manifests", text(&referrer["digest"])).await?;
        let layer = &manifest["layers"][0];
        if text(&layer["mediaType"]).starts_with(BUNDLE_TYPE) {
            match signer.check_bundle(&session.json_by_digest("blobs", text(&layer["digest"])).await?, digest) {
                Ok(()) => return Ok(()),
                Err(problem) => problems.push(problem),
            }
        }
    }

    // cosign 2: a layer for each signature, under a tag that ends in .sig.
    let manifest = session.optional_json(&format!("manifests/{tag}.sig")).await?;
    for layer in items(&manifest["layers"]).iter().take(MAX_SIGNATURES) {
        let payload = session.by_digest("blobs", text(&layer["digest"])).await?;
        match signer.check_simple_signing(&payload, &layer["annotations"], digest) {
            Ok(()) => return Ok(()),
            Err(problem) => problems.push(problem),
        }
    }
    problems.dedup();
    Err(Error::Signature(match some_of(problems).as_str() {
        "" => format!("{digest} has no cosign signature"),
        problems => format!("no cosign signature of {digest} is accepted: {problems}"),
    }))
}
