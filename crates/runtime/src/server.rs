//! The HTTP server, and the routes that every controller has: metrics and probes.
//!
//! Connections are accepted here and not by `axum::serve`, which limits neither their number nor
//! the time that a client takes to send its headers.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::task::AbortHandle;

use axum::Router;
use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::any;
use futures::FutureExt;
use hyper::body::Incoming;
use hyper::server::conn::http1::Builder;
use hyper::service::HttpService;
use hyper_util::rt::{TokioIo, TokioTimer};
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tower::ServiceExt;

use crate::panics::isolate;
use crate::{Error, Probe};

pub(crate) const MAX_CONNECTIONS: usize = 128;
/// It has room for the cookies of a login with many groups.
const MAX_HEADERS: usize = 64 << 10;
const HEADER_TIMEOUT: Duration = Duration::from_secs(5);

/// A bound address that does not answer yet.
pub struct Listener(TcpListener);

/// Listens on the address that `flag` gave. The address `0` turns the listener off, and gives `None`.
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
    /// Answers in the background, one request for each connection. A connection ends at `timeout`,
    /// so a router with long-lived streams gives none.
    pub fn serve_router(self, router: Router, timeout: Option<Duration>) {
        self.serve_up_to(router, timeout, MAX_CONNECTIONS);
    }

    /// As [`Self::serve_router`], with another limit on the connections that are open at once.
    pub fn serve_up_to(self, router: Router, timeout: Option<Duration>, connections: usize) {
        let service = hyper::service::service_fn(move |request| {
            let answer = isolate(router.clone().oneshot(request));
            async {
                answer.await.unwrap_or_else(|| Ok::<_, Infallible>(StatusCode::INTERNAL_SERVER_ERROR.into_response()))
            }
        });
        self.accept(timeout, connections, service);
    }

    pub(crate) fn accept<S>(self, timeout: Option<Duration>, connections: usize, service: S)
    where
        S: HttpService<Incoming, ResBody = Body, Error = Infallible, Future: Send> + Clone + Send + 'static,
    {
        let mut builder = Builder::new();
        builder
            .max_buf_size(MAX_HEADERS)
            .keep_alive(false)
            .timer(TokioTimer::new())
            .header_read_timeout(HEADER_TIMEOUT);
        let slots = Arc::new(Semaphore::new(connections));
        tokio::spawn(async move {
            // The connections that may not have sent a request yet, oldest first.
            let mut silent = VecDeque::<(AbortHandle, Arc<AtomicBool>)>::new();
            loop {
                let Ok((stream, _)) = self.0.accept().await else {
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                // The connections that were accepted before this one get the chance to read their requests.
                tokio::task::yield_now().await;
                silent.retain(|(task, has_asked)| !task.is_finished() && !has_asked.load(Relaxed));
                // A client that holds connections open and says nothing gives way to any other.
                silent.pop_front_if(|_| slots.available_permits() == 0).iter().for_each(|(task, _)| task.abort());
                let Ok(slot) = slots.clone().acquire_owned().await else { return };
                let (service, has_asked) = (service.clone(), Arc::new(AtomicBool::new(false)));
                let flag = has_asked.clone();
                let noting = hyper::service::service_fn(move |request| {
                    flag.store(true, Relaxed);
                    service.clone().call(request)
                });
                let connection = builder.serve_connection(TokioIo::new(stream), noting);
                // A client that hangs up or stalls is no fault of ours, so the result is not logged.
                let served = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), connection);
                silent.push_back((tokio::spawn(served.map(|_| drop(slot))).abort_handle(), has_asked));
            }
        });
    }
}

/// A standby replica is ready too, or a rolling update would never replace the leader.
pub(crate) fn probes(probe: Probe) -> Router {
    let ready =
        async move || probe.problem().map_or(Ok("ok"), |problem| Err((StatusCode::SERVICE_UNAVAILABLE, problem)));
    Router::new().route("/healthz", any("ok")).route("/readyz", any(ready))
}

pub(crate) fn metrics(registry: Registry) -> Router {
    let registry = Arc::new(registry);
    let page = async move || {
        let mut page = String::new();
        prometheus_client::encoding::text::encode(&mut page, &registry)
            .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
        Ok::<_, StatusCode>(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page))
    };
    Router::new().route("/metrics", any(page))
}
