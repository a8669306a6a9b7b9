//! Reading the headers with which a registry steers its client. Nothing here does I/O.

use reqwest::Url;

use crate::http::next_link;

/// How a registry asks to be signed in to.
#[derive(Debug, PartialEq)]
pub(super) enum Challenge {
    Basic,
    Bearer { realm: String, service: Option<String>, scopes: Vec<String> },
}

/// Reads the `WWW-Authenticate` headers, and prefers Bearer wherever it stands. With none that is known, Basic is tried.
pub(super) fn challenge<'a>(headers: impl Iterator<Item = &'a str>) -> Challenge {
    let mut all = headers.flat_map(|header| http_auth::ChallengeParser::new(header).map_while(Result::ok));
    let bearer = |one: http_auth::ChallengeRef<'_>| {
        let parameter = |name: &str| {
            one.params.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        Some(Challenge::Bearer {
            realm: parameter("realm").filter(|_| one.scheme.eq_ignore_ascii_case("bearer"))?,
            service: parameter("service"),
            scopes: parameter("scope").iter().flat_map(|scopes| scopes.split_whitespace()).map(Into::into).collect(),
        })
    };
    all.find_map(bearer).unwrap_or(Challenge::Basic)
}

/// The next page that a `Link` header names. One on another server is refused, because it would get the credentials.
pub(super) fn next_page(link: &str, present: &Url) -> Option<Url> {
    let target = next_link(link)?;
    present.join(target).ok().filter(|next| next.origin() == present.origin())
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;

    use super::*;
    use crate::http::retry_after;

    #[test]
    fn bearer_is_found_in_any_header_and_any_place() {
        let bearer = |service: Option<&str>, scopes: &[&str]| Challenge::Bearer {
            realm: "https://a/token".into(),
            service: service.map(Into::into),
            scopes: scopes.iter().map(|scope| (*scope).into()).collect(),
        };
        for (headers, expected) in [
            (&[r#"Basic realm="a""#][..], Challenge::Basic),
            (&[], Challenge::Basic),
            (&["Negotiate", r#"Basic realm="b""#, r#"bearer Realm="https://a/token""#], bearer(None, &[])),
            (&[r#"Basic realm="b", Bearer realm="https://a/token",service="s""#], bearer(Some("s"), &[])),
            (&[r#"Bearer realm="https://a/token", scope="x:y:pull,push z""#], bearer(None, &["x:y:pull,push", "z"])),
        ] {
            assert_eq!(challenge(headers.iter().copied()), expected, "{headers:?}");
        }
    }

    #[test]
    fn a_link_stays_on_its_server() {
        let present = Url::parse("https://r.test/v2/a/tags/list").unwrap();
        for (link, expected) in [
            (r#"</v2/a/tags/list?last=x%2By>; rel="next""#, Some("https://r.test/v2/a/tags/list?last=x%2By")),
            (r#"<?p=1>; rel="prev", <https://r.test/b>; rel=next"#, Some("https://r.test/b")),
            (r#"<https://other.test/b>; rel="next""#, None),
            ("", None),
        ] {
            assert_eq!(next_page(link, &present).as_ref().map(Url::as_str), expected, "{link}");
        }
    }

    #[test]
    fn a_pause_is_given_in_seconds_or_as_a_date() {
        let pauses =
            ["7", "Thu, 01 Jan 1970 00:00:09 GMT", "soon"].map(|header| retry_after(header, Timestamp::UNIX_EPOCH));
        assert_eq!(pauses.map(|pause| pause.map(|pause| pause.as_secs())), [Some(7), Some(9), None]);
    }
}
