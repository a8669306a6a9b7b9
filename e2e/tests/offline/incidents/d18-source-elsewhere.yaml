# Recorded from Flux's controllers, with simulated pods.
# Question: -n d18
# Answer: Kustomization/d18/apps CrossNamespaceReference
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:56:29Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d18
spec:
  force: false
  interval: 1h
  path: ./apps
  prune: true
  serviceAccountName: deployer
  sourceRef:
    kind: GitRepository
    name: fleet
    namespace: d18-other
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:30Z"
    message: can't access 'GitRepository/d18-other/fleet', cross-namespace references have been blocked
    observedGeneration: 1
    reason: AccessDenied
    status: "True"
    type: Stalled
  - lastTransitionTime: "2026-12-29T17:56:30Z"
    message: can't access 'GitRepository/d18-other/fleet', cross-namespace references have been blocked
    observedGeneration: 1
    reason: AccessDenied
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:56:25Z"
  name: kube-root-ca.crt
  namespace: d18
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d18
kind: Event
lastTimestamp: "2026-12-29T17:56:30Z"
message: can't access 'GitRepository/d18-other/fleet', cross-namespace references have been blocked
metadata:
  creationTimestamp: "2026-12-29T17:56:30Z"
  name: apps.18f5cb26085299b9
  namespace: d18
reason: AccessDenied
type: Warning
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:56:26Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d18-other
spec:
  interval: 1h
  ref:
    branch: d18-other
  timeout: 60s
  url: http://127.0.0.1:40437/fleet.git
status:
  artifact:
    digest: sha256:10887ff80f9acb30cb89e04b5f7eca972d024b00a466a3a7e6135f122afeba04
    lastUpdateTime: "2026-12-29T17:56:28Z"
    path: gitrepository/d18-other/fleet/c8f99681c486bf60a82ecd4d7c7bf618930e0654.tar.gz
    revision: d18-other@sha1:c8f99681c486bf60a82ecd4d7c7bf618930e0654
    size: 216
    url: http://127.0.0.1:12724/gitrepository/d18-other/fleet/c8f99681c486bf60a82ecd4d7c7bf618930e0654.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:28Z"
    message: stored artifact for revision 'd18-other@sha1:c8f99681c486bf60a82ecd4d7c7bf618930e0654'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:56:28Z"
    message: stored artifact for revision 'd18-other@sha1:c8f99681c486bf60a82ecd4d7c7bf618930e0654'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:56:25Z"
  name: kube-root-ca.crt
  namespace: d18-other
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
        - --watch-label-selector=!sharding.fluxcd.io/key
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
