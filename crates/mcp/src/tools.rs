//! The tools and their arguments. All but the first have the names that ControlPlane's server gives them.

use flux_operator_api::GROUP;
use flux_operator_flux::group;

use crate::actions::Action;
use crate::arguments::{Parameter, Shape, optional, required};

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
    pub job: Job,
}

#[derive(Clone, Copy)]
pub enum Job {
    Diagnose,
    Instance,
    Versions,
    Objects,
    Logs,
    Contexts,
    Switch,
    Write(Action),
}

impl Tool {
    pub fn writes(&self) -> bool {
        matches!(self.job, Job::Write(_))
    }
}

const API_VERSION: Parameter =
    required("apiVersion", Shape::ApiVersion, "Such as v1, apps/v1 or helm.toolkit.fluxcd.io/v2");
const KIND: Parameter = required("kind", Shape::Kind, "Such as Kustomization or HelmRelease");
const NAME: Parameter = required("name", Shape::Name, "The object's name");
const NAMESPACE: Parameter = required("namespace", Shape::Label, "The object's namespace");
const WITH_SOURCE: Parameter = optional("with_source", Shape::Flag, "Whether its source is fetched again too");

pub static TOOLS: [Tool; 13] = [
    Tool {
        name: "diagnose_flux",
        description: "Says why Flux's deployments are stuck: each root cause with its evidence, what it blocks, and \
            the fix. With no arguments it covers all namespaces, with namespace one, and with kind and name one \
            object and all that delivers it.",
        parameters: &[
            optional("namespace", Shape::Label, "The namespace to look in, or that of the object"),
            optional("kind", Shape::Kind, "Any kind, such as HelmRelease or Deployment. It needs name"),
            optional("name", Shape::Name, "The object's name. It needs kind"),
        ],
        job: Job::Diagnose,
    },
    Tool {
        name: "get_flux_instance",
        description: "Returns the FluxInstance and the FluxReport as YAML: Flux's version, the state of its \
            controllers, the cluster's sync, and how many objects of each kind are failing.",
        parameters: &[],
        job: Job::Instance,
    },
    Tool {
        name: "get_kubernetes_api_versions",
        description: "Returns the apiVersion to use for each custom kind in the cluster, with Flux's first.",
        parameters: &[],
        job: Job::Versions,
    },
    Tool {
        name: "get_kubernetes_resources",
        description: "Returns objects of any kind as YAML, each with its latest events. Secrets are masked.",
        parameters: &[
            API_VERSION,
            KIND,
            optional("name", Shape::Name, "Only objects with this name"),
            optional("namespace", Shape::Label, "Only this namespace; all of them by default"),
            optional("selector", Shape::Labels, "Only objects that have all these labels"),
            optional("limit", Shape::Count, "At most this many objects"),
        ],
        job: Job::Objects,
    },
    Tool {
        name: "get_kubernetes_logs",
        description: "Returns the last lines of the log of a pod's container.",
        parameters: &[
            required("pod_name", Shape::Name, "The pod's name"),
            required("pod_namespace", Shape::Label, "The pod's namespace"),
            required("container_name", Shape::Label, "The container's name; in Flux's controllers it is manager"),
            optional("limit", Shape::Count, "How many lines; 100 by default"),
            optional("previous", Shape::Flag, "Whether to read the run before the container's last restart"),
        ],
        job: Job::Logs,
    },
    Tool {
        name: "get_kubeconfig_contexts",
        description: "Lists the kubeconfig's contexts, and says which one the tools use.",
        parameters: &[],
        job: Job::Contexts,
    },
    Tool {
        name: "set_kubeconfig_context",
        description: "Makes later calls use another context, and so perhaps another cluster. The kubeconfig's file \
            stays as it is.",
        parameters: &[required("name", Shape::Text, "A name from get_kubeconfig_contexts")],
        job: Job::Switch,
    },
    Tool {
        name: "reconcile_flux_kustomization",
        description: "Asks Flux to apply a Kustomization now. It does not wait for the outcome.",
        parameters: &[NAME, NAMESPACE, WITH_SOURCE],
        job: Job::Write(Action::Reconcile(group::KUSTOMIZE, "Kustomization")),
    },
    Tool {
        name: "reconcile_flux_helmrelease",
        description: "Asks Flux to install or upgrade a HelmRelease now, even if nothing has changed. It does not \
            wait for the outcome.",
        parameters: &[NAME, NAMESPACE, WITH_SOURCE],
        job: Job::Write(Action::Reconcile(group::HELM, "HelmRelease")),
    },
    Tool {
        name: "reconcile_flux_source",
        description: "Asks Flux to fetch a source now. It does not wait for the outcome.",
        parameters: &[
            required("kind", Shape::Kind, "GitRepository, OCIRepository, Bucket, HelmRepository or HelmChart"),
            NAME,
            NAMESPACE,
        ],
        job: Job::Write(Action::Fetch),
    },
    Tool {
        name: "reconcile_flux_resourceset",
        description: "Asks the operator to apply a ResourceSet now. It does not wait for the outcome.",
        parameters: &[NAME, NAMESPACE],
        job: Job::Write(Action::Reconcile(GROUP, "ResourceSet")),
    },
    Tool {
        name: "suspend_flux_reconciliation",
        description: "Stops the reconciliation of an object of Flux's or the operator's. What it has made stays.",
        parameters: &[API_VERSION, KIND, NAME, NAMESPACE],
        job: Job::Write(Action::Suspend),
    },
    Tool {
        name: "resume_flux_reconciliation",
        description: "Ends an object's suspension, and asks for a reconciliation. It does not wait for the outcome.",
        parameters: &[API_VERSION, KIND, NAME, NAMESPACE],
        job: Job::Write(Action::Resume),
    },
];
