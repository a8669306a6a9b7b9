//! A stand-in load balancer that ends TLS.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

use crate::pki::Authority;

/// Passes requests with no body on to `address`, and returns its own origin. Its certificate is from `authority`, and
/// so must a client's be, if it asks for one.
pub fn tls_front(address: &str, authority: &Authority, asks_for_certificate: bool) -> String {
    authority.issue("server", &["subjectAltName=IP:127.0.0.1"]);
    let certificate = |name| CertificateDer::from_pem_file(authority.path(name)).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let mut roots = RootCertStore::empty();
    roots.add(certificate("ca.crt")).unwrap();
    let verifier = match asks_for_certificate {
        true => WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone()).build().unwrap(),
        false => WebPkiClientVerifier::no_client_auth(),
    };
    let config = ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions().unwrap();
    let key = PrivateKeyDer::from_pem_file(authority.path("server.key")).unwrap();
    let config = config.with_client_cert_verifier(verifier).with_single_cert(vec![certificate("server.crt")], key);
    let (config, address) = (Arc::new(config.unwrap()), address.to_owned());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let origin = format!("https://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let (client, address) =
                (StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), client), address.clone());
            std::thread::spawn(move || pass_on(client, &address));
        }
    });
    origin
}

fn pass_on(mut client: StreamOwned<ServerConnection, TcpStream>, address: &str) -> io::Result<()> {
    let lines = BufReader::new(&mut client).lines().take_while(|line| !line.as_ref().is_ok_and(String::is_empty));
    let head = lines.collect::<io::Result<Vec<_>>>()?.join("\r\n");
    let mut server = TcpStream::connect(address)?;
    server.write_all(format!("{head}\r\nx-forwarded-proto: https\r\n\r\n").as_bytes())?;
    io::copy(&mut server, &mut client)?;
    client.conn.send_close_notify();
    client.flush()
}
