//! A stand-in for an HTTP proxy and for all that is behind it. It ends TLS itself, and never resolves or dials a host.

use std::io::{self, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use super::wire::{Answer, Call};
use crate::pki::Authority;

/// Stops listening when dropped.
pub struct Listener {
    pub address: String,
    stopped: Arc<AtomicBool>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Relaxed);
        let _ = TcpStream::connect(&self.address);
    }
}

fn listen(serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Listener {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let listener = Listener { address: socket.local_addr().unwrap().to_string(), stopped: Arc::default() };
    let (stopped, serve) = (listener.stopped.clone(), Arc::new(serve));
    std::thread::spawn(move || {
        while let (Ok((stream, _)), false) = (socket.accept(), stopped.load(Relaxed)) {
            let serve = serve.clone();
            std::thread::spawn(move || stream.set_nodelay(true).and_then(|()| serve(stream)));
        }
    });
    listener
}

/// A server without TLS, as the metadata services are.
pub fn plain(answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Listener {
    listen(move |mut stream| {
        let call = Call::read(&mut stream)?;
        answer(&call).write(&call, &mut stream)
    })
}

/// A proxy that shows the authority's certificate `clouds`, whatever host it is asked for.
pub fn proxy(authority: &Authority, answer: impl Fn(&Call) -> Answer + Send + Sync + 'static) -> Listener {
    let certificate = CertificateDer::from_pem_file(authority.path("clouds.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(authority.path("clouds.key")).unwrap();
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = Arc::new(config.with_single_cert(vec![certificate], key).unwrap());
    listen(move |mut stream| {
        let connect = Call::read(&mut stream)?;
        if connect.method != "CONNECT" {
            return Answer::text(405, "").write(&connect, &mut stream);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let connection = rustls::ServerConnection::new(config.clone()).map_err(io::Error::other)?;
        let mut stream = rustls::StreamOwned::new(connection, stream);
        let call = Call::read(&mut stream)?;
        answer(&call).write(&call, &mut stream)?;
        stream.conn.send_close_notify();
        stream.flush()
    })
}
