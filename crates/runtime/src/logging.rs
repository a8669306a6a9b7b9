//! Logs on standard error.

use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::Flags;
use crate::flags::LogEncoding;

pub(crate) fn init(flags: &Flags) {
    // Libraries stay silent at every level: some log whole bodies, which may hold credentials.
    let ours = tracing_subscriber::registry().with(Targets::new().with_target("flux_operator", flags.log_level));
    let format = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false);
    // It fails only if a program that embeds us has set up its own.
    let _ = match flags.log_encoding {
        LogEncoding::Json => ours.with(format.json().flatten_event(true)).try_init(),
        LogEncoding::Console => ours.with(format).try_init(),
    };
}
