//! One listing for all the providers that ask the same of a service with the same credentials.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Weak};
use std::time::Instant;

use flux_operator_api::Values;
use flux_operator_distribution::http::AddressGuard;
use flux_operator_distribution::oci::Access;
use flux_operator_manifest::digest;
use jiff::Timestamp;
use tokio::sync::Mutex;

use crate::credentials::{Credentials, Identity};
use crate::forge::{self, Request, registry};
use crate::query::{Query, Service};
use crate::rate_limit::Limiter;
use crate::reader::PageCache;
use crate::{Error, Export, Item, Selection, Tokens};

/// What all providers share.
pub struct Lister {
    guard: AddressGuard,
    tokens: Arc<Tokens>,
    sources: Mutex<HashMap<String, Weak<Source>>>,
    limiters: Mutex<HashMap<String, Arc<Limiter>>>,
}

/// One list at one service. Its last listing is kept for as long as someone holds it.
pub struct Source {
    query: Query,
    credentials: Credentials,
    /// Only the part that the service applies is read, and that is the same for all who share the source.
    selection: Selection,
    guard: AddressGuard,
    tokens: Arc<Tokens>,
    limiter: Arc<Limiter>,
    /// It is held during a listing, so that those who come meanwhile share the next one.
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    last: Option<(Attempt, Result<(), Error>)>,
    /// The items of the last listing that succeeded.
    items: Option<Vec<Item>>,
    pages: PageCache,
    /// The digests of a registry's tags, as far as they have been asked for since that listing.
    digests: HashMap<String, String>,
}

/// When a listing was made.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attempt {
    /// When it started.
    pub started: Instant,
    /// When it ended.
    pub ended: Instant,
    /// When it started, as a time of day.
    pub timestamp: Timestamp,
}

impl Attempt {
    /// One that starts and ends now.
    pub fn now() -> Self {
        Self { started: Instant::now(), ended: Instant::now(), timestamp: Timestamp::now() }
    }
}

impl Lister {
    /// No provider reaches an address that `guard` refuses.
    pub fn new(guard: AddressGuard) -> Self {
        Self { guard, tokens: Arc::default(), sources: Mutex::default(), limiters: Mutex::default() }
    }

    /// The source that answers this query, which may be one that other providers hold.
    pub async fn source(&self, query: &Query, selection: &Selection, credentials: Credentials) -> Arc<Source> {
        let asked =
            (query.service, query.noun, query.url.as_str(), query.is_plain, forge::server_filter(query, selection));
        let key = digest::sha256(format!("{asked:?} {}", credentials.fingerprint()));
        let (mut sources, mut limiters) = (self.sources.lock().await, self.limiters.lock().await);
        if let Some(source) = sources.get(&key).and_then(Weak::upgrade) {
            return source;
        }
        sources.retain(|_, source| source.strong_count() > 0);
        limiters.retain(|_, limiter| Arc::strong_count(limiter) > 1 || limiter.is_paused());
        let limiter = limiters.entry(query.caller(&credentials)).or_insert_with(|| Limiter::new(query.service).into());
        let source = Arc::new(Source {
            query: query.clone(),
            credentials,
            selection: selection.clone(),
            guard: self.guard,
            tokens: self.tokens.clone(),
            limiter: limiter.clone(),
            state: Mutex::default(),
        });
        sources.insert(key, Arc::downgrade(&source));
        source
    }
}

impl Source {
    /// The input sets from a listing that started no earlier than `not_before`.
    pub async fn export(
        &self,
        selection: &Selection,
        previous: &[Values],
        not_before: Instant,
    ) -> (Attempt, Result<Export, Error>) {
        let state = &mut *self.state.lock().await;
        let (attempt, result) = match state.last.clone().filter(|(attempt, _)| attempt.started >= not_before) {
            Some(last) => last,
            None => {
                let attempt = Attempt::now();
                let result = self.list(state).await;
                state.last.insert((Attempt { ended: Instant::now(), ..attempt }, result)).clone()
            }
        };
        let export = async {
            result?;
            let (mut chosen, cut) = selection.choose(state.items.as_deref().unwrap_or_default());
            if matches!(self.query.service, Service::Registry(_)) {
                chosen = registry::with_digests(&self.request()?, chosen, &mut state.digests).await?;
            }
            Ok(selection.export((chosen, cut), previous))
        };
        (attempt, export.await)
    }

    async fn list(&self, state: &mut State) -> Result<(), Error> {
        let (_turn, request) = (self.limiter.turn().await?, self.request()?);
        let whole = async {
            let first = forge::list(&request, &mut state.pages).await?;
            if !first.is_paged
                || state.items.as_ref().is_some_and(|before| absent(before, &first.items).next().is_none())
            {
                return Ok(first.items);
            }
            // An item that closes between two pages moves another onto a page that has been read already.
            Ok(union(&first.items, forge::list(&request, &mut state.pages).await?.items))
        };
        let result = whole.await;
        if matches!(result, Err(Error::Failed(_))) {
            let owner =
                self.credentials.identity.as_ref().map_or_else(|| self.credentials.fingerprint(), Identity::key);
            self.tokens.forget(&owner).await;
        }
        (state.items, state.digests) = (Some(result?), HashMap::new());
        Ok(())
    }

    fn request(&self) -> Result<Request<'_>, Error> {
        let mut access = Access::default();
        (access.insecure, access.guard) = (self.query.is_plain, Some(self.guard));
        self.credentials.configure_tls(&mut access)?;
        let Self { query, credentials, selection, tokens, limiter, .. } = self;
        Ok(Request { query, credentials, selection, tokens, limiter, access })
    }
}

/// The items of `some` that `others` lacks, with their positions.
fn absent<'a>(some: &'a [Item], others: &[Item]) -> impl Iterator<Item = (usize, &'a Item)> + use<'a> {
    let keys = HashSet::<String>::from_iter(others.iter().map(|item| item.key().into()));
    some.iter().enumerate().filter(move |(_, item)| !keys.contains(item.key()))
}

fn union(first: &[Item], mut second: Vec<Item>) -> Vec<Item> {
    for (position, item) in absent(first, &second) {
        second.insert(position.min(second.len()), item.clone());
    }
    second
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_counts_if_either_listing_has_it() {
        let items = |names: &str| Vec::from_iter(names.chars().map(Item::named));
        for (first, second, expected) in
            [("abd", "bcd", "abcd"), ("abcd", "abd", "abcd"), ("ab", "", "ab"), ("", "a", "a")]
        {
            assert_eq!(union(&items(first), items(second)), items(expected));
        }
    }
}
