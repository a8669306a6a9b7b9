//! Requests to a service, within limits, and the pages of a list.

use std::collections::{HashMap, HashSet};

use flux_operator_distribution::http::{Client, next_link};
use flux_operator_manifest::digest;
use jiff::Timestamp;
use reqwest::header::{ETAG, HeaderMap, HeaderName, HeaderValue, IF_NONE_MATCH, LINK};
use reqwest::{Method, RequestBuilder, Url};
use serde::de::DeserializeOwned;

use crate::query::Service;
use crate::rate_limit::{self, Limiter};
use crate::{Error, Item};

/// GitHub itself ends a request after ten seconds.
const GITHUB_TIMEOUT: std::time::Duration = std::time::Duration::from_secs(30);
const MAX_PAGES: usize = 1000;
const MAX_REPLY: usize = 10 << 20;
const MAX_EXTERNAL_REPLY: usize = 900 << 10;
/// The limit for the items of all pages together, as JSON.
const MAX_LISTING: usize = 32 << 20;
/// The most items that GitHub, GitLab and Azure DevOps are asked to put on a page.
pub(crate) const PAGE_SIZE: usize = 100;

/// Sends the requests of one listing.
pub(crate) struct Reader<'a> {
    pub client: Client,
    pub service: Service,
    pub limiter: &'a Limiter,
    /// What every GET carries.
    pub headers: HeaderMap,
}

pub(crate) struct Reply {
    pub url: Url,
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Page {
    pub items: Vec<Item>,
    pub next: Option<Url>,
}

/// The pages of the last listing with their entity tags, by URL.
#[derive(Default)]
pub(crate) struct PageCache(HashMap<Url, (HeaderValue, Page)>);

/// All that a service has listed.
pub(crate) struct Listed {
    pub items: Vec<Item>,
    /// Whether it took several pages, between which items may have moved.
    pub is_paged: bool,
}

impl Reader<'_> {
    /// Makes every GET carry this header.
    pub fn sign_in(&mut self, name: &'static str, value: &str) -> Result<(), Error> {
        let mut value = HeaderValue::from_str(value)
            .map_err(|_| Error::failed("spec.secretRef: the token has a line break or another control character"))?;
        value.set_sensitive(true);
        self.headers.insert(HeaderName::from_static(name), value);
        Ok(())
    }

    pub fn request(&self, url: &Url) -> RequestBuilder {
        self.client.request(Method::GET, url.clone()).headers(self.headers.clone())
    }

    /// Sends a request, and gives any reply but a refusal for its rate.
    pub async fn exchange(&self, request: RequestBuilder) -> Result<Reply, Error> {
        self.limiter.admit().await?;
        let limit = if self.service == Service::External { MAX_EXTERNAL_REPLY } else { MAX_REPLY };
        // At GitHub one silent request would hold up every listing with these credentials.
        let request = if self.service == Service::GitHub { request.timeout(GITHUB_TIMEOUT) } else { request };
        let asked = request.try_clone().and_then(|request| request.build().ok()).map(|request| request.url().origin());
        let reply = Reply::read(&self.client, request, limit).await?;
        let pause = rate_limit::pause(self.service, reply.status, &reply.headers, &reply.body, Timestamp::now());
        // A server that a redirect has led to cannot speak for this one.
        pause.filter(|_| asked == Some(reply.url.origin())).map_or(Ok(()), |pause| self.limiter.obey(pause))?;
        Ok(reply)
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Reply, Error> {
        self.exchange(request).await?.accept(self.service)
    }

    /// Reads every page. `parse` also gets the number of items before its page.
    pub async fn pages(
        &self,
        first: Url,
        cache: &mut PageCache,
        parse: impl Fn(&Reply, usize) -> Result<Page, Error>,
    ) -> Result<Listed, Error> {
        let (mut pages, mut next, mut kept) = (Pages::default(), Some(first), PageCache::default());
        while let Some(url) = next {
            let known = cache.0.get(&url);
            let condition = known.map(|(tag, _)| (IF_NONE_MATCH, tag.clone()));
            let mut reply = self.exchange(self.request(&url).headers(HeaderMap::from_iter(condition))).await?;
            let (tag, page) = match known.filter(|_| reply.status == 304) {
                Some((tag, page)) => (Some(tag.clone()), page.clone()),
                None => {
                    reply.url = url.clone();
                    (reply.headers.get(ETAG).cloned(), parse(&reply.accept(self.service)?, pages.count)?)
                }
            };
            // A full page stays the same when another appears after it, so only its headers can tell.
            let is_conclusive = page.items.len() < PAGE_SIZE || page.next.is_some();
            let tag = tag.filter(|_| is_conclusive && matches!(self.service, Service::GitHub | Service::GitLab));
            kept.0.extend(tag.map(|tag| (url, (tag, page.clone()))));
            next = page.next;
            pages.add(page.items)?;
        }
        *cache = kept;
        Ok(pages.finish())
    }
}

/// The items of the pages so far.
#[derive(Default)]
pub(crate) struct Pages {
    items: Vec<Item>,
    digests: HashSet<String>,
    pages: usize,
    count: usize,
    bytes: usize,
}

impl Pages {
    pub fn add(&mut self, items: Vec<Item>) -> Result<(), Error> {
        (self.pages, self.count) = (self.pages + 1, self.count + items.len());
        self.bytes += items
            .iter()
            .map(|item| item.name.len() + serde_json::Value::from(item.values()).to_string().len())
            .sum::<usize>();
        if !items.is_empty()
            && !self.digests.insert(digest::sha256_of_parts(items.iter().flat_map(|item| [item.key(), "\n"])))
        {
            return Err(Error::failed("the service sent the same page twice"));
        }
        if self.pages > MAX_PAGES || self.bytes > MAX_LISTING {
            return Err(Error::Failed(format!(
                "the list is past the limit of {MAX_PAGES} pages or {} MiB",
                MAX_LISTING >> 20
            )));
        }
        self.items.extend(items);
        Ok(())
    }

    /// An item that a new one has pushed onto the next page counts once.
    pub fn finish(mut self) -> Listed {
        let mut seen = HashSet::new();
        self.items.retain(|item| seen.insert(item.key().to_owned()));
        Listed { items: self.items, is_paged: self.pages > 1 }
    }
}

impl Reply {
    pub async fn read(client: &Client, request: RequestBuilder, limit: usize) -> Result<Self, Error> {
        let response = client.send(request).await?;
        let (url, status, headers) = (response.url().clone(), response.status().as_u16(), response.headers().clone());
        Ok(Self { url, status, headers, body: flux_operator_distribution::http::read(response, limit).await? })
    }

    /// The body of a refusal is not shown, because it may repeat the credentials, or be that of an internal server.
    pub fn accept(self, service: Service) -> Result<Self, Error> {
        let hint = match self.status {
            200 | 201 => return Ok(self),
            202..300 if service == Service::External => return Ok(self),
            203 | 401 => "; it refuses the credentials, or needs some",
            403 => "; the credentials lack a right",
            404 => "; check spec.url, and that the credentials may read it",
            _ => "",
        };
        Err(Error::Failed(format!("{} answered {}{hint}", self.url.host_str().unwrap_or_default(), self.status)))
    }

    /// The error says where the reply is wrong, and never what stands there.
    pub fn json<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let host = self.url.host_str().unwrap_or_default();
        let body = self.body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.body);
        if serde_json::from_slice::<serde::de::IgnoredAny>(body).is_err() {
            return Err(Error::Failed(format!("the reply of {host} is not JSON, or is cut short")));
        }
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(body)).map_err(|error| {
            let missing = Some(error.inner().to_string()).filter(|problem| problem.starts_with("missing field"));
            let problem =
                missing.as_ref().and_then(|problem| problem.split(" at line").next()).unwrap_or("unexpected value");
            Error::Failed(format!(
                "the reply of {host} has another shape than its API describes: {problem} at {}",
                error.path()
            ))
        })
    }

    /// As [`Self::json`], for a reply that must be an object. serde would also read a struct from a list such as `[[]]`.
    pub fn object<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.json::<HashMap<String, serde::de::IgnoredAny>>()?;
        self.json()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok().map(str::trim).filter(|value| !value.is_empty())
    }

    /// The same request with one parameter changed.
    pub fn url_with(&self, name: &str, value: &str) -> Url {
        let mut url = self.url.clone();
        let others = self.url.query_pairs().filter(|(own, _)| own != name);
        url.query_pairs_mut().clear().extend_pairs(others).append_pair(name, value);
        url
    }

    /// The next page by the `Link` header. Only its query is taken, so it cannot lead the credentials elsewhere, and a
    /// forge that knows itself by another name still works.
    pub fn linked_page(&self) -> Result<Option<Url>, Error> {
        let links = self.headers.get_all(LINK).into_iter().map(|link| String::from_utf8_lossy(link.as_bytes()));
        let Some(target) = links.into_iter().find_map(|link| next_link(&link).map(str::to_owned)) else {
            return Ok(self.header("x-next-page").map(|page| self.url_with("page", page)));
        };
        let target = self.url.join(&target).map_err(|_| Error::failed("the link to the next page is malformed"))?;
        let mut url = self.url.clone();
        url.set_query(target.query());
        Ok(Some(url))
    }
}
