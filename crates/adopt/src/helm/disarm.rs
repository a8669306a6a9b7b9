//! Taking objects out of a Helm release.
//!
//! `helm uninstall` deletes what the stored manifest lists, whatever the live objects say. So they
//! are cut from the manifest of every revision, which disarms `helm rollback` too.

use flux_operator_cluster::{Cluster, Resource};
use flux_operator_manifest::tree::{self, text};
use flux_operator_manifest::yaml::{self, Dialect};
use flux_operator_manifest::{Object, ObjectId};

use super::{ReleaseName, Revision, write};
use crate::Error;

impl ReleaseName {
    /// Removes our objects from every revision of the release. Returns false if the cluster has no record of it.
    pub async fn disarm(&self, cluster: &Cluster, is_ours: impl Fn(&ObjectId) -> bool) -> Result<bool, Error> {
        let mut is_found = false;
        // helm-controller can store a release outside its namespace.
        let in_secrets = self.revisions(cluster, Resource::secrets(), "").await?;
        for revision in in_secrets.into_iter().chain(self.revisions(cluster, Resource::config_maps(), "").await?) {
            is_found |= match self.cut_from(cluster, &revision, &is_ours).await {
                // Anyone can forge a record in a namespace of their own, and such a record must not block an
                // adoption.
                Err(error) if revision.listed.namespace() != self.namespace && !error.is_passing() => false,
                other => other?,
            };
        }
        Ok(is_found)
    }

    /// Removes our objects from one revision. Returns false if it belongs to another release with this name.
    async fn cut_from(
        &self,
        cluster: &Cluster,
        revision: &Revision,
        is_ours: impl Fn(&ObjectId) -> bool,
    ) -> Result<bool, Error> {
        let record =
            revision.read(cluster).await?.filter(|(_, release)| release["namespace"] == self.namespace.as_str());
        let Some((stored, mut release)) = record else { return Ok(false) };
        // A manifest need not say which of its objects have a namespace.
        let is_taken = |object: &Object| {
            let own = if object.namespace().is_empty() { &self.namespace } else { object.namespace() };
            [own, ""].into_iter().any(|namespace| is_ours(&ObjectId { namespace: namespace.into(), ..object.id() }))
        };
        let manifest = without(text(&release["manifest"]), is_taken)
            .map_err(|_| Error::Unfit(format!("the manifest in {} is not YAML", stored.id())))?;
        if release["manifest"] != manifest.as_str() {
            tree::set(&mut release, &[], "manifest", manifest);
            write(cluster, stored, &release).await?;
        }
        Ok(true)
    }

    /// Makes Helm forget the release, and deletes nothing else.
    pub fn forget_command(&self) -> String {
        format!("kubectl -n {} delete secret,configmap -l owner=helm,name={}", self.namespace, self.name)
    }
}

/// The documents that stay are kept byte for byte.
fn without(manifest: &str, is_taken: impl Fn(&Object) -> bool) -> Result<String, yaml::Error> {
    let mut starts: Vec<usize> = manifest.match_indices("\n---").map(|(at, _)| at + 1).collect();
    starts.insert(0, 0);
    starts.push(manifest.len());
    let mut rest = String::new();
    for document in starts.windows(2).map(|ends| &manifest[ends[0]..ends[1]]) {
        let objects = yaml::flatten_lists(yaml::parse(document, Dialect::Kubectl)?);
        match objects.iter().any(&is_taken) {
            true => rest += &yaml::print_all(objects.iter().filter(|object| !is_taken(object)))?,
            false => rest += document,
        }
    }
    Ok(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ours_go_and_the_rest_stays_as_written() {
        let other = "---\n# Source: b.yaml\nkind:   Other\ntext: |\n  ---\n";
        let manifest = format!(
            "---\n# Source: a.yaml\nkind: Ours\n{other}---\nkind: List\nitems: [{{kind: Ours}}, {{kind: Third}}]\n"
        );
        assert_eq!(without(&manifest, |object| object.kind() == "Ours").unwrap(), format!("{other}---\nkind: Third\n"));
    }
}
