# The operator without Helm. It names no real image, so list this folder in an overlay that has:
#   images: [{name: set-your-image.invalid/flux-operator, newName: REGISTRY/flux-operator}]
# Then:
#   kubectl create namespace flux-system
#   kubectl apply --server-side -k OVERLAY
# The namespace is not listed here, so that deleting these files cannot delete it and all of Flux.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - ../crds
  - operator.yaml
