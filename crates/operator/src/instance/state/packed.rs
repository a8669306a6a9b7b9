//! Text that is gzipped and in base64, because as plain text it would not fit in a Secret. With
//! `serde(with)`, a field's JSON is stored in this way.

use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const MAX_UNPACKED: u64 = 128 << 20;

pub fn pack(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::new(3));
    // Writing to memory cannot fail.
    let packed = lines.into_iter().try_for_each(|line| writeln!(gzip, "{line}")).and_then(|()| gzip.finish());
    STANDARD.encode(packed.unwrap_or_default())
}

/// `None` if the text is damaged.
pub fn unpack(packed: &str) -> Option<String> {
    let (packed, mut lines) = (STANDARD.decode(packed).ok()?, String::new());
    flate2::bufread::GzDecoder::new(packed.as_slice()).take(MAX_UNPACKED).read_to_string(&mut lines).ok()?;
    Some(lines)
}

pub fn serialize<S: Serializer>(value: &impl Serialize, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&pack([serde_json::json!(value)]))
}

pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(deserializer: D) -> Result<T, D::Error> {
    let text = unpack(&String::deserialize(deserializer)?).ok_or_else(|| Error::custom("damaged"))?;
    serde_json::from_str(&text).map_err(Error::custom)
}
