services:
  web:
    entrypoint: /init --
    environment: {PLAIN: replaced, NUMBER: 12}
    sysctls: {net.core.somaxconn: !reset null}
    labels: {tier: "front end"}
    ports: [{target: 443, published: "8443"}]
    volumes: ["other:/rows:ro"]
    dns: [192.0.2.3]
    extra_hosts: ["printer=192.0.2.4"]
    depends_on: {worker: {condition: service_healthy}}
    secrets: [{source: token, mode: 0400, uid: "7"}]
    cap_add: !override [NET_RAW]
    healthcheck: {test: [CMD, other]}
    logging: {driver: local}
    networks: {default: {aliases: [www]}, back: }
