{{/* Who is given each secret and each folder of certificates. */}}
{{- define "recado.readers" -}}
RECADO_DATABASE_URL: &database
  [scheduler-api, dispatcher, whatsapp-sender, connection-monitor, notifier, migrate]
RECADO_DATABASE_LISTEN_URL: [dispatcher]
RECADO_KAFKA_PASSWORD: &kafka [scheduler-api, dispatcher, whatsapp-sender, notifier, migrate]
RECADO_JWT_SECRET: &tokens [scheduler-api, notifier]
RECADO_JWT_PREVIOUS_SECRET: *tokens
RECADO_GATEWAY_KEY: [scheduler-api, whatsapp-sender, connection-monitor]
RECADO_SECRETS_KEY: [scheduler-api, whatsapp-sender, connection-monitor, notifier]
RECADO_WEBHOOK_SECRET: [scheduler-api, connection-monitor]
database: *database
kafka: *kafka
{{- end }}

{{/* Takes (list $ values), and gives those values laid over the shared ones. */}}
{{- define "recado.merged" -}}
{{- $values := (first .).Values -}}
{{- $shared := merge (pick $values "image" "settings") $values.defaults | deepCopy -}}
{{- mergeOverwrite $shared (last . | deepCopy) | toYaml -}}
{{- end }}

{{/* The merged values of each enabled service, by name. */}}
{{- define "recado.services" -}}
{{- range $name, $service := .Values.services }}
{{- if $service.enabled }}
{{ $name }}:
  {{- include "recado.merged" (list $ $service) | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}

{{/*
The pod of a service or of the migration. Takes (list $ component mergedValues).
The variables are written into it, so changing one rolls the pods.
*/}}
{{- define "recado.pod" -}}
{{- $root := index . 0 -}}
{{- $name := index . 1 -}}
{{- $pod := index . 2 -}}
{{- $readers := include "recado.readers" . | fromYaml -}}
{{- $certificates := dict -}}
{{- range $folder, $secret := $root.Values.tlsSecrets -}}
{{- if and $secret (has $name (get $readers $folder)) -}}
{{- $_ := set $certificates $folder $secret -}}
{{- end -}}
{{- end -}}
metadata:
  labels:
    {{- merge (include "recado.selector" (list $root $name) | fromYaml) $pod.podLabels | toYaml | nindent 4 }}
  {{- with $pod.podAnnotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  # A Service called "recado" would otherwise set RECADO_* variables of its own.
  enableServiceLinks: false
  automountServiceAccountToken: false
  securityContext:
    {{- toYaml $pod.podSecurityContext | nindent 4 }}
  {{- with $root.Values.imagePullSecrets }}
  imagePullSecrets:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- range $key := list "serviceAccountName" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
  {{- with get $pod $key }}
  {{ $key }}:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  {{- end }}
  {{- if eq $name "migrate" }}
  restartPolicy: Never
  {{- else }}
  {{- if eq $name "whatsapp-sender" }}
  # It finishes its sends: the wait for room for an upload, the call, and the look-ups after it.
  terminationGracePeriodSeconds: {{ $pod.settings.RECADO_SEND_TIMEOUT_SECONDS | default 90 | float64 | ceil | int | add 75 }}
  {{- else }}
  terminationGracePeriodSeconds: 45
  {{- end }}
  {{- with $pod.spreadOver }}
  topologySpreadConstraints:
    {{- range . }}
    - topologyKey: {{ quote . }}
      maxSkew: 1
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels:
          {{- include "recado.selector" (list $root $name) | nindent 10 }}
    {{- end }}
  {{- end }}
  {{- end }}
  containers:
    - name: {{ $name }}
      image: {{ printf "%s:%s" $pod.image.repository ($pod.image.tag | default $root.Chart.AppVersion) | quote }}
      imagePullPolicy: {{ $pod.image.pullPolicy }}
      command: [recado]
      {{- if eq $name "migrate" }}
      args: [migrate]
      {{- else }}
      args: [run, {{ $name }}]
      ports:
        - {name: http, containerPort: {{ $pod.port }}}
      {{- include "recado.probes" $name | nindent 6 }}
      {{- end }}
      env:
        - name: RECADO_PORT
          value: {{ quote $pod.port }}
        {{- range $variable, $value := $pod.settings }}
        {{- if not (kindIs "invalid" $value) }}
        {{- /* JSON keeps a million from becoming 1e+06, and Kubernetes reads $$ as $. */}}
        - name: {{ $variable }}
          value: {{ kindIs "string" $value | ternary $value (toJson $value) | replace "$" "$$" | quote }}
        {{- end }}
        {{- end }}
        {{- range $variable, $reference := $root.Values.secrets }}
        {{- if and $reference (has $name (get $readers $variable)) }}
        - name: {{ $variable }}
          valueFrom:
            secretKeyRef:
              name: {{ quote $reference.name }}
              key: {{ quote $reference.key }}
        {{- end }}
        {{- end }}
        {{- with $pod.extraEnv }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      resources:
        {{- toYaml $pod.resources | nindent 8 }}
      securityContext:
        {{- toYaml $pod.securityContext | nindent 8 }}
      terminationMessagePolicy: FallbackToLogsOnError
      volumeMounts:
        - {name: tmp, mountPath: /tmp}
        {{- range $folder, $_ := $certificates }}
        - {name: {{ $folder }}-tls, mountPath: /etc/recado/{{ $folder }}, readOnly: true}
        {{- end }}
        {{- with $pod.extraVolumeMounts }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
  volumes:
    # Uploads and fetched media pass through here.
    - name: tmp
      emptyDir: {}
    {{- range $folder, $secret := $certificates }}
    - name: {{ $folder }}-tls
      secret:
        secretName: {{ quote $secret }}
    {{- end }}
    {{- with $pod.extraVolumes }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}

{{/* Takes the service's name. */}}
{{- define "recado.probes" -}}
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  timeoutSeconds: 2
  failureThreshold: 60
# /healthz asks nothing of Postgres or Kafka, so their outage restarts no pod.
livenessProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
# A pod that takes requests stays ready once it has been, so in an outage it still answers them.
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 4
  failureThreshold: 3
{{- if has . (list "scheduler-api" "connection-monitor" "notifier") }}
# Requests keep coming until the proxies learn that the pod is leaving.
lifecycle:
  preStop:
    exec:
      command: [sleep, "5"]
{{- end }}
{{- end }}
