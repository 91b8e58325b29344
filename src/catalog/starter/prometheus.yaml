version: 1.0.0
title: Prometheus
description: Collects the metrics of Drover's servers, and of what else you name
homepage: https://prometheus.io
tags: [monitoring, metrics]
image: ${{ image }}
options:
  image: prom/prometheus:v3.5.0
  # The patterns keep these from being anything but a list in the file below.
  servers:
    required: true
    pattern: "[A-Za-z0-9][A-Za-z0-9.-]*:[0-9]+(, ?[A-Za-z0-9][A-Za-z0-9.-]*:[0-9]+)*"
    description: "Every server, such as 10.0.0.1:7443,10.0.0.2:7443"
  targets:
    default: ""
    pattern: "([A-Za-z0-9][A-Za-z0-9.-]*:[0-9]+(, ?[A-Za-z0-9][A-Za-z0-9.-]*:[0-9]+)*)?"
    description: "Others that serve /metrics over HTTP, such as web:8080"
  login:
    type: secret
    default: drover-metrics
    description: "It has a viewer's token under `token`, and the output of `drover config ca` under `ca.crt`"
  retention: {default: 15d, pattern: "[0-9]+[dwy]"}
  volume: {type: volume, description: Where the samples are kept}
args:
- --config.file=/etc/drover/settings/prometheus.yml
- --storage.tsdb.path=/prometheus
- --storage.tsdb.retention.time=${{ retention }}
ports: [9090]
volumes:
  /prometheus: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /-/ready, port: 9090}}
  volumeMounts:
  - {name: settings, mountPath: /etc/drover/settings}
  - {name: login, mountPath: /etc/drover/login}
workload:
  stop: {timeout: 1m}
  template:
    volumes:
    - {name: settings, configMap: {name: "${{ self.name }}"}}
    - {name: login, secret: {secretName: "${{ login }}"}}
resources:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: "${{ self.name }}"}
  data:
    prometheus.yml: |
      global: {scrape_interval: 15s}
      scrape_configs:
      - job_name: drover
        scheme: https
        tls_config: {ca_file: /etc/drover/login/ca.crt}
        authorization: {credentials_file: /etc/drover/login/token}
        static_configs: [{targets: [${{ servers }}]}]
      - job_name: others
        static_configs: [{targets: [${{ targets }}]}]
provides:
  url: http://${{ self.host }}:9090
notes: "It has no sign-in, and so no route. For its pages, run: drover port-forward ${{ self.name }} 9090"
