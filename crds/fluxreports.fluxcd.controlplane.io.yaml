# Generated from the Rust types; do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluxreports.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names:
    categories:
    - fluxcd
    kind: FluxReport
    listKind: FluxReportList
    plural: fluxreports
    singular: fluxreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.distribution.entitlement
      name: Entitlement
      priority: 10
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].lastTransitionTime
      name: LastUpdated
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: FluxReport describes the Flux that runs in its namespace. The operator writes it; it must be named flux.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The state of Flux when the report was last refreshed.
            properties:
              cluster:
                description: The cluster.
                properties:
                  nodes:
                    description: How many nodes there are.
                    minimum: 0
                    type: integer
                  platform:
                    description: The API server's operating system and architecture.
                    type: string
                  serverVersion:
                    description: The Kubernetes version.
                    type: string
                required:
                - platform
                - serverVersion
                type: object
              components:
                description: The controllers, by name.
                items:
                  description: One Flux controller.
                  properties:
                    image:
                      description: The controller's image.
                      type: string
                    name:
                      description: The Deployment.
                      type: string
                    ready:
                      description: Whether its newest pods are available.
                      type: boolean
                    status:
                      description: The same, with the cause, for people.
                      type: string
                  required:
                  - image
                  - name
                  - ready
                  - status
                  type: object
                type: array
              distribution:
                description: Whether Flux is installed, and by whom.
                properties:
                  entitlement:
                    description: "Always Unknown: this operator checks no licence."
                    type: string
                  managedBy:
                    description: The tool that installed Flux.
                    type: string
                  status:
                    description: Installed, Not Installed or Unknown.
                    type: string
                  version:
                    description: The Flux version, from the labels of its CRDs.
                    type: string
                required:
                - entitlement
                - status
                type: object
              operator:
                description: The operator that wrote this.
                properties:
                  apiVersion:
                    description: The API that it serves.
                    type: string
                  platform:
                    description: Its operating system and architecture.
                    type: string
                  version:
                    description: Its version.
                    type: string
                required:
                - apiVersion
                - platform
                - version
                type: object
              reconcilers:
                description: Counts of Flux's objects, for each kind.
                items:
                  description: One of Flux's kinds.
                  properties:
                    apiVersion:
                      description: The group and storage version.
                      type: string
                    kind:
                      description: The kind.
                      type: string
                    stats:
                      description: The counts, over all namespaces.
                      properties:
                        failing:
                          description: Objects that are not ready, unless they are suspended or only wait for a dependency.
                          minimum: 0
                          type: integer
                        running:
                          description: Objects that are not suspended.
                          minimum: 0
                          type: integer
                        suspended:
                          description: Objects that are suspended.
                          minimum: 0
                          type: integer
                        totalSize:
                          description: The size of their artifacts together.
                          type: string
                      required:
                      - failing
                      - running
                      - suspended
                      type: object
                  required:
                  - apiVersion
                  - kind
                  type: object
                type: array
              sync:
                description: The root Kustomization and its source.
                properties:
                  id:
                    description: kustomization/ and its name.
                    type: string
                  path:
                    description: The folder that is deployed.
                    type: string
                  ready:
                    description: Whether the Kustomization and its source are both ready.
                    type: boolean
                  source:
                    description: The source's address.
                    type: string
                  status:
                    description: What they say.
                    type: string
                required:
                - id
                - ready
                - status
                type: object
            required:
            - distribution
            type: object
          status:
            description: How the last refresh went.
            properties:
              conditions:
                description: Ready is false if a part could not be read. Its time is that of the last refresh.
                items:
                  description: One aspect of an object's state.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause, for people.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: The generation of the spec that this is about.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: The cause, as a stable CamelCase word.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: The aspect, such as Ready.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be flux
          rule: self.metadata.name == 'flux'
    served: true
    storage: true
    subresources:
      status: {}
