# Recorded from Flux's controllers, with simulated pods.
# Question: -n d14
# Answer: Deployment/d14/policy ImagePullBackOff
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:44Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d14
spec:
  interval: 1h
  ref:
    branch: d14
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:fb17004ba64c3a133b954c8b88a36e21b2ff3e59c19029d32d8ec87e5495a5ca
    lastUpdateTime: "2026-12-29T17:58:45Z"
    path: gitrepository/d14/fleet/43a9c5df9178ef15d75d0341b33638ebdc957b25.tar.gz
    revision: d14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25
    size: 214
    url: http://127.0.0.1:12745/gitrepository/d14/fleet/43a9c5df9178ef15d75d0341b33638ebdc957b25.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:45Z"
    message: stored artifact for revision 'd14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:45Z"
    message: stored artifact for revision 'd14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:46Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d14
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
  - lastTransitionTime: "2026-12-29T17:58:51Z"
    message: Detecting drift for revision d14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25 with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:58:51Z"
    message: |
      ConfigMap/d14/apps dry-run failed (InternalError): Internal error occurred: failed calling webhook "policy.example.com": failed to call webhook: Post "https://policy.d14.svc:443/?timeout=10s": cannot route to service with ClusterIP "None"
    observedGeneration: 1
    reason: ReconciliationFailed
    status: "False"
    type: Ready
  history:
  - digest: sha256:35ddac5864a2aa3a9b159f122120a3328205f20c50d457a07136f4540acad985
    firstReconciled: "2026-12-29T17:58:51Z"
    lastReconciled: "2026-12-29T17:58:51Z"
    lastReconciledDuration: 4.711786102s
    lastReconciledStatus: ReconciliationFailed
    metadata:
      revision: d14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25
    totalReconciliations: 1
  lastAttemptedRevision: d14@sha1:43a9c5df9178ef15d75d0341b33638ebdc957b25
  observedGeneration: -1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  generation: 1
  name: policy
  namespace: d14
spec:
  replicas: 1
  selector:
    matchLabels:
      app: policy
  template:
    metadata:
      labels:
        app: policy
    spec:
      containers:
      - image: registry.test/missing
        name: web
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:43Z"
    lastUpdateTime: "2026-12-29T17:58:43Z"
    message: Deployment does not have minimum availability.
    reason: MinimumReplicasUnavailable
    status: "False"
    type: Available
  - lastTransitionTime: "2026-12-29T17:58:43Z"
    lastUpdateTime: "2026-12-29T17:58:43Z"
    message: ReplicaSet "policy-54578c7ccd" is progressing.
    reason: ReplicaSetUpdated
    status: "True"
    type: Progressing
  observedGeneration: 1
  replicas: 1
  unavailableReplicas: 1
  updatedReplicas: 1
---
apiVersion: v1
kind: Pod
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  generation: 1
  labels:
    app: policy
    pod-template-hash: 54578c7ccd
  name: policy-54578c7ccd-tszzb
  namespace: d14
spec:
  containers:
  - image: registry.test/missing
    name: web
status:
  conditions:
  - lastProbeTime: null
    lastTransitionTime: "2026-12-29T17:57:43Z"
    status: "False"
    type: Ready
  containerStatuses:
  - image: registry.test/missing
    imageID: ""
    lastState: {}
    name: web
    ready: false
    restartCount: 0
    state:
      waiting:
        message: Back-off pulling image registry.test/missing
        reason: ImagePullBackOff
  phase: Pending
  qosClass: BestEffort
---
apiVersion: v1
kind: Service
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  name: policy
  namespace: d14
spec:
  clusterIP: None
  clusterIPs:
  - None
  internalTrafficPolicy: Cluster
  ipFamilies:
  - IPv4
  ipFamilyPolicy: SingleStack
  ports:
  - port: 443
    protocol: TCP
    targetPort: 443
  selector:
    app: policy
  sessionAffinity: None
  type: ClusterIP
status:
  loadBalancer: {}
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:43Z"
  name: kube-root-ca.crt
  namespace: d14
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d14
kind: Event
lastTimestamp: "2026-12-29T17:58:51Z"
message: |
  ConfigMap/d14/apps dry-run failed (InternalError): Internal error occurred: failed calling webhook "policy.example.com": failed to call webhook: Post "https://policy.d14.svc:443/?timeout=10s": cannot route to service with ClusterIP "None"
metadata:
  creationTimestamp: "2026-12-29T17:58:51Z"
  name: apps.18f5cb46eb6f748f
  namespace: d14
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
