{{- /* Refuses, with a remedy, values with which a pod could not start. */ -}}
{{- $settings := .Values.settings -}}
{{- $secrets := .Values.secrets -}}
{{- $hasWebhook := or $secrets.RECADO_SECRETS_KEY $secrets.RECADO_WEBHOOK_SECRET -}}
{{- $readers := include "recado.readers" . | fromYaml -}}
{{- $pods := include "recado.services" . | fromYaml -}}
{{- if .Values.migration.enabled -}}
{{- $_ := set $pods "migrate" (include "recado.merged" (list . .Values.migration) | fromYaml) -}}
{{- end -}}

{{- range $name, $pod := $pods -}}
  {{- if not $pod.image.repository -}}
    {{- fail "Set image.repository to where you pushed the image of deploy/Dockerfile." -}}
  {{- end -}}
  {{- if not $secrets.RECADO_DATABASE_URL -}}
    {{- fail (printf "%s needs secrets.RECADO_DATABASE_URL." $name) -}}
  {{- end -}}
  {{- if and (has $name $readers.kafka) (not $settings.RECADO_KAFKA_SERVERS) -}}
    {{- fail (printf "%s needs settings.RECADO_KAFKA_SERVERS." $name) -}}
  {{- end -}}
  {{- if has $name $readers.RECADO_GATEWAY_KEY -}}
    {{- if and $settings.RECADO_GATEWAY_URL (not $secrets.RECADO_GATEWAY_KEY) -}}
      {{- fail (printf "%s needs secrets.RECADO_GATEWAY_KEY." $name) -}}
    {{- else if and (not $settings.RECADO_GATEWAY_URL) (or $secrets.RECADO_GATEWAY_KEY (not $secrets.RECADO_SECRETS_KEY)) -}}
      {{- fail (printf "%s needs settings.RECADO_GATEWAY_URL. For named gateways alone, set secrets.RECADO_SECRETS_KEY, and secrets.RECADO_GATEWAY_KEY to null." $name) -}}
    {{- end -}}
  {{- end -}}
  {{- if and (has $name $readers.RECADO_JWT_SECRET) (not (or $secrets.RECADO_JWT_SECRET $settings.RECADO_JWKS_URL)) -}}
    {{- fail (printf "%s needs secrets.RECADO_JWT_SECRET or settings.RECADO_JWKS_URL." $name) -}}
  {{- end -}}
  {{- if and $pod.autoscaling.enabled (gt (int $pod.autoscaling.minReplicas) (int $pod.autoscaling.maxReplicas)) -}}
    {{- fail (printf "%s has autoscaling.minReplicas above maxReplicas." $name) -}}
  {{- end -}}
{{- end -}}

{{- if and $settings.RECADO_JWKS_URL (not (and $settings.RECADO_JWT_ISSUER $settings.RECADO_JWT_AUDIENCE)) -}}
  {{- fail "settings.RECADO_JWKS_URL needs both RECADO_JWT_ISSUER and RECADO_JWT_AUDIENCE." -}}
{{- end -}}
{{- if and $secrets.RECADO_JWT_PREVIOUS_SECRET (not $secrets.RECADO_JWT_SECRET) -}}
  {{- fail "secrets.RECADO_JWT_PREVIOUS_SECRET needs secrets.RECADO_JWT_SECRET." -}}
{{- end -}}
{{- if and $settings.RECADO_WEBHOOK_URL (not $hasWebhook) -}}
  {{- fail "settings.RECADO_WEBHOOK_URL needs secrets.RECADO_SECRETS_KEY or secrets.RECADO_WEBHOOK_SECRET." -}}
{{- end -}}
{{- if ne (empty $settings.RECADO_KAFKA_USERNAME) (empty $secrets.RECADO_KAFKA_PASSWORD) -}}
  {{- fail "SASL needs both settings.RECADO_KAFKA_USERNAME and secrets.RECADO_KAFKA_PASSWORD." -}}
{{- end -}}

{{- if .Values.ingress.enabled -}}
  {{- if not .Values.ingress.host -}}
    {{- fail "Set ingress.host." -}}
  {{- end -}}
  {{- if not (include "recado.routes" . | fromYaml) -}}
    {{- fail "The Ingress has nothing to route to: enable scheduler-api or the notifier, or turn it off." -}}
  {{- end -}}
{{- end -}}

{{- with .Values.networkPolicy -}}
  {{- if and .enabled (not .clients) $.Values.ingress.enabled (or (hasKey $pods "scheduler-api") (hasKey $pods "notifier")) -}}
    {{- fail "The NetworkPolicy would block the Ingress: name its controller in networkPolicy.clients." -}}
  {{- end -}}
  {{- if and .enabled (not .webhookCallers) $hasWebhook (hasKey $pods "connection-monitor") -}}
    {{- fail "The NetworkPolicy would block the gateway's webhook: set networkPolicy.webhookCallers." -}}
  {{- end -}}
  {{- if and .enabled (not .scrapers) $.Values.serviceMonitor.enabled -}}
    {{- fail "The NetworkPolicy would block Prometheus: set networkPolicy.scrapers." -}}
  {{- end -}}
{{- end -}}
