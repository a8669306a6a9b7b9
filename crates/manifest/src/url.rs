//! Showing URLs without their secrets.
//!
//! A URL parser is of no use here: the URLs stand inside messages, and are often shown because they are malformed.

/// What stands in place of a secret.
pub const MASK: &str = "***";

/// A message, with the user, the password and the query of each URL masked.
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (address, after) = piece.split_at(piece.find(char::is_whitespace).unwrap_or(piece.len()));
        shown += &format!("://{}{after}", mask(&shown, address));
    }
    shown
}

/// The same for a text that is one URL, whose password may even have a space.
pub fn masked(url: &str) -> String {
    url.split_once("://").map_or(url.into(), |(scheme, address)| format!("{scheme}://{}", mask(scheme, address)))
}

fn mask(scheme: &str, address: &str) -> String {
    // `git@` is no secret, but over HTTP a lone name is often a token.
    let end = end_of_user(address).filter(|end| !scheme.ends_with("ssh") || address[..*end].contains(':'));
    let shown = end.map_or(address.into(), |end| format!("{MASK}{}", &address[end..]));
    shown.split_once('?').map_or(shown.clone(), |(path, _)| format!("{path}?{MASK}"))
}

fn end_of_user(address: &str) -> Option<usize> {
    let authority = address.split('/').next()?;
    // What looks like a port may be the start of a password with a slash in it. A digest has none after its `@`.
    let before_last_slash = address.rsplit_once('/').map(|(start, _)| start).filter(|_| authority.contains(':'));
    authority.rfind('@').or_else(|| before_last_slash?.rfind('@'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_however_they_are_spelt() {
        for (text, shown) in [
            ("https://user:p@ss@git.test/a@b", "https://***@git.test/a@b"),
            ("oci://user:pa/ss@registry.test/a", "oci://***@registry.test/a"),
            ("oci://user:/pass@registry.test/a", "oci://***@registry.test/a"),
            ("oci://user:12/pass@registry.test/a", "oci://***@registry.test/a"),
            ("https://token@git.test", "https://***@git.test"),
            ("ssh://git:pass@git.test/a", "ssh://***@git.test/a"),
            ("https://charts.test/a?sig=1&b", "https://charts.test/a?***"),
            (
                "clone 'https://t@a.test': Get http://u:p@b.test/x ended",
                "clone 'https://***@a.test': Get http://***@b.test/x ended",
            ),
        ] {
            assert_eq!(without_credentials(text), shown);
        }
        assert_eq!(masked("oci://user:pass word@registry.test/a"), "oci://***@registry.test/a");
    }

    #[test]
    fn other_text_stays() {
        for text in [
            "ssh://git@git.test:22/a",
            "oci://registry.test:5000/a@sha256:0",
            "oci://[::1]:5000/a@sha256:0",
            "is https://a.test down? Ask me@a.test",
            "ç://",
        ] {
            assert_eq!(without_credentials(text), text);
        }
    }
}
