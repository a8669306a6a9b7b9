# A large shared cluster: tenants locked down, two shards, and an upgrade undone if it fails.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: flux-system
spec:
  distribution:
    version: 2.8.x
    registry: ghcr.io/fluxcd
  cluster:
    size: large
    multitenant: true
    tenantDefaultServiceAccount: flux
  sharding:
    shards: [team-a, team-b]
  storage:
    size: 10Gi
  rollback:
    enabled: true
  deletionPolicy: KeepResources
