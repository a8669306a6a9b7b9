//! All that one listing needs.

use flux_operator_distribution::oci::Access;
use reqwest::header::{ACCEPT, HeaderMap, HeaderValue};

use crate::credentials::{Credentials, Identity};
use crate::identity::Exchange;
use crate::query::Query;
use crate::rate_limit::Limiter;
use crate::reader::Reader;
use crate::{Error, Selection, Tokens};

pub(crate) struct Request<'a> {
    pub query: &'a Query,
    pub credentials: &'a Credentials,
    pub selection: &'a Selection,
    pub tokens: &'a Tokens,
    pub limiter: &'a Limiter,
    pub access: Access,
}

impl Request<'_> {
    pub fn reader(&self, accept: &'static str) -> Result<Reader<'_>, Error> {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
        Ok(Reader { client: self.access.client()?, service: self.query.service, limiter: self.limiter, headers })
    }

    pub fn exchange(&self) -> Result<Exchange<'_>, Error> {
        let identity: &Identity =
            self.credentials.identity.as_ref().ok_or_else(|| Error::failed("there is no cloud identity"))?;
        Exchange::new(identity, self.tokens, &self.access)
    }
}
