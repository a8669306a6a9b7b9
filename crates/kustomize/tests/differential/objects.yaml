# Objects shaped like a controller's, with every kind of list that merging treats differently.
apiVersion: v1
kind: Namespace
metadata:
  name: home
  labels: {tier: core}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: alpha
  labels: {app: alpha, rank: "3"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: reader
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: readers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: reader}
subjects:
  - {kind: ServiceAccount, name: alpha, namespace: home}
---
apiVersion: v1
kind: Service
metadata:
  name: alpha
  labels: {app: alpha}
spec:
  selector: {app: alpha}
  ports:
    - {name: http, port: 80, protocol: TCP, targetPort: http}
    - {name: dns, port: 53, protocol: UDP}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: alpha
  labels: {app: alpha, tier: core}
  annotations: {role: main}
  finalizers: [example.com/one]
spec:
  replicas: 1
  selector:
    matchLabels: {app: alpha}
  template:
    metadata:
      labels: {app: alpha}
      annotations: {scrape: "true", port: "8080"}
    spec:
      serviceAccountName: alpha
      tolerations:
        - {key: a, operator: Exists}
      topologySpreadConstraints:
        - {topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, maxSkew: 1}
      containers:
        - name: manager
          image: example/alpha
          args: [--one, --two=2]
          env:
            - {name: A, value: a}
            - name: B
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {containerPort: 9090, name: http, protocol: TCP}
            - {containerPort: 8080, name: metrics, protocol: TCP}
          resources:
            limits: {cpu: 1000m, memory: 1Gi}
          volumeMounts:
            - {mountPath: /data, name: data}
            - {mountPath: /tmp, name: tmp}
      volumes:
        - {name: data, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: example.com/v1
kind: Widget
metadata:
  name: root
  namespace: away
  finalizers: [example.com/one]
spec:
  prune: true
  dependsOn:
    - {name: a}
    - {name: b}
  ref: {name: main}
