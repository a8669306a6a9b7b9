//! HTTP listeners, and the two that every controller has: metrics and probes.

use std::convert::Infallible;
use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::Error;

const MAX_CONNECTIONS: usize = 128;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);

pub type Body = BoxBody<Bytes, Infallible>;

pub struct Listener(TcpListener);

/// `None` for the address `0`, which turns a listener off.
pub async fn bind(flag: &'static str, address: &str) -> Result<Option<Listener>, Error> {
    let bound = match address.strip_prefix(':') {
        _ if matches!(address, "" | "0") => return Ok(None),
        // As in Go, no host means every address of either family.
        Some(port) => match TcpListener::bind(format!("[::]:{port}")).await {
            Ok(listener) => Ok(listener),
            Err(_) => TcpListener::bind(format!("0.0.0.0:{port}")).await,
        },
        None => TcpListener::bind(address).await,
    };
    let listener = bound.map_err(|cause| Error::Listen { flag, address: address.into(), cause })?;
    tracing::info!(flag, address = listener.local_addr().ok().map(|address| address.to_string()), "listening");
    Ok(Some(Listener(listener)))
}

impl Listener {
    /// Answers in the background: one request for each connection, which ends at `timeout`.
    pub fn serve<Answer>(self, timeout: Duration, handle: impl Fn(Request<Incoming>) -> Answer + Send + Sync + 'static)
    where
        Answer: Future<Output = Response<Body>> + Send + 'static,
    {
        let (slots, handle) = (Arc::new(Semaphore::new(MAX_CONNECTIONS)), Arc::new(handle));
        tokio::spawn(async move {
            while let Ok(slot) = slots.clone().acquire_owned().await {
                let Ok((stream, _)) = self.0.accept().await else {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                let handle = handle.clone();
                let service = hyper::service::service_fn(move |request| {
                    let answer = handle(request);
                    async { Ok::<_, Infallible>(answer.await) }
                });
                tokio::spawn(async move {
                    let mut builder = hyper::server::conn::http1::Builder::new();
                    builder.keep_alive(false).timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
                    // A client that hangs up or stalls is no fault of ours.
                    let _ =
                        tokio::time::timeout(timeout, builder.serve_connection(TokioIo::new(stream), service)).await;
                    drop(slot);
                });
            }
        });
    }
}

/// A standby replica is ready too; otherwise a rolling update would never replace the leader.
pub(crate) async fn serve_probes(address: &str) -> Result<(), Error> {
    let page = |path: &str| matches!(path, "/healthz" | "/readyz").then(|| ("text/plain", "ok".into()));
    serve_pages("--health-addr", address, page).await
}

pub(crate) async fn serve_metrics(address: &str, registry: Registry) -> Result<(), Error> {
    let page = move |path: &str| {
        let mut page = String::new();
        (path == "/metrics").then(|| prometheus_client::encoding::text::encode(&mut page, &registry).ok())??;
        Some(("application/openmetrics-text; version=1.0.0; charset=utf-8", page))
    };
    serve_pages("--metrics-addr", address, page).await
}

/// `page` gives the content type and the body for a path.
async fn serve_pages(
    flag: &'static str,
    address: &str,
    page: impl Fn(&str) -> Option<(&'static str, String)> + Send + Sync + 'static,
) -> Result<(), Error> {
    if let Some(listener) = bind(flag, address).await? {
        listener.serve(PAGE_TIMEOUT, move |request| ready(respond(page(request.uri().path()))));
    }
    Ok(())
}

fn respond(page: Option<(&'static str, String)>) -> Response<Body> {
    let status = if page.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let (content_type, body) = page.unwrap_or(("text/plain", "not found".into()));
    let mut response = Response::new(Full::from(body).boxed());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
