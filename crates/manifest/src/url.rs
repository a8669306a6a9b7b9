//! Showing URLs without their secrets.
//!
//! A URL parser is of no use here: the URLs stand inside messages, and are often shown because they are malformed.

pub const MASK: &str = "***";

/// The text, with the user, the password and the query of each URL masked.
pub fn without_credentials(text: &str) -> String {
    let mut pieces = text.split("://");
    let mut shown = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let is_ssh = shown.ends_with("ssh");
        let (mut url, after) = piece.split_at(piece.find(char::is_whitespace).unwrap_or(piece.len()));
        shown += "://";
        // `git@` is no secret, but over HTTP a lone name is often a token.
        if let Some(end) = end_of_user(url).filter(|end| !is_ssh || url[..*end].contains(':')) {
            shown += MASK;
            url = &url[end..];
        }
        shown += &url.split_once('?').map_or(url.into(), |(path, _)| format!("{path}?{MASK}"));
        shown += after;
    }
    shown
}

fn end_of_user(url: &str) -> Option<usize> {
    let authority = url.split('/').next()?;
    // What follows the colon is no port, so it is a password with a slash in it.
    let is_cut = authority
        .split_once(':')
        .is_some_and(|(host, port)| !host.starts_with('[') && !port.bytes().all(|byte| byte.is_ascii_digit()));
    authority.rfind('@').or_else(|| url.rfind('@').filter(|_| is_cut))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_masked_however_they_are_spelt() {
        for (text, shown) in [
            ("https://user:p@ss@git.test/a@b", "https://***@git.test/a@b"),
            ("oci://user:pa/ss@registry.test/a", "oci://***@registry.test/a"),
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
