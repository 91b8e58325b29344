# Three small web servers. The image is busybox, under the name that ./dev demo gives it.
apiVersion: v1
kind: ConfigMap
metadata: {name: pages}
data:
  index.html: |
    Hello from Drover.
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: web}
spec:
  replicas: 3
  atMost: 6
  template:
    containers:
    - name: web
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; httpd -f -vv -p 8080 -h /www & wait']
      resources: {requests: {cpu: 50m, memory: 16Mi}}
      readinessProbe: {httpGet: {path: /, port: 8080}}
      volumeMounts: [{name: pages, mountPath: /www}]
    volumes:
    - {name: pages, configMap: {name: pages}}
---
apiVersion: drover.dev/v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080}]
