# Recorded from Flux's controllers, with simulated pods.
# Question: -n d03-ks
# Answer: Kustomization/d03-ks/apps MissingReference
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:27Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d03-ks
spec:
  interval: 1h
  ref:
    branch: d03-ks
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:112349b754a50c6a1396e61ff7ace7d22780cc87df1f91d6bcef95144aa81176
    lastUpdateTime: "2026-12-29T17:58:29Z"
    path: gitrepository/d03-ks/fleet/68c7bf9eedd050c79d514ffe4cdbb02882cc1fdb.tar.gz
    revision: d03-ks@sha1:68c7bf9eedd050c79d514ffe4cdbb02882cc1fdb
    size: 215
    url: http://127.0.0.1:12745/gitrepository/d03-ks/fleet/68c7bf9eedd050c79d514ffe4cdbb02882cc1fdb.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:29Z"
    message: stored artifact for revision 'd03-ks@sha1:68c7bf9eedd050c79d514ffe4cdbb02882cc1fdb'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:29Z"
    message: stored artifact for revision 'd03-ks@sha1:68c7bf9eedd050c79d514ffe4cdbb02882cc1fdb'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:30Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: apps
  namespace: d03-ks
spec:
  dependsOn:
  - name: ingress
  force: false
  interval: 1h
  path: ./apps
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:30Z"
    message: "dependency 'd03-ks/ingress' not found: kustomizations.kustomize.toolkit.fluxcd.io \"ingress\" not found"
    observedGeneration: 1
    reason: DependencyNotReady
    status: "False"
    type: Ready
  observedGeneration: -1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  name: kube-root-ca.crt
  namespace: d03-ks
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:19Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d03-ks-other
spec:
  interval: 1h
  ref:
    branch: d03-ks-other
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:0ecc1e98871ea8ed9f7d53ac81cb4df749312f38401510e9896b994e67b18c7c
    lastUpdateTime: "2026-12-29T17:58:21Z"
    path: gitrepository/d03-ks-other/fleet/db49b881ab26b990b07351d76dc9d081539c237c.tar.gz
    revision: d03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c
    size: 223
    url: http://127.0.0.1:12745/gitrepository/d03-ks-other/fleet/db49b881ab26b990b07351d76dc9d081539c237c.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:21Z"
    message: stored artifact for revision 'd03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:21Z"
    message: stored artifact for revision 'd03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:21Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: ingress
  namespace: d03-ks-other
spec:
  force: false
  interval: 1h
  path: ./ingress
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:27Z"
    message: "Applied revision: d03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c"
    observedGeneration: 1
    reason: ReconciliationSucceeded
    status: "True"
    type: Ready
  history:
  - digest: sha256:d40d13d54ec49ba485b873db978b390c2d6313fdfa69686ace83bd34e4474b2b
    firstReconciled: "2026-12-29T17:58:27Z"
    lastReconciled: "2026-12-29T17:58:27Z"
    lastReconciledDuration: 4.426883993s
    lastReconciledStatus: ReconciliationSucceeded
    metadata:
      revision: d03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c
    totalReconciliations: 1
  inventory:
    entries:
    - id: d03-ks-other_ingress__ConfigMap
      v: v1
  lastAppliedRevision: d03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c
  lastAttemptedRevision: d03-ks-other@sha1:db49b881ab26b990b07351d76dc9d081539c237c
  observedGeneration: 1
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:27Z"
  labels:
    kustomize.toolkit.fluxcd.io/name: ingress
    kustomize.toolkit.fluxcd.io/namespace: d03-ks-other
  name: ingress
  namespace: d03-ks-other
---
apiVersion: v1
kind: ConfigMap
metadata:
  creationTimestamp: "2026-12-29T17:58:18Z"
  name: kube-root-ca.crt
  namespace: d03-ks-other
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
