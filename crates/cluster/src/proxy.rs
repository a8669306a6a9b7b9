//! Which proxy Go would choose from the environment. Nothing here does I/O.

use std::net::IpAddr;

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;

use crate::Error;

pub(crate) fn from_environment(server: &Uri, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Uri>, Error> {
    let read = |name: &str| {
        [name.into(), name.to_lowercase()].iter().find_map(|name| variable(name).filter(|value| !value.is_empty()))
    };
    let (name, default_port) =
        if server.scheme_str() == Some("https") { ("HTTPS_PROXY", 443) } else { ("HTTP_PROXY", 80) };
    let host = server.host().unwrap_or_default().trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let Some(proxy) = read(name).filter(|_| !is_local) else { return Ok(None) };

    // The matcher follows curl, which knows neither ports nor `*.` in an exception.
    let (exceptions, port) = (read("NO_PROXY").unwrap_or_default(), server.port_u16().unwrap_or(default_port));
    let plain = |entry: &str| {
        let entry = entry.trim();
        let host = match entry.rsplit_once(':').filter(|(host, _)| !host.contains(':') || host.ends_with(']')) {
            Some((host, own)) => Some(host).filter(|_| own.parse() == Ok(port))?,
            None => entry,
        };
        let host = host.strip_prefix("*.").unwrap_or(host).trim_matches(['[', ']']).to_lowercase();
        Some(host).filter(|host| !host.is_empty())
    };
    let exceptions = Vec::from_iter(exceptions.split(',').filter_map(plain));
    let matcher = Matcher::builder().all("http://proxy").no(exceptions.join(",")).build();
    if exceptions.iter().any(|entry| entry == "*") || matcher.intercept(server).is_none() {
        return Ok(None);
    }
    let url = if proxy.contains("://") { proxy } else { format!("http://{proxy}") };
    url.parse().map(Some).map_err(|_| Error::Config(format!("{name} is not a URL")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_used_unless_the_server_is_local_or_an_exception() {
        for (server, exceptions, is_proxied) in [
            ("https://k.test:6443", "", true),
            ("https://127.0.0.2:6443", "", false),
            ("https://[::1]:6443", "", false),
            ("https://localhost", "", false),
            ("http://k.test", "", false),
            ("https://k.test:6443", "a.test,, ", true),
            ("https://k.test:6443", "a.test, K.test,", false),
            ("https://k.test:6443", "k.test:6443", false),
            ("https://k.test:6443", "k.test:443", true),
            ("https://a.k.test", "*.k.test", false),
            ("https://ak.test", ".k.test", true),
            ("https://10.1.2.3", "10.0.0.0/8", false),
            ("https://10.1.2.3", "*", false),
            ("https://[fd00::1]:6443", "fd00::/8", false),
            ("https://[fd00::1]:6443", "[fd00::1]:6443", false),
        ] {
            let variable = |name: &str| {
                [("https_proxy", "p.test:3128"), ("NO_PROXY", exceptions)]
                    .iter()
                    .find(|(own, _)| *own == name)
                    .map(|(_, value)| (*value).into())
            };
            let chosen = from_environment(&server.parse().unwrap(), variable).unwrap().map(|url| url.to_string());
            assert_eq!(chosen.as_deref(), is_proxied.then_some("http://p.test:3128/"), "{server} {exceptions}");
        }
    }
}
