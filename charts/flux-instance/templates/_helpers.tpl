{{- define "flux-instance.labels" -}}
{{- $chart := printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimSuffix "-" }}
{{- $identity := dict "app.kubernetes.io/name" (.Values.nameOverride | default "flux-instance") "app.kubernetes.io/instance" .Release.Name }}
{{- $standard := dict "helm.sh/chart" $chart "app.kubernetes.io/version" .Chart.AppVersion "app.kubernetes.io/managed-by" .Release.Service }}
{{- toYaml (merge (dict) (.Values.commonLabels | default dict) $identity $standard) }}
{{- end }}

{{/*
Removes nulls, empty strings, empty lists and empty maps from a map, in place. False and zero stay.
In labels and annotations an empty string is a value, so there only nulls go.
*/}}
{{- define "flux-instance.prune" -}}
{{- $map := . }}
{{- range $key, $value := . }}
  {{- if kindIs "map" $value }}
    {{- if has $key (list "labels" "annotations" "nodeSelector" "matchLabels" "podLabels" "serviceAccountAnnotations") }}
      {{- range $name, $text := $value }}{{ if kindIs "invalid" $text }}{{ $_ := unset $value $name }}{{ end }}{{ end }}
    {{- else }}
      {{- include "flux-instance.prune" $value }}
    {{- end }}
  {{- else if kindIs "slice" $value }}
    {{- range $value }}{{ if kindIs "map" . }}{{ include "flux-instance.dropNulls" . }}{{ end }}{{ end }}
  {{- end }}
  {{- if and (empty $value) (has (kindOf $value) (list "invalid" "string" "slice" "map")) }}
    {{- $_ := unset $map $key }}
  {{- end }}
{{- end }}
{{- end }}

{{/* For the items of lists, where `target: {}` and no target are different things. */}}
{{- define "flux-instance.dropNulls" -}}
{{- $map := . }}
{{- range $key, $value := . }}
  {{- if kindIs "invalid" $value }}{{ $_ := unset $map $key }}
  {{- else if kindIs "map" $value }}{{ include "flux-instance.dropNulls" $value }}
  {{- end }}
{{- end }}
{{- end }}

{{/*
Drops the unknown keys of a spec, in place, as ControlPlane's chart does, and prints their paths.
One that differs only in case is a slip, and may be the one that protects against deletion.
*/}}
{{- define "flux-instance.dropUnknown" -}}
{{- $spec := . }}
{{- $fields := dict
  "" (list "distribution" "components" "controllers" "cluster" "commonMetadata" "sharding" "storage" "kustomize" "sync" "wait" "migrateResources" "deletionPolicy" "rollback")
  "distribution" (list "version" "registry" "variant" "imagePullSecret" "artifact" "artifactPullSecret" "insecure" "certSecretRef" "verify" "pinDigests")
  "commonMetadata" (list "labels" "annotations")
  "sharding" (list "key" "shards" "storage" "assignNamespaces" "overrides")
  "storage" (list "class" "size")
  "kustomize" (list "patches" "patchesFrom")
  "sync" (list "name" "kind" "url" "ref" "path" "interval" "pullSecret" "provider")
}}
{{- range $section, $known := $fields }}
  {{- $map := ternary $spec (get $spec $section | default dict) (empty $section) }}
  {{- range $key, $_ := $map }}
    {{- if not (has $key $known) }}
      {{- $path := list "instance" $section $key | compact | join "." }}
      {{- range $known }}{{ if eq (lower .) (lower $key) }}{{ fail (printf "%s: write it as %s" $path .) }}{{ end }}{{ end }}
      {{- $_ := unset $map $key }} {{ $path }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
