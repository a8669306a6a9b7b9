# Generated from the Rust types; do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcesets.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names:
    categories:
    - all
    - fluxcd
    - fluxcd-appliers
    kind: ResourceSet
    listKind: ResourceSetList
    plural: resourcesets
    shortNames:
    - rset
    singular: resourceset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Status
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: ResourceSet makes objects from templates, keeps them as they were made, and deletes those that it no longer makes.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The templates, and where their inputs come from.
            properties:
              commonMetadata:
                description: Labels and annotations for every object. They are not templates.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations to add.
                    type: object
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels to add.
                    type: object
                type: object
              dependsOn:
                description: Objects that must exist, or be ready, before anything is applied.
                items:
                  description: An object that must be there first.
                  properties:
                    apiVersion:
                      description: Its API version.
                      type: string
                    kind:
                      description: Its kind.
                      type: string
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace, if its kind has them. There is no default.
                      type: string
                    ready:
                      description: Whether it must be ready too.
                      type: boolean
                    readyExpr:
                      description: With ready, a CEL expression over the object's fields that says whether it is.
                      type: string
                  required:
                  - apiVersion
                  - kind
                  - name
                  type: object
                type: array
              inputStrategy:
                description: How the inputs of several sources are combined.
                properties:
                  includeEmptyProviders:
                    description: With Permute, whether a provider with no inputs leaves no combination. By default it is skipped.
                    type: boolean
                  name:
                    description: Flatten puts the sources' input sets one after another. Permute makes every combination of them.
                    enum:
                    - Flatten
                    - Permute
                    type: string
                required:
                - name
                type: object
                x-kubernetes-validations:
                - message: includeEmptyProviders needs Permute
                  rule: "!has(self.includeEmptyProviders) || self.name == 'Permute'"
              inputs:
                description: Input sets. Every template runs once for each.
                items:
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  type: object
                type: array
              inputsFrom:
                description: Input providers in the set's namespace, whose inputs are used too.
                items:
                  description: One provider by its name, or several by their labels.
                  properties:
                    apiVersion:
                      description: The provider's API version.
                      enum:
                      - fluxcd.controlplane.io/v1
                      type: string
                    kind:
                      description: The provider's kind.
                      enum:
                      - ResourceSetInputProvider
                      type: string
                    name:
                      description: The provider's name.
                      type: string
                    selector:
                      description: The providers' labels.
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: A requirement on one label.
                            properties:
                              key:
                                description: The label.
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist.
                                type: string
                              values:
                                description: The values, for In and NotIn.
                                items:
                                  type: string
                                type: array
                                x-kubernetes-list-type: atomic
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                          x-kubernetes-list-type: atomic
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must have these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                  x-kubernetes-validations:
                  - message: name or selector is required
                    rule: has(self.name) || has(self.selector)
                  - message: set only one of name and selector
                    rule: "!has(self.name) || !has(self.selector)"
                type: array
              pruneLimit:
                description: A change that would delete more objects than this number, or this percentage of them, waits until it is accepted.
                minimum: 0
                pattern: ^(100|[0-9]{1,2})%$
                x-kubernetes-int-or-string: true
              resources:
                description: Objects, each of which is a template that runs once for each input set.
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              resourcesTemplate:
                description: A template of any number of YAML documents, which runs once for each input set.
                type: string
              serviceAccountName:
                description: The ServiceAccount in the set's namespace whose rights it has.
                type: string
              steps:
                description: "In place of resources and resourcesTemplate: groups of objects, each applied once the one before is ready."
                items:
                  description: Objects that are applied together.
                  properties:
                    name:
                      description: The step's name.
                      maxLength: 63
                      pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    resources:
                      description: Objects, each of which is a template that runs once for each input set.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    resourcesTemplate:
                      description: A template of any number of YAML documents, which runs once for each input set.
                      type: string
                    timeout:
                      description: How long its objects may take to be ready. By default the annotation reconcileTimeout says.
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: resources or resourcesTemplate is required
                    rule: has(self.resources) || has(self.resourcesTemplate)
                maxItems: 20
                minItems: 1
                type: array
                x-kubernetes-validations:
                - message: each step needs a name of its own
                  rule: self.all(s, self.exists_one(t, t.name == s.name))
              wait:
                description: Whether Ready waits for the objects to be ready.
                type: boolean
            type: object
            x-kubernetes-validations:
            - message: steps cannot stand beside resources or resourcesTemplate
              rule: "!has(self.steps) || (!has(self.resources) && !has(self.resourcesTemplate))"
            - message: one of resources, resourcesTemplate and steps is required
              rule: has(self.steps) || has(self.resources) || has(self.resourcesTemplate)
          status:
            default:
              observedGeneration: -1
            description: What the operator has done, and how it went.
            properties:
              conditions:
                description: Ready sums up. The others warn.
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
              externalChecksumRefs:
                description: The ConfigMaps and Secrets outside the set that its checksums are over.
                items:
                  type: string
                type: array
              history:
                description: The last five outcomes, newest first.
                items:
                  description: One outcome of one render.
                  properties:
                    digest:
                      description: The digest of the render.
                      type: string
                    firstReconciled:
                      description: When this render first had this outcome.
                      format: date-time
                      type: string
                    lastReconciled:
                      description: When it last did.
                      format: date-time
                      type: string
                    lastReconciledDuration:
                      description: How long that took.
                      type: string
                    lastReconciledStatus:
                      description: "The outcome: the reason of the Ready condition."
                      type: string
                    metadata:
                      additionalProperties:
                        type: string
                      description: For an instance the Flux version, and for a set how many inputs, resources and steps it had.
                      type: object
                    totalReconciliations:
                      description: How often this render had this outcome.
                      format: int64
                      type: integer
                  required:
                  - digest
                  - firstReconciled
                  - lastReconciled
                  - lastReconciledDuration
                  - lastReconciledStatus
                  - totalReconciliations
                  type: object
                type: array
              inventory:
                description: The objects that the set may have created, and so may delete.
                properties:
                  entries:
                    description: One entry for each object.
                    items:
                      description: One object of the inventory.
                      properties:
                        id:
                          description: The namespace, name, group and kind, joined by underscores.
                          type: string
                        v:
                          description: The API version, without the group.
                          type: string
                      required:
                      - id
                      - v
                      type: object
                    type: array
                required:
                - entries
                type: object
              lastAppliedRevision:
                description: The digest of the last render that was applied whole.
                type: string
              lastAppliedSelectors:
                description: The selectors of inputsFrom in that render.
                items:
                  type: string
                type: array
              lastHandledReconcileAt:
                description: The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
