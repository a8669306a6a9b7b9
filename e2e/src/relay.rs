//! A stand-in for a load balancer, an HTTP proxy and a SOCKS5 proxy. Whatever host a client asks for, it gets the one
//! server behind the relay.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

pub struct Relay {
    pub address: String,
    asked: Arc<Mutex<Vec<String>>>,
    /// A connection carries data only while this is what it was when the connection opened.
    generation: Arc<AtomicUsize>,
}

impl Relay {
    pub fn start(server: &str) -> Self {
        let (listener, server) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.replace("https://", ""));
        let address = listener.local_addr().unwrap().to_string();
        let relay = Self { address, asked: Arc::default(), generation: Arc::default() };
        let (asked, generation) = (relay.asked.clone(), relay.generation.clone());
        std::thread::spawn(move || {
            for mut client in listener.incoming().flatten() {
                let (asked, generation, server) = (asked.clone(), generation.clone(), server.clone());
                std::thread::spawn(move || {
                    let own = generation.load(SeqCst);
                    let request = greet(&mut client)?;
                    asked.lock().unwrap().extend(request);
                    let server = TcpStream::connect(server)?;
                    let is_live = move || generation.load(SeqCst) == own;
                    let back = (server.try_clone()?, client.try_clone()?, is_live.clone());
                    std::thread::spawn(move || copy(back.0, back.1, back.2));
                    copy(client, server, is_live)
                });
            }
        });
        relay
    }

    /// What it has been asked as a proxy since the last call, as `CONNECT host:port` or `SOCKS host`.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    /// Discards all that the open connections send from now on, and closes none of them.
    pub fn silence(&self) {
        self.generation.fetch_add(1, SeqCst);
    }
}

fn greet(client: &mut TcpStream) -> io::Result<Option<String>> {
    let mut first = [0];
    client.peek(&mut first)?;
    let read = |count: u8| {
        let mut bytes = vec![0; count.into()];
        (&*client).read_exact(&mut bytes).map(|()| bytes)
    };
    let (request, answer): (_, &[u8]) = match first[0] {
        b'C' => {
            let mut head = Vec::new();
            while !head.ends_with(b"\r\n\r\n") {
                head.extend(read(1)?);
            }
            (String::from_utf8_lossy(&head).split(" HTTP").next().unwrap().into(), b"HTTP/1.1 200 OK\r\n\r\n")
        }
        5 => {
            read(read(2)?[1])?;
            (&*client).write_all(&[5, 0])?;
            let host = read(read(5)?[4])?;
            read(2)?;
            (format!("SOCKS {}", String::from_utf8_lossy(&host)), &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
        }
        _ => return Ok(None),
    };
    client.write_all(answer).map(|()| Some(request))
}

fn copy(mut from: TcpStream, mut to: TcpStream, is_live: impl Fn() -> bool) -> io::Result<()> {
    let mut buffer = [0; 16 << 10];
    to.set_nodelay(true)?;
    while let Ok(count @ 1..) = from.read(&mut buffer) {
        if is_live() {
            to.write_all(&buffer[..count])?;
        }
    }
    if is_live() { to.shutdown(Shutdown::Write) } else { Ok(()) }
}
