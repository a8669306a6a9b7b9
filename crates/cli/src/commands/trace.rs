//! `trace`.

use anyhow::Context;
use clap::Args;
use flux_operator_manifest::ObjectId;
use flux_operator_operations::kinds;
use flux_operator_operations::trace::trace;

use super::resource::explain;
use crate::target::Target;
use crate::{subject, terminal};

#[derive(Args)]
#[command(after_help = "Examples:\n  flux-operator trace deployment/web -n shop\n  flux-operator trace ns shop")]
pub struct Trace {
    /// The object, of any kind that kubectl knows; KIND NAME works too
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    object: Vec<String>,
}

impl Trace {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let object = self.object.join("/");
        let (word, name) = subject::split(&object)?;
        let session = target.open_in_context().await?;
        let resource = kinds::resolve(&session.cluster, word).await?;
        let resource =
            resource.with_context(|| format!("the cluster has no kind {word:?}; kubectl api-resources lists them"))?;
        let namespace = if session.cluster.is_namespaced(&resource).await? { &session.namespace } else { "" };
        let id = ObjectId::new(&resource.group, &resource.kind, namespace, name);
        let found = trace(&session.cluster, &id).await.map_err(explain)?;
        let found = found.with_context(|| format!("{id} is not managed by Flux"))?;
        let source = found.source.as_ref().map(|source| source.id.to_string()).unwrap_or_default();
        let from = found.source.unwrap_or_default();
        let lines = [
            ("Object:", id.to_string()),
            ("Status:", format!("Managed by Flux; READY is {}", found.applier.state.word())),
            ("Revision:", found.revision),
            ("Reconciler:", found.applier.id.to_string()),
            ("Source:", source),
            ("Source URL:", from.url),
            ("Origin URL:", from.origin_url),
            ("Origin Revision:", from.origin_revision),
            ("Message:", found.applier.message),
        ];
        let lines = lines.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| [name.into(), value]);
        Ok(terminal::print(&terminal::table(&Vec::from_iter(lines)))?)
    }
}
