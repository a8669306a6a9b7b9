//! A small HTTP server for stand-ins that must be able to misbehave: stall, hang up, never stop.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use reqwest::blocking::{RequestBuilder, Response};

pub struct Request {
    pub method: reqwest::Method,
    pub path: String,
    headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.iter().find(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// Sends the body and the headers that matter through `upstream`.
    pub fn forward(&self, upstream: RequestBuilder) -> reqwest::Result<Response> {
        let passed = self
            .headers
            .iter()
            .filter(|(key, _)| ["accept", "content-", "impersonate-"].iter().any(|start| key.starts_with(start)));
        passed.fold(upstream, |request, (key, value)| request.header(key, value)).body(self.body.clone()).send()
    }
}

/// The client's connection. The answer ends when it is dropped.
pub struct Reply(pub TcpStream);

impl Reply {
    pub fn start(&mut self, status: u16, headers: &[(&str, &str)]) -> io::Result<()> {
        let headers: String = headers.iter().map(|(key, value)| format!("{key}: {value}\r\n")).collect();
        self.0.write_all(format!("HTTP/1.1 {status} \r\nconnection: close\r\n{headers}\r\n").as_bytes())
    }

    pub fn send(mut self, status: u16, headers: &[(&str, &str)], body: &str) -> io::Result<()> {
        self.start(status, headers)?;
        self.0.write_all(body.as_bytes())
    }

    /// Passes an answer on as it arrives, calling `before_chunk` first each time.
    pub fn relay(mut self, mut response: Response, mut before_chunk: impl FnMut(&mut [u8])) -> io::Result<()> {
        let headers =
            response.headers().iter().filter(|(key, _)| !["transfer-encoding", "connection"].contains(&key.as_str()));
        self.start(
            response.status().as_u16(),
            &headers.map(|(key, value)| (key.as_str(), value.to_str().unwrap())).collect::<Vec<_>>(),
        )?;
        let mut buffer = vec![0; 64 << 10];
        loop {
            let count = response.read(&mut buffer)?;
            if count == 0 {
                return Ok(());
            }
            before_chunk(&mut buffer[..count]);
            self.0.write_all(&buffer[..count])?;
        }
    }

    /// Says nothing until the client gives up.
    pub fn hang(mut self) -> io::Result<()> {
        io::copy(&mut self.0, &mut io::sink()).map(drop)
    }
}

/// Stops listening when dropped.
pub struct Server {
    pub address: String,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(handle: impl Fn(Request, Reply) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::start_on("127.0.0.1", handle)
    }

    pub fn start_on(host: &str, handle: impl Fn(Request, Reply) -> io::Result<()> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind((host, 0)).unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), stopped: Arc::default() };
        let (stopped, handle) = (server.stopped.clone(), Arc::new(handle));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !stopped.load(Ordering::Relaxed)) {
                let handle = handle.clone();
                std::thread::spawn(move || match read(&stream) {
                    Some(request) => stream.set_nodelay(true).and_then(|()| handle(request, Reply(stream))),
                    None => Reply(stream).send(400, &[], ""),
                });
            }
        });
        server
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::Relaxed);
        let _ = TcpStream::connect(&self.address);
    }
}

fn read(stream: &TcpStream) -> Option<Request> {
    let (mut reader, mut head) = (BufReader::new(stream), Vec::new());
    // Anything else is the start of a TLS handshake.
    reader.fill_buf().ok()?.first().filter(|first| first.is_ascii_uppercase())?;
    while !head.ends_with(b"\r\n\r\n") {
        reader.read_until(b'\n', &mut head).ok().filter(|count| *count > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(&head).ok()?;
    let headers = parsed
        .headers
        .iter()
        .map(|header| (header.name.to_lowercase(), String::from_utf8_lossy(header.value).into()))
        .collect();
    let mut request =
        Request { method: parsed.method?.parse().ok()?, path: parsed.path?.into(), headers, body: Vec::new() };
    request.body.resize(request.header("content-length").parse().unwrap_or(0), 0);
    reader.read_exact(&mut request.body).ok()?;
    Some(request)
}

/// A client for plain HTTP on loopback.
pub fn client() -> reqwest::blocking::Client {
    reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

/// The body of a page, if it is there.
pub fn get(url: &str) -> Option<String> {
    client().get(url).send().ok()?.error_for_status().ok()?.text().ok()
}
