# The operator without Helm:
#   kubectl create namespace flux-system
#   kubectl apply --server-side -k config
# The namespace is not listed here, so that deleting these files cannot delete it and all of Flux.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: flux-system
resources:
  - ../crds
  - operator.yaml
