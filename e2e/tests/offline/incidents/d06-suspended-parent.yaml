# Recorded from Flux's controllers, with simulated pods.
# Question: ks/child -n d06-parent
# Answer: Kustomization/d06-parent/parent Suspended
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:23Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d06-parent
spec:
  interval: 1h
  ref:
    branch: d06-parent
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:faf9a4ffed0f939e5b10f9413fd2dfa0878538a1fa9eb561572afeb39fc7b474
    lastUpdateTime: "2026-12-29T17:58:24Z"
    path: gitrepository/d06-parent/fleet/eee77106dd9f8f9b8caebc74b5410dc558a04c58.tar.gz
    revision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
    size: 359
    url: http://127.0.0.1:12745/gitrepository/d06-parent/fleet/eee77106dd9f8f9b8caebc74b5410dc558a04c58.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:25Z"
    message: stored artifact for revision 'd06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:24Z"
    message: stored artifact for revision 'd06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:32Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    kustomize.toolkit.fluxcd.io/name: parent
    kustomize.toolkit.fluxcd.io/namespace: d06-parent
  name: child
  namespace: d06-parent
spec:
  force: false
  interval: 1h
  path: ./child
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:38Z"
    message: "Applied revision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:bde8121215972edf4dc01687b0680d90a56692462caa4f218510cd85c8f159da
    firstReconciled: "2026-12-29T17:58:38Z"
    lastReconciled: "2026-12-29T17:58:38Z"
    lastReconciledDuration: 4.563154488s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
    totalReconciliations: 1
  inventory:
    entries:
    - id: d06-parent_child__ConfigMap
      v: v1
  lastAppliedRevision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
  lastAttemptedRevision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:25Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  managedFields:
  - fieldsV1:
      "f:spec":
        "f:suspend": {}
    manager: flux
    time: "2026-12-29T17:58:39Z"
  name: parent
  namespace: d06-parent
spec:
  force: false
  interval: 1h
  path: ./parent
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
  suspend: true
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:32Z"
    message: "Applied revision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:83dbc103bcbc0f1d234717baa396f15765fa75deacf15768349ed2bac38fc6b8
    firstReconciled: "2026-12-29T17:58:32Z"
    lastReconciled: "2026-12-29T17:58:32Z"
    lastReconciledDuration: 6.378535006s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
    totalReconciliations: 1
  inventory:
    entries:
    - id: d06-parent_child_kustomize.toolkit.fluxcd.io_Kustomization
      v: v1
  lastAppliedRevision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
  lastAttemptedRevision: d06-parent@sha1:eee77106dd9f8f9b8caebc74b5410dc558a04c58
  observedGeneration: 2
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:38Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: child
    kustomize.toolkit.fluxcd.io/namespace: d06-parent
  name: child
  namespace: d06-parent
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:22Z"
  name: kube-root-ca.crt
  namespace: d06-parent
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
