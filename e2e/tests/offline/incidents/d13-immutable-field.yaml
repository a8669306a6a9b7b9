# Recorded from Flux's controllers, with simulated pods.
# Question: -n d13
# Answer: Kustomization/d13/apps ImmutableField
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:36Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d13
spec:
  interval: 1h
  ref:
    branch: d13
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:51192f140da23baebdefc053a457633cf1a2cfbddaee91cb5b2ce3f2b8378a05
    lastUpdateTime: "2026-12-29T17:58:45Z"
    path: gitrepository/d13/fleet/e088b02147a839867aeda786370bef7f7e32f340.tar.gz
    revision: d13@sha1:e088b02147a839867aeda786370bef7f7e32f340
    size: 293
    url: http://127.0.0.1:12745/gitrepository/d13/fleet/e088b02147a839867aeda786370bef7f7e32f340.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:45Z"
    message: stored artifact for revision 'd13@sha1:e088b02147a839867aeda786370bef7f7e32f340'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:45Z"
    message: stored artifact for revision 'd13@sha1:e088b02147a839867aeda786370bef7f7e32f340'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  lastHandledReconcileAt: "2026-12-29T17:58:44.16803987Z"
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:38Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d13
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
  - lastTransitionTime: "2026-12-29T17:58:49Z"
    message: Detecting drift for revision d13@sha1:e088b02147a839867aeda786370bef7f7e32f340 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:49Z"
    message: |
      Deployment/d13/web dry-run failed (Invalid): Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"web","tier":"front"}}: field is immutable
    observedGeneration: 1
    reason: ReconciliationFailed
    status: "False"
    type: Ready
  history:
  - digest: sha256:d701428ccdcfd6a3c420302f653c8a2989a765efaee91a2324cacaf9d76b336f
    firstReconciled: "2026-12-29T17:58:49Z"
    lastReconciled: "2026-12-29T17:58:49Z"
    lastReconciledDuration: 4.168606228s
    lastReconciledStatus: ReconciliationFailed
    metadata:
      revision: d13@sha1:e088b02147a839867aeda786370bef7f7e32f340
    totalReconciliations: 1
  - digest: sha256:5e457d677e28461332477455b6e9f728d29652d1abfa221872c6d6f791418992
    firstReconciled: "2026-12-29T17:58:43Z"
    lastReconciled: "2026-12-29T17:58:43Z"
    lastReconciledDuration: 3.507308186s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d13@sha1:0bf2ebe49df6f55a895ebfa1dfd13a5e359c2c1e
    totalReconciliations: 1
  inventory:
    entries:
    - id: d13_web_apps_Deployment
      v: v1
  lastAppliedRevision: d13@sha1:0bf2ebe49df6f55a895ebfa1dfd13a5e359c2c1e
  lastAttemptedRevision: d13@sha1:e088b02147a839867aeda786370bef7f7e32f340
  observedGeneration: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  generation: 1
  labels:
    kustomize.toolkit.fluxcd.io/name: apps
    kustomize.toolkit.fluxcd.io/namespace: d13
  name: web
  namespace: d13
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - image: registry.test/web:1
        name: web
status:
  availableReplicas: 1
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:43Z"
    lastUpdateTime: "2026-12-29T17:58:43Z"
    message: Deployment has minimum availability.
    reason: MinimumReplicasAvailable
    status: "True"
    type: Available
  - lastTransitionTime: "2026-12-29T17:58:43Z"
    lastUpdateTime: "2026-12-29T17:58:43Z"
    message: ReplicaSet "web-5669b496c7" has successfully progressed.
    reason: NewReplicaSetAvailable
    status: "True"
    type: Progressing
  observedGeneration: 1
  readyReplicas: 1
  replicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  generation: 1
  labels:
    app: web
    pod-template-hash: 5669b496c7
  name: web-5669b496c7-kffqz
  namespace: d13
spec:
  containers:
  - image: registry.test/web:1
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:57:43Z"
    status: "True"
    type: Ready
  containerStatuses:
  - image: registry.test/web:1
    imageID: ""
    lastState: {}
    name: web
    ready: true
    restartCount: 0
    state:
      running:
        startedAt: "2026-12-29T17:58:43Z"
  phase: Running
  qosClass: BestEffort
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:35Z"
  name: kube-root-ca.crt
  namespace: d13
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d13
kind: Event
lastTimestamp: "2026-12-29T17:58:49Z"
message: |
  Deployment/d13/web dry-run failed (Invalid): Deployment.apps "web" is invalid: spec.selector: Invalid value: {"matchLabels":{"app":"web","tier":"front"}}: field is immutable
metadata:
  creationTimestamp: "2026-12-29T17:58:49Z"
  name: apps.18f5cb46686f2424
  namespace: d13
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
