# Recorded from Flux's controllers, with simulated pods.
# Question: -n d01
# Answer: GitRepository/d01/fleet AuthenticationFailed
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:04Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 2
  name: fleet
  namespace: d01
spec:
  interval: 1h
  ref:
    branch: d01
  secretRef:
    name: git
  timeout: 60s
  url: http://127.0.0.1:36001/fleet.git
status:
  artifact:
    digest: sha256:660f9357c9f857b5392d3624e4c5eb2de345eade6b1337e92f380c81637d1517
    lastUpdateTime: "2026-12-29T17:58:05Z"
    path: gitrepository/d01/fleet/b922a88ca7eb110c8910dcae4d0d2113f35b61a0.tar.gz
    revision: d01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0
    size: 213
    url: http://127.0.0.1:12745/gitrepository/d01/fleet/b922a88ca7eb110c8910dcae4d0d2113f35b61a0.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:08Z"
    message: reconciliation in progress
    observedGeneration: 2
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:08Z"
    message: "failed to checkout and determine revision: unable to list remote for 'http://127.0.0.1:36001/fleet.git': authentication required: "
    observedGeneration: 2
    reason: GitOperationFailed
    status: "False"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:05Z"
    message: stored artifact for revision 'd01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0'
    observedGeneration: 2
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  - lastTransitionTime: "2026-12-29T17:58:08Z"
    message: "failed to checkout and determine revision: unable to list remote for 'http://127.0.0.1:36001/fleet.git': authentication required: "
    observedGeneration: 2
    reason: GitOperationFailed
    status: "True"
    type: FetchFailed
  lastHandledReconcileAt: "2026-12-29T17:58:08.591265323Z"
  observedGeneration: 2
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:05Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d01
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
  - lastTransitionTime: "2026-12-29T17:58:08Z"
    message: "Applied revision: d01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:300cb3745d9ef56c7a39e9ca7ad26fed344e92127d5a0c7d3acef1b918d9a9d3
    firstReconciled: "2026-12-29T17:58:08Z"
    lastReconciled: "2026-12-29T17:58:08Z"
    lastReconciledDuration: 1.721554211s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0
    totalReconciliations: 1
  inventory:
    entries:
    - id: d01_apps__ConfigMap
      v: v1
  lastAppliedRevision: d01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0
  lastAttemptedRevision: d01@sha1:b922a88ca7eb110c8910dcae4d0d2113f35b61a0
  observedGeneration: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:08Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: d01
  name: apps
  namespace: d01
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:03Z"
  name: kube-root-ca.crt
  namespace: d01
---
apiVersion: v1
kind: Secret
metadata:
  creationTimestamp: "2026-12-29T17:58:03Z"
  name: git
  namespace: d01
---
apiVersion: v1
involvedObject:
  kind: GitRepository
  name: fleet
  namespace: d01
kind: Event
lastTimestamp: "2026-12-29T17:58:11Z"
message: "failed to checkout and determine revision: unable to list remote for 'http://127.0.0.1:36001/fleet.git': authentication required: "
metadata:
  creationTimestamp: "2026-12-29T17:58:08Z"
  name: fleet.18f5cb3cf092e121
  namespace: d01
reason: GitOperationFailed
type: Warning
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
