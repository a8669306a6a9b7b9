# Recorded from Flux's controllers, with simulated pods.
# Question: -n d06
# Answer: GitRepository/d06/fleet Suspended
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:23Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  managedFields:
  - fieldsV1:
      "f:spec":
        "f:suspend": {}
    manager: flux
    time: "2026-12-29T17:58:31Z"
  name: fleet
  namespace: d06
spec:
  interval: 1h
  ref:
    branch: d06
  suspend: true
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:78fce1faffea7b553e91daf51741473743931ab4aa46fb8f2ece781c24ddf3bd
    lastUpdateTime: "2026-12-29T17:58:24Z"
    path: gitrepository/d06/fleet/f506a8639d61c4fcf31b3e4c93869133fc5ee579.tar.gz
    revision: d06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579
    size: 213
    url: http://127.0.0.1:12745/gitrepository/d06/fleet/f506a8639d61c4fcf31b3e4c93869133fc5ee579.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:24Z"
    message: stored artifact for revision 'd06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579'
    observedGeneration: 2
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:24Z"
    message: stored artifact for revision 'd06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  lastHandledReconcileAt: "2026-12-29T17:58:32.318930182Z"
  observedGeneration: 2
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:25Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d06
spec:
  force: false
  interval: 1h
  path: ./apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:30Z"
    message: "Applied revision: d06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:da861f388a8fc53151c946b660b03361f6fdeb80458e2e539d38f567a4ca36af
    firstReconciled: "2026-12-29T17:58:30Z"
    lastReconciled: "2026-12-29T17:58:30Z"
    lastReconciledDuration: 4.874695328s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579
    totalReconciliations: 1
  inventory:
    entries:
    - id: d06_apps__ConfigMap
      v: v1
  lastAppliedRevision: d06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579
  lastAttemptedRevision: d06@sha1:f506a8639d61c4fcf31b3e4c93869133fc5ee579
  observedGeneration: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:30Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: d06
  name: apps
  namespace: d06
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:22Z"
  name: kube-root-ca.crt
  namespace: d06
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
