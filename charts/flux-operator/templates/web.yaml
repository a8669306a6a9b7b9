{{- $web := include "flux-operator.web" . | fromYaml }}
{{- $name := include "flux-operator.fullname" . }}
{{- $metadata := include "flux-operator.namespacedMetadata" . }}
{{- with $web.file }}
apiVersion: v1
kind: Secret
metadata: {{- merge (dict "name" (printf "%s-web-config" $name)) (fromYaml $metadata) | toYaml | nindent 2 }}
data:
  config.yaml: {{ b64enc . | quote }}
{{- end }}
{{- if $web.hasPolicy }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- merge (dict "name" (printf "%s-web" $name)) (fromYaml $metadata) | toYaml | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
      ports:
        - {port: 9080, protocol: TCP}
        {{- /* A policy closes every port that it does not name, and the pod asks to be scraped. */}}
        - {port: 8080, protocol: TCP}
{{- end }}
{{- if and $web.isEnabled ((.Values.web).ingress).enabled }}
{{- $ingress := .Values.web.ingress }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {{- merge (dict "annotations" (deepCopy ($ingress.annotations | default dict))) (fromYaml $metadata) | toYaml | nindent 2 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with $ingress.tls }}
  tls: {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    {{- if not $ingress.hosts }}
    {{- fail "web.ingress.hosts is empty; name the UI's address, as in [{host: flux.example.com}]" }}
    {{- end }}
    {{- range $ingress.hosts }}
    - host: {{ .host | default "" | quote }}
      http:
        paths:
          {{- range .paths | default (list dict) }}
          - path: {{ .path | default "/" | quote }}
            pathType: {{ .pathType | default "Prefix" | quote }}
            backend:
              service: {name: {{ $name | quote }}, port: {name: http-web}}
          {{- end }}
    {{- end }}
{{- end }}
{{- if and $web.isEnabled ((.Values.web).httpRoute).enabled }}
{{- $route := .Values.web.httpRoute }}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {{- merge (dict "annotations" (deepCopy ($route.annotations | default dict))) (fromYaml $metadata) | toYaml | nindent 2 }}
spec:
  {{- range $field, $value := pick $route "parentRefs" "hostnames" }}
  {{- with $value }}
  {{- toYaml (dict $field .) | nindent 2 }}
  {{- end }}
  {{- end }}
  rules:
    - matches:
        - path: {type: PathPrefix, value: /}
      backendRefs:
        - {name: {{ $name | quote }}, port: 9080}
{{- end }}
