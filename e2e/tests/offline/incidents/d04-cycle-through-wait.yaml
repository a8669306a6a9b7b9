# Recorded from Flux's controllers, with simulated pods.
# Question: -n d04-wait
# Answer: Kustomization/d04-wait/child Cycle
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:19Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d04-wait
spec:
  interval: 1h
  ref:
    branch: d04-wait
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:f3f2c02122efff92de9fac4f0af3dd8ddd21f1edd43badc45fcf6624338f9e91
    lastUpdateTime: "2026-12-29T17:58:20Z"
    path: gitrepository/d04-wait/fleet/0aa5f80cb34d64f05460e33b396753cd950ee767.tar.gz
    revision: d04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767
    size: 373
    url: http://127.0.0.1:12745/gitrepository/d04-wait/fleet/0aa5f80cb34d64f05460e33b396753cd950ee767.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:20Z"
    message: stored artifact for revision 'd04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:20Z"
    message: stored artifact for revision 'd04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:23Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  labels:
    kustomize.toolkit.fluxcd.io/name: parent
    kustomize.toolkit.fluxcd.io/namespace: d04-wait
  name: child
  namespace: d04-wait
spec:
  dependsOn:
  - name: parent
  force: false
  interval: 1h
  path: ./child
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:24Z"
    message: dependency 'd04-wait/parent' is not ready
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:20Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: parent
  namespace: d04-wait
spec:
  force: false
  interval: 1h
  path: ./parent
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
  timeout: 30s
  wait: true
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:23Z"
    message: Running health checks for revision d04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767 with a timeout of 30s
    observedGeneration: 1
    reason: Progressing
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:21Z"
    message: Reconciliation in progress
    observedGeneration: 1
    reason: Progressing
    status: Unknown
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:23Z"
    message: Running health checks for revision d04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767 with a timeout of 30s
    observedGeneration: 1
    reason: Progressing
    status: Unknown
    type: Healthy
  inventory:
    entries:
    - id: d04-wait_child_kustomize.toolkit.fluxcd.io_Kustomization
      v: v1
  lastAttemptedRevision: d04-wait@sha1:0aa5f80cb34d64f05460e33b396753cd950ee767
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  name: kube-root-ca.crt
  namespace: d04-wait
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
