{{- range $name, $service := include "recado.services" . | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "recado.metadata" (list $ $name) | nindent 2 }}
spec:
  {{- if not $service.autoscaling.enabled }}
  replicas: {{ $service.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "recado.selector" (list $ $name) | nindent 6 }}
  template:
    {{- include "recado.pod" (list $ $name $service) | nindent 4 }}
{{- end }}
