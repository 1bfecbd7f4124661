apiVersion: v2
name: recado
description: Scheduled helpdesk chats and a paced WhatsApp queue, as five services over Kafka and Postgres
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.28.0-0"
