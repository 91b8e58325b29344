version: 1.0.0
title: SeaweedFS
description: Object storage that speaks S3, as one server with its data on one node
homepage: https://github.com/seaweedfs/seaweedfs
tags: [storage, s3, objects]
image: ${{ image }}
options:
  image: chrislusf/seaweedfs:4.18
  host: {description: "The name that the proxy serves it at, such as s3.example.com"}
  accessKey: {default: admin, pattern: "[A-Za-z0-9]+"}
  secretKey: {type: password}
  volume: {type: volume, description: Where the objects are kept}
# Its other servers ask for no key, so they listen only on the loopback.
command: [weed, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3, -s3.ip.bind=0.0.0.0, -volume.max=0,
          -master.volumeSizeLimitMB=1024, -s3.port.iceberg=0]
env:
  AWS_ACCESS_KEY_ID: ${{ accessKey }}
  AWS_SECRET_ACCESS_KEY: ${{ secretKey }}
ports: [8333]
volumes:
  /data: ${{ volume }}
workload:
  stop: {timeout: 1m}
service:
  routes:
  - host: ${{ host }}
resources:
# The S3 server also listens on 18333, for its own kind.
- apiVersion: networking.k8s.io/v1
  kind: NetworkPolicy
  metadata: {name: "${{ self.name }}"}
  spec:
    podSelector: {matchLabels: {app: "${{ self.name }}"}}
    ingress: [{ports: [{port: 8333}]}]
provides:
  url: http://${{ self.host }}:8333
  accessKey: ${{ accessKey }}
  secretKey: ${{ secretKey }}
