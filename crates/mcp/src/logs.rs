//! Reading a container's log.

use flux_operator_cluster::{Cluster, Resource};

use crate::answer::{Answer, CAP};
use crate::arguments::Arguments;

const DEFAULT_LINES: usize = 100;
/// `Collection::log` stops after this many bytes, and so loses the newest lines.
const MAX_READ: usize = 1 << 20;

pub async fn run(cluster: &Cluster, arguments: &Arguments) -> anyhow::Result<Answer> {
    let pods = cluster.collection(Resource::pods(), arguments.text("pod_namespace"));
    let (pod, container) = (arguments.text("pod_name"), arguments.text("container_name"));
    let mut lines = arguments.limit().unwrap_or(DEFAULT_LINES).min(CAP);
    let mut note = None;
    loop {
        let log = pods.log(pod, container, lines, arguments.flag("previous")).await?;
        if log.len() < MAX_READ {
            let answer = Answer::lines(&log);
            let note = if log.is_empty() { Some("The log is empty.".into()) } else { note };
            let note = note.filter(|_| !answer.is_cut());
            return Ok(answer.note(note));
        }
        // The start of a line is of no use, because a URL that is cut short cannot be masked.
        anyhow::ensure!(lines > 1, "the last line of the log is over 1 MiB long");
        lines = (lines / 2).min(log.lines().count());
        note = Some(format!("Cut at {lines} lines: the earlier ones are too long."));
    }
}
