# Recorded from Flux's controllers, with simulated pods.
# Question: -n d19
# Answer: Deployment/flux-system/source-controller ArtifactUnreachable
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:51Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d19
spec:
  interval: 1h
  ref:
    branch: d19
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:9a551812d23e9e52f274cbbc5983cf192dd6c211e298e50234f4e89dfe188052
    lastUpdateTime: "2026-12-29T17:58:52Z"
    path: gitrepository/d19/fleet/3ae204687c5dc03d5be50e915445e9f5e763c409.tar.gz
    revision: d19@sha1:3ae204687c5dc03d5be50e915445e9f5e763c409
    size: 256
    url: http://127.0.0.1:42493/fleet.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:52Z"
    message: stored artifact for revision 'd19@sha1:3ae204687c5dc03d5be50e915445e9f5e763c409'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:52Z"
    message: stored artifact for revision 'd19@sha1:3ae204687c5dc03d5be50e915445e9f5e763c409'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:52Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d19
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
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: Fetching manifests for revision d19@sha1:3ae204687c5dc03d5be50e915445e9f5e763c409 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: "failed to download archive: GET http://127.0.0.1:42493/fleet.tar.gz giving up after 1 attempt(s): Get \"http://127.0.0.1:42493/fleet.tar.gz\": EOF"
    observedGeneration: 1
    reason: ArtifactFailed
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:52Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: infra
  namespace: d19
spec:
  force: false
  interval: 1h
  path: ./infra
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: Fetching manifests for revision d19@sha1:3ae204687c5dc03d5be50e915445e9f5e763c409 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: "failed to download archive: GET http://127.0.0.1:42493/fleet.tar.gz giving up after 1 attempt(s): Get \"http://127.0.0.1:42493/fleet.tar.gz\": EOF"
    observedGeneration: 1
    reason: ArtifactFailed
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:50Z"
  name: kube-root-ca.crt
  namespace: d19
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d19
kind: Event
lastTimestamp: "2026-12-29T17:58:53Z"
message: "failed to download archive: GET http://127.0.0.1:42493/fleet.tar.gz giving up after 1 attempt(s): Get \"http://127.0.0.1:42493/fleet.tar.gz\": EOF"
metadata:
  creationTimestamp: "2026-12-29T17:58:53Z"
  name: apps.18f5cb476e46175c
  namespace: d19
reason: ArtifactFailed
type: Warning
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: infra
  namespace: d19
kind: Event
lastTimestamp: "2026-12-29T17:58:53Z"
message: "failed to download archive: GET http://127.0.0.1:42493/fleet.tar.gz giving up after 1 attempt(s): Get \"http://127.0.0.1:42493/fleet.tar.gz\": EOF"
metadata:
  creationTimestamp: "2026-12-29T17:58:53Z"
  name: infra.18f5cb476ce61b05
  namespace: d19
reason: ArtifactFailed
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
