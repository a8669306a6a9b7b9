//! A real Gitea, with one user, `team`.

use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use reqwest::Method;

use crate::process::{Process, command, free_address, output, run};
use crate::{Value, http, json, text, until};

pub const USER: &str = "team";
const NOBODY: u32 = 65534;

pub struct Gitea {
    pub origin: String,
    pub token: String,
    process: Option<Process>,
    home: tempfile::TempDir,
}

fn is_root() -> bool {
    std::fs::metadata("/proc/self").unwrap().uid() == 0
}

impl Gitea {
    pub fn start() -> Self {
        let home = tempfile::Builder::new().prefix("gitea-").tempdir().unwrap();
        let mut gitea =
            Self { origin: format!("http://{}", free_address()), token: String::new(), process: None, home };
        gitea.configure(50);
        // The checkout may be in a folder that only its owner can enter.
        let paths = std::env::var_os("PATH").unwrap();
        let program = std::env::split_paths(&paths).map(|folder| folder.join("gitea")).find(|path| path.is_file());
        let (program, own) =
            (program.expect("gitea is not on PATH; hack/test installs it"), gitea.home.path().join("gitea"));
        if std::fs::hard_link(&program, &own).is_err() {
            // A copy made by this process would be open for writing in the children that other tests start meanwhile.
            run(Command::new("cp").arg(program).arg(own));
        }
        if is_root() {
            for path in [gitea.home.path(), &gitea.home.path().join("app.ini")] {
                chown(path, Some(NOBODY), Some(NOBODY)).unwrap();
            }
        }
        run(gitea.command().arg("migrate"));
        let user = format!(
            "admin user create --username {USER} --email team@git.test --random-password --must-change-password=false"
        );
        let said = run(gitea.command().args(user.split(' ')).args(["--access-token", "--access-token-scopes", "all"]));
        gitea.token = said.split_whitespace().find(|word| word.len() == 40).expect(&said).into();
        gitea.resume(50);
        gitea
    }

    fn configure(&self, page_size: usize) {
        let (home, origin, port) = (self.home.path().display(), &self.origin, self.origin.rsplit(':').next().unwrap());
        let settings = format!(
            "WORK_PATH = {home}\n\
             [server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nROOT_URL = {origin}/\nOFFLINE_MODE = true\nDISABLE_SSH = true\n\
             [database]\nDB_TYPE = sqlite3\nPATH = {home}/gitea.db\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\n\
             [api]\nMAX_RESPONSE_ITEMS = {page_size}\n\
             [queue]\nTYPE = channel\n\
             [indexer]\nISSUE_INDEXER_TYPE = db\n\
             [actions]\nENABLED = false\n\
             [cron.update_checker]\nENABLED = false\n\
             [log]\nLEVEL = Warn\n"
        );
        std::fs::write(self.home.path().join("app.ini"), settings).unwrap();
    }

    /// Gitea refuses to run as root.
    fn command(&self) -> Command {
        let home = self.home.path();
        let mut gitea = command(home.join("gitea"), home);
        gitea.current_dir(home).env("USER", "git").arg("--config").arg(home.join("app.ini"));
        if is_root() {
            gitea.uid(NOBODY).gid(NOBODY);
        }
        gitea
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts it on the same port. It cuts each page of a list to `page_size`, which is 50 by default.
    pub fn resume(&mut self, page_size: usize) {
        self.configure(page_size);
        let log = self.home.path().join("gitea.log");
        let mut process = Process::start(self.command().arg("web"), &log);
        until("Gitea", || {
            assert!(process.exited().is_none(), "{}", std::fs::read_to_string(&log).unwrap());
            http::get(&format!("{}/api/v1/version", self.origin)).is_some()
        });
        self.process = Some(process);
    }

    /// Calls the API, with a path under `/api/v1/`.
    #[track_caller]
    pub fn call(&self, method: Method, path: &str, body: &Value) -> Value {
        let request = http::client().request(method, format!("{}/api/v1/{path}", self.origin)).bearer_auth(&self.token);
        let response = request.header("content-type", "application/json").body(body.to_string()).send().unwrap();
        let (status, body) = (response.status(), response.text().unwrap());
        assert!(status.is_success(), "{path}: {status} {body}");
        serde_json::from_str(&body).unwrap_or_default()
    }

    /// Makes an empty private repository, with the label `preview`.
    pub fn create(&self, name: &str) -> Checkout {
        self.call(Method::POST, "user/repos", &json!({"name": name, "private": true, "default_branch": "main"}));
        // This hook starts Gitea's program once for each ref of a push, only to guard `refs/pull/`.
        std::fs::remove_file(self.home.path().join(format!("data/gitea-repositories/{USER}/{name}.git/hooks/update")))
            .unwrap();
        let api = format!("repos/{USER}/{name}");
        let label = self.call(Method::POST, &format!("{api}/labels"), &json!({"name": "preview", "color": "#00aa00"}));
        let checkout = Checkout { folder: tempfile::tempdir().unwrap(), api, label: label["id"].clone() };
        let remote = self.origin.replace("://", &format!("://{USER}:{}@", self.token));
        checkout.git("init --initial-branch=main", "");
        checkout.git(&format!("remote add origin {remote}/{USER}/{name}.git"), "");
        checkout
    }

    /// Opens a pull request from a branch that has been pushed, and returns its number.
    pub fn open_pull(&self, checkout: &Checkout, branch: &str, title: &str, is_labelled: bool) -> String {
        let labels = Vec::from_iter(is_labelled.then_some(&checkout.label));
        let pull = json!({"base": "main", "head": branch, "title": title, "labels": labels});
        self.call(Method::POST, &format!("{}/pulls", checkout.api), &pull)["number"].to_string()
    }

    pub fn close_pull(&self, checkout: &Checkout, number: &str) {
        let pull = self.call(Method::PATCH, &format!("{}/pulls/{number}", checkout.api), &json!({"state": "closed"}));
        assert_eq!(text(&pull["state"]), "closed");
    }

    /// Waits until Gitea's count of a list is `count`. It takes a push in after it has answered.
    pub fn await_count(&self, checkout: &Checkout, list: &str, count: usize) {
        let url = format!("{}/api/v1/{}/{list}?limit=1", self.origin, checkout.api);
        until(&format!("Gitea to have {count} {list}"), || {
            let response = http::client().get(&url).bearer_auth(&self.token).send().unwrap();
            response.headers().get("x-total-count").is_some_and(|total| *total == count.to_string())
        });
    }
}

/// A working copy of a repository in Gitea.
pub struct Checkout {
    folder: tempfile::TempDir,
    api: String,
    label: Value,
}

impl Checkout {
    /// The arguments are split at spaces.
    #[track_caller]
    pub fn git(&self, arguments: &str, input: &str) -> String {
        let folder = self.folder.path();
        let mut git = command("git", folder);
        git.current_dir(folder)
            .args(["-c", "user.name=Test", "-c", "user.email=team@git.test"])
            .args(arguments.split(' '));
        output(&mut git, input).unwrap().trim().into()
    }

    /// Adds a commit, points the branch to it, and returns its hash.
    pub fn commit(&self, branch: &str) -> String {
        std::fs::write(self.folder.path().join("file"), fastrand::u64(..).to_string()).unwrap();
        for step in [&format!("checkout -B {branch}"), "add file", "commit -m change"] {
            self.git(step, "");
        }
        self.git("rev-parse HEAD", "")
    }

    /// Makes the refs on the server the same as those here.
    pub fn push(&self) {
        self.git("push --force --prune origin refs/heads/*:refs/heads/* refs/tags/*:refs/tags/*", "");
    }
}
