//! Tags in a real registry, and a stand-in proxy that lists them in pages.

use flux_operator_manifest::digest::sha256;

use super::front::{Front, relay};
use super::message::{Answer, Call};
use crate::registry::Registry;
use crate::{Value, http, items, json};

const PAGE: usize = 3;

/// Points a tag to a manifest that differs with `content`, or to an index of it. Returns the digest.
pub fn push_tag(registry: &Registry, repository: &str, tag: &str, content: &str, as_index: bool) -> String {
    let put = |reference: &str, manifest: &Value| {
        let request = http::client().put(format!("http://{}/v2/{repository}/manifests/{reference}", registry.direct));
        let request = request.header("content-type", crate::text(&manifest["mediaType"])).body(manifest.to_string());
        request.send().unwrap().error_for_status().unwrap();
        sha256(manifest.to_string())
    };
    let config = json!({"mediaType": "application/vnd.oci.empty.v1+json", "digest": sha256("{}"), "size": 2});
    let kind = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({"schemaVersion": 2, "mediaType": kind, "config": config, "layers": [], "annotations": {"content": content}});
    if !as_index {
        return put(tag, &manifest);
    }
    let digest = put(&sha256(manifest.to_string()), &manifest);
    let member = json!({"mediaType": kind, "digest": digest, "size": manifest.to_string().len(), "platform": {"os": "linux", "architecture": "amd64"}});
    put(
        tag,
        &json!({"schemaVersion": 2, "mediaType": "application/vnd.oci.image.index.v1+json", "manifests": [member]}),
    )
}

pub fn delete_tag(registry: &Registry, repository: &str, tag: &str) {
    let request = http::client().delete(format!("http://{}/v2/{repository}/manifests/{tag}", registry.direct));
    request.send().unwrap().error_for_status().unwrap();
}

/// Lists three tags at a time, with a relative `Link` and a cursor of its own, as ECR does.
pub fn paging_proxy(registry: &Registry) -> Front {
    let (origin, client) = (format!("http://{}", registry.gated.address), http::client());
    Front::start(move |call| {
        if !call.url.path().ends_with("/tags/list") {
            return relay(&client, &origin, call);
        }
        let mut whole = call.clone();
        whole.url.set_query(None);
        let answer = relay(&client, &origin, &whole);
        if answer.status == 200 { page(call, serde_json::from_str(&answer.body).unwrap()) } else { answer }
    })
}

fn page(call: &Call, mut list: Value) -> Answer {
    let (start, tags) =
        (call.query("cursor").map_or(0, |cursor| cursor.parse().unwrap()), items(&list["tags"]).to_vec());
    if !tags.is_empty() {
        list["tags"] = tags.iter().skip(start).take(PAGE).cloned().collect();
    }
    let (answer, next) = (Answer::json(200, &list), start + PAGE);
    if next < tags.len() {
        answer.with("link", format!(r#"<{}?cursor={next}>; rel="next""#, call.url.path()))
    } else {
        answer
    }
}
