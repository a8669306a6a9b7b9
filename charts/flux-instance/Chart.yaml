apiVersion: v2
name: flux-instance
description: The FluxInstance that tells flux-operator which Flux to run
type: application
version: 0.1.0
appVersion: v0.1.0
kubeVersion: ">=1.22.0-0"
keywords: [flux, gitops, operator]
annotations:
  artifacthub.io/license: Apache-2.0
