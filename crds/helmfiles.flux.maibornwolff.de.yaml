# Generated from the Rust types; do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: helmfiles.flux.maibornwolff.de
spec:
  group: flux.maibornwolff.de
  names:
    categories:
    - fluxcd
    kind: Helmfile
    listKind: HelmfileList
    plural: helmfiles
    singular: helmfile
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
    - jsonPath: .status.lastAppliedRevision
      name: Revision
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Helmfile applies a helmfile from a Flux source, in a Job under a ServiceAccount of its own namespace.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The Helm releases that are wanted.
            properties:
              decryption:
                description: "The key for secrets: files and ref+sops:// values."
                properties:
                  provider:
                    description: The kind of key.
                    enum:
                    - sops-age
                    type: string
                  secretRef:
                    description: A Secret with the key under age.agekey.
                    properties:
                      name:
                        description: Its name, in the instance's namespace.
                        type: string
                    required:
                    - name
                    type: object
                required:
                - provider
                - secretRef
                type: object
              dependsOn:
                description: Helmfiles that must be Ready first.
                items:
                  description: Another Helmfile that must be ready first.
                  properties:
                    name:
                      description: Its name.
                      type: string
                    namespace:
                      description: Its namespace. Empty means this one.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              environment:
                description: helmfile's --environment.
                type: string
              interval:
                description: How often the releases are checked for drift. The default is 5m.
                type: string
              options:
                default: {}
                description: Time-outs, retries and pruning.
                properties:
                  prune:
                    description: Uninstall the releases when this object is deleted.
                    type: boolean
                  pruneRemoved:
                    description: Uninstall a release when it leaves the helmfile.
                    type: boolean
                  retries:
                    description: How many runs may fail in a row before the next waits for a new spec, revision or request. 0 and 1 both mean no second try. Absent or negative means no limit.
                    format: int64
                    type: integer
                  timeout:
                    description: How long one run may take. The default is 10m.
                    type: string
                type: object
              path:
                description: The folder of the source that helmfile runs in. Empty means its root.
                type: string
              serviceAccountName:
                description: The ServiceAccount that everything in the helmfile runs as. Empty means the controller's default.
                type: string
              sourceRef:
                description: The source with the helmfile, in this namespace.
                properties:
                  kind:
                    description: Its kind.
                    enum:
                    - GitRepository
                    - OCIRepository
                    - Bucket
                    - ExternalArtifact
                    type: string
                  name:
                    description: Its name.
                    type: string
                required:
                - kind
                - name
                type: object
              suspend:
                default: false
                description: Start no run. Deleting a suspended Helmfile leaves its releases.
                type: boolean
            required:
            - sourceRef
            type: object
          status:
            default:
              observedGeneration: -1
            description: What has been run, and how it went.
            properties:
              conditions:
                description: Ready sums up.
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
              failedUninstalls:
                default: 0
                description: How many times the uninstall of removed releases has failed. The checks between them do not reset it.
                format: int64
                type: integer
              failures:
                default: 0
                description: How many runs in a row have failed with this spec and revision.
                format: int64
                type: integer
              job:
                description: The Job that is running.
                type: string
              lastAppliedContent:
                description: A digest of the artifact, the path and the environment in the last run that succeeded.
                type: string
              lastAppliedRevision:
                description: The source's revision in the last run that succeeded.
                type: string
              lastAttemptedInputs:
                description: A digest of the spec and the artifact in the newest run.
                type: string
              lastAttemptedRevision:
                description: The source's revision in the newest run.
                type: string
              lastHandledReconcileAt:
                description: The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              lastRunTime:
                description: When the last one did.
                format: date-time
                type: string
              lastUpdate:
                description: When this status was last written.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              reason:
                description: Why, unless it is successful.
                type: string
              releases:
                description: The releases that this object may have installed, oldest first.
                items:
                  description: A Helm release that a Helmfile has installed.
                  properties:
                    chart:
                      description: The chart and its version.
                      type: string
                    name:
                      default: ""
                      description: Its name.
                      type: string
                    namespace:
                      default: ""
                      description: Its namespace.
                      type: string
                    removed:
                      description: It has left the helmfile, and is about to be uninstalled.
                      type: boolean
                    revision:
                      default: 0
                      description: Helm's revision; 0 if it is not installed yet.
                      format: int64
                      type: integer
                    status:
                      description: Helm's word for its state.
                      type: string
                  type: object
                type: array
              runs:
                default: 0
                description: How many runs have ended.
                format: int64
                type: integer
              status:
                description: "Ready in a word: pending, successful or failed."
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
