version: 1.0.0
title: Nextcloud
description: Files, calendars and contacts, shared and kept in step
tags: [files, office]
image: ${{ image }}
options:
  image: nextcloud:31
  host: {description: "The name that the proxy serves it at, such as files.example.com", once: true}
  admin: {default: admin, once: true, description: The first user's name}
  password: {type: password, once: true, description: That user's first password}
dependencies:
  postgres:
    set: {database: nextcloud, user: nextcloud}
  redis:
    set: {persistent: no}
# It reads POSTGRES_HOST, POSTGRES_USER, POSTGRES_PASSWORD and REDIS_HOST, which every dependent is given.
env:
  POSTGRES_DB: ${{ postgres.database }}
  REDIS_HOST_PASSWORD: ${{ redis.password }}
  NEXTCLOUD_ADMIN_USER: ${{ admin }}
  NEXTCLOUD_ADMIN_PASSWORD: ${{ password }}
  NEXTCLOUD_TRUSTED_DOMAINS: ${{ host }}
ports: [80]
volumes: [/var/www/html]
service:
  routes:
  - host: ${{ host }}
