{{/*
The public paths of each enabled service. They are listed one by one because /metrics is on the
same port: the prefix / would publish it.
*/}}
{{- define "recado.routes" -}}
{{- if (index .Values.services "scheduler-api").enabled }}
scheduler-api:
  /api/v1: Prefix
  /console: Prefix
  # Some controllers refuse a dot in an Exact path.
  /openapi.json: ImplementationSpecific
  /: Exact
  /scheduled: Exact
  /queue: Exact
  /campaigns: Exact
  /messages: Exact
  /usage: Exact
  /webhooks: Exact
  /notifications: Exact
  /settings: Exact
  /personal-data: Exact
  /accounts: Exact
  /gateways: Exact
{{- end }}
{{- if .Values.services.notifier.enabled }}
notifier:
  /ws: Exact
{{- end }}
{{- if and (index .Values.services "connection-monitor").enabled (or .Values.secrets.RECADO_SECRETS_KEY .Values.secrets.RECADO_WEBHOOK_SECRET) }}
connection-monitor:
  /webhooks/evolution: Prefix
  /webhooks/cloud: Prefix
{{- end }}
{{- end }}
