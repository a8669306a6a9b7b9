//! The flags that every controller takes, spelled as Flux's controllers spell them.

use std::time::Duration;

use clap::builder::BoolishValueParser;
use clap::{ArgAction, Args, ValueEnum};
use flux_operator_api::duration;

use crate::Backoff;

/// The flags that every controller takes.
#[derive(Args, Clone, Debug)]
pub struct Flags {
    /// Where to serve /metrics; 0 turns it off
    #[arg(long, default_value = ":8080", value_name = "ADDRESS")]
    pub metrics_addr: String,

    /// Where to serve /healthz and /readyz; 0 turns it off
    #[arg(long, default_value = ":8081", value_name = "ADDRESS")]
    pub health_addr: String,

    /// The least important logs to print: trace, debug, info, warn or error
    #[arg(long, default_value = "info", value_name = "LEVEL")]
    pub log_level: tracing::Level,

    /// How logs are written
    #[arg(long, default_value = "json", value_name = "FORMAT")]
    pub log_encoding: LogEncoding,

    /// How long one request to the API server may take
    #[arg(long, default_value = "30s", value_parser = positive, value_name = "DURATION")]
    pub kube_api_timeout: Duration,

    /// The pause after a first failure
    #[arg(long, default_value = "750ms", value_parser = positive, value_name = "DURATION")]
    pub min_retry_delay: Duration,

    /// The longest pause between retries
    #[arg(long, default_value = "15m", value_parser = positive, value_name = "DURATION")]
    pub max_retry_delay: Duration,

    /// How far routine intervals are spread, either way
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u8).range(0..100), value_name = "PERCENT")]
    pub interval_jitter_percentage: u8,

    /// Act only while holding the Lease
    #[arg(long, default_value_t = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub enable_leader_election: bool,

    /// How long others wait before they take over a Lease that is not renewed
    #[arg(long, default_value = "35s", value_parser = positive, value_name = "DURATION")]
    pub leader_election_lease_duration: Duration,

    /// How long the leader goes on without a renewal
    #[arg(long, default_value = "30s", value_parser = positive, value_name = "DURATION")]
    pub leader_election_renew_deadline: Duration,

    /// The pause between tries to get or renew the Lease
    #[arg(long, default_value = "5s", value_parser = positive, value_name = "DURATION")]
    pub leader_election_retry_period: Duration,

    /// Give the Lease up on a clean stop
    #[arg(long, default_value_t = true, value_name = "BOOL")]
    #[arg(action = ArgAction::Set, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    pub leader_election_release_on_cancel: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogEncoding {
    Json,
    Console,
}

impl Flags {
    /// The retry delays that the flags ask for.
    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.min_retry_delay, self.max_retry_delay)
    }

    /// The interval, made longer or shorter at random so that routine work spreads out.
    pub fn jitter(&self, interval: Duration) -> Duration {
        let spread = f64::from(self.interval_jitter_percentage) / 100.0;
        interval.mul_f64(1.0 + spread * (2.0 * fastrand::f64() - 1.0))
    }
}

/// Reads a flag's duration, which must be above zero.
pub fn positive(text: &str) -> Result<Duration, String> {
    Some(duration::parse(text).map_err(|error| error.to_string())?)
        .filter(|duration| !duration.is_zero())
        .ok_or("it must be above zero".into())
}
