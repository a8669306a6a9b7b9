# Recorded from Flux's controllers, with simulated pods.
# Question: -n d22
# Answer: ConfigMap/d22/one TwoOwners
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:53Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d22
spec:
  interval: 1h
  ref:
    branch: d22
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:d0705ba24e597909dd6295320e0ab1cb5e79bcae27792e7a7e94ae79cda8a982
    lastUpdateTime: "2026-12-29T17:58:54Z"
    path: gitrepository/d22/fleet/0fb5f99ecabbe1c653d43965e975b0708a048a52.tar.gz
    revision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
    size: 244
    url: http://127.0.0.1:12745/gitrepository/d22/fleet/0fb5f99ecabbe1c653d43965e975b0708a048a52.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:54Z"
    message: stored artifact for revision 'd22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:54Z"
    message: stored artifact for revision 'd22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:54Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: one
  namespace: d22
spec:
  force: false
  interval: 1h
  path: ./one
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:58Z"
    message: "Applied revision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:0b7715110998462051e9c53df5b1e88c62ed326fdcca937a32d9804258921657
    firstReconciled: "2026-12-29T17:58:58Z"
    lastReconciled: "2026-12-29T17:58:58Z"
    lastReconciledDuration: 3.065093726s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
    totalReconciliations: 1
  inventory:
    entries:
    - id: d22_one__ConfigMap
      v: v1
  lastAppliedRevision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
  lastAttemptedRevision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:54Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: two
  namespace: d22
spec:
  force: false
  interval: 1h
  path: ./two
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:59Z"
    message: "Applied revision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:f3c16dfc61bb6529a230421cdce81ef1e988dc5c42b4ff20967a108121123546
    firstReconciled: "2026-12-29T17:58:59Z"
    lastReconciled: "2026-12-29T17:58:59Z"
    lastReconciledDuration: 3.437899326s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
    totalReconciliations: 1
  inventory:
    entries:
    - id: d22_one__ConfigMap
      v: v1
  lastAppliedRevision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
  lastAttemptedRevision: d22@sha1:0fb5f99ecabbe1c653d43965e975b0708a048a52
  observedGeneration: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:52Z"
  name: kube-root-ca.crt
  namespace: d22
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:58Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: two
    kustomize.toolkit.fluxcd.io/namespace: d22
  name: one
  namespace: d22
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
