# Recorded from Flux's controllers, with simulated pods.
# Question: -n d12
# Answer: Kustomization/d12/apps MissingCRD
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:30Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d12
spec:
  interval: 1h
  ref:
    branch: d12
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:acfba0f30acdcdbaaff82c93ed2f56355870592a4c4d12ba0fb155488104a332
    lastUpdateTime: "2026-12-29T17:58:32Z"
    path: gitrepository/d12/fleet/6bdbd238b65c0f265ea934dc92c423efb0b33f82.tar.gz
    revision: d12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82
    size: 848
    url: http://127.0.0.1:12745/gitrepository/d12/fleet/6bdbd238b65c0f265ea934dc92c423efb0b33f82.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:32Z"
    message: stored artifact for revision 'd12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:32Z"
    message: stored artifact for revision 'd12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82'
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
  name: apps
  namespace: d12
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
  - lastTransitionTime: "2026-12-29T17:58:37Z"
    message: Detecting drift for revision d12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:37Z"
    message: |
      Widget/d12/one dry-run failed: no matches for kind "Widget" in version "example.com/v1"
    observedGeneration: 1
    reason: ReconciliationFailed
    status: "False"
    type: Ready
  history:
  - digest: sha256:776583ef095271d2c26b2dcba152c872f222ec9cc1d4e50f6f0e66e04caf829f
    firstReconciled: "2026-12-29T17:58:37Z"
    lastReconciled: "2026-12-29T17:58:37Z"
    lastReconciledDuration: 3.996349043s
    lastReconciledStatus: ReconciliationFailed
    metadata:
      revision: d12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82
    totalReconciliations: 1
  lastAttemptedRevision: d12@sha1:6bdbd238b65c0f265ea934dc92c423efb0b33f82
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:30Z"
  name: kube-root-ca.crt
  namespace: d12
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d12
kind: Event
lastTimestamp: "2026-12-29T17:58:37Z"
message: |
  Widget/d12/one dry-run failed: no matches for kind "Widget" in version "example.com/v1"
metadata:
  creationTimestamp: "2026-12-29T17:58:37Z"
  name: apps.18f5cb43a1f362f6
  namespace: d12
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
