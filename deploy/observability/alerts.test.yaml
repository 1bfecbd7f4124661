# promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a service with no replica left
    interval: 1m
    input_series:
      - {series: 'recado_running{component="scheduler-api"}', values: 1x20}
      - {series: 'recado_running{component="dispatcher"}', values: 1x20}
      - {series: 'recado_running{component="whatsapp-sender"}', values: 1x20}
      - {series: 'recado_running{component="connection-monitor"}', values: 1x20}
      - {series: 'recado_running{component="notifier"}', values: 1x4 stale}
    alert_rule_test:
      - {alertname: RecadoServiceDown, eval_time: 6m, exp_alerts: []}
      - alertname: RecadoServiceDown
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, component: notifier}
            exp_annotations: {summary: "No replica of notifier answers."}

  - name: gauges that are no longer refreshed
    interval: 1m
    input_series:
      - {series: 'recado_measured_timestamp_seconds', values: 0+60x5 300x10}
    alert_rule_test:
      - {alertname: RecadoPostgresUnavailable, eval_time: 7m, exp_alerts: []}
      - alertname: RecadoPostgresUnavailable
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No dispatcher has been able to read Postgres for two minutes."}

  - name: an overdue account, unlike a paced backlog
    interval: 1m
    input_series:
      - {series: 'recado_waiting_messages', values: 1000000x30}
      - {series: 'recado_overdue_seconds', values: 0x10 60+60x10}
    alert_rule_test:
      - {alertname: RecadoMessagesOverdue, eval_time: 10m, exp_alerts: []}
      - alertname: RecadoMessagesOverdue
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Messages could leave, and nothing is sending them."}

  - name: an outbox that stays old, unlike a spike
    interval: 1m
    input_series:
      - {series: 'recado_outbox_age_seconds', values: 0 90 0 0 0 60+60x10}
    alert_rule_test:
      - {alertname: RecadoOutboxStuck, eval_time: 3m, exp_alerts: []}
      - alertname: RecadoOutboxStuck
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Events are not reaching Kafka."}

  - name: an unreachable gateway
    interval: 1m
    input_series:
      - {series: 'recado_paused_accounts{reason="gateway_unreachable"}', values: 0x5 3x10}
      - {series: 'recado_paused_accounts{reason="manual"}', values: 1x20}
    alert_rule_test:
      - {alertname: RecadoGatewayUnreachable, eval_time: 9m, exp_alerts: []}
      - alertname: RecadoGatewayUnreachable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The gateway is down or refuses recado's key, and queues are held."}

  - name: no replica connected, or every batch failing
    interval: 1m
    input_series:
      - {series: 'recado_consumer_up{topic="a",pod="1"}', values: 0x20}
      - {series: 'recado_consumer_up{topic="a",pod="2"}', values: 1x5 0x15}
      - {series: 'recado_consumer_failures_total{topic="b"}', values: 0x5 12+12x15}
    alert_rule_test:
      - {alertname: RecadoConsumerStuck, eval_time: 5m, exp_alerts: []}
      - alertname: RecadoConsumerStuck
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, topic: a}
            exp_annotations: {summary: "a is not being consumed."}
          - exp_labels: {severity: critical, topic: b}
            exp_annotations: {summary: "b is not being consumed."}

  - name: lag that lasts
    interval: 1m
    input_series:
      - {series: 'recado_consumer_lag{topic="a"}', values: 5000x20}
      - {series: 'recado_consumer_lag{topic="b"}', values: 900x20}
    alert_rule_test:
      - {alertname: RecadoConsumerLag, eval_time: 9m, exp_alerts: []}
      - alertname: RecadoConsumerLag
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, topic: a}
            exp_annotations: {summary: "A replica is over 1,000 records behind on a."}

  - name: a slow tail
    interval: 1m
    input_series:
      - {series: 'recado_lateness_seconds_bucket{le="10.0"}', values: 0+100x15 1590+90x20}
      - {series: 'recado_lateness_seconds_bucket{le="30.0"}', values: 0+100x36}
      - {series: 'recado_lateness_seconds_bucket{le="+Inf"}', values: 0+100x36}
    alert_rule_test:
      - {alertname: RecadoSendsLate, eval_time: 15m, exp_alerts: []}
      - alertname: RecadoSendsLate
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over 1% of sends leave more than 10 s after they could have."}

  - name: many failures, unlike a few among many sends
    interval: 1m
    input_series:
      - {series: 'recado_outcomes_total{outcome="sent"}', values: 0+100x50}
      - {series: 'recado_outcomes_total{outcome="failed"}', values: 0+5x20 200+100x29}
    alert_rule_test:
      - {alertname: RecadoSendsFailing, eval_time: 20m, exp_alerts: []}
      - alertname: RecadoSendsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Over a fifth of messages are failing."}

  - name: a doubt that no look-up settles
    interval: 1m
    input_series:
      - {series: 'recado_unconfirmed_messages', values: 0 1 0x12 1x20}
      - {series: 'recado_outcomes_total{outcome="unconfirmed"}', values: 0 1x13 2x20}
    alert_rule_test:
      - {alertname: RecadoSendsUnconfirmed, eval_time: 13m, exp_alerts: []}
      - alertname: RecadoSendsUnconfirmed
        eval_time: 27m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "It is not known whether some messages were sent."}

  - name: a long hold that its owner did not choose
    interval: 1m
    input_series:
      - {series: 'recado_paused_accounts{reason="disconnected"}', values: 1x70}
      - {series: 'recado_paused_accounts{reason="manual"}', values: 1x70}
    alert_rule_test:
      - {alertname: RecadoAccountsPaused, eval_time: 59m, exp_alerts: []}
      - alertname: RecadoAccountsPaused
        eval_time: 61m
        exp_alerts:
          - exp_labels: {severity: warning, reason: disconnected}
            exp_annotations: {summary: "Accounts have been held for an hour: disconnected."}

  - name: a new dead letter
    interval: 1m
    input_series:
      - {series: 'recado_dead_letters_total', values: 4x5 5x5}
    alert_rule_test:
      - {alertname: RecadoDeadLetters, eval_time: 5m, exp_alerts: []}
      - alertname: RecadoDeadLetters
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Commands could not be read or applied."}

  - name: a topic that is deleted and made again
    interval: 1m
    input_series:
      - {series: 'recado_topic_missing{topic="recado.events"}', values: 0x2 1x2 0x40}
      - {series: 'recado_topics_replaced_total{topic="recado.events"}', values: 0x5 1x40}
    alert_rule_test:
      - {alertname: RecadoTopicMissing, eval_time: 2m, exp_alerts: []}
      - alertname: RecadoTopicMissing
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, topic: recado.events}
            exp_annotations: {summary: "Kafka lacks recado.events."}
      - {alertname: RecadoTopicReplaced, eval_time: 5m, exp_alerts: []}
      - alertname: RecadoTopicReplaced
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, topic: recado.events}
            exp_annotations: {summary: "recado.events was replaced, and its unread records are lost."}
      - {alertname: RecadoTopicReplaced, eval_time: 40m, exp_alerts: []}

  - name: a recovery that ends by itself, and one that does not
    interval: 1m
    input_series:
      - {series: 'recado_recovering', values: 0 1 0x3 1x10}
    alert_rule_test:
      - {alertname: RecadoRecoveryStuck, eval_time: 3m, exp_alerts: []}
      - alertname: RecadoRecoveryStuck
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The database may have gone back, and sending has not resumed by itself."}

  - name: a notifier that cannot keep up with its endpoints
    interval: 1m
    input_series:
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="5.0"}', values: 0+10x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="60.0"}', values: 0+100x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'process_cpu_seconds_total{job="notifier", instance="a"}', values: 0+57x20}
    alert_rule_test:
      - {alertname: RecadoDeliveriesLate, eval_time: 9m, exp_alerts: []}
      - alertname: RecadoDeliveriesLate
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "A notifier is at a full core, and most of its webhook deliveries begin over 5 s late."}

  - name: an idle notifier with a tenant's slow endpoint, and a busy one that keeps up
    interval: 1m
    input_series:
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="5.0"}', values: 0+0x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="60.0"}', values: 0+100x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="a", le="+Inf"}', values: 0+100x20}
      - {series: 'process_cpu_seconds_total{job="notifier", instance="a"}', values: 0+3x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="b", le="5.0"}', values: 0+90x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="b", le="60.0"}', values: 0+100x20}
      - {series: 'recado_delivery_lag_seconds_bucket{job="notifier", instance="b", le="+Inf"}', values: 0+100x20}
      - {series: 'process_cpu_seconds_total{job="notifier", instance="b"}', values: 0+57x20}
    alert_rule_test:
      - {alertname: RecadoDeliveriesLate, eval_time: 16m, exp_alerts: []}

  - name: a notifier with another key, until it has the right one
    interval: 1m
    input_series:
      - {series: 'recado_unreadable_secrets_total', values: 0x2 1+1x4 5x80}
    alert_rule_test:
      - {alertname: RecadoSecretsUnreadable, eval_time: 2m, exp_alerts: []}
      - alertname: RecadoSecretsUnreadable
        eval_time: 67m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "Webhook endpoints are not called, because RECADO_SECRETS_KEY does not open their secrets."}
      - {alertname: RecadoSecretsUnreadable, eval_time: 80m, exp_alerts: []}
