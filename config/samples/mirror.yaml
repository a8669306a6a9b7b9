# Flux's manifests, its images and the cluster's own manifests all come from one private registry.
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: flux-system
spec:
  distribution:
    version: 2.8.x
    registry: registry.example.com/fluxcd
    variant: upstream-alpine
    imagePullSecret: registry-auth
    artifact: oci://registry.example.com/fluxcd/manifests:latest
    artifactPullSecret: registry-auth
  sync:
    kind: OCIRepository
    url: oci://registry.example.com/platform/fleet
    ref: stable
    path: ./
    pullSecret: registry-auth
