//! URLs as Go's `net/url` splits and joins them. The `url` crate follows browsers, and normalises what it reads.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode, percent_encode};

use super::call::Call;
use super::function::{Function, fixed};
use super::parameter::Parameter::{Dict, Str};
use crate::buffer::Buffer;
use crate::limits::{Result, invalid};
use crate::text::{Text, excerpt};
use crate::value::{Element, Map, Value};

pub const FUNCTIONS: &[Function] = &[fixed("urlParse", &[Str], url_parse), fixed("urlJoin", &[Dict], url_join)];

/// Everything is escaped but letters, digits, `-_.~` and these.
const fn all_but(mut kept: &[u8]) -> AsciiSet {
    let mut set = NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
    while let [byte, rest @ ..] = kept {
        (set, kept) = (set.remove(*byte), rest);
    }
    set
}

static QUERY: AsciiSet = all_but(b" ");
static USER: AsciiSet = all_but(b"$&+,;=");
static HOST: AsciiSet = all_but(b"!$&'()*+,;=:[]<>\"");
static PATH: AsciiSet = all_but(b"$&+,/:;=@");
static FRAGMENT: AsciiSet = all_but(b"$&+,/:;=?@!()*");

#[derive(Default)]
struct Url<'a> {
    scheme: Vec<u8>,
    opaque: &'a [u8],
    /// It is escaped, unlike the host, path and fragment.
    userinfo: Option<String>,
    host: Vec<u8>,
    path: Vec<u8>,
    query: &'a [u8],
    fragment: Vec<u8>,
}

pub fn escape_query(out: &mut Buffer, text: &[u8]) {
    percent_encode(text, &QUERY)
        .flat_map(str::bytes)
        .for_each(|byte| out.push_byte(if byte == b' ' { b'+' } else { byte }));
}

fn cut(text: &[u8], separator: u8) -> (&[u8], &[u8]) {
    memchr::memchr(separator, text).map_or((text, &[]), |at| (&text[..at], &text[at + 1..]))
}

fn unescape(text: &[u8]) -> Option<Vec<u8>> {
    let is_escape = |at: usize| text.get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
    memchr::memchr_iter(b'%', text).all(is_escape).then(|| percent_decode(text).collect())
}

fn parse(text: &[u8]) -> Option<Url<'_>> {
    let (text, fragment) = cut(text, b'#');
    if text.iter().any(u8::is_ascii_control) {
        return None;
    }
    let (mut rest, query) = cut(text, b'?');
    let mut url = Url { query, fragment: unescape(fragment)?, ..Url::default() };
    let (scheme, after) = cut(rest, b':');
    if scheme.len() < rest.len() && !scheme.contains(&b'/') {
        let is_scheme = scheme.iter().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte));
        scheme.first().filter(|first| is_scheme && first.is_ascii_alphabetic())?;
        (url.scheme, rest) = (scheme.to_ascii_lowercase(), after);
        if !rest.starts_with(b"/") {
            return Some(Url { opaque: rest, ..url });
        }
    }
    if rest.starts_with(b"//") && !(url.scheme.is_empty() && rest.starts_with(b"///")) {
        let mut host = cut(&rest[2..], b'/').0;
        rest = &rest[2 + host.len()..];
        if let Some(at) = memchr::memrchr(b'@', host) {
            (url.userinfo, host) = (Some(parse_userinfo(&host[..at])?), &host[at + 1..]);
        }
        url.host = parse_host(host, matches!(&url.scheme[..], b"http" | b"https"))?;
    }
    Some(Url { path: unescape(rest)?, ..url })
}

fn parse_userinfo(text: &[u8]) -> Option<String> {
    if !text.iter().all(|byte| byte.is_ascii_alphanumeric() || b"-._:~!$&'()*+,;=%@".contains(byte)) {
        return None;
    }
    let parts =
        text.splitn(2, |byte| *byte == b':').map(|part| Some(percent_encode(&unescape(part)?, &USER).to_string()));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

fn is_port(text: &[u8]) -> bool {
    text.split_first().is_none_or(|(colon, digits)| *colon == b':' && digits.iter().all(u8::is_ascii_digit))
}

fn parse_host(text: &[u8], is_http: bool) -> Option<Vec<u8>> {
    let (mut name, mut port) = (text, &b""[..]);
    if let Some(open) = memchr::memrchr(b'[', text) {
        let close = memchr::memrchr(b']', text).filter(|_| open == 0)?;
        let (address, zone) = cut(&text[1..close], b'%');
        str::from_utf8(address).ok()?.parse::<std::net::Ipv6Addr>().ok()?;
        if 1 + address.len() < close {
            zone.strip_prefix(b"25").filter(|zone| !zone.is_empty())?;
        }
        (name, port) = (address, &text[close + 1..]);
    } else if let Some(colon) = if is_http { memchr::memchr(b':', text) } else { memchr::memrchr(b':', text) } {
        port = &text[colon..];
    }
    let is_allowed =
        |byte: &u8| !byte.is_ascii() || *byte == b'%' || percent_encode(&[*byte], &HOST).all(|part| part.len() == 1);
    // Of the ASCII characters, a name may escape only the percent sign.
    let may_be_escaped =
        |at: usize| name[at..].starts_with(b"%25") || name.get(at + 1).is_some_and(|digit| *digit >= b'8');
    let is_valid = is_port(port) && text.iter().all(is_allowed) && memchr::memchr_iter(b'%', name).all(may_be_escaped);
    unescape(text).filter(|_| is_valid)
}

fn url_parse(call: &mut Call) -> Result<Value> {
    call.budget.step(16 + call.text(0).len())?;
    // The message leaves the URL out, because it may hold a password.
    let Some(url) = parse(call.text(0)) else { return invalid("the URL is invalid") };
    let port = memchr::memrchr(b':', &url.host).filter(|colon| is_port(&url.host[*colon..]));
    let name = &url.host[..port.unwrap_or(url.host.len())];
    let name = name.strip_prefix(b"[").and_then(|name| name.strip_suffix(b"]")).unwrap_or(name);
    let parts: [(&str, &[u8]); 8] = [
        ("scheme", &url.scheme),
        ("opaque", url.opaque),
        ("userinfo", url.userinfo.as_deref().unwrap_or_default().as_bytes()),
        ("host", &url.host),
        ("hostname", name),
        ("path", &url.path),
        ("query", url.query),
        ("fragment", &url.fragment),
    ];
    call.taint.set(call.taint.get().decoded());
    Map::collect(Element::Any, parts.map(|(key, part)| Ok((key.into(), call.string(part)?))), call.budget)
}

fn url_join(call: &mut Call) -> Result<Value> {
    let part = |key: &str| match call.map(0).get(key.as_bytes(), call.budget)? {
        None => Ok(Text::default()),
        Some(Value::String(text)) => {
            call.mark(text.taint);
            call.budget.step(2 + text.len()).map(|()| text)
        }
        Some(other) => {
            invalid(format!("expected a string under {}, got {}", excerpt(key.as_bytes()), other.type_name()))
        }
    };
    let (scheme, opaque, userinfo, host) = (part("scheme")?, part("opaque")?, part("userinfo")?, part("host")?);
    let (path, query, fragment) = (part("path")?, part("query")?, part("fragment")?);
    let userinfo = match parse(&[b"scheme://", &*userinfo, b"@host"].concat()) {
        Some(url) => url.userinfo.filter(|_| !userinfo.is_empty()),
        None => return invalid("the userinfo is invalid"),
    };
    let mut out = call.buffer();
    out.push(&*scheme);
    out.push(if scheme.is_empty() { "" } else { ":" });
    out.push(&*opaque);
    if opaque.is_empty() {
        let path = if *path == *b"*" { "*".to_owned() } else { percent_encode(&path, &PATH).to_string() };
        let has_authority = !host.is_empty() || userinfo.is_some() || !scheme.is_empty() && !path.is_empty();
        out.push(if has_authority { "//" } else { "" });
        out.push(userinfo.map(|userinfo| userinfo + "@").unwrap_or_default());
        out.push(percent_encode(&host, &HOST).to_string());
        out.push(if !host.is_empty() && !path.is_empty() && !path.starts_with('/') { "/" } else { "" });
        // A colon in the first segment would read as the end of a scheme.
        out.push(if out.is_empty() && cut(path.as_bytes(), b'/').0.contains(&b':') { "./" } else { "" });
        out.push(path);
    }
    out.push(if query.is_empty() { "" } else { "?" });
    out.push(&*query);
    out.push(if fragment.is_empty() { "" } else { "#" });
    out.push(percent_encode(&fragment, &FRAGMENT).to_string());
    call.finish(out)
}
