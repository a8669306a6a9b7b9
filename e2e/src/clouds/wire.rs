//! Requests and answers as values, so that an answer can be spoiled after a stand-in has made it.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;

use super::ledger::{Caller, has_secret};
use crate::Value;

/// An answer, or why the real service would refuse the request.
pub type Outcome = Result<Answer, String>;
pub type Fields = BTreeMap<String, String>;

pub fn require(holds: bool, what: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(format!("expected {what}")) }
}

/// Refuses a field that is not among those named.
pub fn only<'a>(fields: impl IntoIterator<Item = &'a String>, known: &[&str]) -> Result<(), String> {
    let unknown = fields.into_iter().find(|field| !known.contains(&field.as_str()));
    unknown.map_or(Ok(()), |field| Err(format!("unknown parameter {field}")))
}

pub fn field<'a>(fields: &'a Fields, name: &str) -> &'a str {
    fields.get(name).map_or("", String::as_str)
}

pub fn expect(fields: &Fields, name: &str, value: &str) -> Result<(), String> {
    require(field(fields, name) == value, &format!("{name}={value}, not {:?}", fields.get(name)))
}

fn decode(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into()
}

fn fields(text: &str) -> Fields {
    let text = text.replace('+', " ");
    text.split('&').filter_map(|pair| pair.split_once('=')).map(|(key, value)| (decode(key), decode(value))).collect()
}

pub struct Call {
    pub method: String,
    pub host: String,
    /// The path and the query, as they were sent.
    pub target: String,
    pub path: String,
    pub query: Fields,
    pub headers: Fields,
    pub body: Vec<u8>,
}

impl Call {
    /// Reads no byte beyond the request, as TLS may follow it.
    pub fn read(stream: &mut impl Read) -> io::Result<Self> {
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_exact(&mut byte)?;
            head.push(byte[0]);
        }
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).map_err(io::Error::other)?;
        let pair =
            |header: &httparse::Header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into());
        let (headers, target): (Fields, _) = (parsed.headers.iter().map(pair).collect(), parsed.path.unwrap());
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut body = vec![0; field(&headers, "content-length").parse().unwrap_or(0)];
        stream.read_exact(&mut body)?;
        let (method, host) = (parsed.method.unwrap().into(), field(&headers, "host").into());
        Ok(Self { method, host, target: target.into(), path: decode(path), query: fields(query), headers, body })
    }

    pub fn header(&self, name: &str) -> &str {
        field(&self.headers, name)
    }

    pub fn is(&self, method: &str, path: &str) -> Result<(), String> {
        require(self.method == method && self.path == path, &format!("{method} {path}"))
    }

    pub fn form(&self) -> Result<Fields, String> {
        require(self.header("content-type").starts_with("application/x-www-form-urlencoded"), "a form")?;
        Ok(fields(&String::from_utf8_lossy(&self.body)))
    }

    /// The body, which must be an object with none but these keys.
    pub fn json(&self, known: &[&str]) -> Result<Value, String> {
        let body: serde_json::Map<_, _> = serde_json::from_slice(&self.body).map_err(|error| error.to_string())?;
        only(body.keys(), known).map(|()| body.into())
    }

    pub fn bearer(&self) -> Option<&str> {
        self.header("authorization").strip_prefix("Bearer ")
    }

    pub fn basic(&self) -> Option<(String, String)> {
        let pair = STANDARD.decode(self.header("authorization").strip_prefix("Basic ")?).ok()?;
        String::from_utf8_lossy(&pair).split_once(':').map(|(user, password)| (user.into(), password.into()))
    }

    /// The secrets that it carries, anywhere.
    pub fn secrets(&self) -> Vec<String> {
        let body =
            self.form().map_or(vec![String::from_utf8_lossy(&self.body).into()], |form| form.into_values().collect());
        let basic = self.basic().into_iter().flat_map(|(user, password)| [user, password]);
        let parts = self.headers.values().chain(self.query.values()).cloned().chain(body).chain(basic);
        parts.filter(|part| has_secret(part)).collect()
    }
}

#[derive(Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Fields,
    pub body: Vec<u8>,
    /// Whether the connection ends halfway through the body.
    pub is_cut: bool,
    pub step: String,
    pub who: String,
    pub role: String,
}

impl Answer {
    pub fn new(status: u16, content_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self { status, body: body.into(), ..Self::default() }.header("content-type", content_type)
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self::new(status, "text/plain", body)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.into(), value.into());
        self
    }

    pub fn step(self, step: impl Into<String>) -> Self {
        Self { step: step.into(), ..self }
    }

    pub fn to(self, caller: &Caller) -> Self {
        Self { who: caller.who.clone(), role: caller.role.clone(), ..self }
    }

    pub fn write(&self, call: &Call, stream: &mut impl Write) -> io::Result<()> {
        let headers: String = self.headers.iter().map(|(key, value)| format!("{key}: {value}\r\n")).collect();
        let (status, length) = (self.status, self.body.len());
        let head = format!("HTTP/1.1 {status} \r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n");
        let sent = match (call.method.as_str(), self.is_cut) {
            ("HEAD", _) => 0,
            (_, true) => length / 2,
            _ => length,
        };
        stream.write_all(&[head.as_bytes(), &self.body[..sent]].concat())?;
        stream.flush()
    }
}
