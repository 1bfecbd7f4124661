# recado, Postgres and Kafka on one machine. docs/kubernetes.md says what goes in .env.
# Ports are published on 127.0.0.1 only, since they carry /metrics and no TLS.
name: recado

x-database: &database
  RECADO_DATABASE_URL: postgresql://recado:${POSTGRES_PASSWORD:?set it in deploy/.env}@postgres/recado
x-kafka: &kafka
  RECADO_KAFKA_SERVERS: kafka:9092
x-tokens: &tokens
  RECADO_JWT_SECRET: ${RECADO_JWT_SECRET:-}
  RECADO_JWT_PREVIOUS_SECRET: ${RECADO_JWT_PREVIOUS_SECRET:-}
x-gateway: &gateway
  RECADO_GATEWAY_URL: ${RECADO_GATEWAY_URL:-}
  RECADO_GATEWAY_KEY: ${RECADO_GATEWAY_KEY:-}
x-secrets-key: &secrets-key
  RECADO_SECRETS_KEY: ${RECADO_SECRETS_KEY:-}
x-webhook: &webhook
  RECADO_WEBHOOK_URL: ${RECADO_WEBHOOK_URL:-}
  RECADO_WEBHOOK_SECRET: ${RECADO_WEBHOOK_SECRET:-}

x-container: &container
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  # Any other RECADO_* variable. Every service reads this file, so their figures agree.
  env_file:
    - path: settings.env
      required: false
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *container
  restart: unless-stopped
  stop_grace_period: 45s
  depends_on:
    migrate:
      condition: service_completed_successfully
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8080/readyz")
    interval: 10s
    timeout: 5s
    start_period: 60s

services:
  migrate:
    <<: *container
    command: [migrate]
    environment:
      <<: [*database, *kafka]
    depends_on:
      postgres:
        condition: service_healthy
      kafka:
        condition: service_healthy

  scheduler-api:
    <<: *service
    command: [run, scheduler-api]
    environment:
      <<: [*database, *kafka, *tokens, *gateway, *secrets-key, *webhook]
      RECADO_NOTIFIER_URL: ${RECADO_NOTIFIER_URL:-ws://127.0.0.1:8081/ws}
    # Large requests can take 2 GiB on their way in, which a tmpfs would keep in memory.
    tmpfs: []
    volumes: [/tmp]
    ports: ["127.0.0.1:8080:8080"]

  dispatcher:
    <<: *service
    command: [run, dispatcher]
    environment:
      <<: [*database, *kafka]

  whatsapp-sender:
    <<: *service
    command: [run, whatsapp-sender]
    environment:
      <<: [*database, *kafka, *gateway, *secrets-key]
    # Fetched media can take 1 GiB, which a tmpfs would keep in memory.
    tmpfs: []
    volumes: [/tmp]
    # It finishes the sends under way. Keep this 75 s above RECADO_SEND_TIMEOUT_SECONDS.
    stop_grace_period: 165s

  connection-monitor:
    <<: *service
    command: [run, connection-monitor]
    environment:
      <<: [*database, *gateway, *secrets-key, *webhook]
    ports: ["127.0.0.1:8082:8080"]

  notifier:
    <<: *service
    command: [run, notifier]
    environment:
      <<: [*database, *kafka, *tokens, *secrets-key]
    ports: ["127.0.0.1:8081:8080"]

  # Stands in for Evolution API at http://simulator:8080, and for the Cloud API under /cloud/v25.0.
  simulator:
    <<: *container
    profiles: [simulator]
    entrypoint: [python, -m, recado.devstack.gateway]
    command: [--host=0.0.0.0, --port=8080, "--key=${RECADO_GATEWAY_KEY:-}"]
    ports: ["127.0.0.1:8083:8080"]

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: [postgres, -c, max_connections=200]
    shm_size: 256m
    environment:
      POSTGRES_USER: recado
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, since the server that runs during the first set-up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=recado]
      interval: 5s
      start_period: 60s

  kafka:
    image: apache/kafka:4.2.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:9092,CONTROLLER://:9093,OUTSIDE://:29092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,OUTSIDE://127.0.0.1:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:29092:29092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 30s
      timeout: 20s
      start_period: 90s

volumes:
  postgres:
  kafka:
