{{- $web := include "flux-operator.web" . | fromYaml }}
{{- $replicas := .Values.replicas }}
{{- if $web.isServerOnly }}
{{- $replicas = ternary 1 .Values.web.serverReplicas (kindIs "invalid" .Values.web.serverReplicas) }}
{{- end }}
{{- $servesMetrics := include "flux-operator.servesMetrics" . }}
{{- $workloadAPI := (.Values.spiffe).workloadAPI | default dict }}
{{- $brokerAPI := (.Values.spiffe).brokerAPI | default dict }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "flux-operator.namespacedMetadata" . | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if .Values.hostNetwork }}
  # The new pod needs the old one's ports.
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  {{- end }}
  selector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "flux-operator.labels" . | nindent 8 }}
      {{- $scrape := ternary (dict) (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080" "prometheus.io/path" "/metrics") (empty $servesMetrics) }}
      {{- $checksum := dict }}
      {{- with $web.file }}{{ $checksum = dict "checksum/web-config" (sha256sum .) }}{{ end }}
      {{- with merge $checksum (.Values.commonAnnotations | default dict) $scrape }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "flux-operator.account" . | quote }}
      {{- include "flux-operator.placement" . | nindent 6 }}
      {{- if gt (int $replicas) 1 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "flux-operator.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: manager
          {{- include "flux-operator.image" . | nindent 10 }}
          args:
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            {{- if (.Values.multitenancy).enabled }}
            - {{ printf "--default-service-account=%s" (.Values.multitenancy.defaultServiceAccount | default "flux-operator") | quote }}
            {{- end }}
            {{- if (.Values.multitenancy).enabledForWorkloadIdentity }}
            - {{ printf "--default-workload-identity-service-account=%s" (.Values.multitenancy.defaultWorkloadIdentityServiceAccount | default "flux-operator") | quote }}
            {{- end }}
            {{- if .Values.hostNetwork }}
            - --health-addr=127.0.0.1:8081
            {{- end }}
            {{- if not $servesMetrics }}
            - --metrics-addr=127.0.0.1:8080
            {{- end }}
            {{- if $web.isEnabled }}
            {{- /* ControlPlane's image would not start with this flag. */}}
            {{- if not (or $web.isReachable (contains "controlplaneio" (toString .Values.image.repository))) }}
            - --web-server-address=127.0.0.1
            {{- end }}
            {{- if $web.isServerOnly }}
            - --web-server-only=true
            {{- end }}
            {{- if $web.file }}
            - --web-config=/etc/flux-operator/web/config.yaml
            {{- end }}
            {{- with (.Values.web).configSecretName }}
            - {{ printf "--web-config-secret-name=%s" . | quote }}
            {{- end }}
            {{- range (.Values.web).authorizedClientSPIFFEIDs }}
            - {{ printf "--authorized-web-ui-client-spiffe-id=%s" . | quote }}
            {{- end }}
            {{- end }}
            {{- with $brokerAPI.endpoint }}
            - {{ printf "--spiffe-broker-endpoint=%s" . | quote }}
            {{- end }}
            {{- range $brokerAPI.ids }}
            - {{ printf "--spiffe-broker-id=%s" . | quote }}
            {{- end }}
            {{- with .Values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: RUNTIME_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: REPORTING_INTERVAL
              value: {{ .Values.reporting.interval | quote }}
            {{- /* On a node's loopback no port is named, so the operator starts even if another program has 9080. */}}
            {{- if $web.isReachable }}
            - {name: WEB_SERVER_PORT, value: "9080"}
            - {name: WEB_SERVICE_NAME, value: {{ include "flux-operator.fullname" . | quote }}}
            {{- else if not $web.isEnabled }}
            - {name: WEB_SERVER_PORT, value: "0"}
            {{- end }}
            {{- with .Values.apiServer.host }}
            - name: KUBERNETES_SERVICE_HOST
              value: {{ . | quote }}
            - name: KUBERNETES_SERVICE_PORT
              value: {{ $.Values.apiServer.port | quote }}
            {{- end }}
            {{- with $workloadAPI.endpoint }}
            - name: SPIFFE_ENDPOINT_SOCKET
              value: {{ . | quote }}
            {{- end }}
            {{- with .Values.extraEnvs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - {name: http-metrics, containerPort: 8080, protocol: TCP}
            - {name: http, containerPort: 8081, protocol: TCP}
            {{- if $web.isReachable }}
            - {name: http-web, containerPort: 9080, protocol: TCP}
            {{- end }}
          {{- range $field := list "livenessProbe" "readinessProbe" }}
          {{- with get $.Values $field }}
          {{- $probe := deepCopy . }}
          {{- if and $.Values.hostNetwork $probe.httpGet }}
          {{- $_ := set $probe.httpGet "host" "127.0.0.1" }}
          {{- end }}
          {{- toYaml (dict $field $probe) | nindent 10 }}
          {{- end }}
          {{- end }}
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with .Values.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: temp, mountPath: /tmp}
            {{- if $web.file }}
            - {name: web-config, mountPath: /etc/flux-operator/web, readOnly: true}
            {{- end }}
            {{- if $workloadAPI.csiDriver }}
            - {name: spiffe-workload-api, mountPath: /spiffe-workload-api, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: temp
          emptyDir: {}
        {{- if $web.file }}
        - name: web-config
          secret: {secretName: {{ printf "%s-web-config" (include "flux-operator.fullname" .) | quote }}}
        {{- end }}
        {{- with $workloadAPI.csiDriver }}
        - name: spiffe-workload-api
          csi: {driver: {{ . | quote }}, readOnly: true}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
{{- if and .Values.podDisruptionBudget.enabled (gt (int $replicas) 1) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "flux-operator.namespacedMetadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .Values.podDisruptionBudget.maxUnavailable }}
  selector:
    matchLabels: {{- include "flux-operator.selector" . | nindent 6 }}
{{- end }}
