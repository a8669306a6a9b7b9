# The rules of rbac.scope: minimal, for any instance whose patches change no kind or name and that names no Secret.
# NAMESPACE stands for the release's namespace. `flux-operator build rbac` prints the rules of one instance.
cluster:
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxinstances]
    verbs: [list, watch]
  # An instance in another namespace is told that it is not served.
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxinstances/status]
    verbs: [patch]
    resourceNames: [flux]
  # A set anywhere can at least be told that it has no rights.
  - apiGroups: [fluxcd.controlplane.io]
    resources: [resourcesets, resourcesetinputproviders]
    verbs: [get, list, watch, patch]
  - apiGroups: [fluxcd.controlplane.io]
    resources: [resourcesets/status, resourcesetinputproviders/status]
    verbs: [patch]
  # These serve the report, migrations, shard labels, the root's guard, and finalizers in an uninstall.
  - apiGroups:
      - helm.toolkit.fluxcd.io
      - image.toolkit.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
      - source.toolkit.fluxcd.io
    resources: ["*"]
    verbs: [get, list, watch, patch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create, patch, delete]
    resourceNames: &crds
      - alerts.notification.toolkit.fluxcd.io
      - artifactgenerators.source.extensions.fluxcd.io
      - buckets.source.toolkit.fluxcd.io
      - externalartifacts.source.toolkit.fluxcd.io
      - gitrepositories.source.toolkit.fluxcd.io
      - helmcharts.source.toolkit.fluxcd.io
      - helmreleases.helm.toolkit.fluxcd.io
      - helmrepositories.source.toolkit.fluxcd.io
      - imagepolicies.image.toolkit.fluxcd.io
      - imagerepositories.image.toolkit.fluxcd.io
      - imageupdateautomations.image.toolkit.fluxcd.io
      - kustomizations.kustomize.toolkit.fluxcd.io
      - ocirepositories.source.toolkit.fluxcd.io
      - providers.notification.toolkit.fluxcd.io
      - receivers.notification.toolkit.fluxcd.io
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions/status]
    verbs: [patch]
    resourceNames: *crds
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get, create, patch, delete, escalate]
    resourceNames: [crd-controller-NAMESPACE, flux-edit-NAMESPACE, flux-view-NAMESPACE]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [bind]
    resourceNames: [cluster-admin, crd-controller-NAMESPACE]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    verbs: [get, create, patch, delete]
    resourceNames: [cluster-reconciler-NAMESPACE, crd-controller-NAMESPACE]
  # Namespaces choose shards. Nodes and volumes decide where controllers on the host network run.
  - apiGroups: [""]
    resources: [namespaces, nodes, persistentvolumes]
    verbs: [list, watch]
  # An old root source stays while a Helmfile reads it.
  - apiGroups: [flux.maibornwolff.de]
    resources: [helmfiles]
    verbs: [list]
  # A second Flux is looked for before a change and before an uninstall.
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
namespace:
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxinstances]
    verbs: [get, patch]
    resourceNames: [flux]
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxreports]
    verbs: [get, list, watch, create, patch]
  - apiGroups: [fluxcd.controlplane.io]
    resources: [fluxreports/status]
    verbs: [patch]
    resourceNames: [flux]
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, patch]
    resourceNames: [NAMESPACE]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, resourcequotas, serviceaccounts, services]
    verbs: &manage [get, list, watch, create, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [get, watch, create, patch, delete]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: *manage
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: *manage
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [buckets, gitrepositories, ocirepositories]
    verbs: [create, delete]
  - apiGroups: [kustomize.toolkit.fluxcd.io]
    resources: [kustomizations]
    verbs: [create, delete]
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, patch]
    resourceNames: [flux-operator-state]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
  # On the host network the operator checks the volume with a pod, and removes pods from a dead node.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch, create, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, update]
    resourceNames: [flux-operator]
