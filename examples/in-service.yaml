# A Service leads only to the replicas whose label says so. This puts one in, and takes one out:
#   drover label replica/NAME in_service=true
#   drover label replica/OTHER in_service=false
apiVersion: drover.dev/v1
kind: Service
metadata: {name: site}
spec:
  selector: {app: site, in_service: "true"}
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: site-blue}
spec:
  replicas: 2
  template:
    labels: {app: site, in_service: "true"}
    containers:
    - name: web
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; echo blue >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 1000000 & wait']
      readinessProbe: {httpGet: {path: /, port: 8080}}
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: site-green}
spec:
  replicas: 2
  template:
    labels: {app: site, in_service: "false"}
    containers:
    - name: web
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; echo green >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 1000000 & wait']
      readinessProbe: {httpGet: {path: /, port: 8080}}
