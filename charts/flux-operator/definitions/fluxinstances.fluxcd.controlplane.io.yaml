# Generated from the Rust types; do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: fluxinstances.fluxcd.controlplane.io
spec:
  group: fluxcd.controlplane.io
  names:
    categories:
    - fluxcd
    - fluxcd-appliers
    kind: FluxInstance
    listKind: FluxInstanceList
    plural: fluxinstances
    singular: fluxinstance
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
    - jsonPath: .status.lastAttemptedRevision
      name: Revision
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: FluxInstance installs, configures, upgrades and removes Flux in its own namespace. It must be named flux.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The Flux installation that is wanted.
            properties:
              cluster:
                default:
                  domain: cluster.local
                  multitenant: false
                  multitenantWorkloadIdentity: false
                  networkPolicy: true
                  type: kubernetes
                description: Facts about the cluster, and how tenants share it.
                properties:
                  allowFrom:
                    description: Who may read artifacts, besides the controllers. It has no effect without networkPolicy.
                    items:
                      description: Pods that may read artifacts.
                      properties:
                        namespace:
                          description: The namespace whose pods may read artifacts.
                          type: string
                        podLabels:
                          additionalProperties:
                            type: string
                          description: Only its pods with these labels. Empty means all.
                          type: object
                      required:
                      - namespace
                      type: object
                    type: array
                  apiServer:
                    description: Where the controllers find the API server, in place of its Service.
                    properties:
                      host:
                        description: A name or an address, such as 127.0.0.1 for Talos's KubePrism.
                        type: string
                      port:
                        default: 6443
                        description: Its port.
                        maximum: 65535
                        minimum: 1
                        type: integer
                    required:
                    - host
                    type: object
                  domain:
                    default: cluster.local
                    description: The cluster's DNS domain, which the controllers use to reach each other.
                    type: string
                  hostNetwork:
                    description: Running before, and without, a CNI.
                    properties:
                      basePort:
                        default: 9760
                        description: The first of the 35 ports that the controllers use.
                        maximum: 65500
                        minimum: 1024
                        type: integer
                      enabled:
                        default: false
                        description: Run the controllers on one node's own network, so that they need no CNI, kube-proxy or cluster DNS.
                        type: boolean
                      expose:
                        description: The listeners to open on the node's address, each with a Service. The rest stay on loopback. Artifacts and events have no authentication.
                        items:
                          description: A port of the controllers that can be opened to other machines.
                          enum:
                          - artifacts
                          - events
                          - webhooks
                          - metrics
                          type: string
                        type: array
                      nodeSelector:
                        additionalProperties:
                          type: string
                        description: Labels that the node must have.
                        type: object
                      tolerate:
                        description: The keys of further taints that the node may have.
                        items:
                          type: string
                        type: array
                    type: object
                  multitenant:
                    default: false
                    description: "Lock tenants down: no references across namespaces, no remote bases, and no use of the controllers' own permissions."
                    type: boolean
                  multitenantObjectIdentity:
                    description: The new name of multitenantWorkloadIdentity. Set only one of the two.
                    type: boolean
                  multitenantWorkloadIdentity:
                    default: false
                    description: Deny tenants the controllers' own cloud identity. Needs objectLevelWorkloadIdentity and Flux 2.7.
                    type: boolean
                  networkPolicy:
                    default: true
                    description: Whether network policies shield the controllers from other namespaces.
                    type: boolean
                  objectIdentityRBAC:
                    description: The new name of objectLevelWorkloadIdentity. Set only one of the two.
                    type: boolean
                  objectLevelWorkloadIdentity:
                    description: Let each Flux object name the ServiceAccount for its cloud identity. Needs Flux 2.6.
                    type: boolean
                  proxy:
                    description: A proxy for the controllers, and for the operator's pull of the artifact.
                    properties:
                      http:
                        description: The proxy's URL for http:// addresses.
                        type: string
                      https:
                        description: The proxy's URL for https:// addresses.
                        type: string
                      noProxy:
                        description: Hosts, domains and CIDRs to reach directly. The API server and the cluster's own names are added.
                        items:
                          type: string
                        type: array
                    type: object
                  serviceNames:
                    description: How the controllers name each other. Full, the default, ends in the domain. Short is <service>.<namespace>.svc, for a cluster whose domain is not known.
                    enum:
                    - Full
                    - Short
                    type: string
                  singlePod:
                    description: Run the controllers as the containers of one Deployment, called flux, in which they talk over loopback. They then share one ServiceAccount. Shards keep their own pods.
                    type: boolean
                  size:
                    description: "Presets for concurrency, caches and resources: small for tens of apps, medium for hundreds, large for up to a thousand."
                    enum:
                    - small
                    - medium
                    - large
                    type: string
                  sourceWatcher:
                    description: Further rights for source-watcher.
                    properties:
                      namespaceManager:
                        description: Let it create and delete namespaces for ArtifactGenerators. Needs Flux 2.10.
                        type: boolean
                    type: object
                  tenantDefaultDecryptionServiceAccount:
                    description: With multitenantWorkloadIdentity, the ServiceAccount for decryption when an object names none. Empty means default.
                    type: string
                  tenantDefaultKubeConfigServiceAccount:
                    description: With multitenantWorkloadIdentity, the ServiceAccount for remote clusters when an object names none. Empty means default.
                    type: string
                  tenantDefaultServiceAccount:
                    description: The ServiceAccount that a tenant's objects use when they name none. Empty means default.
                    type: string
                  trustBundle:
                    description: Certificate authorities to trust beside the system's, for the same two.
                    properties:
                      configMapRef:
                        description: A ConfigMap in this namespace whose values are PEM certificates. The controllers restart when it changes.
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                    required:
                    - configMapRef
                    type: object
                  type:
                    default: kubernetes
                    description: The kind of cluster. On openshift the pods leave their user and seccomp profile to the platform.
                    enum:
                    - kubernetes
                    - openshift
                    - aws
                    - azure
                    - gcp
                    type: string
                type: object
                x-kubernetes-validations:
                - message: "multitenantWorkloadIdentity needs objectLevelWorkloadIdentity: true"
                  rule: (has(self.objectLevelWorkloadIdentity) && self.objectLevelWorkloadIdentity) || (has(self.objectIdentityRBAC) && self.objectIdentityRBAC) || !has(self.multitenantWorkloadIdentity) || !self.multitenantWorkloadIdentity
                - message: objectIdentityRBAC is the new name of objectLevelWorkloadIdentity; set only one
                  rule: "!(has(self.objectLevelWorkloadIdentity) && has(self.objectIdentityRBAC))"
                - message: multitenantObjectIdentity is the new name of multitenantWorkloadIdentity; set only one
                  rule: "!(has(self.multitenantWorkloadIdentity) && self.multitenantWorkloadIdentity && has(self.multitenantObjectIdentity) && self.multitenantObjectIdentity)"
              commonMetadata:
                description: Labels and annotations for the top-level metadata of every object. They win over the operator's own.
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
              components:
                description: The controllers to run. Empty means source-controller, kustomize-controller, helm-controller and notification-controller.
                items:
                  description: One of Flux's controllers.
                  enum:
                  - source-controller
                  - kustomize-controller
                  - helm-controller
                  - notification-controller
                  - image-reflector-controller
                  - image-automation-controller
                  - source-watcher
                  type: string
                type: array
              controllers:
                additionalProperties:
                  description: The settings of one controller.
                  properties:
                    affinity:
                      description: Affinity, as in a pod.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    args:
                      description: Arguments such as --concurrent=20. Each replaces the same flag, and feature gates merge.
                      items:
                        type: string
                      type: array
                    env:
                      description: Environment variables, as in a container. Each replaces one of the same name.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                    nodeSelector:
                      additionalProperties:
                        type: string
                      description: Labels that the node must have.
                      type: object
                    podAnnotations:
                      additionalProperties:
                        type: string
                      description: Annotations for its pods.
                      type: object
                    podLabels:
                      additionalProperties:
                        type: string
                      description: Labels for its pods.
                      type: object
                    priorityClassName:
                      description: The pod's PriorityClass.
                      type: string
                    removeLimits:
                      description: The resources whose limit is removed, such as cpu.
                      items:
                        type: string
                      type: array
                    replicas:
                      description: How many pods run; one leads. More than one brings a disruption budget and a spread over nodes. source-controller and source-watcher can have only one, and ignore this under "*".
                      maximum: 65535
                      minimum: 1
                      type: integer
                    resources:
                      description: Requests and limits, as in a container. Those that are not named stay.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    serviceAccountAnnotations:
                      additionalProperties:
                        type: string
                      description: Annotations for its ServiceAccount, such as a cloud identity.
                      type: object
                    tolerations:
                      description: Tolerations, as in a pod.
                      items:
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      type: array
                  type: object
                description: Settings for single controllers by name, and for all of them under "*". Their shards inherit them.
                type: object
              deletionPolicy:
                description: What deleting this instance removes. Uninstall, the default, removes the controllers, the CRDs and all Flux objects. KeepResources removes the controllers only. Orphan removes nothing. Deployed workloads always stay.
                enum:
                - Uninstall
                - KeepResources
                - Orphan
                type: string
              distribution:
                description: Which Flux to install, and where its manifests and images come from.
                properties:
                  artifact:
                    description: An OCI artifact with Flux's manifests, by tag or digest. Without one, the manifests in the operator's image are used.
                    pattern: ^oci://.*$
                    type: string
                  artifactProvider:
                    description: The cloud whose registry holds the artifact. The operator signs in there with its pod's own identity.
                    enum:
                    - aws
                    - azure
                    - gcp
                    type: string
                  artifactPullSecret:
                    description: A kubernetes.io/dockerconfigjson Secret in this namespace with credentials for the artifact.
                    type: string
                  certSecretRef:
                    description: "A Secret for the artifact's registry: ca.crt is trusted, and tls.crt and tls.key are the client's certificate."
                    properties:
                      name:
                        description: Its name, in the instance's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  imagePullSecret:
                    description: A Secret in this namespace with credentials for the controllers' images.
                    type: string
                  insecure:
                    description: Use plain HTTP to reach the artifact's registry.
                    type: boolean
                  pinDigests:
                    description: Whether images are named by digest where one is known. Set it to false for side-loaded images, which have lost their digests.
                    type: boolean
                  registry:
                    description: Where the controllers' images are, such as ghcr.io/fluxcd.
                    type: string
                  variant:
                    description: Which image digests to pin. Needed only for a mirror; a well-known registry implies it.
                    enum:
                    - upstream-alpine
                    - enterprise-alpine
                    - enterprise-distroless
                    - enterprise-distroless-fips
                    type: string
                  verify:
                    description: Whose cosign signature the artifact must have before anything is read from it.
                    properties:
                      matchOIDCIdentity:
                        description: Identities that may sign without a key. Any one of them will do.
                        items:
                          description: An identity that signs without a key.
                          properties:
                            issuer:
                              description: A regular expression for the OIDC issuer. Anchor it with ^ and $.
                              type: string
                            subject:
                              description: A regular expression for the certificate's subject. Anchor it with ^ and $.
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        type: array
                      secretRef:
                        description: A Secret with public keys, each under a name that ends in .pub. Any one of them will do.
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                      trustedRootSecretRef:
                        description: A Secret with the trusted_root.json of a private Sigstore, in place of the public one.
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  version:
                    description: "A Flux version or a range: 2.8.3 is exact, 2.8.x follows patches, 2.x follows minors. A range stays within the minors that this operator knows, unless it names a newer one."
                    type: string
                required:
                - registry
                - version
                type: object
              extraAlertKinds:
                description: Further kinds that an Alert may name as a source of events, such as Helmfile.
                items:
                  type: string
                type: array
              kustomize:
                description: Changes to the rendered objects. The operator never writes this field.
                properties:
                  patches:
                    description: Kustomize patches, applied in order. They run before the namespace, the operator's labels and the images are set.
                    items:
                      description: One kustomize patch.
                      properties:
                        patch:
                          description: A strategic-merge patch, or a list of JSON 6902 operations, as YAML or JSON.
                          type: string
                        target:
                          description: The objects to patch. A strategic-merge patch without one applies to the object that it names.
                          properties:
                            annotationSelector:
                              description: A selector on annotations, such as sharding.fluxcd.io/role=shard.
                              type: string
                            group:
                              description: A regular expression for the whole API group.
                              type: string
                            kind:
                              description: A regular expression for the whole kind.
                              type: string
                            labelSelector:
                              description: A label selector, such as app.kubernetes.io/component=helm-controller.
                              type: string
                            name:
                              description: A regular expression for the whole name. A controller's name also matches its shards.
                              type: string
                            namespace:
                              description: A regular expression for the whole namespace. The main controllers have none yet when patches run, so this is rarely what you want.
                              type: string
                            version:
                              description: A regular expression for the whole API version.
                              type: string
                          type: object
                        whileUnchanged:
                          description: Set by flux-operator adopt flux, on a patch that only keeps running pods as they are. It stands for the Flux version and the pod of the Deployment that target names. Once either changes the pods restart anyway, and the patch is skipped.
                          type: string
                      required:
                      - patch
                      type: object
                    type: array
                  patchesFrom:
                    description: ConfigMaps with more patches, applied in order after those above. Whoever can write one has the operator's power over the cluster.
                    items:
                      description: A ConfigMap with patches.
                      properties:
                        configMapRef:
                          description: A ConfigMap whose values are each a list like patches. They are read in the order of their keys.
                          properties:
                            name:
                              description: Its name, in the instance's namespace.
                              type: string
                          required:
                          - name
                          type: object
                        optional:
                          description: Whether it may be missing.
                          type: boolean
                      required:
                      - configMapRef
                      type: object
                    type: array
                type: object
              migrateResources:
                default: true
                description: Whether stored Flux objects are rewritten to the newest API version after an upgrade. When false, the CRDs keep the API versions that the new release drops.
                type: boolean
              rollback:
                description: What happens when new controllers do not become healthy in time.
                properties:
                  enabled:
                    default: false
                    description: Go back to the last healthy state, and stay there until the spec or the artifact changes. The time allowed is the annotation fluxcd.controlplane.io/reconcileTimeout.
                    type: boolean
                type: object
              sharding:
                description: Extra sets of controllers, each reconciling the objects that carry its label.
                properties:
                  assignNamespaces:
                    description: Whether the label on a namespace reaches the Flux objects in it. An object's own label wins.
                    type: boolean
                  key:
                    default: sharding.fluxcd.io/key
                    description: The label whose value names an object's shard. Objects without it go to the main controllers.
                    type: string
                  overrides:
                    additionalProperties:
                      description: How one shard differs from the main controllers.
                      properties:
                        components:
                          description: The controllers to run, from among spec.components. Empty means all that can have shards.
                          items:
                            description: One of Flux's controllers.
                            enum:
                            - source-controller
                            - kustomize-controller
                            - helm-controller
                            - notification-controller
                            - image-reflector-controller
                            - image-automation-controller
                            - source-watcher
                            type: string
                          type: array
                        controllers:
                          additionalProperties:
                            description: The settings of one controller.
                            properties:
                              affinity:
                                description: Affinity, as in a pod.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              args:
                                description: Arguments such as --concurrent=20. Each replaces the same flag, and feature gates merge.
                                items:
                                  type: string
                                type: array
                              env:
                                description: Environment variables, as in a container. Each replaces one of the same name.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              nodeSelector:
                                additionalProperties:
                                  type: string
                                description: Labels that the node must have.
                                type: object
                              podAnnotations:
                                additionalProperties:
                                  type: string
                                description: Annotations for its pods.
                                type: object
                              podLabels:
                                additionalProperties:
                                  type: string
                                description: Labels for its pods.
                                type: object
                              priorityClassName:
                                description: The pod's PriorityClass.
                                type: string
                              removeLimits:
                                description: The resources whose limit is removed, such as cpu.
                                items:
                                  type: string
                                type: array
                              replicas:
                                description: How many pods run; one leads. More than one brings a disruption budget and a spread over nodes. source-controller and source-watcher can have only one, and ignore this under "*".
                                maximum: 65535
                                minimum: 1
                                type: integer
                              resources:
                                description: Requests and limits, as in a container. Those that are not named stay.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              serviceAccountAnnotations:
                                additionalProperties:
                                  type: string
                                description: Annotations for its ServiceAccount, such as a cloud identity.
                                type: object
                              tolerations:
                                description: Tolerations, as in a pod.
                                items:
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                            type: object
                          description: Settings for single controllers, applied over those of spec.controllers.
                          type: object
                        namespaces:
                          description: The namespaces whose Flux objects go to this shard, whatever label each namespace has.
                          items:
                            type: string
                          type: array
                        size:
                          description: In place of spec.cluster.size.
                          enum:
                          - small
                          - medium
                          - large
                          type: string
                        version:
                          description: "A Flux version or a range, within one minor of the main one. CRDs cannot be canaried: the whole cluster gets those of the newest version in use, and keeps them."
                          type: string
                      type: object
                    description: How single shards differ from the main controllers, by shard.
                    type: object
                  shards:
                    description: The shards' names. Each runs its own copy of every controller but notification-controller, unless overrides says otherwise.
                    items:
                      type: string
                    minItems: 1
                    type: array
                  storage:
                    description: Whether each shard's source-controller gets a volume like the one in spec.storage. The default is ephemeral.
                    enum:
                    - ephemeral
                    - persistent
                    type: string
                required:
                - shards
                type: object
              spiffe:
                description: SPIFFE identities for the controllers. Needs Flux 2.10.
                properties:
                  brokerAPI:
                    description: Where the controllers get the identities of Flux objects.
                    properties:
                      endpoint:
                        description: Its address.
                        maxLength: 1024
                        minLength: 1
                        type: string
                      ids:
                        description: The SPIFFE IDs that its server may have.
                        items:
                          pattern: ^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                    required:
                    - endpoint
                    - ids
                    type: object
                  mtls:
                    description: Mutual TLS between the controllers.
                    properties:
                      componentIDTemplate:
                        description: A controller's SPIFFE ID, with {component} in place of its name.
                        maxLength: 2048
                        pattern: ^spiffe://.*\{component\}
                        type: string
                      enabled:
                        description: Whether it is on.
                        type: boolean
                      extraArtifactClients:
                        description: Further IDs that may download artifacts.
                        items:
                          pattern: ^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$
                          type: string
                        maxItems: 64
                        type: array
                      extraArtifactServers:
                        description: Further IDs that artifacts may be downloaded from.
                        items:
                          pattern: ^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$
                          type: string
                        maxItems: 64
                        type: array
                      extraNotifiers:
                        description: Further IDs that may send events to notification-controller.
                        items:
                          pattern: ^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$
                          type: string
                        maxItems: 64
                        type: array
                      receivers:
                        description: The IDs that may send webhooks to Receivers. With none, webhooks need no mutual TLS.
                        items:
                          pattern: ^spiffe://[a-z0-9._-]{1,255}((/\.?[a-zA-Z0-9_-][a-zA-Z0-9._-]*)+/?)?$
                          type: string
                        maxItems: 64
                        type: array
                    required:
                    - componentIDTemplate
                    - enabled
                    type: object
                  workloadAPI:
                    description: Where each controller gets its own identity.
                    properties:
                      csiDriver:
                        description: A CSI driver that mounts its socket at /spiffe-workload-api.
                        maxLength: 63
                        type: string
                      endpoint:
                        description: Its address, such as unix:///spiffe-workload-api/agent.sock.
                        maxLength: 1024
                        minLength: 1
                        pattern: ^(unix:/|tcp://)[!-~]+$
                        type: string
                    required:
                    - endpoint
                    type: object
                required:
                - workloadAPI
                type: object
              storage:
                description: A persistent volume for source-controller's artifacts. Without one they are fetched again after a restart.
                properties:
                  class:
                    description: The StorageClass. Empty means the cluster's default.
                    type: string
                  size:
                    description: The size of the volume, such as 10Gi.
                    type: string
                required:
                - size
                type: object
              sync:
                description: The root source and Kustomization, from which Flux deploys the cluster. Removing it leaves all that it deployed in place.
                properties:
                  certSecretRef:
                    description: A Secret with certificates for an OCI registry or a bucket.
                    properties:
                      name:
                        description: Its name, in the instance's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  decryption:
                    description: How the Kustomization decrypts Secrets.
                    properties:
                      provider:
                        description: The tool that encrypted the Secrets, which is sops.
                        type: string
                      secretRef:
                        description: A Secret with the private keys.
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                      serviceAccountName:
                        description: The ServiceAccount whose cloud identity reaches the key service. Needs Flux 2.6.
                        type: string
                    required:
                    - provider
                    type: object
                  ignore:
                    description: The files that the source leaves out, in the format of .gitignore.
                    type: string
                  insecure:
                    description: Use plain HTTP for an OCI registry or a bucket.
                    type: boolean
                  interval:
                    default: 1m
                    description: How often the source is checked.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  kind:
                    description: The kind of source.
                    enum:
                    - OCIRepository
                    - GitRepository
                    - Bucket
                    type: string
                  name:
                    description: The name of the source and of the Kustomization. Empty means the namespace's name.
                    maxLength: 63
                    type: string
                    x-kubernetes-validations:
                    - message: sync.name cannot change
                      rule: self == oldSelf
                  path:
                    description: The folder of the source that holds this cluster's manifests.
                    type: string
                  postBuild:
                    description: The variables that the Kustomization substitutes.
                    properties:
                      substitute:
                        additionalProperties:
                          type: string
                        description: Variables and their values.
                        type: object
                      substituteFrom:
                        description: ConfigMaps and Secrets with more variables.
                        items:
                          description: An object with variables.
                          properties:
                            kind:
                              description: ConfigMap or Secret.
                              type: string
                            name:
                              description: Its name, in the instance's namespace.
                              type: string
                            optional:
                              description: Whether it may be missing.
                              type: boolean
                          required:
                          - kind
                          - name
                          type: object
                        type: array
                      substituteStrategy:
                        description: When substitution runs, as in a Kustomization. Needs Flux 2.9.
                        type: string
                    type: object
                  provider:
                    description: Whose workload identity or app credentials sign in to the source.
                    enum:
                    - generic
                    - aws
                    - azure
                    - gcp
                    - github
                    type: string
                  proxySecretRef:
                    description: A Secret with the proxy through which the source is fetched.
                    properties:
                      name:
                        description: Its name, in the instance's namespace.
                        type: string
                    required:
                    - name
                    type: object
                  prune:
                    description: Whether the Kustomization deletes what the source no longer has. The default is true.
                    type: boolean
                  pullSecret:
                    description: A Secret in this namespace with credentials for the source.
                    type: string
                  ref:
                    description: A Git reference such as refs/heads/main, an OCI tag or digest, or the bucket's name.
                    type: string
                  semver:
                    description: "In place of ref: a range of versions, whose newest tag is followed."
                    type: string
                  semverFilter:
                    description: "With semver and an OCIRepository: a regular expression that the tags must match. Needs Flux 2.3."
                    type: string
                  serviceAccountName:
                    description: The ServiceAccount with whose rights the Kustomization applies.
                    type: string
                  sparseCheckout:
                    description: The only folders of a Git repository to check out. Needs Flux 2.6.
                    items:
                      type: string
                    type: array
                  timeout:
                    description: How long the Kustomization may take to build, apply and wait.
                    pattern: ^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$
                    type: string
                  url:
                    description: The address of the Git repository, the OCI repository or the bucket's endpoint.
                    type: string
                  verify:
                    description: Whose signature the source's content must have.
                    properties:
                      matchOIDCIdentity:
                        description: "For an OCIRepository: the identities that may sign without a key."
                        items:
                          description: An identity that signs without a key.
                          properties:
                            issuer:
                              description: A regular expression for the OIDC issuer. Anchor it with ^ and $.
                              type: string
                            subject:
                              description: A regular expression for the certificate's subject. Anchor it with ^ and $.
                              type: string
                          required:
                          - issuer
                          - subject
                          type: object
                        type: array
                      mode:
                        description: "For a GitRepository: HEAD, the default, Tag or TagAndHEAD."
                        type: string
                      provider:
                        description: "For an OCIRepository: cosign, the default, or notation."
                        type: string
                      secretRef:
                        description: A Secret with the trusted public keys.
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                      trustedRootSecretRef:
                        description: "For an OCIRepository: a Secret with the root of a private Sigstore. Needs Flux 2.9."
                        properties:
                          name:
                            description: Its name, in the instance's namespace.
                            type: string
                        required:
                        - name
                        type: object
                    type: object
                  wait:
                    description: Whether the Kustomization waits for all that it applies to be healthy.
                    type: boolean
                required:
                - kind
                - path
                - url
                type: object
                x-kubernetes-validations:
                - message: provider gcp needs kind OCIRepository or Bucket
                  rule: "!has(self.provider) || self.provider != 'gcp' || self.kind == 'OCIRepository' || self.kind == 'Bucket'"
                - message: provider github needs kind GitRepository
                  rule: "!has(self.provider) || self.provider != 'github' || self.kind == 'GitRepository'"
                - message: ref or semver is required
                  rule: has(self.ref) || has(self.semver)
              wait:
                default: true
                description: Whether Ready waits for the controllers and the root sync to be healthy.
                type: boolean
            required:
            - distribution
            type: object
            x-kubernetes-validations:
            - message: "sharding.storage: persistent needs spec.storage"
              rule: "!has(self.sharding) || !has(self.sharding.storage) || self.sharding.storage != 'persistent' || has(self.storage)"
            - message: "cluster.multitenantObjectIdentity needs cluster.objectIdentityRBAC: true, or spiffe.brokerAPI"
              rule: "!has(self.cluster) || !has(self.cluster.multitenantObjectIdentity) || !self.cluster.multitenantObjectIdentity || (has(self.cluster.objectIdentityRBAC) && self.cluster.objectIdentityRBAC) || (has(self.cluster.objectLevelWorkloadIdentity) && self.cluster.objectLevelWorkloadIdentity) || (has(self.spiffe) && has(self.spiffe.brokerAPI))"
          status:
            default:
              observedGeneration: -1
            description: What the operator has done, and how it went.
            properties:
              components:
                description: The controllers' images.
                items:
                  description: The image of one controller.
                  properties:
                    digest:
                      description: The image's digest, where it is pinned.
                      type: string
                    name:
                      description: The controller.
                      type: string
                    repository:
                      description: The image without tag or digest.
                      type: string
                    tag:
                      description: The image's tag.
                      type: string
                  required:
                  - name
                  - repository
                  - tag
                  type: object
                type: array
              conditions:
                description: Ready sums up. The others tell which part is at fault, or warn.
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
                description: The objects that the operator may have created, and so may delete.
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
                description: The Flux version and digest of the last render whose controllers became healthy.
                type: string
              lastArtifactRevision:
                description: The digest of the artifact in use.
                type: string
              lastAttemptedRevision:
                description: The Flux version and digest of the newest render.
                type: string
              lastHandledForceAt:
                description: The last value of the annotation reconcile.fluxcd.io/forceAt that was acted on.
                type: string
              lastHandledReconcileAt:
                description: The last value of the annotation reconcile.fluxcd.io/requestedAt that was acted on.
                type: string
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                type: integer
              shards:
                description: The main controllers and each shard. The counts are those of the last FluxReport.
                items:
                  description: The state of one shard.
                  properties:
                    failing:
                      description: How many of them are failing.
                      format: int64
                      type: integer
                    name:
                      description: Its name, or (main).
                      type: string
                    namespaces:
                      description: How many namespaces are assigned to it, or have objects in it.
                      format: int64
                      type: integer
                    objects:
                      description: How many Flux objects it reconciles.
                      format: int64
                      type: integer
                    ready:
                      description: Whether all its controllers are available.
                      type: boolean
                    version:
                      description: Its Flux version.
                      type: string
                  required:
                  - failing
                  - name
                  - namespaces
                  - objects
                  - ready
                  - version
                  type: object
                type: array
              spiffe:
                description: The SPIFFE settings that the controllers have been given.
                properties:
                  mtls:
                    description: Those of mutual TLS.
                    properties:
                      componentIDTemplate:
                        description: A controller's SPIFFE ID, with {component} in place of its name.
                        type: string
                      enabled:
                        description: Whether it is on.
                        type: boolean
                      extraArtifactServers:
                        description: Further IDs that artifacts may be downloaded from.
                        items:
                          type: string
                        type: array
                    required:
                    - enabled
                    type: object
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be flux
          rule: self.metadata.name == 'flux'
    served: true
    storage: true
    subresources:
      status: {}
