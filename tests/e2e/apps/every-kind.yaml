apiVersion: drover.dev/v1
kind: Workload
metadata: {name: web}
spec:
  replicas: 3
  floor: 2
  priority: 2
  rollout: {surge: 25%, unavailable: 1, deadline: 2m}
  stop: {wait: 5s, timeout: 20s}
  placement:
    constraints: [disk==ssd, "zone!=~/^(a|b)$/"]
    affinity: [app==~db, role!=batch]
    slots: 1
    spread: zone
  template:
    fsGroup: 7
    imagePullSecrets: [{name: login}]
    initContainers: [{name: prepare, image: "tool:1", command: [prepare]}]
    containers:
    - name: main
      image: web:1
      args: ["echo $(HOME) $$"]
      env:
      - {name: PORT, value: 8080}
      - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
      - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: key}}}
      envFrom: [{configMapRef: {name: words}}]
      ports: [{name: http, containerPort: 8080}]
      resources: {requests: {cpu: 250m, memory: 64Mi, gpu: 1}, limits: {memory: 128Mi}}
      readinessProbe: {httpGet: {path: /, port: http}}
      livenessProbe: {exec: {command: ["true"]}, periodSeconds: 5}
      volumeMounts:
      - {name: keys, mountPath: /keys}
      - {name: scratch, mountPath: /scratch}
      docker:
        User: "7"
        HostConfig: {CapDrop: [ALL], ReadonlyRootfs: true, ShmSize: 1073741824, ExtraHosts: ["nas:192.0.2.1"]}
    volumes:
    - {name: keys, secret: {secretName: keys, defaultMode: 0440}}
    - {name: scratch, emptyDir: {medium: Memory}}
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: db}
spec:
  replicas: 2
  identity: ordinal
  template:
    containers: [{name: main, image: "db:1", volumeMounts: [{name: rows, mountPath: /rows}]}]
    volumes: [{name: rows, perReplica: {}}]
---
apiVersion: drover.dev/v1
kind: Workload
metadata: {name: agent}
spec:
  per: node
  template:
    containers: [{name: main, image: "agent:1", volumeMounts: [{name: logs, mountPath: /logs, readOnly: true}]}]
    volumes: [{name: logs, hostPath: {path: /var/log}}]
---
apiVersion: drover.dev/v1
kind: Job
metadata: {name: encode}
spec:
  parallelism: 2
  completions: 4
  retries: 1
  deadline: 1h
  template:
    containers: [{name: main, image: "tool:1", volumeMounts: [{name: films, mountPath: /films}]}]
    volumes: [{name: films}]
---
apiVersion: drover.dev/v1
kind: Job
metadata: {name: nightly}
spec:
  schedule: {cron: 30 2 * * mon-fri, timeZone: Europe/Paris, overlap: replace}
  template: {containers: [{name: main, image: "tool:1"}]}
---
apiVersion: drover.dev/v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: http}, {port: 53, protocol: UDP, publish: 5353}]
  routes:
  - {host: shop.example, port: 80, tls: auto}
  - {host: shop.example, path: /admin, port: 80, allow: [10.0.0.0/8]}
---
apiVersion: drover.dev/v1
kind: Autoscaler
metadata: {name: web}
spec:
  workload: web
  min: 3
  max: 9
  policies: [{target: {metric: cpu, value: 60%}}, {target: {metric: memory, value: 100Mi}}]
  down: {stabilization: 2m, limit: 10%}
---
apiVersion: drover.dev/v1
kind: Quota
metadata: {name: limits}
spec: {limits: {cpu: 16, gpu: 2, replicas: 50}}
---
apiVersion: v1
kind: Secret
metadata: {name: keys}
stringData: {key: 007}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: words}
data: {yes: no}
