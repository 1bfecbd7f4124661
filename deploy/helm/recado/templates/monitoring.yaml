{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- $metadata := include "recado.metadata" (list . "") | fromYaml }}
  {{- merge $metadata (pick .Values.serviceMonitor "labels") | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "recado.selector" (list . "") | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
{{- with .Values.prometheusRule.file }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- $metadata := include "recado.metadata" (list $ "") | fromYaml }}
  {{- merge $metadata (pick $.Values.prometheusRule "labels") | toYaml | nindent 2 }}
spec:
  groups:
    {{- $advice := "prometheusRule.file must hold a rules file's text: give it with --set-file." }}
    {{- required $advice (fromYaml .).groups | toYaml | nindent 4 }}
{{- end }}
