//! Programs that a test runs.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};

/// A closed port. As a proxy, it keeps a program from reaching anything but loopback.
const NOWHERE: &str = "http://127.0.0.1:1";

/// A command that cannot leave this machine, or see the user's own credentials.
pub fn command(program: impl AsRef<std::ffi::OsStr>, home: &Path) -> Command {
    let mut command = Command::new(program);
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home);
    // Tests run side by side, and the default port of the web UI would be on every address.
    command.env("WEB_SERVER_PORT", "0");
    command.env("HTTPS_PROXY", NOWHERE).env("HTTP_PROXY", NOWHERE).env("NO_PROXY", "localhost,127.0.0.0/8");
    command
}

/// Standard output, or on failure standard error.
pub fn output(command: &mut Command, input: &str) -> Result<String, String> {
    let (succeeded, stdout, stderr) = streams(command, input);
    if succeeded == Some(0) { Ok(stdout) } else { Err(stderr) }
}

/// The exit code, standard output and standard error.
pub fn streams(command: &mut Command, input: &str) -> (Option<i32>, String, String) {
    let mut child = spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()));
    // A program may exit without reading.
    let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
    let output = child.wait_with_output().unwrap();
    (
        output.status.code(),
        String::from_utf8_lossy(&output.stdout).into(),
        String::from_utf8_lossy(&output.stderr).into(),
    )
}

#[track_caller]
pub fn run(command: &mut Command) -> String {
    output(command, "")
        .unwrap_or_else(|error| panic!("{:?} {:?} failed: {error}", command.get_program(), command.get_args()))
}

fn spawn(command: &mut Command) -> Child {
    command.spawn().unwrap_or_else(|error| {
        panic!("cannot run {:?}: {error}; hack/test installs what tests need", command.get_program())
    })
}

/// The time that a process's threads have run.
pub fn cpu_time(id: u32) -> std::time::Duration {
    let threads = std::fs::read_dir(format!("/proc/{id}/task")).unwrap().flatten();
    let stats = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    std::time::Duration::from_nanos(stats.map(|stat| stat.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
}

/// A background program, killed when this is dropped.
pub struct Process(Child);

impl Process {
    pub fn start(command: &mut Command, log: &Path) -> Self {
        let log = File::options().create(true).append(true).open(log).unwrap();
        Self(spawn(command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log)))
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn signal(&self, name: &str) {
        run(Command::new("sh").args(["-c", r#"kill -s "$0" "$1""#, name, &self.id().to_string()]));
    }

    pub fn exited(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().unwrap()
    }

    pub fn wait(&mut self) -> ExitStatus {
        crate::eventually("a process to exit", || self.exited())
    }

    pub fn cpu_time(&self) -> std::time::Duration {
        cpu_time(self.id())
    }

    /// A line of `/proc/<pid>/status` in kB, such as `VmRSS`.
    pub fn memory(&self, field: &str) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id())).unwrap();
        status
            .lines()
            .find(|line| line.starts_with(field))
            .and_then(|line| line.split_whitespace().nth(1)?.parse().ok())
            .unwrap()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A loopback address for a program to listen on. The port is below those that the kernel and the
/// control plane choose from, and is handed out once.
pub fn free_address() -> String {
    static TAKEN: AtomicU16 = AtomicU16::new(0);
    let start = (std::process::id() % 90) as u16 * 100;
    let next = || format!("127.0.0.1:{}", 10_000 + (start + TAKEN.fetch_add(1, Ordering::Relaxed)) % 10_000);
    std::iter::repeat_with(next).find(|address| TcpListener::bind(address).is_ok()).unwrap()
}
