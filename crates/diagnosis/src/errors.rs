//! From an object's own failure to a plain sentence and a fix.
//!
//! Reasons decide first. Messages change between releases of Flux, so they only refine, and a failure that no rule
//! knows is still shown as a cause.

use flux_operator_api::v1::Component;
use flux_operator_flux::{group, status};
use flux_operator_manifest::tree::text;
use flux_operator_manifest::{Object, ObjectId};

use crate::commands::{kubectl, reconcile, reset};
use crate::controllers::Controllers;
use crate::failure::Failure;
use crate::finding::Finding;
use crate::inquiry::{Inquiry, Lookup};
use crate::node::Node;
use crate::{references, webhooks};

pub struct Case<'a> {
    pub inquiry: &'a Inquiry<'a>,
    pub controllers: &'a Controllers<'a>,
    pub node: &'a Node,
    pub object: &'a Object,
    pub failure: &'a Failure,
}

impl Case<'_> {
    pub fn explain(&self) -> Finding {
        let (id, failure) = (&self.node.id, self.failure);
        if let Some(finding) = webhooks::explain(self.inquiry, id, failure) {
            return finding;
        }
        let known = references::missing_data(self.inquiry, self.object).or_else(|| match id.group.as_str() {
            _ if failure.mentions(&["no space left on device"])
                || self.object.has_condition("StorageOperationFailed", "True") =>
            {
                self.of_disk()
            }
            group::SOURCE | group::IMAGE => self.of_chart().or_else(|| self.of_fetch()),
            group::KUSTOMIZE | group::HELM => {
                self.of_download().or_else(|| self.of_build()).or_else(|| self.of_apply()).or_else(|| self.of_helm())
            }
            _ => None,
        });
        let mut finding = failure.prove(known.unwrap_or_else(|| {
            self.own(&failure.reason, "It fails to reconcile.", "Fix the error in the evidence. Then:")
        }));
        if failure.is_out_of_retries {
            finding.commands.retain(|command| *command != reconcile(id));
            finding.commands.push(reset(id));
        }
        finding
    }

    fn own(&self, reason: &str, message: impl AsRef<str>, fix: impl AsRef<str>) -> Finding {
        Finding::new(&self.node.id, reason, message, fix).command(reconcile(&self.node.id))
    }

    /// As [`Self::own`], where the fix is a commit, which has to be fetched first.
    fn in_source(&self, reason: &str, message: impl AsRef<str>, fix: impl AsRef<str>) -> Finding {
        let can_fetch =
            self.node.id.kind == "Kustomization" && self.object["spec"]["sourceRef"]["kind"] != "ExternalArtifact";
        let flag = if can_fetch { " --with-source" } else { "" };
        Finding::new(&self.node.id, reason, message, fix).command(reconcile(&self.node.id) + flag)
    }

    fn of_disk(&self) -> Option<Finding> {
        let controller = &self.controllers.serving(self.node)?.node.id;
        let finding = Finding::new(
            controller,
            "StorageFailed",
            "It cannot write to its disk.",
            "Give it more room, or restart it to empty its folder:",
        );
        Some(finding.command(kubectl("rollout restart", controller, "")))
    }

    fn of_chart(&self) -> Option<Finding> {
        let spec = Some(&self.object["spec"]).filter(|_| self.node.id.kind == "HelmChart")?;
        let is_absent = self.failure.reason == "InvalidChartReference"
            || self.failure.mentions(&["could not locate a version", ": not found"]);
        let release = self.inquiry.release_of(&self.node.id);
        let (cause, field) = release.map_or((&self.node.id, "spec"), |release| (&release.id, "spec.chart.spec"));
        let (chart, version, source) = (text(&spec["chart"]), text(&spec["version"]), text(&spec["sourceRef"]["name"]));
        let message = format!(
            "The {} {source} has no chart {chart} with the version {version}.",
            text(&spec["sourceRef"]["kind"])
        );
        is_absent.then(|| {
            Finding::new(cause, "ChartNotFound", message, format!("Correct {field}.version or {field}.chart."))
        })
    }

    fn of_fetch(&self) -> Option<Finding> {
        let (failure, address) = (self.failure, status::address(self.object));
        let address = if address.is_empty() { "its source" } else { &address };
        let kept = if self.node.revision.is_empty() {
            String::new()
        } else {
            format!(" The revision {} stays in use.", self.node.revision)
        };
        let refusals = [
            "authentication required",
            "authorization failed",
            "unauthorized",
            "access denied",
            "denied:",
            "403 forbidden",
            "repository not found",
            "unable to authenticate",
        ];
        let (reason, message, fix): (_, _, String) = if failure.mentions(&["x509:", "knownhosts"]) {
            (
                "NotTrusted",
                format!("It does not trust the certificate or host key of {address}."),
                "Give it the authority as ca.crt, or the key as known_hosts. Then:".into(),
            )
        } else if failure.reason == "AuthenticationFailed" || failure.mentions(&refusals) {
            let fix = match self.object["spec"]["secretRef"]["name"].as_str() {
                Some(name) => format!(
                    "Renew the credentials in Secret/{}/{name}, and check the URL. Then:",
                    self.node.id.namespace
                ),
                None => "Check the URL, and name a Secret with credentials in spec.secretRef. Then:".into(),
            };
            ("AuthenticationFailed", format!("It cannot sign in to {address}."), fix)
        } else if failure.mentions(&[
            "couldn't find remote ref",
            "reference not found",
            "manifest_unknown",
            "no match found for semver",
        ]) {
            (
                "ReferenceNotFound",
                format!("The branch, tag or version that it follows is not at {address}."),
                "Correct spec.ref, or push what it names. Then:".into(),
            )
        } else if failure.mentions(&[
            "no such host",
            "connection refused",
            "i/o timeout",
            "deadline exceeded",
            "network is unreachable",
            "server misbehaving",
        ]) {
            (
                "Unreachable",
                format!("It cannot reach {address}."),
                "Check the URL, the server, and the controller's DNS, proxy and network policies. Then:".into(),
            )
        } else if failure.reason.contains("Verification") {
            (
                "VerificationFailed",
                "What it fetched has no signature that it accepts.".into(),
                "Sign it, or correct spec.verify. Then:".into(),
            )
        } else {
            (
                &*failure.reason,
                format!("It cannot fetch from {address}."),
                "Fix the error in the evidence. Then:".into(),
            )
        };
        Some(self.own(reason, message + &kept, fix))
    }

    /// Every download fails alike, so they are one finding.
    fn of_download(&self) -> Option<Finding> {
        let failure = Some(self.failure).filter(|failure| {
            failure.reason == "ArtifactFailed" && failure.mentions(&["failed to download", "giving up after"])
        })?;
        let host = failure.between("http://", "/").unwrap_or("its Service");
        let fallback =
            ObjectId::new("apps", "Deployment", flux_operator_api::DEFAULT_NAMESPACE, &Component::Source.name());
        let server = self.controllers.of(Component::Source).next().map_or(&fallback, |controller| &controller.node.id);
        let fix = "Check the FluxInstance's spec.cluster.domain, the cluster's DNS, and the network policies of Flux's namespace.";
        Some(
            Finding::new(
                server,
                "ArtifactUnreachable",
                format!("The other controllers cannot download its artifacts from {host}."),
                fix,
            )
            .command(reconcile(&self.node.id))
            .grouped_by(host),
        )
    }

    fn of_build(&self) -> Option<Finding> {
        let (failure, spec) = (self.failure, &self.object["spec"]);
        Some(if failure.mentions(&["kustomization path not found"]) {
            let message = format!(
                "Its path {} is not in the {} {}.",
                text(&spec["path"]),
                text(&spec["sourceRef"]["kind"]),
                text(&spec["sourceRef"]["name"])
            );
            self.in_source(
                "PathNotFound",
                message,
                "Correct spec.path, or the ignore rule that drops the folder. Then:",
            )
        } else if failure.mentions(&["is sops encrypted", ".sops: field not declared"]) {
            let fix = "Set its spec.decryption to {provider: sops, secretRef: {name: SECRET}}. It does not inherit that from its parent.";
            self.in_source(
                "DecryptionNotConfigured",
                "Its files are encrypted with SOPS, and it is not set to decrypt.",
                fix,
            )
        } else if failure.mentions(&["decryption failed", "cannot get sops data key"]) {
            let fix = match spec["decryption"]["secretRef"]["name"].as_str() {
                Some(name) => format!(
                    "Put a key that they were encrypted for into Secret/{}/{name}. Then:",
                    self.node.id.namespace
                ),
                None => "Name a Secret with the key in spec.decryption.secretRef. Then:".into(),
            };
            self.own("DecryptionFailed", "It has no key that opens its SOPS files.", fix)
        } else if failure.mentions(&["variable not set"]) {
            let name = failure.between("(strict mode): \"", "\"").unwrap_or("NAME");
            let fix = format!(
                "Define it in spec.postBuild, write $${{{name}}} to keep the text, or annotate that object with kustomize.toolkit.fluxcd.io/substitute: disabled."
            );
            self.in_source(
                "VariableNotSet",
                format!("A manifest holds ${{{name}}}, which is not set, and substitution is strict."),
                fix,
            )
        } else if failure.reason == "BuildFailed" {
            self.in_source(
                "BuildFailed",
                "Its manifests do not build.",
                "Correct the file that the evidence names, and push.",
            )
        } else {
            return None;
        })
    }

    fn of_apply(&self) -> Option<Finding> {
        let failure = self.failure;
        let refused =
            failure.message.split_whitespace().next().filter(|word| word.contains('/')).unwrap_or("An object");
        Some(if failure.mentions(&["no matches for kind"]) {
            let kind = failure.between("no matches for kind \"", "\"").unwrap_or("its kind");
            let fix = match self.node.id.kind.as_str() {
                "Kustomization" => {
                    "Install the CRD, or correct the apiVersion. If a HelmRelease in this Kustomization brings the CRD, move the release to a Kustomization with wait: true, and name that in this one's dependsOn."
                }
                _ => "Install the CRD first, and name its release in spec.dependsOn.",
            };
            self.in_source("MissingCRD", format!("The cluster has no CRD for {kind}, so nothing is applied."), fix)
        } else if failure.mentions(&["field is immutable", "updates to statefulset spec for fields other than"]) {
            let holds_data = failure.mentions(&["customresourcedefinition", "persistentvolume"]);
            let fix = match self.node.id.kind.as_str() {
                _ if holds_data => "Undo the change. Making that object again would delete its data.",
                "Kustomization" => {
                    "Undo the change, or annotate that object's manifest with kustomize.toolkit.fluxcd.io/force: enabled. Flux then deletes it, with whatever it holds, and makes it again."
                }
                _ => "Undo the change, or delete that object, with whatever it holds, so that Helm makes it again.",
            };
            self.in_source(
                "ImmutableField",
                format!("{refused} changes a field that cannot change, and that holds back the rest."),
                fix,
            )
        } else if let Some(account) = failure.between("User \"system:serviceaccount:", "\"") {
            let (verb, resource) = (
                failure.between("\" cannot ", " ").unwrap_or("write"),
                failure.between(" resource \"", "\"").unwrap_or("its objects"),
            );
            let place = failure
                .between("in the namespace \"", "\"")
                .map_or("the cluster".into(), |namespace| format!("the namespace {namespace}"));
            let fix = match self.object["spec"]["serviceAccountName"]
                .as_str()
                .map(|name| ObjectId::new("", "ServiceAccount", &self.node.id.namespace, name))
            {
                Some(id) if matches!(self.inquiry.get(&id), Lookup::Missing) => {
                    format!("Create {id}, and bind it to a role for what it deploys.")
                }
                Some(_) => format!("Bind that account to a role that may write {resource} in {place}."),
                None => format!("Set spec.serviceAccountName to an account that may write {resource} in {place}."),
            };
            self.own(
                "Forbidden",
                format!(
                    "It acts as the ServiceAccount {}, which may not {verb} {resource} in {place}.",
                    account.replace(':', "/")
                ),
                fix,
            )
        } else if let Some(webhook) = failure.between("admission webhook \"", "\" denied") {
            self.in_source(
                "Denied",
                format!("The admission webhook {webhook} refuses one of its objects."),
                "Change the object as the evidence asks.",
            )
        } else if let Some(namespace) = failure.between("namespaces \"", "\" not found") {
            self.in_source(
                "MissingNamespace",
                format!("The namespace {namespace} does not exist."),
                "Add it to the manifests, or depend on what creates it. Then:",
            )
        } else {
            return None;
        })
    }

    fn of_helm(&self) -> Option<Finding> {
        let (failure, watch) = (self.failure, references::unwatched_values(self.inquiry, self.object));
        Some(if failure.is_out_of_retries {
            let action = if failure.reason == "InstallFailed" { "install" } else { "upgrade" };
            let fix = format!(
                "To have it keep trying in future, set spec.{action}.strategy.name to RetryOnFailure.{watch} Once the error in the evidence is gone, reset it:"
            );
            self.own(
                "RetriesExceeded",
                "Helm failed and no retries are left, so Flux will not try again by itself.",
                fix,
            )
        } else if failure.reason == "ValuesError" {
            self.own(
                "ValuesError",
                "It cannot read its values.",
                format!("Check the names and keys in spec.valuesFrom.{watch}"),
            )
        } else if failure.reason == "PendingRelease" {
            self.own(
                "PendingRelease",
                "An action of Helm was cut off.",
                "Find out why helm-controller restarted, such as for lack of memory. Then:",
            )
        } else {
            return None;
        })
    }
}
