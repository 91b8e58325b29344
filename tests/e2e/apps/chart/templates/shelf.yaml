apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shelf
  labels: {app.kubernetes.io/instance: {{ .Release.Name }}}
spec:
  replicas: {{ .Values.shelves }}
  serviceName: shelves
  selector: {matchLabels: {part: shelf}}
  template:
    metadata: {labels: {part: shelf}}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsUser: 1000, runAsGroup: 1000, fsGroup: 2000}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {part: shelf}}}
      initContainers:
      - name: write
        image: busybox:lab
        command: [sh, -c, "echo $(ENTRY) >>/books/index.html"]
        env:
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: WORD, valueFrom: {configMapKeyRef: {name: words, key: word}}}
        - {name: ENTRY, value: "$(POD):$(WORD)"}
        volumeMounts: [{name: books, mountPath: /books}]
      containers:
      - name: main
        image: busybox:lab
        command: [httpd, -f, -p, "8080", -h, /books]
        ports: [{name: http, containerPort: 8080}]
        readinessProbe: {httpGet: {path: /, port: http}}
        securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
        volumeMounts: [{name: books, mountPath: /books}]
  volumeClaimTemplates:
  - metadata: {name: books}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Service
metadata: {name: shelves}
spec:
  clusterIP: None
  selector: {part: shelf}
  ports: [{port: 8080}]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: words}
data: {word: {{ .Values.word }}}
