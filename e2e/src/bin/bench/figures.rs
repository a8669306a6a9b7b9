//! Samples, and a row of the table.

use std::fmt;
use std::time::{Duration, Instant};

pub fn timed(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

#[derive(Clone)]
pub struct Samples {
    unit: &'static str,
    sorted: Vec<f64>,
    /// The share of samples at or below the figure: a half, for the median.
    quantile: f64,
}

impl Samples {
    pub fn new(unit: &'static str, values: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted = Vec::from_iter(values);
        sorted.sort_by(f64::total_cmp);
        Self { unit, sorted, quantile: 0.5 }
    }

    pub fn times(values: impl IntoIterator<Item = Duration>) -> Self {
        Self::new("ms", values.into_iter().map(|time| time.as_secs_f64() * 1e3))
    }

    pub fn memory(kilobytes: impl IntoIterator<Item = u64>) -> Self {
        Self::new("MiB", kilobytes.into_iter().map(|size| size as f64 / 1024.0))
    }

    pub fn count(count: usize) -> Self {
        Self::new("", [count as f64])
    }

    pub fn at_95th_percentile(self) -> Self {
        Self { quantile: 0.95, ..self }
    }

    fn figure(&self) -> f64 {
        self.sorted[((self.sorted.len() as f64 * self.quantile).ceil() as usize).max(1) - 1]
    }
}

impl fmt::Display for Samples {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |value: f64| format!("{value:.*}", usize::from(value < 100.0 && value.fract() != 0.0));
        f.write_str(format!("{} {}", number(self.figure()), self.unit).trim_end())?;
        match self.sorted[..] {
            [least, .., most] if least != most => write!(f, " ({}–{})", number(least), number(most)),
            _ => Ok(()),
        }
    }
}

pub struct Row {
    measure: String,
    ours: Samples,
    peer: String,
    baseline: String,
    goals: Vec<(String, bool)>,
}

impl Row {
    pub fn new(measure: impl Into<String>, ours: Samples) -> Self {
        Self { measure: measure.into(), ours, peer: String::new(), baseline: String::new(), goals: Vec::new() }
    }

    pub fn at_most(mut self, limit: f64) -> Self {
        self.goals.push((format!("≤ {limit} {}", self.ours.unit).trim_end().into(), self.ours.figure() <= limit));
        self
    }

    /// The goal, if there is one, is for the peer's figure to be `factor` times ours.
    pub fn beside_peer(mut self, peer: Option<&Samples>, factor: Option<f64>) -> Self {
        let Some(peer) = peer else { return self };
        let ratio = peer.figure() / self.ours.figure();
        self.peer = if ratio.is_finite() { format!("{peer}, {ratio:.1}× ours") } else { peer.to_string() };
        self.goals.extend(factor.map(|factor| (format!("1/{factor} of ControlPlane's"), ratio >= factor)));
        self
    }

    pub fn noting_peer(self, peer: Option<String>) -> Self {
        Self { peer: peer.unwrap_or_default(), ..self }
    }

    /// The goal, if there is one, is for our figure to be at most `factor` times the baseline.
    pub fn beside(mut self, name: &str, baseline: &Samples, factor: Option<f64>) -> Self {
        let ratio = self.ours.figure() / baseline.figure();
        self.baseline = format!("{name}: {baseline}; ours is {ratio:.2}×");
        self.goals.extend(factor.map(|factor| (format!("≤ {factor}× the baseline"), ratio <= factor)));
        self
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (goals, verdicts): (Vec<_>, Vec<_>) =
            self.goals.iter().map(|(goal, is_met)| (goal.as_str(), if *is_met { "yes" } else { "**no**" })).unzip();
        write!(
            f,
            "| {} | {} | {} | {} | {} | {} |",
            self.measure,
            self.ours,
            self.peer,
            self.baseline,
            goals.join("; "),
            verdicts.join("; ")
        )
    }
}
