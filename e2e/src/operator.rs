//! The binary under test.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Process, command, free_address};

/// `FLUX_OPERATOR_BIN`, or else the one that Cargo built beside the tests.
pub fn binary() -> PathBuf {
    std::env::var_os("FLUX_OPERATOR_BIN").map(PathBuf::from).unwrap_or_else(|| {
        let this = std::env::current_exe().unwrap();
        this.ancestors()
            .map(|folder| folder.join("flux-operator"))
            .find(|path| path.is_file())
            .expect("build flux-operator first")
    })
}

/// Runs in `home`, so nothing of the checkout is at hand.
pub fn cli(home: &Path) -> Command {
    let mut cli = command(binary(), home);
    cli.current_dir(home);
    cli
}

pub struct Operator {
    pub process: Process,
    pub metrics_address: String,
    pub health_address: String,
    log: PathBuf,
}

impl Operator {
    pub fn start(mut command: Command, log: PathBuf) -> Self {
        let (metrics_address, health_address) = (free_address(), free_address());
        command.args(["--metrics-addr", &metrics_address, "--health-addr", &health_address]);
        Self { process: Process::start(&mut command, &log), metrics_address, health_address, log }
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn metrics(&self) -> String {
        crate::eventually("the metrics", || crate::http::get(&format!("http://{}/metrics", self.metrics_address)))
    }

    /// The value of the series that starts so; zero if there is none.
    pub fn metric(&self, series: &str) -> f64 {
        self.metrics()
            .lines()
            .find(|line| line.starts_with(series))
            .map_or(0.0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }
}
