# Recorded from Flux's controllers, with simulated pods.
# Question: -n d16
# Answer: Kustomization/d16/apps VariableNotSet
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:48Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d16
spec:
  interval: 1h
  ref:
    branch: d16
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:c18117f928356be8385644398d1f686d5e116f3fc2d572b8d959cdf53780ba70
    lastUpdateTime: "2026-12-29T17:58:50Z"
    path: gitrepository/d16/fleet/e824dd7fb36280b61705af6b42834dddc2cf744e.tar.gz
    revision: d16@sha1:e824dd7fb36280b61705af6b42834dddc2cf744e
    size: 221
    url: http://127.0.0.1:12745/gitrepository/d16/fleet/e824dd7fb36280b61705af6b42834dddc2cf744e.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:50Z"
    message: stored artifact for revision 'd16@sha1:e824dd7fb36280b61705af6b42834dddc2cf744e'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:50Z"
    message: stored artifact for revision 'd16@sha1:e824dd7fb36280b61705af6b42834dddc2cf744e'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:50Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d16
spec:
  force: false
  interval: 1h
  path: ./apps
  postBuild:
    substitute:
      cluster: lab
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: Building manifests for revision d16@sha1:e824dd7fb36280b61705af6b42834dddc2cf744e with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:53Z"
    message: "post build failed for 'ConfigMap.v1.[noGrp]/apps': envsubst error: variable substitution failed: variable not set (strict mode): \"HOME\""
    observedGeneration: 1
    reason: BuildFailed
    status: "False"
    type: Ready
  lastAttemptedRevision: d16@sha1:e824dd7fb36280b61705af6b42834dddc2cf744e
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:47Z"
  name: kube-root-ca.crt
  namespace: d16
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d16
kind: Event
lastTimestamp: "2026-12-29T17:58:53Z"
message: "post build failed for 'ConfigMap.v1.[noGrp]/apps': envsubst error: variable substitution failed: variable not set (strict mode): \"HOME\""
metadata:
  creationTimestamp: "2026-12-29T17:58:53Z"
  name: apps.18f5cb475894bd10
  namespace: d16
reason: BuildFailed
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
