//! The runner's calls to the controller. They outlast a restart of it.

use std::fs::File;
use std::time::Duration;

use flux_operator_manifest::text::truncate;
use reqwest::{Method, Response};

use crate::artifact;
use crate::protocol::{self, Failure, Order, Reason, Report, TOKEN_FILE, TOKEN_FOLDER};

const PAUSE: Duration = Duration::from_secs(1);
/// The run's own time-out may well end the tries sooner.
const TRIES: u32 = 180;

pub async fn artifact(order: &Order) -> Result<File, Failure> {
    let response = call(order, Method::GET, String::new()).await?;
    artifact::save(response, &order.digest).await.map_err(|error| Reason::ArtifactFailed.because(format!("{error:#}")))
}

pub async fn report(order: &Order, report: &Report) -> Result<(), Failure> {
    call(order, Method::POST, serde_json::json!(report).to_string()).await.map(drop)
}

async fn call(order: &Order, method: Method, body: String) -> Result<Response, Failure> {
    let failed = |message: &str| Reason::ArtifactFailed.because(message);
    let client = artifact::builder().build().map_err(|error| failed(&error.to_string()))?;
    for _ in 0..TRIES {
        // The token is read for each try, because the kubelet renews it.
        let token = std::fs::read_to_string(protocol::folder(TOKEN_FOLDER).join(TOKEN_FILE))
            .map_err(|error| failed(&format!("The run has no token in {TOKEN_FOLDER}: {error}")))?;
        match client.request(method.clone(), &order.url).bearer_auth(token).body(body.clone()).send().await {
            Ok(response) if response.status().is_success() => return Ok(response),
            Ok(response) if response.status().is_client_error() => {
                return Err(failed(&truncate(&response.text().await.unwrap_or_default(), 1000)));
            }
            Ok(response) => eprintln!("waiting for the controller: {}", response.text().await.unwrap_or_default()),
            Err(error) => eprintln!("waiting for the controller: {error}"),
        }
        tokio::time::sleep(PAUSE).await;
    }
    Err(failed("The run cannot reach the controller; allow its pod egress to the controller's port 9090"))
}
