version: 1.0.0
title: Miniflux
description: A reader of news feeds
tags: [news, rss]
image: ${{ image }}
options:
  image: miniflux/miniflux:2.2.10
  host: {description: "The name that the proxy serves it at, such as news.example.com"}
  admin: {default: admin, once: true, description: The first user's name}
  password: {type: password, once: true, description: That user's first password}
dependencies:
  postgres:
    set: {database: miniflux, user: miniflux}
env:
  DATABASE_URL: ${{ postgres.url }}
  BASE_URL: http://${{ host }}/
  RUN_MIGRATIONS: 1
  CREATE_ADMIN: 1
  ADMIN_USERNAME: ${{ admin }}
  ADMIN_PASSWORD: ${{ password }}
ports: [8080]
volumes: []
container:
  readinessProbe: {httpGet: {path: /healthcheck, port: 8080}}
service:
  routes:
  - host: ${{ host }}
