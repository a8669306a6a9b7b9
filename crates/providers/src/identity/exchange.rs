//! The connection to a cloud's token services.

use bytes::Bytes;
use flux_operator_distribution::http::Client;
use flux_operator_distribution::oci::Access;
use flux_operator_manifest::text::truncate;
use jiff::Timestamp;
use reqsign_core::{Context, FileRead, HttpSend, OsEnv};
use reqwest::{Method, RequestBuilder, Url};

use super::crypto::Crypto;
use crate::credentials::Identity;
use crate::query::Service;
use crate::reader::Reply;
use crate::tokens::Token;
use crate::{Error, Tokens};

const MAX_REPLY: usize = 1 << 20;
/// Off a cloud nothing answers at the address of its metadata service.
const METADATA_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(10);

/// Turns one identity into tokens.
pub(crate) struct Exchange<'a> {
    pub(super) identity: &'a Identity,
    tokens: &'a Tokens,
    transport: Transport,
}

#[derive(Clone, Debug)]
struct Transport {
    /// It takes the user's proxy, trust and guard.
    client: Client,
    /// Metadata services are link-local and speak plain HTTP. Their addresses come from the operator's environment,
    /// never from a spec.
    metadata: Client,
}

impl<'a> Exchange<'a> {
    pub fn new(identity: &'a Identity, tokens: &'a Tokens, access: &Access) -> Result<Self, Error> {
        Ok(Self { identity, tokens, transport: Transport { client: access.client()?, metadata: Client::direct()? } })
    }

    pub(super) async fn cached(
        &self,
        target: &str,
        exchange: impl Future<Output = Result<Token, Error>>,
    ) -> Result<Token, Error> {
        let token = self.tokens.get(&self.identity.key(), target, exchange).await;
        token.map_err(|error| error.within(format!("cannot sign in to {target}")))
    }

    pub(super) fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Error> {
        self.transport.request(method, url)
    }

    pub(super) async fn send(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let reply = self.transport.send(request).await?;
        if reply.status < 300 {
            return Ok(reply);
        }
        // A code such as `invalid_client` says what is wrong, and cannot hold a token as a description can.
        let body: serde_json::Value = reply.json().unwrap_or_default();
        let codes =
            [&body["error"], &body["__type"], &body["error_codes"][0]].map(|code| code.to_string().replace('"', ""));
        let is_code = |code: &&String| *code != "null" && code.len() < 60 && !code.contains(' ');
        let codes = String::from_iter(codes.iter().filter(is_code).map(|code| format!(" {code}")));
        reply
            .accept(Service::External)
            .map_err(|error| Error::Failed(error.to_string().split(';').take(1).chain([&*codes]).collect()))
    }

    pub(super) fn context(&self) -> Context {
        Context::new().with_http_send(self.transport.clone()).with_file_read(Files).with_env(OsEnv).with_crypto(Crypto)
    }
}

/// What one of reqsign's providers has found.
pub(super) fn found<T>(result: reqsign_core::Result<Option<T>>) -> Result<T, Error> {
    let describe = |error: reqsign_core::Error| {
        let cause = std::error::Error::source(&error).filter(|cause| cause.is::<reqsign_core::Error>());
        let whole = format!("{error}{}", cause.map_or(String::new(), |cause| format!(": {cause}")));
        // The message may quote the cloud's reply, where a long word could be a token.
        let words = whole.split_whitespace().map(|word| if word.len() > 120 { "***" } else { word });
        Error::Failed(truncate(&Vec::from_iter(words).join(" "), 300))
    };
    let none = || Error::failed("the operator's pod has no identity that this cloud accepts");
    result.map_err(describe)?.ok_or_else(none)
}

pub(super) fn time_of(time: Option<reqsign_core::time::Timestamp>) -> Option<Timestamp> {
    Timestamp::from_second(time?.as_second()).ok()
}

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

impl Transport {
    fn request(&self, method: Method, url: &str) -> Result<RequestBuilder, Error> {
        let url = Url::parse(url).map_err(|_| Error::failed("the address of the token service is not a URL"))?;
        Ok(match url.scheme() {
            "http" => self.metadata.request(method, url).timeout(METADATA_TIMEOUT),
            _ => self.client.request(method, url),
        })
    }

    async fn send(&self, request: RequestBuilder) -> Result<Reply, Error> {
        let url = request.try_clone().and_then(|request| request.build().ok()).map(|request| request.url().clone());
        let is_plain = url.is_some_and(|url| url.scheme() == "http");
        Reply::read(if is_plain { &self.metadata } else { &self.client }, request, MAX_REPLY).await
    }
}

impl HttpSend for Transport {
    async fn http_send(&self, request: http::Request<Bytes>) -> reqsign_core::Result<http::Response<Bytes>> {
        let (parts, body) = request.into_parts();
        let send = async {
            self.send(self.request(parts.method, &parts.uri.to_string())?.headers(parts.headers).body(body)).await
        };
        let reply = send.await.map_err(|error| reqsign_core::Error::unexpected(error.to_string()))?;
        let mut response = http::Response::new(reply.body.into());
        *response.status_mut() = reply.status.try_into().unwrap_or(http::StatusCode::BAD_GATEWAY);
        *response.headers_mut() = reply.headers;
        Ok(response)
    }
}

#[derive(Debug)]
struct Files;

impl FileRead for Files {
    async fn file_read(&self, path: &str) -> reqsign_core::Result<Vec<u8>> {
        Ok(tokio::fs::read(path).await?)
    }
}
