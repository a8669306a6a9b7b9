{{- if not (has (.Values.fullnameOverride | default "flux") (list "flux")) }}
{{- fail "fullnameOverride: a FluxInstance must be named flux" }}
{{- end }}
{{- $spec := deepCopy .Values.instance }}
{{- $annotations := deepCopy (.Values.commonAnnotations | default dict) }}
{{- /* helm-controller and Terraform do not show a chart's notes, so the operator reports these too. */}}
{{- with include "flux-instance.unknownInSpec" (dict "chart" . "spec" $spec) }}
{{- $_ := set $annotations "fluxcd.controlplane.io/unknownValues" (trim .) }}
{{- end }}
{{- /* An instance that follows ControlPlane's artifact may have it from a default, so it goes only when a value says so. */}}
{{- if and $spec.distribution (not (hasKey $spec.distribution "artifact")) (.Capabilities.APIVersions.Has "fluxcd.controlplane.io/v1") }}
{{- $followed := lookup "fluxcd.controlplane.io/v1" "FluxInstance" .Release.Namespace "flux" | dig "spec" "distribution" "artifact" "" }}
{{- if eq $followed "oci://ghcr.io/controlplaneio-fluxcd/flux-operator-manifests:latest" }}
{{- $_ := set $spec.distribution "artifact" $followed }}
{{- end }}
{{- end }}
{{- include "flux-instance.prune" $spec }}
{{- if and (.Values.instance.distribution).verify (not ($spec.distribution).verify) }}
{{- fail "instance.distribution.verify: all its values are empty, so nothing would be verified; fill it in, or leave it out" }}
{{- end }}
{{- range list "verify" "decryption" }}
{{- if and (get ($.Values.instance.sync | default dict) .) (not (get ($spec.sync | default dict) .)) }}
{{- fail (printf "instance.sync.%s: all its values are empty, so it would have no effect; fill it in, or leave it out" .) }}
{{- end }}
{{- end }}
{{- /* These sections have defaults, and count only once the field that gives them a point is set. */}}
{{- range $section, $field := dict "sharding" "shards" "storage" "size" "sync" "url" }}
{{- if not (hasKey (get $spec $section | default dict) $field) }}{{ $_ := unset $spec $section }}{{ end }}
{{- end }}
{{- with $spec.sync }}
{{- if not .semver }}{{ $_ := set . "ref" (.ref | default "") }}{{ end }}
{{- $_ := set . "path" (.path | default "") }}
{{- end }}
apiVersion: fluxcd.controlplane.io/v1
kind: FluxInstance
metadata:
  name: flux
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "flux-instance.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec: {{- toYaml $spec | nindent 2 }}
