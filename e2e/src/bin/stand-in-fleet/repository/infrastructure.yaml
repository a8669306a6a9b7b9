# Grafana's image does not exist.
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: cert-manager, namespace: ingress}
spec:
  interval: 1h
  url: oci://registry.example.com/charts/cert-manager
  ref: {tag: 1.17.2}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: cert-manager, namespace: ingress}
spec:
  interval: 30m
  chartRef: {kind: OCIRepository, name: cert-manager}
  values:
    replicaCount: 1
    image: {repository: registry.example.com/cert-manager, tag: v1.17.2}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: traefik-values, namespace: ingress}
data:
  values.yaml: |
    service:
      type: LoadBalancer
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: traefik, namespace: ingress}
spec:
  interval: 1h
  url: oci://registry.example.com/charts/traefik
  ref: {tag: 35.2.1}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: traefik, namespace: ingress}
spec:
  interval: 30m
  chartRef: {kind: OCIRepository, name: traefik}
  dependsOn: [{name: cert-manager}]
  valuesFrom: [{kind: ConfigMap, name: traefik-values}]
  values:
    replicaCount: 2
    image: {repository: registry.example.com/traefik, tag: v3.4.1}
    resources:
      requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: grafana, namespace: monitoring}
spec:
  interval: 1h
  url: oci://registry.example.com/charts/grafana
  ref: {tag: 9.2.7}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: grafana, namespace: monitoring}
spec:
  interval: 30m
  chartRef: {kind: OCIRepository, name: grafana}
  values:
    replicaCount: 1
    image: {repository: registry.example.com/grafana, tag: 12.0.2-missing}
