version: 1.0.0
title: Registry
description: A registry for your own images, with one user
homepage: https://distribution.github.io/distribution/
tags: [images, development]
image: ${{ image }}
options:
  image: registry:3
  hashImage: {default: "httpd:2.4-alpine", description: "One that has htpasswd, which the registry's own lacks"}
  host: {description: "The name that the proxy serves it at. Docker needs a certificate for it"}
  user: {default: admin, pattern: "[a-z_][a-z0-9_]*"}
  password: {type: password}
  volume: {type: volume, description: Where the images are kept}
env:
  REGISTRY_AUTH: htpasswd
  REGISTRY_AUTH_HTPASSWD_REALM: registry
  REGISTRY_AUTH_HTPASSWD_PATH: /auth/users
  REGISTRY_STORAGE_DELETE_ENABLED: "true"
  # The proxy is what clients see, so the registry must not name itself.
  REGISTRY_HTTP_RELATIVEURLS: "true"
  OTEL_TRACES_EXPORTER: none
ports: [5000]
volumes:
  /var/lib/registry: ${{ volume }}
container:
  volumeMounts:
  - {name: auth, mountPath: /auth}
workload:
  template:
    initContainers:
    - name: hash
      image: ${{ hashImage }}
      command: [sh, -c, 'printf %s "$PASSWORD" | htpasswd -ciB /auth/users "$NAME"']
      env:
      - {name: NAME, value: "${{ user }}"}
      - {name: PASSWORD, value: "${{ password }}"}
      volumeMounts:
      - {name: auth, mountPath: /auth}
    volumes:
    - {name: auth, emptyDir: {}}
service:
  routes:
  - host: ${{ host }}
