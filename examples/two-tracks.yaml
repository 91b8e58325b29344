# Two workloads behind one Service. This moves its traffic from one to the other, a replica at a time:
#   drover scale -f track==new -n 3 ';' -f track==old -n -3
apiVersion: drover.dev/v1
kind: Service
metadata: {name: store}
spec:
  selector: {app: store}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: store-old}
spec:
  replicas: 3
  template:
    labels: {app: store, track: old}
    containers:
    - name: web
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; echo old >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 1000000 & wait']
      readinessProbe: {httpGet: {path: /, port: 8080}}
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: store-new}
spec:
  replicas: 0
  template:
    labels: {app: store, track: new}
    containers:
    - name: web
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; echo new >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 1000000 & wait']
      readinessProbe: {httpGet: {path: /, port: 8080}}
