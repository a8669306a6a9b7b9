//! The connections to the API server.
//!
//! kube's own transport speaks only HTTP/1.1, on which a watch cannot tell a quiet cluster from a dead connection. Here
//! watches use HTTP/2 and its pings, as client-go does. Other requests stay on HTTP/1.1, where each has a deadline and a
//! dead connection costs only one of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use http::header::AUTHORIZATION;
use http::{Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper_rustls::{FixedServerNameResolver, HttpsConnector, HttpsConnectorBuilder, MaybeHttpsStream};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::{SocksV5, Tunnel};
use hyper_util::client::proxy::matcher::Matcher;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use jiff::Timestamp;
use kube::Config;
use kube::client::Body;
use tokio::net::TcpStream;
use tokio::sync::Mutex;
use tower::util::BoxCloneSyncService;
use tower::{BoxError, ServiceExt};

use crate::Error;
use crate::credentials::Credentials;

/// Together these are how long a silent connection goes unnoticed. An idle HTTP/1.1 connection is closed as early.
const PING_EVERY: Duration = Duration::from_secs(20);
const PING_TIMEOUT: Duration = Duration::from_secs(15);
/// An API server may allow only 100 streams on a connection.
const WATCH_CONNECTIONS: usize = 4;
/// A watch that is not being read holds up only itself, because the connection has room for all its streams.
const STREAM_WINDOW: u32 = 256 << 10;
const CONNECTION_WINDOW: u32 = 1 << 30;

/// Gives a connection to the server, directly or through a proxy.
type Route = BoxCloneSyncService<Uri, MaybeHttpsStream<TokioIo<TcpStream>>, BoxError>;
type Pool = Client<HttpsConnector<Route>, Body>;

pub(crate) struct Transport {
    config: Config,
    current: Mutex<(Credentials, Arc<Pools>)>,
    watches: AtomicUsize,
}

struct Pools {
    for_calls: Pool,
    for_watches: [Pool; WATCH_CONNECTIONS],
    /// Set when a request has got no answer. The other connections may be as dead, so the next request starts anew.
    is_suspect: AtomicBool,
}

/// Marks the pools as suspect, unless the request gets an answer before it is given up.
struct Unanswered<'a>(Option<&'a Pools>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        self.0.iter().for_each(|pools| pools.is_suspect.store(true, Relaxed));
    }
}

impl Transport {
    /// Signs in now, so that a plugin's prompt is under no request's deadline.
    pub async fn open(config: Config) -> Result<Self, Error> {
        let credentials = sign_in(&config).await?;
        let pools = Pools::new(&config, &credentials)?;
        Ok(Self { config, current: Mutex::new((credentials, pools.into())), watches: AtomicUsize::new(0) })
    }

    pub async fn send(self: Arc<Self>, mut request: Request<Body>) -> Result<Response<Incoming>, BoxError> {
        let (credentials, pools) = self.renew().await?;
        request.headers_mut().extend(credentials.authorization.clone().map(|value| (AUTHORIZATION, value)));
        let is_watch = request.uri().query().is_some_and(|query| query.split('&').any(|pair| pair == "watch=true"));
        let pool = match is_watch {
            true => &pools.for_watches[self.watches.fetch_add(1, Relaxed) % WATCH_CONNECTIONS],
            false => &pools.for_calls,
        };
        let mut unanswered = Unanswered(Some(&pools));
        let response = pool.request(request).await?;
        unanswered.0 = None;
        if response.status() == StatusCode::UNAUTHORIZED {
            let (current, _) = &mut *self.current.lock().await;
            if current.authorization == credentials.authorization {
                current.expires = Some(Timestamp::MIN);
            }
        }
        Ok(response)
    }

    async fn renew(&self) -> Result<(Credentials, Arc<Pools>), Error> {
        let (credentials, pools) = &mut *self.current.lock().await;
        if credentials.expires.is_some_and(|expires| expires <= Timestamp::now()) {
            let renewed = sign_in(&self.config).await?;
            pools.is_suspect.fetch_or(renewed.identity != credentials.identity, Relaxed);
            *credentials = renewed;
        }
        if pools.is_suspect.load(Relaxed) {
            *pools = Pools::new(&self.config, credentials)?.into();
        }
        Ok((credentials.clone(), pools.clone()))
    }
}

async fn sign_in(config: &Config) -> Result<Credentials, Error> {
    let user = config.auth_info.clone();
    match user.exec {
        Some(_) => {
            tokio::task::spawn_blocking(move || Credentials::of(&user)).await.map_err(unusable("the exec plugin"))?
        }
        None => Credentials::of(&user),
    }
}

fn unusable<E: std::fmt::Display>(what: &str) -> impl FnOnce(E) -> Error {
    move |error| Error::Config(format!("{what}: {error}"))
}

impl Pools {
    /// The authority's file is read again each time, so a new one counts after the first handshake that fails.
    fn new(config: &Config, credentials: &Credentials) -> Result<Self, Error> {
        let mut tls = flux_operator_tls::Settings::default();
        tls.trusted = match &config.root_cert_file {
            Some(path) => {
                flux_operator_tls::certificates(&std::fs::read(path).map_err(unusable("the certificate authority"))?)
                    .map_err(unusable("the certificate authority"))?
            }
            None => config.root_cert.iter().flatten().map(|der| der.clone().into()).collect(),
        };
        (tls.trusts_system, tls.skips_verification) = (tls.trusted.is_empty(), config.accept_invalid_certs);
        if let Some((certificate, key)) = &credentials.identity {
            tls.identify(certificate, key).map_err(unusable("the client certificate"))?;
        }
        let tls = tls.config().map_err(unusable("TLS"))?;
        let name = config.tls_server_name.clone().filter(|name| !name.is_empty()).map(TryInto::try_into);
        let name: Option<rustls::pki_types::ServerName<'_>> = name.transpose().map_err(unusable("tls-server-name"))?;
        let secured = || {
            let builder = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http();
            match &name {
                Some(name) => builder.with_server_name_resolver(FixedServerNameResolver::new(name.clone())),
                None => builder,
            }
        };
        let route = route(config, &tls)?;
        let mut builder = Client::builder(TokioExecutor::new());
        builder.timer(TokioTimer::new()).pool_timer(TokioTimer::new()).pool_idle_timeout(PING_EVERY);
        let for_calls = builder.build(secured().enable_http1().wrap_connector(route.clone()));
        builder
            .http2_keep_alive_interval(PING_EVERY)
            .http2_keep_alive_timeout(PING_TIMEOUT)
            .http2_keep_alive_while_idle(true);
        builder.http2_initial_stream_window_size(STREAM_WINDOW).http2_initial_connection_window_size(CONNECTION_WINDOW);
        // A connection that carries only long watches counts as idle, and must stay in its pool for the next one.
        builder.pool_idle_timeout(None);
        let for_watches =
            std::array::from_fn(|_| builder.build(secured().enable_all_versions().wrap_connector(route.clone())));
        Ok(Self { for_calls, for_watches, is_suspect: AtomicBool::new(false) })
    }
}

fn route(config: &Config, tls: &rustls::ClientConfig) -> Result<Route, Error> {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    // These find a dead peer on HTTP/1.1 too, unless something on the way answers for it.
    tcp.set_keepalive(Some(PING_EVERY));
    tcp.set_keepalive_interval(Some(PING_TIMEOUT / 3));
    tcp.set_keepalive_retries(Some(3));
    let Some(url) = &config.proxy_url else {
        return Ok(Route::new(tcp.map_response(MaybeHttpsStream::Http).map_err(Into::into)));
    };
    let proxy = Matcher::builder().all(url.to_string()).build().intercept(&config.cluster_url);
    match proxy.as_ref().map(|proxy| (proxy, proxy.uri().scheme_str().unwrap_or_default())) {
        Some((proxy, "socks5" | "socks5h")) => {
            let mut socks = SocksV5::new(proxy.uri().clone(), tcp);
            if let Some((user, password)) = proxy.raw_auth() {
                socks = socks.with_auth(user.into(), password.into());
            }
            Ok(Route::new(socks.map_response(MaybeHttpsStream::Http).map_err(Into::into)))
        }
        Some((proxy, "http" | "https")) => {
            let hop = HttpsConnectorBuilder::new().with_tls_config(tls.clone()).https_or_http().enable_http1();
            let mut tunnel = Tunnel::new(proxy.uri().clone(), hop.wrap_connector(tcp));
            if let Some(authorization) = proxy.basic_auth() {
                tunnel = tunnel.with_auth(authorization.clone());
            }
            Ok(Route::new(tunnel.map_err(Into::into)))
        }
        _ => Err(Error::Config("the proxy's scheme must be http, https or socks5".into())),
    }
}
