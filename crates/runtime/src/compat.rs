//! The released way of serving HTTP without a router.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use http_body_util::combinators::BoxBody;
use hyper::body::{Bytes, Incoming};
use hyper::{Request, Response};

use crate::Listener;

/// The body of an answer of [`Listener::serve`].
pub type Body = BoxBody<Bytes, Infallible>;

impl Listener {
    /// Answers in the background: one request for each connection, which ends at `timeout`.
    #[deprecated = "use serve_router"]
    pub fn serve<Answer>(self, timeout: Duration, handle: impl Fn(Request<Incoming>) -> Answer + Send + Sync + 'static)
    where
        Answer: Future<Output = Response<Body>> + Send + 'static,
    {
        let handle = Arc::new(handle);
        let service = hyper::service::service_fn(move |request| {
            handle(request).map(|answer| Ok::<_, Infallible>(answer.map(axum::body::Body::new)))
        });
        self.accept(Some(timeout), crate::server::MAX_CONNECTIONS, service);
    }
}
