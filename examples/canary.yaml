# A change of the template goes to one replica for 5 minutes, then to half of them until somebody runs
# `drover rollout promote api`. If the new replicas crash or do not get ready, it all goes back.
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: api}
spec:
  replicas: 4
  floor: 3
  rollout:
    strategy: canary
    steps:
    - {replicas: 1, wait: 5m}
    - {replicas: 50%}
    deadline: 2m
  template:
    containers:
    - name: api
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; echo "$VERSION" >/tmp/index.html; httpd -p 8080 -h /tmp; sleep 1000000 & wait']
      env: [{name: VERSION, value: "1"}]
      readinessProbe: {httpGet: {path: /, port: 8080}}
