# `flux-operator install` applies a copy of this file, crates/cli/src/operator.yaml.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flux-operator
  namespace: flux-system
  labels:
    app.kubernetes.io/name: flux-operator
---
# The operator grants Flux cluster-admin, and can only grant what it has.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: flux-operator-cluster-admin
  labels:
    app.kubernetes.io/name: flux-operator
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: flux-operator
    namespace: flux-system
---
# The roles for people who log in to the web UI. Nobody is bound to them here.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flux-web-user
  labels:
    app.kubernetes.io/name: flux-operator
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: flux-web-admin
  labels:
    app.kubernetes.io/name: flux-operator
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - apiGroups:
      - fluxcd.controlplane.io
      - source.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - helm.toolkit.fluxcd.io
      - image.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - flux.maibornwolff.de
    resources: ["*"]
    verbs: [reconcile, suspend, resume, download]
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [restart]}
  - {apiGroups: [batch], resources: [cronjobs], verbs: [restart]}
  - apiGroups:
      - fluxcd.controlplane.io
      - source.toolkit.fluxcd.io
      - source.extensions.fluxcd.io
      - kustomize.toolkit.fluxcd.io
      - helm.toolkit.fluxcd.io
      - image.toolkit.fluxcd.io
      - notification.toolkit.fluxcd.io
      - flux.maibornwolff.de
    resources: ["*"]
    verbs: [patch]
  - {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [patch]}
  - {apiGroups: [batch], resources: [jobs], verbs: [create]}
  - {apiGroups: [""], resources: [pods], verbs: [delete]}
---
apiVersion: v1
kind: Service
metadata:
  name: flux-operator
  namespace: flux-system
  labels:
    app.kubernetes.io/name: flux-operator
spec:
  selector:
    app.kubernetes.io/name: flux-operator
  ports:
    - {name: http, port: 8080, targetPort: http-metrics}
    - {name: http-web, port: 9080, targetPort: http-web}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: flux-operator
  namespace: flux-system
  labels:
    app.kubernetes.io/name: flux-operator
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: flux-operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: flux-operator
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      serviceAccountName: flux-operator
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: manager
          # Nobody can register a name under .invalid. A release or your overlay replaces it.
          image: set-your-image.invalid/flux-operator:v0.1.0
          env:
            - name: RUNTIME_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: http-metrics, containerPort: 8080}
            - {name: http, containerPort: 8081}
            - {name: http-web, containerPort: 9080}
          livenessProbe:
            httpGet: {path: /healthz, port: 8081}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: 8081}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 256Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: temp, mountPath: /tmp}
      volumes:
        - name: temp
          emptyDir: {}
