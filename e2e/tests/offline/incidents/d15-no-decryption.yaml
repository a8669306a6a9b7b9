# Recorded from Flux's controllers, with simulated pods.
# Question: -n d15
# Answer: Kustomization/d15/apps DecryptionNotConfigured
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:47Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d15
spec:
  interval: 1h
  ref:
    branch: d15
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:5946c7c1c11570a0a90c60ee555fab0ee0efb40094d65661783e80ab4fc27625
    lastUpdateTime: "2026-12-29T17:58:48Z"
    path: gitrepository/d15/fleet/308c2cf9e2d02170b8687bce5a4e17c128819147.tar.gz
    revision: d15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147
    size: 956
    url: http://127.0.0.1:12745/gitrepository/d15/fleet/308c2cf9e2d02170b8687bce5a4e17c128819147.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:48Z"
    message: stored artifact for revision 'd15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:48Z"
    message: stored artifact for revision 'd15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d15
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
  - lastTransitionTime: "2026-12-29T17:58:52Z"
    message: Detecting drift for revision d15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:52Z"
    message: Secret/d15/password is SOPS encrypted, configuring decryption is required for this secret to be reconciled
    observedGeneration: 1
    reason: ReconciliationFailed
    status: "False"
    type: Ready
  history:
  - digest: sha256:ddfa621a03efed533bc713866c540a727bf755a38fb023a954fabeab0488ffbb
    firstReconciled: "2026-12-29T17:58:52Z"
    lastReconciled: "2026-12-29T17:58:52Z"
    lastReconciledDuration: 3.049019515s
    lastReconciledStatus: ReconciliationFailed
    metadata:
      revision: d15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147
    totalReconciliations: 1
  lastAttemptedRevision: d15@sha1:308c2cf9e2d02170b8687bce5a4e17c128819147
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:44Z"
  name: kube-root-ca.crt
  namespace: d15
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d15
kind: Event
lastTimestamp: "2026-12-29T17:58:52Z"
message: Secret/d15/password is SOPS encrypted, configuring decryption is required for this secret to be reconciled
metadata:
  creationTimestamp: "2026-12-29T17:58:52Z"
  name: apps.18f5cb472fc8f335
  namespace: d15
reason: ReconciliationFailed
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
