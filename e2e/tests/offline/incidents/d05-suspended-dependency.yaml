# Recorded from Flux's controllers, with simulated pods.
# Question: -n d05
# Answer: Kustomization/d05/infra Suspended
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:22Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d05
spec:
  interval: 1h
  ref:
    branch: d05
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:80e7cfeda148ccad515f07064d428226efe9a00c552db523eb69890e27b9d7f1
    lastUpdateTime: "2026-12-29T17:58:36Z"
    path: gitrepository/d05/fleet/85b1ca22dc8e7c2eebf19fd516ade44b6b77e48e.tar.gz
    revision: d05@sha1:85b1ca22dc8e7c2eebf19fd516ade44b6b77e48e
    size: 259
    url: http://127.0.0.1:12745/gitrepository/d05/fleet/85b1ca22dc8e7c2eebf19fd516ade44b6b77e48e.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:36Z"
    message: stored artifact for revision 'd05@sha1:85b1ca22dc8e7c2eebf19fd516ade44b6b77e48e'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:36Z"
    message: stored artifact for revision 'd05@sha1:85b1ca22dc8e7c2eebf19fd516ade44b6b77e48e'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  lastHandledReconcileAt: "2026-12-29T17:58:35.330067052Z"
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:24Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d05
spec:
  dependsOn:
  - name: infra
  force: false
  interval: 1h
  path: ./apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:36Z"
    message: dependency 'd05/infra' revision is not up to date
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  history:
  - digest: sha256:ccb0dada19dbaaa451436691fe2ebd5f7e0d757552a7fcf8a1155a1753fd683d
    firstReconciled: "2026-12-29T17:58:33Z"
    lastReconciled: "2026-12-29T17:58:33Z"
    lastReconciledDuration: 4.771692094s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
    totalReconciliations: 1
  inventory:
    entries:
    - id: d05_apps__ConfigMap
      v: v1
  lastAppliedRevision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
  lastAttemptedRevision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:24Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  managedFields:
  - fieldsV1:
      "f:spec":
        "f:suspend": {}
    manager: flux
    time: "2026-12-29T17:58:34Z"
  name: infra
  namespace: d05
spec:
  force: false
  interval: 1h
  path: ./infra
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
  suspend: true
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:28Z"
    message: "Applied revision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:4757fd08c329a3766f09c3cce6dfc59ae50c714f50a3a9b86eef90e2ed4c04db
    firstReconciled: "2026-12-29T17:58:28Z"
    lastReconciled: "2026-12-29T17:58:28Z"
    lastReconciledDuration: 2.968983927s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
    totalReconciliations: 1
  inventory:
    entries:
    - id: d05_infra__ConfigMap
      v: v1
  lastAppliedRevision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
  lastAttemptedRevision: d05@sha1:a85fc203e0560a1d514a72f19a4d186d4f39fa54
  observedGeneration: 2
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:33Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: d05
  name: apps
  namespace: d05
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:28Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: infra
    kustomize.toolkit.fluxcd.io/namespace: d05
  name: infra
  namespace: d05
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:21Z"
  name: kube-root-ca.crt
  namespace: d05
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: helm-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: kustomize-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: notification-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/notification-controller:v1.8.4
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:57:45Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: source-controller
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
