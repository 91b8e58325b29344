# An inference service and researchers' jobs on the same GPUs. The service has the better priority, so when its queue
# grows it seizes GPUs from jobs. Those run again, spending no retry, once it has shrunk. Submit one with:
#   drover run --gpu 1 --priority 8 trainer python train.py
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: inference}
spec:
  priority: 1
  template:
    containers:
    - name: model
      image: drover-demo:1
      # It stands in for a model server, which would report its own queue.
      command: [sh, -c, 'trap "exit 0" TERM; echo "requests_waiting 0" >/tmp/metrics; httpd -p 8000 -h /tmp; sleep 1000000 & wait']
      resources: {requests: {gpu: 1}}
      readinessProbe: {httpGet: {path: /metrics, port: 8000}}
---
apiVersion: drover.dev/v1
kind: Autoscaler
metadata: {name: inference}
spec:
  workload: inference
  min: 1
  max: 8
  interval: 1s
  warmUp: 1s
  down: {stabilization: 5s}     # minutes, where a model takes long to load
  policies:
  - target: {metric: requests_waiting, value: 10, scrape: {port: 8000}}
---
apiVersion: drover.dev/v1
kind: Job
metadata: {name: train}
spec:
  priority: 8
  stop: {timeout: 30s}          # time to write a checkpoint on SIGTERM
  template:
    containers:
    - name: train
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 1" TERM; echo "training on GPU $DROVER_GPUS"; until [ -e /tmp/done ]; do sleep 0.1; done']
      resources: {requests: {gpu: 1}}
