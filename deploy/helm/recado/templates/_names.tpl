{{/* Cut so that the longest service's name still fits in 63 characters. */}}
{{- define "recado.name" -}}
{{- $name := contains "recado" .Release.Name | ternary .Release.Name (print .Release.Name "-recado") -}}
{{- if gt (len $name) 44 -}}
{{- printf "%s-%s" (trunc 35 $name) (sha256sum $name | trunc 8) -}}
{{- else -}}
{{- $name -}}
{{- end -}}
{{- end }}

{{/* These take (list $ component); an empty component stands for the whole release. */}}
{{- define "recado.selector" -}}
app.kubernetes.io/name: recado
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
{{- with last . }}
app.kubernetes.io/component: {{ . }}
{{- end }}
{{- end }}

{{- define "recado.metadata" -}}
{{- $root := first . -}}
name: {{ list (include "recado.name" $root) (last .) | compact | join "-" }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "recado.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $root.Release.Service }}
  helm.sh/chart: {{ printf "recado-%s" $root.Chart.Version | replace "+" "_" }}
{{- end }}
