//! What each Flux object adds to the report's counts and to the metrics.

use flux_operator_api::report::Stats;
use flux_operator_flux::{is_suspended, status};
use flux_operator_manifest::Object;
use flux_operator_manifest::tree::text;

use crate::shards::ShardFacts;
use flux_operator_runtime::Series;

/// All that the report and the metrics read of one object.
#[derive(PartialEq)]
pub struct Summary {
    pub series: Series,
    pub shard: ShardFacts,
    is_suspended: bool,
    is_failing: bool,
    bytes: u64,
}

impl Summary {
    pub fn of(object: &Object, shard_key: Option<&str>) -> Self {
        let ((ready, reason), is_suspended) = (status::readiness(object), is_suspended(object));
        let path = if object.kind() == "Kustomization" { text(&object["spec"]["path"]) } else { "" };
        let own = [
            status::revision(object),
            &status::address(object),
            status::followed_reference(object),
            status::source_name(object),
            path,
        ];
        Self {
            series: Series::new(object, ready, reason, is_suspended, &own),
            shard: ShardFacts::of(object, shard_key),
            is_suspended,
            is_failing: status::is_failing(object),
            bytes: object["status"]["artifact"]["size"].as_u64().unwrap_or(0),
        }
    }
}

/// The objects of one kind.
#[derive(Default)]
pub struct KindCounter {
    stats: Stats,
    bytes: u64,
}

impl KindCounter {
    pub fn count(&mut self, object: &Summary) {
        *if object.is_suspended { &mut self.stats.suspended } else { &mut self.stats.running } += 1;
        self.stats.failing += usize::from(object.is_failing);
        self.bytes = self.bytes.saturating_add(object.bytes);
    }

    pub fn stats(self) -> Stats {
        Stats { total_size: if self.bytes == 0 { String::new() } else { binary_size(self.bytes) }, ..self.stats }
    }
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
    fn sizes_are_binary() {
        assert_eq!([1, 1536, 5 << 20, u64::MAX].map(binary_size), ["1 B", "1.5 KiB", "5.0 MiB", "16.0 EiB"]);
    }
}
