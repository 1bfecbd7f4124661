{{- with $policy := .Values.networkPolicy }}
{{- if .enabled }}
{{- $callers := dict "scheduler-api" .clients "notifier" .clients "connection-monitor" .webhookCallers }}
{{- /* Who calls the addresses that tenants give. Without the key, there are no endpoints. */}}
{{- $outbound := dict "whatsapp-sender" (dict "public" .publicMedia "private" .privateMedia) }}
{{- if $.Values.secrets.RECADO_SECRETS_KEY }}
{{- $_ := set $outbound "notifier" (dict "public" .publicEndpoints "private" .privateEndpoints) }}
{{- end }}
{{- $names := include "recado.services" $ | fromYaml | keys | sortAlpha }}
{{- if $.Values.migration.enabled }}
{{- $names = append $names "migrate" }}
{{- end }}
{{- range $name := $names }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "recado.metadata" (list $ $name) | nindent 2 }}
  {{- if eq $name "migrate" }}
  # It must be there before the job, in a namespace that denies all traffic by default.
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
  {{- end }}
spec:
  podSelector:
    matchLabels:
      {{- include "recado.selector" (list $ $name) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with no peers would let everyone in. */}}
  {{- with and (ne $name "migrate") (concat (get $callers $name | default list) ($policy.scrapers | default list)) }}
  ingress:
    - ports:
        - {port: http, protocol: TCP}
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    {{- $policy.egress | default (list dict) | toYaml | nindent 4 }}
    {{- with and $policy.egress (get $outbound $name) }}
    {{- if .public }}
    {{- include "recado.publicEgress" $ | nindent 4 }}
    {{- end }}
    {{- with .private }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
