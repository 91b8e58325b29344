version: 1.0.0
description: A page that counts its visits in Redis
image: ${{ image }}
options:
  image: busybox
  greeting: {default: Hello, description: What the page says first}
  replicas: {type: integer, default: 2, min: 1, max: 10}
  public: {type: boolean, default: no}
  host: {when: {public: yes}, required: true, description: The name that the proxy serves it at}
dependencies:
  redis:
    entry: starter/redis
    set: {maxmemory: 64mb}
env:
  GREETING: ${{ greeting }}
command:
- sh
- -c
- |
  mkdir -p /tmp/cgi-bin
  cat >/tmp/cgi-bin/index.cgi <<'END'
  #!/bin/sh
  visits=$(printf 'AUTH %s\r\nINCR visits\r\nQUIT\r\n' "$REDIS_PASSWORD" | nc "$REDIS_HOST" "$REDIS_PORT" | sed -n 's/^://p')
  printf 'Content-Type: text/plain\n\n%s, visitor %s\n' "$GREETING" "$visits"
  END
  chmod +x /tmp/cgi-bin/index.cgi
  trap 'exit 0' TERM
  httpd -f -p 8080 -h /tmp & wait
ports: [8080]
volumes: []
workload:
  replicas: ${{ replicas }}
service:
  routes:
  - host: ${{ host }}
