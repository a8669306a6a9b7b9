//! Starting the server.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use flux_operator_cluster::Cluster;
use flux_operator_runtime::{Error, bind};

use crate::app::App;
use crate::{Options, gate, stream};

const MAX_CONNECTIONS: usize = 512;

/// Serves at `address` until the process ends. `connect` must open a connection of its own to the API server.
///
/// The server has its own thread, so that no page can delay the Lease or a repair.
pub async fn start<Connect: Future<Output = Result<Cluster, flux_operator_cluster::Error>>>(
    address: String,
    options: Options,
    connect: impl FnOnce() -> Connect + Send + 'static,
) -> Result<(), Error> {
    let (sender, started) = tokio::sync::oneshot::channel();
    let listen = async move || {
        let Some(listener) = bind("--web-server-port", &address).await? else { return Ok(()) };
        let app = Arc::new(App::new(options, connect().await?));
        let router = Router::new().fallback(move |request| gate::answer(app.clone(), request));
        // A reader that is too slow to take its answer is dropped once even a stream would have ended.
        listener.serve_up_to(router, Some(stream::LIFETIME + Duration::from_secs(5)), MAX_CONNECTIONS);
        Ok::<_, Error>(())
    };
    let serve = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        runtime.block_on(async {
            let result = listen().await;
            let is_serving = result.is_ok();
            if sender.send(result).is_ok() && is_serving {
                std::future::pending::<()>().await;
            }
        });
        Ok::<_, std::io::Error>(())
    };
    std::thread::Builder::new().name("web".into()).spawn(serve)?;
    started.await.map_err(std::io::Error::other)?
}
