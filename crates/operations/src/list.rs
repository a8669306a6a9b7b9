//! Listing the objects of Flux and the operator, each with its state.

use flux_operator_api::condition::READY;
use flux_operator_cluster::{Cluster, Error, Selector};
use flux_operator_flux::{is_suspended, status};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};
use futures::future::try_join_all;

use crate::kinds;

/// What an object's `Ready` condition says, unless the object is suspended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// `Ready` is true, or the kind has no controller that would report on it.
    Ready,
    /// `Ready` is false.
    Failing,
    /// `Ready` is unknown or missing.
    Unknown,
    /// Its controller has been told to leave it alone.
    Suspended,
}

impl State {
    /// The state of an object.
    pub fn of(object: &Object) -> Self {
        match status::readiness(object).0 {
            _ if is_suspended(object) => Self::Suspended,
            "True" => Self::Ready,
            "False" => Self::Failing,
            _ => Self::Unknown,
        }
    }

    /// The word in a `READY` column.
    pub fn word(self) -> &'static str {
        match self {
            Self::Ready => "True",
            Self::Failing => "False",
            Self::Unknown => "Unknown",
            Self::Suspended => "Suspended",
        }
    }

    /// The reverse of [`Self::word`], in any case.
    pub fn named(word: &str) -> Option<Self> {
        let all = [Self::Ready, Self::Failing, Self::Unknown, Self::Suspended];
        all.into_iter().find(|state| state.word().eq_ignore_ascii_case(word))
    }
}

/// One object in a few words.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// The object.
    pub id: ObjectId,
    /// Its state.
    pub state: State,
    /// The message of `Ready`.
    pub message: String,
    /// When `Ready` last changed, in RFC 3339. It is empty if there is no such condition.
    pub last_reconciled: String,
}

impl Row {
    /// The row of an object.
    pub fn of(object: &Object) -> Self {
        let ready = |field| object.condition(READY).map_or("", |ready| text(&ready[field])).to_owned();
        let (message, last_reconciled) = (ready("message"), ready("lastTransitionTime"));
        Self { id: object.id(), state: State::of(object), message, last_reconciled }
    }
}

/// Which objects to list. The default is every one of [`usual_kinds`] in the cluster.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// Groups and kinds, as [`kinds::own`] gives them. None means [`usual_kinds`].
    pub kinds: Vec<(&'static str, &'static str)>,
    /// An empty namespace means all of them.
    pub namespace: String,
    /// Only the objects in this state.
    pub state: Option<State>,
}

/// The answer to a [`Query`].
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Listing {
    /// In the order of the kinds, and then of namespaces and names.
    pub rows: Vec<Row>,
    /// The kinds that the caller may not list.
    pub hidden: Vec<&'static str>,
}

/// The kinds that are listed unless others are asked for: those that a controller reconciles for the user.
pub fn usual_kinds() -> impl Iterator<Item = (&'static str, &'static str)> {
    kinds::all().filter(|(_, kind)| !["Alert", "Provider", "ExternalArtifact", "FluxReport"].contains(kind))
}

/// Lists objects. A kind that is not installed has none.
pub async fn list(cluster: &Cluster, query: &Query) -> Result<Listing, Error> {
    let mut kinds = Vec::new();
    for kind in if query.kinds.is_empty() { usual_kinds().collect() } else { query.kinds.clone() } {
        if !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    let reads = Vec::from_iter(kinds.iter().map(|(group, kind)| rows(cluster, group, kind, query)));
    let mut listing = Listing::default();
    for ((_, kind), rows) in kinds.iter().zip(try_join_all(reads).await?) {
        match rows {
            Some(rows) => listing.rows.extend(rows),
            None => listing.hidden.push(kind),
        }
    }
    Ok(listing)
}

/// `None` if the caller may not list the kind.
async fn rows(cluster: &Cluster, group: &str, kind: &str, query: &Query) -> Result<Option<Vec<Row>>, Error> {
    let mut rows = Vec::new();
    let Some(resource) = cluster.any_version(group, kind).await? else { return Ok(Some(rows)) };
    let objects = cluster.collection(resource, &query.namespace);
    match objects.each(&Selector::default(), |object| rows.push(Row::of(&object))).await {
        Ok(()) | Err(Error::NotServed(_)) => {}
        Err(error) if error.has_code(403) => return Ok(None),
        Err(error) => return Err(error),
    }
    rows.retain(|row| query.state.is_none_or(|state| state == row.state));
    Ok(Some(rows))
}
