# Recorded from Flux's controllers, with simulated pods.
# Question: -n d04
# Answer: Kustomization/d04/a Cycle
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  creationTimestamp: "2026-12-29T17:58:19Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: fleet
  namespace: d04
spec:
  interval: 1h
  ref:
    branch: d04
  timeout: 60s
  url: http://127.0.0.1:33651/fleet.git
status:
  artifact:
    digest: sha256:4d055032afe0ee838eacd8fac7c02cb1f742832a238ec598761342b49d7b5966
    lastUpdateTime: "2026-12-29T17:58:20Z"
    path: gitrepository/d04/fleet/d0dee6797a784d653e5dac67eedc8c7cf665ddea.tar.gz
    revision: d04@sha1:d0dee6797a784d653e5dac67eedc8c7cf665ddea
    size: 235
    url: http://127.0.0.1:12745/gitrepository/d04/fleet/d0dee6797a784d653e5dac67eedc8c7cf665ddea.tar.gz
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:20Z"
    message: stored artifact for revision 'd04@sha1:d0dee6797a784d653e5dac67eedc8c7cf665ddea'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: Ready
  - lastTransitionTime: "2026-12-29T17:58:20Z"
    message: stored artifact for revision 'd04@sha1:d0dee6797a784d653e5dac67eedc8c7cf665ddea'
    observedGeneration: 1
    reason: Succeeded
    status: "True"
    type: ArtifactInStorage
  observedGeneration: 1
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  creationTimestamp: "2026-12-29T17:58:20Z"
  finalizers:
  - finalizers.fluxcd.io
  generation: 1
  name: a
  namespace: d04
spec:
  dependsOn:
  - name: b
  force: false
  interval: 1h
  path: ./a
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:21Z"
    message: dependency 'd04/b' is not ready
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
  name: b
  namespace: d04
spec:
  dependsOn:
  - name: a
  force: false
  interval: 1h
  path: ./b
  prune: true
  sourceRef:
    kind: GitRepository
    name: fleet
status:
  conditions:
  - lastTransitionTime: "2026-12-29T17:58:21Z"
    message: dependency 'd04/a' is not ready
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
  namespace: d04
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
