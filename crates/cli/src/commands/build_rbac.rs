//! `build rbac`: the rules that the operator needs for an instance, as roles or as values for its chart.

use clap::{Args, ValueEnum};
use flux_operator_controller::rights::{Rights, Scope};
use flux_operator_manifest::names::is_dns_subdomain;
use flux_operator_manifest::{Object, yaml};
use serde_json::json;

const RBAC: &str = "rbac.authorization.k8s.io";

#[derive(Args)]
pub struct Form {
    /// The operator's ServiceAccount, which the printed bindings name
    #[arg(long, default_value = "flux-operator", value_name = "NAME")]
    service_account: String,
    /// Print roles and their bindings, or values for the operator's chart
    #[arg(short, long, default_value = "yaml")]
    output: Output,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Yaml,
    Values,
}

impl Form {
    pub fn print(&self, rights: &Rights, namespace: &str) -> anyhow::Result<String> {
        let (account, [everywhere, at_home]) =
            (&self.service_account, [Scope::Cluster, Scope::Namespace].map(|scope| rights.rules(scope)));
        anyhow::ensure!(
            is_dns_subdomain(account),
            "--service-account: {account:?} is not the name of a ServiceAccount"
        );
        if let Output::Values = self.output {
            let rules = json!({"cluster": everywhere, "namespace": at_home});
            return Ok(yaml::print(&json!({"rbac": {"scope": "minimal", "rules": rules}}))?);
        }
        let (api_version, name, mut objects) = (format!("{RBAC}/v1"), format!("{account}-minimal"), Vec::new());
        for (kind, metadata, rules) in [
            ("ClusterRole", json!({"name": name}), everywhere),
            ("Role", json!({"name": name, "namespace": namespace}), at_home),
        ] {
            objects
                .push(Object(json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "rules": rules})));
            objects.push(Object(json!({
                "apiVersion": api_version,
                "kind": format!("{kind}Binding"),
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC, "kind": kind, "name": name},
                "subjects": [{"kind": "ServiceAccount", "name": account, "namespace": namespace}],
            })));
        }
        Ok(yaml::print_all(&objects)?)
    }
}
