//! What each Flux object adds to the report's counts and to the metrics.

use flux_operator_api::report::Stats;
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;
use flux_operator_manifest::url::masked;

use crate::metrics::Series;

/// The objects of one kind.
#[derive(Default)]
pub struct Census {
    stats: Stats,
    bytes: u64,
}

impl Census {
    pub fn count(&mut self, object: &Object) -> Series {
        let (spec, status) = (&object["spec"], &object["status"]);
        let ((ready, reason), is_suspended) = (readiness(object), is_suspended(object));
        *if is_suspended { &mut self.stats.suspended } else { &mut self.stats.running } += 1;
        self.stats.failing += usize::from(is_failing(object));
        self.bytes = self.bytes.saturating_add(status["artifact"]["size"].as_u64().unwrap_or(0));

        let first = |pointers: &[&str]| {
            pointers
                .iter()
                .filter_map(|pointer| object.pointer(pointer)?.as_str())
                .find(|value| !value.is_empty())
                .unwrap_or_default()
        };
        let revision = first(&["/status/artifact/revision", "/status/lastAttemptedRevision"]);
        let reference =
            first(&["/spec/ref/name", "/spec/ref/semver", "/spec/ref/tag", "/spec/ref/branch", "/spec/bucketName"]);
        let source = first(&[
            "/spec/sourceRef/name",
            "/spec/chartRef/name",
            "/spec/chart/spec/sourceRef/name",
            "/spec/imageRepositoryRef/name",
        ]);
        let path = if object.kind() == "Kustomization" { text(&spec["path"]) } else { "" };
        Series::new(object, ready, reason, is_suspended, &[revision, &address_of(object), reference, source, path])
    }

    pub fn stats(self) -> Stats {
        Stats { total_size: if self.bytes == 0 { String::new() } else { binary_size(self.bytes) }, ..self.stats }
    }
}

/// The status and the reason of Ready.
fn readiness(object: &Object) -> (&str, &str) {
    // These have no controller that would report on them.
    let is_static = matches!(object.kind(), "Alert" | "Provider")
        || (object.kind() == "HelmRepository" && object["spec"]["type"] == "oci");
    match object.condition("Ready") {
        _ if is_static => ("True", ""),
        Some(ready) => (text(&ready["status"]), text(&ready["reason"])),
        None => ("Unknown", ""),
    }
}

fn is_suspended(object: &Object) -> bool {
    object["spec"]["suspend"] == true || flux_operator_api::instance::is_suspended(object)
}

pub fn is_failing(object: &Object) -> bool {
    !is_suspended(object) && matches!(readiness(object), ("False", reason) if reason != "DependencyNotReady")
}

/// Where an object fetches from, without a password. A Receiver's path is left out: it is the
/// secret that lets a caller in.
pub fn address_of(object: &Object) -> String {
    let address = ["url", "endpoint", "image"].iter().find_map(|field| object["spec"][field].as_str());
    masked(address.unwrap_or_default())
}

fn binary_size(bytes: u64) -> String {
    match bytes.ilog(1024) {
        0 => format!("{bytes} B"),
        power => {
            format!("{:.1} {}iB", bytes as f64 / 1024f64.powi(power as i32), char::from(b"KMGTPE"[power as usize - 1]))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_lose_their_credentials() {
        let source = Object(serde_json::json!({"spec": {"url": "https://user:pass@charts.test/a?sig=1"}}));
        assert_eq!(address_of(&source), "https://***@charts.test/a?***");
    }

    #[test]
    fn sizes_are_binary() {
        assert_eq!([1, 1536, 5 << 20, u64::MAX].map(binary_size), ["1 B", "1.5 KiB", "5.0 MiB", "16.0 EiB"]);
    }
}
