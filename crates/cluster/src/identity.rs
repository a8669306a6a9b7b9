//! A user whose rights a client takes on.

use http::{HeaderMap, HeaderValue};

use crate::Error;

/// A user and its groups. It always has a name, because with none the API server would act with
/// the rights of the caller.
#[derive(Clone, Debug)]
pub struct Identity {
    pub(crate) headers: HeaderMap,
}

impl Identity {
    /// Fails for a name that is blank or cannot be sent in a header.
    pub fn new(user: &str, groups: &[&str]) -> Result<Self, Error> {
        let mut headers = HeaderMap::new();
        for (header, name) in
            groups.iter().map(|group| ("impersonate-group", group)).chain([("impersonate-user", &user)])
        {
            let value = HeaderValue::from_bytes(name.as_bytes()).ok().filter(|_| !name.trim().is_empty());
            headers.append(header, value.ok_or_else(|| Error::BadName(name.to_string()))?);
        }
        Ok(Self { headers })
    }

    /// A ServiceAccount. The API server adds its groups.
    pub fn service_account(namespace: &str, name: &str) -> Result<Self, Error> {
        if namespace.is_empty() || name.is_empty() {
            return Err(Error::BadName(format!("{namespace}:{name}")));
        }
        Self::new(&format!("system:serviceaccount:{namespace}:{name}"), &[])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_identity_cannot_be_empty_or_add_a_header() {
        for (user, group) in [("", "a"), (" ", "a"), ("a", ""), ("a\r\nimpersonate-group: system:masters", "a")] {
            assert!(Identity::new(user, &[group]).is_err(), "{user:?} {group:?}");
        }
        assert!(Identity::service_account("a", "").is_err() && Identity::service_account("", "a").is_err());
        assert_eq!(Identity::new("a", &["b", "c"]).unwrap().headers.len(), 3);
    }
}
