//! A check of AWS's Signature Version 4, for requests with no query. It shares no code with the operator's signer.

use aws_lc_rs::{digest, hmac};

use super::wire::{Call, require};

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

fn sha256(bytes: &[u8]) -> String {
    hex(digest::digest(&digest::SHA256, bytes))
}

/// What a request says of its own signature.
pub struct Claim {
    pub key_id: String,
    /// As `20150830T123600`, with a `Z` unless Git sent it.
    pub time: String,
    scope: String,
    canonical: String,
    signature: String,
}

fn scope(time: &str, region: &str, service: &str) -> String {
    format!("{time:.8}/{region}/{service}/aws4_request")
}

impl Claim {
    /// From the `Authorization` header.
    pub fn of_request(call: &Call, region: &str, service: &str) -> Result<Self, String> {
        let parts = call.header("authorization").strip_prefix("AWS4-HMAC-SHA256 ").ok_or("not signed")?;
        let part = |name| parts.split(',').find_map(|part| part.trim().strip_prefix(name)).ok_or(format!("no {name}"));
        let (key_id, given_scope) = part("Credential=")?.split_once('/').ok_or("no scope")?;
        let (time, names) = (call.header("x-amz-date"), part("SignedHeaders=")?);
        let (scope, signed): (_, Vec<_>) = (scope(time, region, service), names.split(';').collect());
        require(given_scope == scope, &format!("the scope {scope}, not {given_scope}"))?;
        require(signed.is_sorted() && call.query.is_empty(), "sorted headers and no query")?;
        let mut needed = call.headers.keys().filter(|name| *name == "host" || name.starts_with("x-amz-"));
        require(needed.all(|name| signed.contains(&name.as_str())), "the host and each x-amz- header to be signed")?;
        let headers: String = signed.iter().map(|name| format!("{name}:{}\n", call.header(name).trim())).collect();
        let canonical = format!("{}\n{}\n\n{headers}\n{names}\n{}", call.method, call.target, sha256(&call.body));
        Ok(Self { key_id: key_id.into(), time: time.into(), scope, canonical, signature: part("Signature=")?.into() })
    }

    /// From a Git password, as git-remote-codecommit makes it.
    pub fn of_git(key_id: &str, password: &str, host: &str, path: &str, region: &str) -> Result<Self, String> {
        let (time, signature) = password.split_once('Z').ok_or("the password has no time")?;
        let (scope, canonical) = (scope(time, region, "codecommit"), format!("GIT\n{path}\n\nhost:{host}\n\nhost\n"));
        Ok(Self { key_id: key_id.into(), time: time.into(), scope, canonical, signature: signature.into() })
    }

    pub fn verify(&self, secret_key: &str) -> Result<(), String> {
        let text = format!("AWS4-HMAC-SHA256\n{}\n{}\n{}", self.time, self.scope, sha256(self.canonical.as_bytes()));
        let sign = |key: Vec<u8>, part: &str| {
            hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), part.as_bytes()).as_ref().to_vec()
        };
        let signature = self.scope.split('/').chain([text.as_str()]).fold(format!("AWS4{secret_key}").into(), sign);
        require(hex(signature) == self.signature, &format!("a signature of {:?}", self.canonical))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From the tests of git-remote-codecommit.
    #[test]
    fn the_published_git_password_passes_for_its_repository_alone() {
        let password = "20171224T115320Zb6df2d758a8023b2f000a546417007b65494f3ce8ad0300fd45fcfa173f1959a";
        let host = "git-codecommit.us-west-2.amazonaws.com";
        let check = |path| Claim::of_git("access", password, host, path, "us-west-2")?.verify("secret");
        assert_eq!(check("/v1/repos/test_repo"), Ok(()));
        assert!(check("/v1/repos/other").is_err());
    }

    /// The case `post-x-www-form-urlencoded` of AWS's test suite for Signature Version 4.
    #[test]
    fn the_published_vector_passes_and_a_changed_one_does_not() {
        let request = "POST / HTTP/1.1\r\nContent-Type:application/x-www-form-urlencoded\r\n\
            Host:example.amazonaws.com\r\nX-Amz-Date:20150830T123600Z\r\nContent-Length:13\r\n\
            Authorization: AWS4-HMAC-SHA256 Credential=AKIDEXAMPLE/20150830/us-east-1/service/aws4_request, \
            SignedHeaders=content-type;host;x-amz-date, \
            Signature=ff11897932ad3f4e8b18135d722051e5ac45fc38421b1da7b9d196a0fe09473a\r\n\r\nParam1=value1";
        let check = |request: &str| {
            let claim = Claim::of_request(&Call::read(&mut request.as_bytes()).unwrap(), "us-east-1", "service")?;
            claim.verify("wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY")
        };
        assert_eq!(check(request), Ok(()));
        for (old, new) in [("value1", "value2"), ("example.", "other."), ("3600Z", "3601Z"), ("east-1", "east-2")] {
            assert!(check(&request.replace(old, new)).is_err(), "{new}");
        }
    }
}
