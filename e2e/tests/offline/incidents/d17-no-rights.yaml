# Recorded from Flux's controllers, with simulated pods.
# Question: -n d17
# Answer: Kustomization/d17/apps Forbidden
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:56:26Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d17
spec:
  interval: 1h
  ref:
    branch: d17
  timeout: 60s
  url: http://127.0.0.1:40437/fleet.git
status:
  artifact:
    digest: sha256:844492f62ead451782d2efe91d654c15862704a046b26b62af0051eb155ed462
    lastUpdateTime: "2026-12-29T17:56:27Z"
    path: gitrepository/d17/fleet/74f2049cce8b9768ca33d6a6b806ccbd6151bb6f.tar.gz
    revision: d17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f
    size: 214
    url: http://127.0.0.1:12724/gitrepository/d17/fleet/74f2049cce8b9768ca33d6a6b806ccbd6151bb6f.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:56:27Z"
    message: stored artifact for revision 'd17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:56:27Z"
    message: stored artifact for revision 'd17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:56:28Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d17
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
  - lastTransitionTime: "2026-12-29T17:56:31Z"
    message: Detecting drift for revision d17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f with a timeout of 59m30s
    observedGeneration: 1
    reason: ProgressingWithRetry
    status: "True"
    type: Reconciling
  - lastTransitionTime: "2026-12-29T17:56:31Z"
    message: |
      ConfigMap/d17/apps dry-run failed (Forbidden): configmaps "apps" is forbidden: User "system:serviceaccount:d17:default" cannot patch resource "configmaps" in API group "" in the namespace "d17"
    observedGeneration: 1
    reason: ReconciliationFailed
    status: "False"
    type: Ready
  history:
  - digest: sha256:a537588f3562b68966e659a3e6081112c5a119de63805cda0f31dec293d314a3
    firstReconciled: "2026-12-29T17:56:31Z"
    lastReconciled: "2026-12-29T17:56:31Z"
    lastReconciledDuration: 2.565510402s
    lastReconciledStatus: ReconciliationFailed
    metadata:
      revision: d17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f
    totalReconciliations: 1
  lastAttemptedRevision: d17@sha1:74f2049cce8b9768ca33d6a6b806ccbd6151bb6f
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:56:25Z"
  name: kube-root-ca.crt
  namespace: d17
---
apiVersion: v1
involvedObject:
  kind: Kustomization
  name: apps
  namespace: d17
kind: Event
lastTimestamp: "2026-12-29T17:56:31Z"
message: |
  ConfigMap/d17/apps dry-run failed (Forbidden): configmaps "apps" is forbidden: User "system:serviceaccount:d17:default" cannot patch resource "configmaps" in API group "" in the namespace "d17"
metadata:
  creationTimestamp: "2026-12-29T17:56:31Z"
  name: apps.18f5cb264c12f0ac
  namespace: d17
reason: ReconciliationFailed
type: Warning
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
