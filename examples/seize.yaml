# Batch work on three nodes, and an urgent job that may borrow all but one of them:
#   drover scale -f app==urgent -n 2 -e TIMESLICE=2h
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: crunch}
spec:
  replicas: 3
  priority: 9
  floor: 1
  placement: {slots: 1}
  template:
    labels: {demo: seize}
    containers:
    - name: crunch
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 100000 & wait']
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: urgent}
spec:
  replicas: 0
  priority: 1
  placement: {slots: 1, affinity: [app!=crunch]}
  template:
    labels: {demo: seize}
    containers:
    - name: urgent
      image: drover-demo:1
      command: [sh, -c, 'trap "exit 0" TERM; sleep 100000 & wait']
