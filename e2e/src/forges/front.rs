//! A server that records what it is asked, and whose answers a test can replace.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use reqwest::Method;
use reqwest::blocking::Client;

use super::message::{Answer, Call, Delivery};
use crate::http::{self, Reply, Server};

/// It is given the call, and a way to get the usual answer.
type Rule = Arc<dyn Fn(&Call, &dyn Fn() -> Answer) -> Answer + Send + Sync>;

pub struct Front {
    server: Server,
    rule: Arc<Mutex<Option<Rule>>>,
    calls: Arc<Mutex<Vec<(Call, u16)>>>,
}

impl Front {
    pub fn start(usual: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Self {
        let (rule, calls): (Arc<Mutex<Option<Rule>>>, Arc<Mutex<Vec<_>>>) = Default::default();
        let (current, log) = (rule.clone(), calls.clone());
        let server = Server::start(move |request, reply| {
            let (call, rule) = (Call::of(&request), current.lock().unwrap().clone());
            let answer = rule.map_or_else(|| usual(&call), |rule| rule(&call, &|| usual(&call)));
            log.lock().unwrap().push((call, answer.status));
            deliver(answer, request.method == Method::HEAD, reply)
        });
        Self { server, rule, calls }
    }

    /// A reverse proxy for the server at `origin`.
    pub fn before(origin: &str) -> Self {
        let (origin, client) = (origin.to_owned(), http::client());
        Self::start(move |call| relay(&client, &origin, call))
    }

    pub fn address(&self) -> &str {
        &self.server.address
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.server.address)
    }

    pub fn inject(&self, rule: impl Fn(&Call, &dyn Fn() -> Answer) -> Answer + Send + Sync + 'static) {
        *self.rule.lock().unwrap() = Some(Arc::new(rule));
    }

    pub fn heal(&self) {
        *self.rule.lock().unwrap() = None;
    }

    /// What it has been asked since the last time, each with the status of its answer.
    pub fn take_calls(&self) -> Vec<(Call, u16)> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }
}

/// What the server at `origin` answers, with the proxy's address for its own in the headers.
pub fn relay(client: &Client, origin: &str, call: &Call) -> Answer {
    let request = client.request(call.method.clone(), format!("{origin}{}", call.target()));
    let Ok(response) = call.headers.iter().fold(request, |request, (name, value)| request.header(*name, value)).send()
    else {
        return Answer::new(502, "text/plain", "Bad Gateway");
    };
    let own = call.url.origin().ascii_serialization();
    let headers =
        response.headers().iter().filter(|(name, _)| !["transfer-encoding", "connection"].contains(&name.as_str()));
    let headers =
        headers.map(|(name, value)| (name.to_string(), value.to_str().unwrap().replace(origin, &own))).collect();
    Answer {
        status: response.status().as_u16(),
        headers,
        body: response.text().unwrap_or_default(),
        delivery: Delivery::Whole,
    }
}

fn deliver(mut answer: Answer, is_head: bool, mut reply: Reply) -> io::Result<()> {
    let length = answer.body.len();
    if !(is_head && answer.headers.contains_key("content-length")) {
        answer = answer.with("content-length", length);
    }
    reply.start(answer.status, &Vec::from_iter(answer.headers.iter().map(|(name, value)| (&**name, &**value))))?;
    match answer.delivery {
        Delivery::Stalled => reply.hang(),
        _ if is_head => Ok(()),
        Delivery::Whole => reply.0.write_all(answer.body.as_bytes()),
        Delivery::Cut => reply.0.write_all(&answer.body.as_bytes()[..length / 2]),
    }
}
