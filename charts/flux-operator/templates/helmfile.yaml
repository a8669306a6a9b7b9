{{- if (.Values.helmfile).enabled }}
{{- $values := .Values.helmfile }}
{{- $name := printf "%s-helmfile" (include "flux-operator.fullname" . | trunc 54 | trimSuffix "-") }}
{{- $selector := dict "app.kubernetes.io/name" "flux-helmfile" "app.kubernetes.io/instance" .Release.Name }}
{{- $labels := merge (dict) $selector (include "flux-operator.labels" . | fromYaml) }}
{{- $global := dict "name" $name "labels" $labels }}
{{- with .Values.commonAnnotations }}{{ $_ := set $global "annotations" . }}{{ end }}
{{- $metadata := merge (dict "namespace" .Release.Namespace) $global | toYaml }}
{{- $subject := dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace | toJson }}
{{- $repository := $values.image.repository }}
{{- if not $repository }}
{{- $operator := include "flux-operator.repository" . }}
{{- if contains "controlplaneio" $operator }}
{{- fail "helmfile.image.repository: ControlPlane publishes no such image. Build one with hack/image --helmfile, and name it in this value" }}
{{- end }}
{{- $repository = printf "%s-helmfile" $operator }}
{{- end }}
{{- $image := printf "%s:%s" $repository ($values.image.tag | default .Chart.AppVersion | toString) }}
apiVersion: v1
kind: ServiceAccount
metadata: {{- $metadata | nindent 2 }}
{{- if .Values.rbac.create }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{- toYaml $global | nindent 2 }}
rules:
  - {apiGroups: [flux.maibornwolff.de], resources: [helmfiles, helmfiles/status], verbs: [get, list, watch, patch]}
  - apiGroups: [source.toolkit.fluxcd.io]
    resources: [gitrepositories, ocirepositories, buckets, externalartifacts]
    verbs: [get, list, watch]
  - {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [""], resources: [namespaces, serviceaccounts], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
  - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{- toYaml $global | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name | quote }}}
subjects: [{{ $subject }}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {{- $metadata | nindent 2 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [flux-helmfile], verbs: [get, update]}
  - {apiGroups: [""], resources: [services], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {{- $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name | quote }}}
subjects: [{{ $subject }}]
{{- end }}
---
apiVersion: v1
kind: Service
metadata: {{- $metadata | nindent 2 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: gateway, port: 9090, targetPort: gateway}
    - {name: http-metrics, port: 8080, targetPort: http-metrics}
---
# Lets runs through Flux's default policies, to this controller alone.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions: [{key: flux.maibornwolff.de/helmfile, operator: Exists}]
      ports: [{port: 9090, protocol: TCP}]
    - from: [{namespaceSelector: {}}]
      ports: [{port: 8080, protocol: TCP}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- $metadata | nindent 2 }}
spec:
  replicas: 1
  # Only the leader answers runs, so the Service must have no other pod.
  strategy: {type: Recreate}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- toYaml $labels | nindent 8 }}
      annotations: {{- merge (dict) (.Values.commonAnnotations | default dict) (dict "prometheus.io/scrape" "true" "prometheus.io/port" "8080") | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ $name | quote }}
      {{- $shared := dict "imagePullSecrets" .Values.image.pullSecrets "securityContext" .Values.podSecurityContext "affinity" .Values.affinity "tolerations" .Values.tolerations "nodeSelector" .Values.nodeSelector }}
      {{- range $field, $value := $shared }}
      {{- with $value }}
      {{- toYaml (dict $field .) | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: manager
          image: {{ $image | quote }}
          imagePullPolicy: {{ .Values.image.imagePullPolicy | default "IfNotPresent" }}
          args:
            - {{ printf "--log-level=%s" .Values.logLevel | quote }}
            - {{ printf "--own-name=%s" $name | quote }}
            - {{ printf "--runner-image=%s" $image | quote }}
            - {{ printf "--runner-resources=%s" (toJson $values.runnerResources) | quote }}
            - {{ printf "--default-service-account=%s" $values.defaultServiceAccount | quote }}
            {{- with $values.maxConcurrentRuns }}
            - {{ printf "--max-concurrent-runs=%v" . | quote }}
            {{- end }}
            {{- range $values.allowSourceHosts }}
            - {{ printf "--allow-source-host=%s" . | quote }}
            {{- end }}
            {{- with $values.extraArgs }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          env:
            - name: RUNTIME_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
          ports:
            - {name: http-metrics, containerPort: 8080, protocol: TCP}
            - {name: health, containerPort: 8081, protocol: TCP}
            - {name: gateway, containerPort: 9090, protocol: TCP}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
          resources: {{- toYaml $values.resources | nindent 12 }}
          {{- with .Values.securityContext }}
          securityContext: {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: temp, mountPath: /tmp}
      volumes:
        - name: temp
          emptyDir: {}
{{- end }}
