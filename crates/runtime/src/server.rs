//! The HTTP listeners for metrics and probes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Response, StatusCode};
use hyper_util::rt::TokioIo;
use prometheus_client::registry::Registry;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;

use crate::Error;

const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(30);

/// The content type and body for a path.
type Routes = Arc<dyn Fn(&str) -> Option<(&'static str, String)> + Send + Sync>;

/// A standby replica is ready too; otherwise a rolling update would never replace the leader.
pub(crate) async fn serve_probes(address: &str) -> Result<(), Error> {
    listen(
        "--health-addr",
        address,
        Arc::new(|path| matches!(path, "/healthz" | "/readyz").then(|| ("text/plain", "ok".into()))),
    )
    .await
}

pub(crate) async fn serve_metrics(address: &str, registry: Registry) -> Result<(), Error> {
    let routes = move |path: &str| {
        let mut page = String::new();
        (path == "/metrics").then(|| prometheus_client::encoding::text::encode(&mut page, &registry).ok())??;
        Some(("application/openmetrics-text; version=1.0.0; charset=utf-8", page))
    };
    listen("--metrics-addr", address, Arc::new(routes)).await
}

async fn listen(flag: &'static str, address: &str, routes: Routes) -> Result<(), Error> {
    let bound = match address.strip_prefix(':') {
        _ if matches!(address, "" | "0") => return Ok(()),
        // As in Go, no host means every address of either family.
        Some(port) => match TcpListener::bind(format!("[::]:{port}")).await {
            Ok(listener) => Ok(listener),
            Err(_) => TcpListener::bind(format!("0.0.0.0:{port}")).await,
        },
        None => TcpListener::bind(address).await,
    };
    let listener = bound.map_err(|cause| Error::Listen { flag, address: address.into(), cause })?;
    tracing::info!(flag, address = listener.local_addr().ok().map(|address| address.to_string()), "listening");
    tokio::spawn(accept(listener, routes));
    Ok(())
}

async fn accept(listener: TcpListener, routes: Routes) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(slot) = slots.clone().acquire_owned().await {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let routes = routes.clone();
        let service = hyper::service::service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(respond(routes(request.uri().path()))))
        });
        tokio::spawn(async move {
            let connection = hyper::server::conn::http1::Builder::new()
                .keep_alive(false)
                .serve_connection(TokioIo::new(stream), service);
            // A client that hangs up or stalls is no fault of ours.
            let _ = tokio::time::timeout(CONNECTION_TIMEOUT, connection).await;
            drop(slot);
        });
    }
}

fn respond(page: Option<(&'static str, String)>) -> Response<Full<Bytes>> {
    let status = if page.is_some() { StatusCode::OK } else { StatusCode::NOT_FOUND };
    let (content_type, body) = page.unwrap_or(("text/plain", "not found".into()));
    let mut response = Response::new(Full::from(body));
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}
