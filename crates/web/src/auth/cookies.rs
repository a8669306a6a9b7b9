//! Sealed cookies. A value is compressed and spread over several, because a browser keeps only 4 kB in each.

use std::io::Read;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use axum::http::header::{COOKIE, SET_COOKIE};
use axum::http::{HeaderMap, HeaderValue};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use flate2::read::{DeflateDecoder, DeflateEncoder};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::{Config, OAuth2};

const PART: usize = 3800;
const MAX_PARTS: usize = 6;

pub struct Jar<'a> {
    pub config: &'a Config,
    pub oauth2: &'a OAuth2,
    pub request: &'a HeaderMap,
}

impl Jar<'_> {
    /// Every replica has the client's secret, and so the key. A change of the login's rules ends all sessions.
    fn key(&self) -> Option<RandomizedNonceKey> {
        let secret = hmac::Key::new(hmac::HMAC_SHA256, self.oauth2.client_secret.as_bytes());
        RandomizedNonceKey::new(&AES_256_GCM, hmac::sign(&secret, &serde_json::to_vec(self.oauth2).ok()?).as_ref()).ok()
    }

    fn part(&self, name: &str, index: usize) -> Option<&str> {
        let pairs =
            self.request.get_all(COOKIE).into_iter().flat_map(|header| header.as_bytes().split(|byte| *byte == b';'));
        let start = format!("{name}-{index}=");
        pairs.filter_map(|pair| str::from_utf8(pair).ok()).find_map(|pair| pair.trim().strip_prefix(&start))
    }

    pub fn open<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let mut sealed =
            URL_SAFE_NO_PAD.decode(String::from_iter((0..MAX_PARTS).map_while(|index| self.part(name, index)))).ok()?;
        let (nonce, body) = sealed.split_at_mut_checked(NONCE_LEN)?;
        let packed =
            self.key()?.open_in_place(Nonce::try_assume_unique_for_key(nonce).ok()?, Aad::from(name), body).ok()?;
        serde_json::from_reader(DeflateDecoder::new(&*packed)).ok()
    }

    /// `None` if the value is too large.
    pub fn seal(&self, name: &str, value: &impl Serialize, seconds: i64) -> Option<HeaderMap> {
        let mut body = Vec::new();
        DeflateEncoder::new(&*serde_json::to_vec(value).ok()?, flate2::Compression::best())
            .read_to_end(&mut body)
            .ok()?;
        let nonce = self.key()?.seal_in_place_append_tag(Aad::from(name), &mut body).ok()?;
        let text = URL_SAFE_NO_PAD.encode([nonce.as_ref().as_slice(), &body].concat());
        let parts = Vec::from_iter(text.as_bytes().chunks(PART).filter_map(|part| str::from_utf8(part).ok()));
        (parts.len() <= MAX_PARTS).then(|| self.set(name, &parts, seconds))
    }

    pub fn clear(&self, name: &str) -> HeaderMap {
        self.set(name, &[], 0)
    }

    /// Parts that are left from a longer value are removed.
    fn set(&self, name: &str, parts: &[&str], seconds: i64) -> HeaderMap {
        let (path, secure) = (self.config.prefix(), if self.config.is_insecure { "" } else { "; Secure" });
        let cookie = |index| {
            let (value, seconds) =
                parts.get(index).map(|part| (*part, seconds)).or(self.part(name, index).map(|_| ("", 0)))?;
            let path = if path.is_empty() { "/" } else { path };
            let text =
                format!("{name}-{index}={value}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
            Some((SET_COOKIE, HeaderValue::try_from(text).ok()?))
        };
        (0..MAX_PARTS).filter_map(cookie).collect()
    }
}
