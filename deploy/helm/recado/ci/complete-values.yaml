# Every feature of the chart. The tests lint it and install it on a real API server.
image:
  repository: registry.example.com/recado
  tag: 0.1.0
imagePullSecrets:
  - name: registry

settings:
  RECADO_KAFKA_SERVERS: kafka-0.data:9093,kafka-1.data:9093,kafka-2.data:9093
  RECADO_KAFKA_USERNAME: recado
  RECADO_KAFKA_CA_FILE: /etc/recado/kafka/ca.crt
  RECADO_KAFKA_PARTITIONS: 12
  RECADO_KAFKA_REPLICATION: 3
  RECADO_GATEWAY_URL: http://evolution.whatsapp:8080
  RECADO_WEBHOOK_URL: https://recado.example.com/webhooks/evolution
  RECADO_JWKS_URL: https://login.example.com/.well-known/jwks.json
  RECADO_JWT_ISSUER: https://login.example.com/
  RECADO_JWT_AUDIENCE: recado
  RECADO_SEND_TIMEOUT_SECONDS: 120
  RECADO_MEDIA_HOSTS: files.helpdesk:9000
  RECADO_WEBHOOK_HOSTS: backend.helpdesk:8000
  RECADO_OTLP_ENDPOINT: http://collector.monitoring:4318

secrets:
  RECADO_DATABASE_URL: {name: recado-postgres, key: pooled-url}
  RECADO_DATABASE_LISTEN_URL: {name: recado-postgres, key: direct-url}
  RECADO_KAFKA_PASSWORD: {name: recado-kafka, key: password}
  RECADO_GATEWAY_KEY: {name: recado, key: gateway-key}
  RECADO_SECRETS_KEY: {name: recado, key: secrets-key}
  RECADO_WEBHOOK_SECRET: {name: recado, key: webhook-secret}
  RECADO_JWT_SECRET: null

tlsSecrets:
  database: postgres-ca
  kafka: kafka-ca

defaults:
  podLabels:
    team: support
  podAnnotations:
    example.com/owner: support
  nodeSelector:
    kubernetes.io/os: linux
  tolerations:
    - {key: dedicated, value: support, effect: NoSchedule}
  extraEnv:
    - {name: OTEL_RESOURCE_ATTRIBUTES, value: deployment.environment.name=production}

services:
  scheduler-api:
    autoscaling:
      enabled: true
    settings:
      RECADO_CORS_ORIGINS: https://helpdesk.example.com
      RECADO_DATABASE_POOL_SIZE: 16
  whatsapp-sender:
    replicas: 3
    resources:
      requests: {cpu: 500m}
  notifier:
    image:
      tag: 0.1.1
    settings:
      RECADO_LOG_LEVEL: WARNING
      RECADO_WEBHOOK_RETRY_SECONDS: 10
      RECADO_WEBHOOK_GIVE_UP_HOURS: 48

ingress:
  enabled: true
  host: recado.example.com
  className: traefik
  tlsSecret: recado-tls
  annotations:
    cert-manager.io/cluster-issuer: letsencrypt

serviceMonitor:
  enabled: true
  labels:
    release: prometheus
prometheusRule:
  labels:
    release: prometheus

networkPolicy:
  enabled: true
  clients:
    - &ingress
      namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: ingress}
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: helpdesk}
  webhookCallers:
    - *ingress
  scrapers:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: monitoring}
  egress:
    - ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
    # The identity provider.
    - to:
        - ipBlock: {cidr: 203.0.113.10/32}
      ports:
        - {port: 443, protocol: TCP}
    - to:
        - namespaceSelector:
            matchExpressions:
              - key: kubernetes.io/metadata.name
                operator: In
                values: [data, whatsapp, monitoring]
  privateMedia:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: helpdesk}
      ports:
        - {port: 9000, protocol: TCP}
  privateEndpoints:
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: helpdesk}
      ports:
        - {port: 8000, protocol: TCP}
