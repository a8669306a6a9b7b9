//! `tree`.

use clap::Subcommand;
use flux_operator_api::GROUP;
use flux_operator_flux::group;
use flux_operator_manifest::ObjectId;
use flux_operator_operations::tree::{Node, tree};

use super::resource::explain;
use super::sets::Named;
use crate::target::Target;
use crate::terminal;

#[derive(Subcommand)]
pub enum Tree {
    /// A ResourceSet
    #[command(visible_alias = "rset", alias = "resourcesets")]
    Resourceset(Named),
    /// A Kustomization
    #[command(visible_alias = "ks", alias = "kustomizations")]
    Kustomization(Named),
    /// A HelmRelease
    #[command(visible_alias = "hr", alias = "helmreleases")]
    Helmrelease(Named),
}

impl Tree {
    pub async fn run(self, target: &Target) -> anyhow::Result<()> {
        let (group, kind, Named { name }) = match self {
            Self::Resourceset(name) => (GROUP, "ResourceSet", name),
            Self::Kustomization(name) => (group::KUSTOMIZE, "Kustomization", name),
            Self::Helmrelease(name) => (group::HELM, "HelmRelease", name),
        };
        let session = target.open_in_context().await?;
        let id = ObjectId::new(group, kind, &session.namespace, &name);
        Ok(terminal::print(&draw(&tree(&session.cluster, &id).await.map_err(explain)?, ""))?)
    }
}

fn draw(node: &Node, indent: &str) -> String {
    let mut text = format!("{}{}\n", node.id, node.note.map_or(String::new(), |note| format!(" ({note})")));
    for (index, child) in node.children.iter().enumerate() {
        let (branch, below) =
            if index + 1 == node.children.len() { ("└── ", "    ") } else { ("├── ", "│   ") };
        text += &format!("{indent}{branch}{}", draw(child, &format!("{indent}{below}")));
    }
    text
}
