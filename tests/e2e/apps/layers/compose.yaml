include:
- path: part/compose.yaml

services:
  web:
    extends: {file: common/base.yaml, service: base}
    command: serve --title 'two words' "a \"b\" c" d\ e
    env_file:
    - web.env
    - {path: missing.env, required: false}
    - {path: raw.env, format: raw}
    environment:
    - PLAIN=$TAG
    - NESTED=${UNSET:-${TAG}}
    - DASH=${EMPTY-default}|${EMPTY:-default}
    - PLUS=${EMPTY+set}|${EMPTY:+set}|${UNSET+set}
    - DOLLARS=$$HOME $$$TAG 5$ $(date) ${COMPOSE_PROJECT_NAME}
    - BRACES=${UNSET:-{"a":1}}
    - FROM_SHELL
    - UNSET
    ports: ["8080:80", "127.0.0.1:9000-9001:90-91/udp", "7000"]
    volumes: ["rows:/rows", "./web.env:/etc/web.env:ro"]
    dns: 192.0.2.1
    extra_hosts: {nas: 192.0.2.2}
    depends_on: [cache]
    secrets: [token]
    logging: {driver: json-file, options: {max-size: 1m}}
    ulimits: {nofile: 100}
    sysctls: {net.core.somaxconn: 9, net.ipv4.ip_forward: 1}
    deploy: {resources: {limits: {cpus: "0.5"}}}
  worker:
    extends: web
    ports: !reset []
    command: [work]
    networks: [back]
  tool:
    image: tool
    profiles: [tools]

volumes: {rows: , other: {name: "rows-${TAG}"}}
networks: {back: {internal: true}}
secrets: {token: {environment: FROM_SHELL}}
