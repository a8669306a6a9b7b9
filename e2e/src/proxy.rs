//! A proxy between the operator and the API server that injects faults.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::api::Api;
use crate::http::{Reply, Request, Server};
use crate::json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// This status, and the request goes no further.
    Refuse(u16),
    /// The request is carried out, and the answer is this status all the same.
    Misreport(u16),
    /// The request goes no further, and there is no answer.
    Hang,
    /// The request is carried out, and there is no answer.
    HangAfter,
    /// Each piece of the answer comes this late.
    Delay(Duration),
}

type Rule = Box<dyn FnMut(&Request) -> Option<Fault> + Send>;

pub struct Proxy {
    server: Server,
    rule: Arc<Mutex<Rule>>,
}

impl Proxy {
    pub fn start(api: Api) -> Self {
        let rule: Arc<Mutex<Rule>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let decide = rule.clone();
        let server = Server::start(move |request, reply| {
            let fault = decide.lock().unwrap()(&request);
            let forward =
                || request.forward(api.request(request.method.clone(), &request.path)).map_err(std::io::Error::other);
            match fault {
                None => reply.relay(forward()?, |_| {}),
                Some(Fault::Delay(delay)) => reply.relay(forward()?, |_| std::thread::sleep(delay)),
                Some(Fault::Refuse(code)) => refuse(reply, code),
                Some(Fault::Misreport(code)) => forward().and_then(|_| refuse(reply, code)),
                Some(Fault::Hang) => reply.hang(),
                Some(Fault::HangAfter) => forward().and_then(|_| reply.hang()),
            }
        });
        Self { server, rule }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.address)
    }

    /// Replaces the rule that chooses each request's fault.
    pub fn inject(&self, rule: impl FnMut(&Request) -> Option<Fault> + Send + 'static) {
        *self.rule.lock().unwrap() = Box::new(rule);
    }
}

fn refuse(reply: Reply, code: u16) -> std::io::Result<()> {
    let status = json!({"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code, "reason": "Injected", "message": "an injected fault"});
    reply.send(code, &[("content-type", "application/json")], &status.to_string())
}
