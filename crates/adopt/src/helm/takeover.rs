//! The Flux objects that take a Helm release over in place.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flux_operator_cluster::Cluster;
use flux_operator_flux::group;
use flux_operator_manifest::tree::{self, items, text};
use flux_operator_manifest::{Object, yaml};
use serde_json::{Value, json};

use super::ReleaseName;
use crate::Error;

/// Template functions and values that differ in every revision.
const UNSTABLE: [&str; 7] =
    [".Release.Revision", ".Release.IsInstall", "randAlpha", "randNumeric", "uuidv4", "genCA", "genSelfSigned"];

/// What Helm's record does not say, and how the values are to be written.
#[derive(Default)]
#[non_exhaustive]
pub struct TakeoverOptions {
    /// A chart repository, or the chart's place in a registry. Helm does not record it.
    pub chart_url: String,
    /// Whether the chart's registry is reached without TLS.
    pub is_plain_http: bool,
    /// Whether the values go into a Secret, and not into the HelmRelease.
    pub has_values_in_secret: bool,
}

/// The Flux objects that take a Helm release over.
pub struct Takeover {
    /// The source, the HelmRelease and any Secret.
    pub objects: Vec<Object>,
    /// What the user should check before applying it.
    pub warnings: Vec<String>,
}

impl ReleaseName {
    /// Describes the release as Flux objects. It only reads.
    pub async fn take_over(&self, cluster: &Cluster, options: &TakeoverOptions) -> Result<Takeover, Error> {
        let missing = || {
            Error::Unfit(format!(
                "there is no Helm release {} in {}; `helm list -A` shows them, and -n chooses the namespace",
                self.name, self.namespace
            ))
        };
        let release = self.latest(cluster).await?.ok_or_else(missing)?;
        let status = text(&release["info"]["status"]);
        if status != "deployed" {
            return Err(Error::Unfit(format!(
                "the release {self} is {status}, so its record may not be what runs; finish the upgrade or roll back first"
            )));
        }
        let served = async |group: &str, kind: &str, newest: &str| {
            let resource = cluster.any_version(group, kind).await?;
            Ok::<_, Error>(resource.map_or_else(|| format!("{group}/{newest}"), |resource| resource.api_version()))
        };
        let versions =
            [served(group::SOURCE, "HelmRepository", "v1").await?, served(group::HELM, "HelmRelease", "v2").await?];
        self.describe(&release, versions, options)
    }

    /// An OCIRepository would be no good here: helm-controller adds its digest to the chart's
    /// version, which most charts put into a label of their pods.
    fn describe(
        &self,
        release: &Value,
        [source_api, release_api]: [String; 2],
        options: &TakeoverOptions,
    ) -> Result<Takeover, Error> {
        let (chart, values) = (&release["chart"]["metadata"], &release["config"]);
        let object = |api_version: &str, kind: &str, name: &str, field: &str, content: Value| {
            Object(
                json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": self.namespace}, field: content}),
            )
        };
        let mut objects =
            vec![object(&source_api, "HelmRepository", &self.name, "spec", repository(options, text(&chart["name"]))?)];
        let mut spec = json!({
            "interval": "10m",
            "releaseName": self.name,
            "storageNamespace": self.namespace,
            "targetNamespace": release["namespace"],
            "chart": {"spec": {"chart": chart["name"], "version": chart["version"], "sourceRef": {"kind": "HelmRepository", "name": self.name}}},
        });
        let mut warnings = Vec::from_iter(instability(&release["chart"]));
        let has_values = values.as_object().is_some_and(|values| !values.is_empty());
        if has_values && options.has_values_in_secret {
            let (name, text) = (
                format!("{}-values", self.name),
                yaml::print(values).map_err(|error| Error::Unfit(error.to_string()))?,
            );
            let mut secret = object("v1", "Secret", &name, "stringData", json!({"values.yaml": text}));
            secret.set_label("reconcile.fluxcd.io/watch", "Enabled");
            objects.push(secret);
            tree::set(&mut spec, &[], "valuesFrom", json!([{"kind": "Secret", "name": name}]));
            warnings.push(format!("the Secret {name} is in plain text; encrypt it before it goes into Git"));
        } else if has_values {
            tree::set(&mut spec, &[], "values", values.clone());
            warnings
                .push("the values may hold secrets; read them before they go into Git, or use --values-secret".into());
            let mut without_nulls = values.clone();
            tree::drop_nulls(&mut without_nulls);
            warnings.extend((without_nulls != *values).then(|| {
                "some values are null, and kubectl and kustomize may drop those; --values-secret keeps them".into()
            }));
        }
        objects.push(object(&release_api, "HelmRelease", &self.name, "spec", spec));
        Ok(Takeover { objects, warnings })
    }
}

fn repository(options: &TakeoverOptions, chart: &str) -> Result<Value, Error> {
    let url = options.chart_url.trim_end_matches('/');
    let refuse = |advice: &str| Err(Error::Unfit(format!("--chart-url: {advice}")));
    match url.split_once("://") {
        Some(("oci", place)) => {
            let is_chart = |(_, last): &(&str, &str)| last.split([':', '@']).next() == Some(chart);
            let folder = place.rsplit_once('/').filter(is_chart).map_or(place, |(folder, _)| folder);
            let mut spec = json!({"type": "oci", "url": format!("oci://{folder}")});
            if options.is_plain_http {
                tree::set(&mut spec, &[], "insecure", true);
            }
            Ok(spec)
        }
        Some(("http" | "https", _)) if url.ends_with(".tgz") => {
            refuse("give the repository, as for `helm repo add`, and not the chart's file")
        }
        Some(("http" | "https", _)) => Ok(json!({"interval": "1h", "url": url.trim_end_matches("/index.yaml")})),
        _ => refuse("must start with oci://, https:// or http://"),
    }
}

/// helm-controller takes a release over by upgrading it once.
fn instability(chart: &Value) -> Option<String> {
    items(&chart["templates"]).iter().filter(|template| !text(&template["name"]).ends_with("NOTES.txt")).find_map(
        |template| {
            let source = String::from_utf8(STANDARD.decode(text(&template["data"])).ok()?).ok()?;
            let word = UNSTABLE.iter().find(|word| source.contains(*word))?;
            Some(format!(
                "{} uses {word}, so any upgrade may change it, and Flux upgrades the release once to take it over",
                text(&template["name"])
            ))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_url_may_name_the_chart_or_its_folder() {
        let url = |given: &str| {
            repository(&TakeoverOptions { chart_url: given.into(), ..Default::default() }, "app")
                .ok()
                .map(|spec| spec["url"].clone())
        };
        for given in ["oci://r:5000/charts", "oci://r:5000/charts/app/", "oci://r:5000/charts/app:1.0.0"] {
            assert_eq!(url(given).unwrap(), "oci://r:5000/charts");
        }
        assert_eq!(url("https://charts.test/app/index.yaml").unwrap(), "https://charts.test/app");
        assert_eq!((url("https://charts.test/app-1.0.0.tgz"), url("stable/app")), (None, None));
    }
}
