{{- range $name, $_ := include "recado.services" . | fromYaml }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "recado.metadata" (list $ $name) | nindent 2 }}
spec:
  selector:
    {{- include "recado.selector" (list $ $name) | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
{{- end }}
