# Prometheus rules. docs/operations.md says what to do for each.
# Every dispatcher reports the same installation-wide gauges, hence max(). Where one Prometheus
# watches several installations, add a namespace matcher to each metric.
groups:
  - name: recado
    rules:
      - alert: RecadoServiceDown
        expr: |
          absent(recado_running{component="scheduler-api"})
          or absent(recado_running{component="dispatcher"})
          or absent(recado_running{component="whatsapp-sender"})
          or absent(recado_running{component="connection-monitor"})
          or absent(recado_running{component="notifier"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.component }} answers."

      - alert: RecadoPostgresUnavailable
        expr: time() - max(recado_measured_timestamp_seconds) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No dispatcher has been able to read Postgres for two minutes.

      - alert: RecadoRecoveryStuck
        expr: max(recado_recovering) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The database may have gone back, and sending has not resumed by itself.

      - alert: RecadoMessagesOverdue
        expr: max(recado_overdue_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Messages could leave, and nothing is sending them.

      - alert: RecadoOutboxStuck
        expr: max(recado_outbox_age_seconds) > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Events are not reaching Kafka.

      - alert: RecadoGatewayUnreachable
        expr: max(recado_paused_accounts{reason="gateway_unreachable"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The gateway is down or refuses recado's key, and queues are held.

      - alert: RecadoConsumerStuck
        expr: |
          max by (topic) (recado_consumer_up) == 0
          or sum by (topic) (increase(recado_consumer_failures_total[2m])) > 5
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topic }} is not being consumed."

      - alert: RecadoConsumerLag
        expr: max by (topic) (recado_consumer_lag) > 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "A replica is over 1,000 records behind on {{ $labels.topic }}."

      - alert: RecadoSendsLate
        expr: histogram_quantile(0.99, sum by (le) (rate(recado_lateness_seconds_bucket[5m]))) > 10
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of sends leave more than 10 s after they could have.

      - alert: RecadoSendsFailing
        expr: |
          sum(increase(recado_outcomes_total{outcome="failed"}[15m])) > 10
          and sum(increase(recado_outcomes_total{outcome="failed"}[15m]))
            > 0.2 * sum(increase(recado_outcomes_total{outcome=~"sent|failed"}[15m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of messages are failing.

      - alert: RecadoSendsUnconfirmed
        expr: |
          max(recado_unconfirmed_messages) > 0
          and sum(increase(recado_outcomes_total{outcome="unconfirmed"}[1h])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: It is not known whether some messages were sent.

      - alert: RecadoAccountsPaused
        expr: max by (reason) (recado_paused_accounts{reason=~"operator|failing|unsupported_instance|disconnected"}) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Accounts have been held for an hour: {{ $labels.reason }}."

      # A tenant's slow or dead endpoint makes a lag too, but leaves its notifier idle.
      - alert: RecadoDeliveriesLate
        expr: |
          count(
            histogram_quantile(0.5, rate(recado_delivery_lag_seconds_bucket[5m])) > 5
            and on (job, instance) rate(process_cpu_seconds_total[5m]) > 0.8
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: A notifier is at a full core, and most of its webhook deliveries begin over 5 s late.

      # An event's tries can be an hour apart, and the alert must not end between two.
      - alert: RecadoSecretsUnreadable
        expr: sum(increase(recado_unreadable_secrets_total[70m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Webhook endpoints are not called, because RECADO_SECRETS_KEY does not open their secrets.

      - alert: RecadoDeadLetters
        expr: sum(increase(recado_dead_letters_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Commands could not be read or applied.

      - alert: RecadoTopicMissing
        expr: max by (topic) (recado_topic_missing) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Kafka lacks {{ $labels.topic }}."

      # A replica may count this before its first scrape, where increase() would not see it.
      - alert: RecadoTopicReplaced
        expr: |
          count by (topic) (
            recado_topics_replaced_total > 0
            unless recado_topics_replaced_total == recado_topics_replaced_total offset 30m
          )
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topic }} was replaced, and its unread records are lost."
