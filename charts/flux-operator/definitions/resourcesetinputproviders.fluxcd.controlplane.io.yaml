# Generated from the Rust types; do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: resourcesetinputproviders.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names:
    categories:
    - all
    - fluxcd
    - fluxcd-sources
    kind: ResourceSetInputProvider
    listKind: ResourceSetInputProviderList
    plural: resourcesetinputproviders
    shortNames:
    - rsip
    singular: resourcesetinputprovider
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
        description: ResourceSetInputProvider lists things, such as pull requests or tags, and gives ResourceSets one input set for each.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to list.
            properties:
              certSecretRef:
                description: A Secret with ca.crt, or with tls.crt and tls.key, or with all three.
                properties:
                  name:
                    description: Its name, in the instance's namespace.
                    type: string
                required:
                - name
                type: object
              defaultValues:
                additionalProperties:
                  x-kubernetes-preserve-unknown-fields: true
                description: Values for the keys that an input set lacks.
                type: object
              filter:
                description: Which items count.
                properties:
                  excludeBranch:
                    description: A regular expression that a branch must not match.
                    type: string
                  excludeEnvironment:
                    description: A regular expression that an environment must not match.
                    type: string
                  excludeTag:
                    description: A regular expression that a tag must not match.
                    type: string
                  includeBranch:
                    description: A regular expression that a branch must match.
                    type: string
                  includeEnvironment:
                    description: A regular expression that an environment must match.
                    type: string
                  includeTag:
                    description: A regular expression that a tag must match.
                    type: string
                  labels:
                    description: Labels that a request must all have.
                    items:
                      type: string
                    type: array
                  limit:
                    default: 100
                    description: The most input sets.
                    format: int64
                    maximum: 10000
                    type: integer
                  semver:
                    description: A range that a tag must be in.
                    type: string
                type: object
              insecure:
                description: Whether plain HTTP is used.
                type: boolean
              schedule:
                description: When listings may run. By default they always may.
                items:
                  description: A time at which listings may run.
                  properties:
                    cron:
                      description: When, as five fields of cron or a word such as @daily.
                      type: string
                    timeZone:
                      default: UTC
                      description: The time zone, such as Europe/Berlin.
                      type: string
                    window:
                      default: 0s
                      description: How long after that time a listing may run.
                      pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                      type: string
                  required:
                  - cron
                  type: object
                type: array
              secretRef:
                description: A Secret with credentials.
                properties:
                  name:
                    description: Its name, in the instance's namespace.
                    type: string
                required:
                - name
                type: object
              selectors:
                description: "For ExternalArtifact: which ones."
                items:
                  description: One ExternalArtifact by its name, or several by their labels.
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
                    name:
                      description: The artifact's name.
                      type: string
                    namespace:
                      description: The namespace. Empty means the provider's own, and * all of them.
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                  x-kubernetes-validations:
                  - message: name cannot stand beside matchLabels or matchExpressions
                    rule: "!has(self.name) || (!has(self.matchLabels) && !has(self.matchExpressions))"
                type: array
              serviceAccountName:
                description: The ServiceAccount whose cloud identity, pull secrets or rights are used.
                type: string
              skip:
                description: Which items keep their last values.
                properties:
                  labels:
                    description: An item is skipped if it has one of these labels, or lacks one that starts with !.
                    items:
                      type: string
                    type: array
                type: object
              type:
                description: What is listed.
                enum:
                - Static
                - GitHubBranch
                - GitHubTag
                - GitHubPullRequest
                - GitLabBranch
                - GitLabTag
                - GitLabMergeRequest
                - GitLabEnvironment
                - AzureDevOpsBranch
                - AzureDevOpsTag
                - AzureDevOpsPullRequest
                - AWSCodeCommitBranch
                - AWSCodeCommitTag
                - AWSCodeCommitPullRequest
                - GiteaBranch
                - GiteaTag
                - GiteaPullRequest
                - OCIArtifactTag
                - ACRArtifactTag
                - ECRArtifactTag
                - GARArtifactTag
                - ExternalService
                - ExternalArtifact
                type: string
              url:
                description: The repository or the service.
                pattern: ^((http|https|oci)://.*){0,1}$
                type: string
            required:
            - type
            type: object
            x-kubernetes-validations:
            - message: a Static provider has no url
              rule: self.type != 'Static' || !has(self.url)
            - message: an ExternalArtifact provider has no url
              rule: self.type != 'ExternalArtifact' || !has(self.url)
            - message: url is required
              rule: self.type == 'Static' || self.type == 'ExternalArtifact' || has(self.url)
            - message: url must start with http
              rule: "!self.type.startsWith('Git') || self.url.startsWith('http')"
            - message: url must start with http:// or https://
              rule: "!self.type.startsWith('AzureDevOps') || self.url.startsWith('http://') || self.url.startsWith('https://')"
            - message: url must start with https://
              rule: "!self.type.startsWith('AWSCodeCommit') || self.url.startsWith('https://')"
            - message: url must start with oci://
              rule: "!self.type.endsWith('ArtifactTag') || self.url.startsWith('oci')"
            - message: url must name a repository after the host
              rule: "!self.type.endsWith('ArtifactTag') || !self.url.startsWith('oci://') || self.url.substring(6).contains('/')"
            - message: url must start with http
              rule: self.type != 'ExternalService' || self.url.startsWith('http')
            - message: insecure is only for ExternalService and OCIArtifactTag
              rule: "!has(self.insecure) || !self.insecure || self.type == 'ExternalService' || self.type == 'OCIArtifactTag'"
            - message: "an http:// url needs insecure: true"
              rule: self.type != 'ExternalService' || !self.url.startsWith('http://') || (has(self.insecure) && self.insecure)
            - message: this type takes no serviceAccountName
              rule: "!has(self.serviceAccountName) || self.type.startsWith('AzureDevOps') || self.type.startsWith('AWSCodeCommit') || self.type.endsWith('ArtifactTag') || self.type == 'ExternalArtifact'"
            - message: this type takes no certSecretRef
              rule: "!has(self.certSecretRef) || !(self.type == 'Static' || self.type == 'ExternalArtifact' || self.type.startsWith('AzureDevOps') || self.type.startsWith('AWSCodeCommit') || (self.type.endsWith('ArtifactTag') && self.type != 'OCIArtifactTag'))"
            - message: this type takes no secretRef
              rule: "!has(self.secretRef) || !(self.type == 'Static' || self.type == 'ExternalArtifact' || self.type.startsWith('AWSCodeCommit') || (self.type.endsWith('ArtifactTag') && self.type != 'OCIArtifactTag'))"
            - message: selectors is required
              rule: self.type != 'ExternalArtifact' || (has(self.selectors) && size(self.selectors) > 0)
            - message: selectors is only for ExternalArtifact
              rule: self.type == 'ExternalArtifact' || !has(self.selectors)
          status:
            default:
              observedGeneration: -1
            description: What was last listed.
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
              exportedInputs:
                description: The input sets.
                items:
                  additionalProperties:
                    x-kubernetes-preserve-unknown-fields: true
                  type: object
                type: array
              lastExportedRevision:
                description: Their digest. It is absent until a listing has succeeded.
                type: string
              lastHandledForceAt:
                description: The last value of the annotation reconcile.fluxcd.io/forceAt that was acted on.
                type: string
              lastHandledReconcileAt:
                description: The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              lastListedAt:
                description: When the listing that they come from was made.
                format: date-time
                type: string
              nextSchedule:
                description: The next scheduled listing.
                properties:
                  cron:
                    description: When, as five fields of cron or a word such as @daily.
                    type: string
                  timeZone:
                    default: UTC
                    description: The time zone, such as Europe/Berlin.
                    type: string
                  when:
                    description: When it next falls due.
                    format: date-time
                    type: string
                  window:
                    default: 0s
                    description: How long after that time a listing may run.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                required:
                - cron
                - when
                type: object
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
