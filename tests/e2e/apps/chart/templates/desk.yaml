{{ if .Values.desk }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: desk}
spec:
  selector: {matchLabels: {part: desk}}
  template:
    metadata: {labels: {part: desk}}
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {kubernetes.io/hostname: n2, kubernetes.io/os: linux}
      containers:
      - name: main
        image: busybox:lab
        command: [httpd, -f, -h, /www]
        volumeMounts: [{name: script, mountPath: /www/cgi-bin}]
      volumes: [{name: script, configMap: {name: script, defaultMode: 0755}}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: script}
data:
  ask: |
    #!/bin/sh
    printf '\r\n'
    wget -qO- http://shelf-1.shelves.default.svc.cluster.local:8080/
---
apiVersion: v1
kind: Service
metadata: {name: desk}
spec:
  selector: {part: desk}
  ports: [{name: web, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: desk}
spec:
  rules:
  - host: library.example
    http:
      paths:
      - {path: /, pathType: Prefix, backend: {service: {name: desk, port: {name: web}}}}
{{ end }}
