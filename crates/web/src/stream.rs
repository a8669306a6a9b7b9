//! Telling a page that it is out of date. A stream carries no data, so all that it could give away is when something
//! changes, and it is silent about what its viewer may not see.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use flux_operator_manifest::ObjectId;
use jiff::Timestamp;
use tokio::sync::broadcast::error::RecvError;
use tokio::time::{Instant, sleep, timeout_at};

use crate::app::Visit;
use crate::hub::Topic;
use crate::refusal::Refusal;

/// A stream then ends, and the browser opens a new one. So no answer about its rights grows old.
pub const LIFETIME: Duration = Duration::from_secs(40);
/// It keeps proxies from closing the stream and the watches from ending, and lets a page renew its times.
const HEARTBEAT: Duration = Duration::from_secs(10);
const GATHERING: Duration = Duration::from_millis(50);

pub fn open(visit: Visit, topics: Vec<Topic>) -> Result<Response, Refusal> {
    let busy =
        |_| Refusal::new(StatusCode::TOO_MANY_REQUESTS, "Too many viewers", "Close some tabs, or add a replica.");
    let permit = visit.app.streams.clone().try_acquire_owned().map_err(busy)?;
    let session = visit.viewer.login.as_ref().and_then(|login| login.ends);
    let left = session
        .map_or(LIFETIME, |ends| Duration::from_secs((ends - Timestamp::now().as_second()).max(0).unsigned_abs()));
    let (end, changes) = (Instant::now() + left.min(LIFETIME), visit.app.hub.changes.subscribe());
    topics.iter().for_each(|topic| visit.app.hub.follow(topic));
    let next = move |(visit, topics, mut changes, permit): (
        Visit,
        Vec<Topic>,
        tokio::sync::broadcast::Receiver<ObjectId>,
        _,
    )| async move {
        let deadline = end.min(Instant::now() + HEARTBEAT);
        while let Ok(change) = timeout_at(deadline, changes.recv()).await {
            match change {
                Ok(id) if !concerns(&visit, &id).await => {}
                Err(RecvError::Closed) => return None,
                _ => break,
            }
        }
        // Changes that come together are told once.
        sleep(GATHERING).await;
        let changes = changes.resubscribe();
        let has_same_rules = visit.app.config().await.is_ok_and(|config| Arc::ptr_eq(&config, &visit.config));
        topics.iter().for_each(|topic| visit.app.hub.follow(topic));
        (has_same_rules && Instant::now() < end)
            .then_some((Ok::<_, Infallible>("data: changed\n\n"), (visit, topics, changes, permit)))
    };
    let first = futures::stream::iter([Ok("retry: 250\ndata: open\n\n")]);
    let body = Body::from_stream(futures::StreamExt::chain(
        first,
        futures::stream::unfold((visit, topics, changes, permit), next),
    ));
    Ok(([("content-type", "text/event-stream"), ("x-accel-buffering", "no")], body).into_response())
}

async fn concerns(visit: &Visit, id: &ObjectId) -> bool {
    let is_controller = id.is_deployment() && visit.app.hub.store().graph.get(id).is_some();
    let Some(login) = &visit.viewer.login else {
        return is_controller
            || flux_operator_diagnosis::is_reconciled(id)
            || (id.kind.is_empty() && ["", "public"].contains(&&*id.name));
    };
    if is_controller || login.reads_everything().await.unwrap_or(false) {
        return true;
    }
    // With no kind it is about everyone, or about the diagnosis of the user with this key.
    let resource = visit.app.hub.store().resources.get(&(id.group.clone(), id.kind.clone())).cloned();
    match resource {
        Some(resource) => login.may_list(&resource, &id.namespace).await.unwrap_or(false),
        None => id.name.is_empty() || id.name == login.key,
    }
}
