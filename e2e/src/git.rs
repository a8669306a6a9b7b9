//! A real Git repository over HTTP: `git http-backend`, behind a stand-in web server.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;

use crate::http::Server;
use crate::process::{command, run};

/// Serves an empty `fleet.git` in `root`, which anyone may push to.
pub fn serve(root: &Path) -> Server {
    run(command("git", root).args(["init", "--bare", "--initial-branch=main"]).arg(root.join("fleet.git")));
    let root = root.to_owned();
    Server::start(move |request, mut reply| {
        let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
        let mut backend = command("git", &root);
        backend.arg("http-backend").env("GIT_PROJECT_ROOT", &root).envs([
            ("GIT_HTTP_EXPORT_ALL", "1"),
            ("REMOTE_USER", "anyone"),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
            ("REQUEST_METHOD", request.method.as_str()),
            ("CONTENT_TYPE", request.header("content-type")),
            ("HTTP_CONTENT_ENCODING", request.header("content-encoding")),
        ]);
        let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        backend.stdin.take().unwrap().write_all(&request.body)?;
        reply.0.write_all(b"HTTP/1.1 200 \r\nconnection: close\r\n")?;
        reply.0.write_all(&backend.wait_with_output()?.stdout)
    })
}
