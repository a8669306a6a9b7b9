//! What every request passes: the guards, the login, and on the way out the headers.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::{Query, Request};
use axum::http::header::{ACCEPT_ENCODING, CONTENT_ENCODING, CONTENT_TYPE, VARY};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use flux_operator_cluster::escape;

use crate::app::{App, Visit};
use crate::auth::cookies::Jar;
use crate::auth::login::SESSION;
use crate::config::Login;
use crate::guards;
use crate::pages::{assets, notice};
use crate::refusal::Refusal;
use crate::routes::{self, Parameters};
use crate::viewer::Viewer;

const TIMEOUT: Duration = Duration::from_secs(30);
/// A form is read before the login is known, so a stranger must not hold a connection with one.
const BODY_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_BODY: usize = 8 << 10;
const MAX_ADDRESS: usize = 16 << 10;

pub async fn answer(app: Arc<App>, request: Request) -> Response {
    let takes_gzip = request
        .headers()
        .get(ACCEPT_ENCODING)
        .and_then(|value| value.to_str().ok())
        .is_some_and(|value| value.contains("gzip"));
    let here = request.uri().path_and_query().map_or("/", |both| both.as_str()).to_owned();
    let mut visit = Visit { app, config: Arc::default(), viewer: Viewer::default(), here };
    let mut cookies = HeaderMap::new();
    let late = |_| Err(Refusal::unavailable("The answer took too long. Try again in a moment."));
    let result =
        tokio::time::timeout(TIMEOUT, Box::pin(admit(&mut visit, &mut cookies, request))).await.unwrap_or_else(late);
    let mut response = result.unwrap_or_else(|refusal| notice::refusal(&visit, &refusal));
    response.headers_mut().extend(cookies);
    guards::protect(response.headers_mut());
    if takes_gzip { compressed(response).await } else { response }
}

async fn admit(visit: &mut Visit, cookies: &mut HeaderMap, request: Request) -> Result<Response, Refusal> {
    let (request, body) = request.into_parts();
    // The page that says that there is no configuration needs its styles too.
    if let Some(asset) = assets::find(request.uri.path()).filter(|_| request.method == Method::GET) {
        return Ok(asset);
    }
    visit.config = visit.app.config().await?;
    let (app, config) = (visit.app.clone(), visit.config.clone());
    if !guards::is_own_host(&request.headers, &config, &app.options) {
        visit.config = Arc::default();
        return Err(Refusal::new(
            StatusCode::MISDIRECTED_REQUEST,
            "Unknown host",
            "Use the address in the configuration's baseURL.",
        ));
    }
    let is_post = match request.method {
        _ if visit.here.len() > MAX_ADDRESS => {
            return Err(Refusal::new(StatusCode::URI_TOO_LONG, "Too long", "Shorten the address."));
        }
        Method::GET | Method::HEAD => false,
        Method::POST if guards::is_same_origin(&request.headers, &config) => true,
        Method::POST => return Err(Refusal::forbidden("This request came from another site.")),
        _ => return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Not supported", "Use GET or POST.")),
    };
    // A proxy may or may not have taken the prefix off.
    let unprefixed = |path: &str| {
        path.strip_prefix(config.prefix())
            .filter(|rest| rest.is_empty() || rest.starts_with(['/', '?']))
            .unwrap_or(path)
            .to_owned()
    };
    let path = unprefixed(request.uri.path());
    visit.here = visit.link(&format!("/{}", unprefixed(&visit.here).trim_start_matches('/')));
    let too_large = |_| Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, "Too large", "Send a smaller form.");
    let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "Too slow", "Send the form again.");
    let parameters: Parameters = match is_post {
        true => {
            let read = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, MAX_BODY));
            form(&read.await.map_err(too_slow)?.map_err(too_large)?)
        }
        false => Query::try_from_uri(&request.uri).map(|query| query.0).unwrap_or_default(),
    };

    visit.viewer.login = match &config.login {
        None => None,
        Some(Login::Anonymous(user)) => {
            Some(app.reviews.login(&app.cluster, user.clone(), user.username.clone(), None)?)
        }
        Some(Login::OAuth2(oauth2)) => {
            let jar = Jar { config: &config, oauth2, request: &request.headers };
            let onward = |(target, cookies): (String, HeaderMap)| (cookies, Redirect::to(&target)).into_response();
            match (is_post, path.as_str()) {
                (false, "/oauth2/authorize") => {
                    return app
                        .logins
                        .begin(&jar, parameters.get("originalPath").map_or("", String::as_str))
                        .await
                        .map(onward);
                }
                (false, "/oauth2/callback") => return app.logins.finish(&jar, &parameters).await.map(onward),
                (true, "/logout") => return Ok(onward((visit.link("/logged-out"), jar.clear(SESSION)))),
                _ => {}
            }
            let Some((session, renewed)) = app.logins.resume(&jar).await? else {
                let start = visit.link(&format!(
                    "/oauth2/authorize?originalPath={}",
                    if is_post || path == "/logged-out" { String::new() } else { escape(&visit.here) }
                ));
                let is_navigation = !is_post
                    && request.headers.get("sec-fetch-mode").is_none_or(|mode| mode == "navigate")
                    && !request.headers.contains_key("x-live");
                let goes_on = oauth2.auto_login && is_navigation && !["/logged-out", "/stream"].contains(&&*path);
                return Ok(if goes_on { Redirect::to(&start).into_response() } else { notice::login(visit, &start) });
            };
            *cookies = renewed;
            let ends = session.ends(config.session);
            Some(app.reviews.login(&app.cluster, session.user, session.shown_name, Some(ends))?)
        }
    };
    routes::route(visit, is_post, &path, &parameters, request.headers.contains_key("x-live")).await
}

fn form(body: &[u8]) -> Parameters {
    let uri = axum::http::Uri::try_from([b"/?", body].concat()).unwrap_or_default();
    Query::try_from_uri(&uri).map(|query| query.0).unwrap_or_default()
}

async fn compressed(response: Response) -> Response {
    if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind == "text/event-stream") {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let (plain, mut packed) = (axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default(), Vec::new());
    if flate2::read::GzEncoder::new(&*plain, flate2::Compression::new(3)).read_to_end(&mut packed).is_err() {
        return Response::from_parts(head, plain.into());
    }
    head.headers.extend([
        (CONTENT_ENCODING, HeaderValue::from_static("gzip")),
        (VARY, HeaderValue::from_static("accept-encoding")),
    ]);
    Response::from_parts(head, Body::from(packed))
}
