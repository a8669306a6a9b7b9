# What the root sync applies. The source of search is refused, and payments is a chain that stops at its start.
apiVersion: v1
kind: Namespace
metadata: {name: ingress}
---
apiVersion: v1
kind: Namespace
metadata: {name: monitoring}
---
apiVersion: v1
kind: Namespace
metadata: {name: payments}
---
apiVersion: v1
kind: Namespace
metadata: {name: search}
---
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: infrastructure, namespace: flux-system}
spec:
  interval: 10m
  path: ./infrastructure
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: shop, namespace: shop}
spec:
  interval: 10m
  path: ./apps/shop
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  dependsOn: [{name: infrastructure, namespace: flux-system}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: ledger, namespace: payments}
spec:
  interval: 10m
  path: ./apps/ledger
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  dependsOn: [{name: infrastructure, namespace: flux-system}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: invoices, namespace: payments}
spec:
  interval: 10m
  path: ./apps/invoices
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  dependsOn: [{name: ledger}]
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: checkout, namespace: shop}
spec:
  interval: 10m
  path: ./apps/checkout
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  dependsOn: [{name: shop}, {name: invoices, namespace: payments}]
---
apiVersion: v1
kind: Secret
metadata: {name: git-token, namespace: search}
stringData: {username: git, password: made-up}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: search, namespace: search}
spec:
  interval: 1m
  url: https://git.example.com/search/deploy.git
  ref: {branch: main}
  secretRef: {name: git-token}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: search, namespace: search}
spec:
  interval: 10m
  path: ./apps/search
  prune: true
  wait: true
  sourceRef: {kind: GitRepository, name: search}
---
apiVersion: fluxcd.controlplane.io/v1
kind: ResourceSet
metadata: {name: tenants, namespace: flux-system}
spec:
  inputs:
    - {tenant: team-blue, version: 1.4.2}
    - {tenant: team-green, version: 2.0.1}
  commonMetadata:
    labels: {sharding.fluxcd.io/key: tenants}
  resources:
    - apiVersion: v1
      kind: Namespace
      metadata: {name: << inputs.tenant >>}
    - apiVersion: source.toolkit.fluxcd.io/v1
      kind: OCIRepository
      metadata: {name: app, namespace: << inputs.tenant >>}
      spec:
        interval: 10m
        url: oci://registry.example.com/charts/<< inputs.tenant >>
        ref: {tag: << inputs.version >>}
    - apiVersion: helm.toolkit.fluxcd.io/v2
      kind: HelmRelease
      metadata: {name: app, namespace: << inputs.tenant >>}
      spec:
        interval: 30m
        chartRef: {kind: OCIRepository, name: app}
        values:
          image: {repository: registry.example.com/<< inputs.tenant >>/app, tag: << inputs.version >>}
