{{- if not (has (.Values.fullnameOverride | default "flux") (list "flux")) }}
{{- fail "fullnameOverride: a FluxInstance must be named flux" }}
{{- end }}
{{- $spec := deepCopy .Values.instance }}
{{- include "flux-instance.keepKnown" (list "instance" $spec (list "distribution" "components" "controllers" "cluster" "commonMetadata" "sharding" "storage" "kustomize" "sync" "wait" "migrateResources" "deletionPolicy" "rollback")) }}
{{- $fields := dict
  "distribution" (list "version" "registry" "variant" "imagePullSecret" "artifact" "artifactPullSecret" "insecure" "certSecretRef" "verify" "pinDigests")
  "commonMetadata" (list "labels" "annotations")
  "sharding" (list "key" "shards" "storage" "assignNamespaces" "overrides")
  "storage" (list "class" "size")
  "kustomize" (list "patches" "patchesFrom")
  "sync" (list "name" "kind" "url" "ref" "path" "interval" "pullSecret" "provider")
}}
{{- range $section, $known := $fields }}
{{- include "flux-instance.keepKnown" (list (print "instance." $section) (get $spec $section | default dict) $known) }}
{{- end }}
{{- include "flux-instance.prune" $spec }}
{{- /* These sections have defaults, and count only once the field that gives them a point is set. */}}
{{- range $section, $field := dict "sharding" "shards" "storage" "size" "sync" "url" }}
{{- if not (hasKey (get $spec $section | default dict) $field) }}{{ $_ := unset $spec $section }}{{ end }}
{{- end }}
{{- with $spec.sync }}
{{- $_ := set . "ref" (.ref | default "") }}
{{- $_ := set . "path" (.path | default "") }}
{{- end }}
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
  {{- with .Values.commonAnnotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml $spec | nindent 2 }}
