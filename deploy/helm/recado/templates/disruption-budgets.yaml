{{- range $name, $service := include "recado.services" . | fromYaml }}
{{- if $service.disruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "recado.metadata" (list $ $name) | nindent 2 }}
spec:
  maxUnavailable: {{ $service.disruptionBudget.maxUnavailable }}
  # Pods that wait for Postgres or Kafka must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "recado.selector" (list $ $name) | nindent 6 }}
{{- end }}
{{- end }}
