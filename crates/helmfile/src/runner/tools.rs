//! Running helmfile, Helm and sops, and keeping decrypted values out of what they print.

use std::cell::{Cell, RefCell};
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use tokio::process::Command;

use super::cause;
use super::secrets::{self, Secrets};
use crate::protocol::{self, Failure, KEY_FILE, KEY_FOLDER, ORDER, Order, Reason, WORK_FOLDER};
use crate::{plugins, shim};

/// The time that Helm gets to mark its release as failed, after it is told to stop.
const GRACE: Duration = Duration::from_secs(5);
/// How much of the end of each output stream is kept.
const KEPT_BYTES: usize = 1 << 20;

pub struct Tools {
    order: Order,
    /// The process group of the program that is running.
    running: Cell<Option<Pid>>,
    secrets: RefCell<Secrets>,
    /// Whether the artifact may hold secrets. It is true until the artifact has been searched.
    artifact_has_secrets: Cell<bool>,
}

impl Tools {
    pub fn new(order: &Order) -> std::io::Result<Self> {
        plugins::install(&protocol::folder(WORK_FOLDER).join("plugins"))?;
        std::os::unix::fs::symlink(std::env::current_exe()?, protocol::folder(WORK_FOLDER).join(shim::NAME))?;
        Ok(Self {
            order: order.clone(),
            running: Cell::new(None),
            secrets: RefCell::default(),
            artifact_has_secrets: Cell::new(true),
        })
    }

    fn command(&self, program: &str) -> Command {
        let (mut command, work) = (Command::new(program), protocol::folder(WORK_FOLDER));
        command.env_remove(ORDER).env("HOME", work.join("home")).env("HELM_PLUGINS", work.join("plugins"));
        command
            .env("HELM_NAMESPACE", &self.order.namespace)
            .env("SOPS_AGE_KEY_FILE", protocol::folder(KEY_FOLDER).join(KEY_FILE));
        // Since 1.0, helmfile would leave the templates of a plain helmfile.yaml as they are.
        command.env("HELMFILE_RENDER_YAML", "true").env("HELMFILE_UPGRADE_NOTICE_DISABLED", "true");
        command.envs(self.order.is_repeat.then_some((plugins::IS_REPEAT, "true"))).stdin(Stdio::null());
        command
    }

    pub async fn helmfile(&self, folder: &Path, arguments: &[&str], reason: Reason) -> Result<String, Failure> {
        self.run(self.helmfile_in(folder).args(arguments), reason).await
    }

    /// Both streams of `helmfile build`, or `None` if it fails. They hold values, and so do not go to the log.
    pub async fn build(&self, folder: &Path) -> Option<[String; 2]> {
        let output = self.helmfile_in(folder).arg("build").kill_on_drop(true).output().await.ok()?;
        output
            .status
            .success()
            .then(|| [output.stdout, output.stderr].map(|text| String::from_utf8_lossy(&text).into()))
    }

    fn helmfile_in(&self, folder: &Path) -> Command {
        let mut helmfile = self.command("helmfile");
        helmfile
            .current_dir(folder)
            .env("PWD", folder)
            .arg("--no-color")
            .arg("--helm-binary")
            .arg(protocol::folder(WORK_FOLDER).join(shim::NAME));
        helmfile
            .args((!self.order.environment.is_empty()).then(|| format!("--environment={}", self.order.environment)));
        helmfile
    }

    pub async fn helm(&self, arguments: &[&str], reason: Reason) -> Result<String, Failure> {
        self.run(self.command("helm").args(arguments), reason).await
    }

    pub fn failure(&self, reason: Reason, printed: &str) -> Failure {
        cause::of_failure(&self.order, reason, printed, self.artifact_has_secrets.get())
    }

    /// Gives standard output. Both streams also go to the pod's log, masked.
    async fn run(&self, command: &mut Command, reason: Reason) -> Result<String, Failure> {
        let broken = |error| reason.because(format!("A program of the run's image cannot be started: {error}"));
        let mut child =
            command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().map_err(broken)?;
        self.running.set(child.id().and_then(|id| Pid::from_raw(id as i32)));
        let (stdout, stderr) = (self.relay(child.stdout.take()), self.relay(child.stderr.take()));
        let (stdout, stderr, status) = tokio::join!(stdout, stderr, child.wait());
        self.running.set(None);
        match status.map_err(broken)?.code() {
            Some(0) => Ok(stdout),
            Some(3) => Err(cause::no_releases()),
            Some(_) => Err(self.failure(reason, &stderr)),
            None => {
                Err(Reason::Interrupted
                    .because("A signal ended the run; if it is out of memory, raise the runner's limit"))
            }
        }
    }

    async fn relay(&self, stream: Option<impl AsyncRead + Unpin>) -> String {
        let (Some(stream), mut kept, mut line) = (stream, String::new(), Vec::new()) else { return String::new() };
        let mut reader = BufReader::new(stream);
        while (&mut reader).take(KEPT_BYTES as u64).read_until(b'\n', &mut line).await.is_ok_and(|count| count > 0) {
            let text = String::from_utf8_lossy(&line);
            eprint!("{}", self.secrets.borrow().mask(&text));
            kept += &text;
            if kept.len() > 2 * KEPT_BYTES {
                kept.drain(..kept.floor_char_boundary(kept.len() - KEPT_BYTES));
            }
            line.clear();
        }
        kept
    }

    /// Ends whatever a time-out or a signal has cut off, hooks included.
    pub async fn stop(&self) {
        let Some(group) = self.running.take() else { return };
        let _ = kill_process_group(group, Signal::TERM);
        let deadline = tokio::time::Instant::now() + GRACE;
        while test_kill_process_group(group).is_ok() && tokio::time::Instant::now() < deadline {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        let _ = kill_process_group(group, Signal::KILL);
    }

    /// helmfile decrypts `ref+sops://` by itself, so every encrypted file is read beforehand.
    pub async fn collect_secrets(&self, root: &Path) {
        if self.order.key_secret.is_none() {
            return self.artifact_has_secrets.set(secrets::may_be_in(root));
        }
        for file in secrets::encrypted_files(root) {
            let mut sops = self.command("sops");
            if let Ok(output) = sops
                .args(["decrypt", "--output-type=json"])
                .args(plugins::sops_type(&file).map(|kind| format!("--input-type={kind}")))
                .arg(file)
                .kill_on_drop(true)
                .output()
                .await
            {
                self.secrets.borrow_mut().add(&serde_json::from_slice(&output.stdout).unwrap_or_default());
            }
        }
    }
}
