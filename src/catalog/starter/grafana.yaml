version: 1.0.0
title: Grafana
description: Dashboards, with one for Drover and a Prometheus that feeds it
homepage: https://grafana.com
tags: [monitoring, dashboards]
image: ${{ image }}
options:
  image: grafana/grafana:12.1.0
  host: {description: "The name that the proxy serves it at, such as charts.example.com"}
  password: {type: password, once: true, description: The first password of the user admin}
  volume: {type: volume, description: Where users and their dashboards are kept}
dependencies: [prometheus]
env:
  GF_SECURITY_ADMIN_PASSWORD: ${{ password }}
  GF_SERVER_ROOT_URL: http://${{ host }}/
  GF_ANALYTICS_REPORTING_ENABLED: "false"
  GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/drover/dashboards/drover.json
ports: [3000]
volumes:
  /var/lib/grafana: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /api/health, port: 3000}}
  volumeMounts:
  - {name: files, subPath: source.yaml, mountPath: /etc/grafana/provisioning/datasources/drover.yaml}
  - {name: files, subPath: provider.yaml, mountPath: /etc/grafana/provisioning/dashboards/drover.yaml}
  - {name: files, subPath: drover.json, mountPath: /etc/drover/dashboards/drover.json}
workload:
  template:
    volumes:
    - {name: files, configMap: {name: "${{ self.name }}"}}
service:
  routes:
  - host: ${{ host }}
resources:
- apiVersion: v1
  kind: ConfigMap
  metadata: {name: "${{ self.name }}"}
  data:
    source.yaml: |
      apiVersion: 1
      datasources:
      - {name: Prometheus, type: prometheus, access: proxy, isDefault: true, url: "http://${{ prometheus.host }}:9090"}
    provider.yaml: |
      apiVersion: 1
      providers:
      - {name: Drover, type: file, options: {path: /etc/drover/dashboards}}
    drover.json: |
      {"uid": "drover", "title": "Drover", "schemaVersion": 39, "refresh": "30s", "panels": [
        {"type": "stat", "title": "Servers that answer", "gridPos": {"x": 0, "y": 0, "w": 6, "h": 4},
         "targets": [{"refId": "A", "expr":
           "sum(up{job=\"drover\"})"}]},
        {"type": "stat", "title": "Nodes that are not ready", "gridPos": {"x": 6, "y": 0, "w": 6, "h": 4},
         "targets": [{"refId": "A", "expr":
           "sum(drover_nodes{phase!=\"Ready\"}) or vector(0)"}]},
        {"type": "stat", "title": "Stalled workloads", "gridPos": {"x": 12, "y": 0, "w": 6, "h": 4},
         "targets": [{"refId": "A", "expr":
           "count(drover_workload_stalled) or vector(0)"}]},
        {"type": "stat", "title": "Failing backups", "gridPos": {"x": 18, "y": 0, "w": 6, "h": 4},
         "targets": [{"refId": "A", "expr":
           "sum(drover_backup_failing) or vector(0)"}]},
        {"type": "timeseries", "title": "Handed out", "gridPos": {"x": 0, "y": 4, "w": 12, "h": 8},
         "fieldConfig": {"defaults": {"unit": "percentunit"}},
         "targets": [{"refId": "A", "legendFormat": "{{resource}}", "expr":
           "sum by (resource) (drover_requested) / sum by (resource) (drover_allocatable)"}]},
        {"type": "timeseries", "title": "Replicas", "gridPos": {"x": 12, "y": 4, "w": 12, "h": 8},
         "targets": [{"refId": "A", "legendFormat": "{{state}}", "expr":
           "sum by (state) (drover_workload_replicas)"}]},
        {"type": "timeseries", "title": "Replicas that are missing", "gridPos": {"x": 0, "y": 12, "w": 12, "h": 8},
         "targets": [{"refId": "A", "legendFormat": "{{namespace}}/{{workload}}", "expr":
           "topk(10, drover_workload_replicas{state=\"desired\"} - ignoring (state) drover_workload_replicas{state=\"ready\"})"}]},
        {"type": "timeseries", "title": "Events in 5 minutes", "gridPos": {"x": 12, "y": 12, "w": 12, "h": 8},
         "targets": [{"refId": "A", "legendFormat": "{{reason}}", "expr":
           "sum by (reason) (increase(drover_events_total[5m]))"}]},
        {"type": "timeseries", "title": "Requests", "gridPos": {"x": 0, "y": 20, "w": 8, "h": 8},
         "fieldConfig": {"defaults": {"unit": "reqps"}},
         "targets": [{"refId": "A", "legendFormat": "{{code}}", "expr":
           "sum by (code) (rate(drover_requests_total[5m]))"}]},
        {"type": "timeseries", "title": "Servers' CPU", "gridPos": {"x": 8, "y": 20, "w": 8, "h": 8},
         "fieldConfig": {"defaults": {"unit": "percentunit"}},
         "targets": [{"refId": "A", "legendFormat": "{{instance}}", "expr":
           "rate(process_cpu_seconds_total{job=\"drover\"}[5m])"}]},
        {"type": "timeseries", "title": "Servers' memory", "gridPos": {"x": 16, "y": 20, "w": 8, "h": 8},
         "fieldConfig": {"defaults": {"unit": "bytes"}},
         "targets": [{"refId": "A", "legendFormat": "{{instance}}", "expr":
           "process_resident_memory_bytes{job=\"drover\"}"}]}
      ]}
