# The visitor of `hack/demo --ui` may read everything and carry out every action, as with flux-web-admin.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: demo-admin}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - apiGroups: [fluxcd.controlplane.io, source.toolkit.fluxcd.io, kustomize.toolkit.fluxcd.io, helm.toolkit.fluxcd.io]
    resources: ["*"]
    verbs: [patch, reconcile, suspend, resume]
  - {apiGroups: [apps, batch], resources: [deployments, statefulsets, daemonsets, cronjobs], verbs: [patch, restart]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: demo-admin}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: demo-admin}
subjects: [{kind: Group, name: platform}]
