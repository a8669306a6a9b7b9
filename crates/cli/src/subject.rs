//! Objects and kinds as people type them.

use anyhow::{Context, bail};
use clap::Args;
use flux_operator_manifest::ObjectId;
use flux_operator_operations::kinds;
use flux_operator_operations::list::State;

use crate::target::Session;

/// An object of a kind of Flux's or the operator's.
#[derive(Args)]
pub struct Subject {
    /// The object, as in ks/apps or Kustomization/apps
    #[arg(value_name = "KIND/NAME")]
    object: String,
}

impl Subject {
    pub fn id(&self, session: &Session) -> anyhow::Result<ObjectId> {
        let (word, name) = split(&self.object)?;
        let (group, kind) = own_kind(word)?;
        Ok(ObjectId::new(group, kind, &session.namespace, name))
    }
}

pub fn split(object: &str) -> anyhow::Result<(&str, &str)> {
    match object.split('/').collect::<Vec<_>>()[..] {
        [kind, name] if !kind.is_empty() && !name.is_empty() => Ok((kind, name)),
        _ => bail!("write the object as KIND/NAME, as in ks/apps, and give its namespace with -n"),
    }
}

pub fn own_kind(word: &str) -> anyhow::Result<(&'static str, &'static str)> {
    kinds::own(word.trim()).with_context(|| {
        let all = Vec::from_iter(kinds::all().map(|(_, kind)| kind));
        format!("{word:?} is not a kind of Flux's or the operator's, which are {}", all.join(", "))
    })
}

pub fn state(word: &str) -> Result<State, &'static str> {
    State::named(word).ok_or("it is True, False, Unknown or Suspended")
}
