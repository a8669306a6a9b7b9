# Recorded from Flux's controllers, with simulated pods.
# Question: -n d20-down
# Answer: Deployment/flux-system/kustomize-controller ControllerDown
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:56:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d20-down
spec:
  interval: 1h
  ref:
    branch: d20-down
  timeout: 60s
  url: http://127.0.0.1:40437/fleet.git
status:
  artifact:
    digest: sha256:fd8f287be314edb9806e34398d617e43393a355a4e0e0e3a34f9bc314b5142e2
    lastUpdateTime: "2026-12-29T17:56:49Z"
    path: gitrepository/d20-down/fleet/0a8e087c9fcb2d6635efc96c6ca392876b37e2b2.tar.gz
    revision: d20-down@sha1:0a8e087c9fcb2d6635efc96c6ca392876b37e2b2
    size: 216
    url: http://127.0.0.1:12724/gitrepository/d20-down/fleet/0a8e087c9fcb2d6635efc96c6ca392876b37e2b2.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:49Z"
    message: stored artifact for revision 'd20-down@sha1:0a8e087c9fcb2d6635efc96c6ca392876b37e2b2'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:56:49Z"
    message: stored artifact for revision 'd20-down@sha1:0a8e087c9fcb2d6635efc96c6ca392876b37e2b2'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:56:49Z"
  generation: 1
  name: apps
  namespace: d20-down
spec:
  force: false
  interval: 1h
  path: ./apps
  prune: true
  serviceAccountName: deployer
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:56:48Z"
  name: kube-root-ca.crt
  namespace: d20-down
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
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
        - --watch-label-selector=!sharding.fluxcd.io/key
        - --no-cross-namespace-refs=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: helm-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        - --no-cross-namespace-refs=true
        image: registry.test/flux/helm-controller:v1.5.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 2
  labels:
    app.kubernetes.io/part-of: flux
  name: kustomize-controller
  namespace: flux-system
spec:
  replicas: 0
  selector:
    matchLabels:
      app: kustomize-controller
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=!sharding.fluxcd.io/key
        - --no-cross-namespace-refs=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:21Z"
    lastUpdateTime: "2026-12-29T17:56:21Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-29T17:56:19Z"
    lastUpdateTime: "2026-12-29T17:56:21Z"
    message: ReplicaSet "kustomize-controller-674d8989fd" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 2
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: kustomize-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        - --no-cross-namespace-refs=true
        image: registry.test/flux/kustomize-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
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
        - --watch-label-selector=!sharding.fluxcd.io/key
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:56:18Z"
  generation: 1
  labels:
    app.kubernetes.io/part-of: flux
  name: source-controller-blue
  namespace: flux-system
spec:
  template:
    spec:
      containers:
      - args:
        - --watch-all-namespaces=true
        - --watch-label-selector=sharding.fluxcd.io/key=blue
        image: registry.test/flux/source-controller:v1.8.5
        name: manager
status:
  availableReplicas: 1
