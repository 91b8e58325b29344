version: 1.0.0
title: RabbitMQ
description: A message broker, as one server with its queues on one node
homepage: https://www.rabbitmq.com
tags: [queue, amqp]
image: ${{ image }}
options:
  image: rabbitmq:4.2-management
  user: {default: app, pattern: "[a-z_][a-z0-9_]*", once: true}
  password: {type: password, pattern: "[A-Za-z0-9._~-]+", once: true}
  volume: {type: volume, description: Where the queues are kept}
env:
  RABBITMQ_DEFAULT_USER: ${{ user }}
  RABBITMQ_DEFAULT_PASS: ${{ password }}
  # It files its data under this name, whose default has the host name, which each replica has anew.
  RABBITMQ_NODENAME: rabbit@localhost
ports: [5672, 15672]
volumes:
  /var/lib/rabbitmq: ${{ volume }}
workload:
  stop: {timeout: 1m}
provides:
  user: ${{ user }}
  password: ${{ password }}
  url: amqp://${{ user }}:${{ password }}@${{ self.host }}:5672/
notes: "For its pages, run: drover port-forward ${{ self.name }} 15672"
