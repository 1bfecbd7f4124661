# ci/complete-values.yaml uses every feature. Postgres, Kafka and the gateway are yours to provide.

image:
  # Required: where you pushed the image that deploy/Dockerfile builds.
  repository: ""
  # Empty takes the chart's appVersion. To pin a digest, write "0.1.0@sha256:...".
  tag: ""
  pullPolicy: IfNotPresent
# For a private registry, as [{name: ...}].
imagePullSecrets: []

# The RECADO_* variables of docs/settings.md, for all services, so that their figures agree.
# RECADO_KAFKA_SERVERS is required. So is RECADO_GATEWAY_URL, unless all gateways are named ones.
# RECADO_SEND_TIMEOUT_SECONDS bounds the wait after a sender is killed in a call. If you raise it,
# keep RECADO_STALE_CLAIM_SECONDS at twice as much or more.
settings: {}

# Keys of Secrets that exist before the install. A service gets only those that it reads.
# Add RECADO_SECRETS_KEY for named gateways, their webhooks and tenants' webhook endpoints,
# RECADO_WEBHOOK_SECRET for a forwarder that serves all instances, RECADO_KAFKA_PASSWORD for SASL,
# and RECADO_DATABASE_LISTEN_URL behind PgBouncer. With JWKS alone, set RECADO_JWT_SECRET to null.
# With named gateways alone, set RECADO_GATEWAY_KEY to null.
# docs/secrets.md says how to change each, and when to add RECADO_JWT_PREVIOUS_SECRET.
secrets:
  RECADO_DATABASE_URL: {name: recado, key: database-url}
  RECADO_GATEWAY_KEY: {name: recado, key: gateway-key}
  RECADO_JWT_SECRET: {name: recado, key: jwt-secret}

# Secrets that hold certificates, for a private CA or mutual TLS.
tlsSecrets:
  # Mounted at /etc/recado/database; name its files in the URL, as sslrootcert=...
  database: ""
  # Mounted at /etc/recado/kafka; name its files in RECADO_KAFKA_CA_FILE and the like.
  kafka: ""

# What every pod starts from. A service, or the migration, can override any of these keys.
defaults:
  # Two, so that losing a node stops nothing. Not used while autoscaling is on.
  replicas: 2
  # The container's port; change it if a sidecar takes it. The Services stay on 8080.
  port: 8080
  autoscaling:
    enabled: false
    minReplicas: 2
    # Replicas of whatsapp-sender beyond the topic's partitions, 6 by default, stay idle.
    maxReplicas: 6
    # Percent of the CPU request.
    targetCPUUtilization: 70
  disruptionBudget:
    enabled: true
    maxUnavailable: 1
  # A service uses about one core at most. There is no CPU limit, since throttling makes messages late.
  resources:
    requests: {cpu: 100m, memory: 192Mi}
    limits: {memory: 512Mi}
  # Where the platform picks the ids, as OpenShift does, set the three numbers to null.
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    seccompProfile: {type: RuntimeDefault}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  # An existing account, if a mesh or a policy needs one. recado never calls the Kubernetes API.
  serviceAccountName: ""
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # A service's replicas prefer to differ in these node labels.
  spreadOver: [kubernetes.io/hostname, topology.kubernetes.io/zone]
  # For what is not recado's own, such as OTEL_* variables or a CA bundle.
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []

# Besides the keys of `defaults`, each takes `image`, to upgrade it alone, and `settings`, for
# the variables that may differ between services, such as RECADO_LOG_LEVEL.
services:
  scheduler-api:
    enabled: true
    # The limit covers the worker processes that read lists and uploads, which wait in /tmp.
    resources:
      requests: {cpu: 250m, memory: 512Mi, ephemeral-storage: 2Gi}
      limits: {memory: 1Gi}
  dispatcher:
    enabled: true
  whatsapp-sender:
    enabled: true
    # Raise the memory along with RECADO_SENDER_UPLOAD_MIB. Fetched media waits on disk, in /tmp.
    resources:
      requests: {cpu: 250m, memory: 384Mi, ephemeral-storage: 1Gi}
      limits: {memory: 1Gi}
  connection-monitor:
    enabled: true
  notifier:
    enabled: true

# `recado migrate`, before each install and upgrade. If it fails, no pod is replaced.
migration:
  # Turn off where you run it yourself, or in all but one of several releases on one database.
  enabled: true
  # A day, because the upgrade from 0.1.0 must not be stopped: no service works until it is done.
  # Raise Helm's --timeout for it.
  activeDeadlineSeconds: 86400

# One host for the API, the console, the socket and the webhook. /metrics is never routed.
ingress:
  enabled: false
  host: ""
  className: ""
  # A Secret with the host's certificate, unless TLS ends before the Ingress.
  tlsSecret: ""
  # Have your controller allow bodies of 100 MiB, for media and lists, and long-lived WebSockets.
  annotations: {}

# These two need the Prometheus Operator; `labels` are those that your Prometheus selects by.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  # Turn on with --set-file prometheusRule.file=deploy/observability/alerts.yaml
  file: ""
  labels: {}

# Peers and rules are written as in a NetworkPolicy. Whoever is not named cannot connect.
networkPolicy:
  enabled: false
  # May reach scheduler-api and the notifier: the ingress controller, and callers in the cluster.
  clients: []
  # May reach connection-monitor: the gateway, or the ingress controller for a gateway outside.
  webhookCallers: []
  # May reach every service: Prometheus.
  scrapers: []
  # Empty leaves outgoing traffic open. Otherwise list DNS, Postgres, Kafka and each gateway, and
  # any JWKS address or collector.
  egress: []
  # whatsapp-sender fetches media URLs. Where `egress` is set, it may also reach public
  # addresses; turn this off if all media is uploaded or private.
  publicMedia: true
  # More egress rules for whatsapp-sender alone: those for the hosts in RECADO_MEDIA_HOSTS.
  privateMedia: []
  # The notifier calls webhook endpoints. Where `egress` and secrets.RECADO_SECRETS_KEY are set, it
  # may also reach public addresses; turn this off if all endpoints are private.
  publicEndpoints: true
  # More egress rules for the notifier alone: those for the hosts in RECADO_WEBHOOK_HOSTS.
  privateEndpoints: []
