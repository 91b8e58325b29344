version: 1.0.0
title: Gitea
description: Git hosting with issues and reviews. Whoever first opens it sets it up
tags: [git, development]
image: ${{ image }}
options:
  image: gitea/gitea:1.24
  host: {description: "The name that the proxy serves it at, such as git.example.com"}
dependencies:
  postgres:
    set: {database: gitea, user: gitea}
  redis: {optional: true}
env:
  GITEA__server__DOMAIN: ${{ host }}
  GITEA__server__ROOT_URL: http://${{ host }}/
  GITEA__server__DISABLE_SSH: "true"
  GITEA__database__DB_TYPE: postgres
  GITEA__database__HOST: ${{ postgres.host }}:${{ postgres.port }}
  GITEA__database__NAME: ${{ postgres.database }}
  GITEA__database__USER: ${{ postgres.user }}
  GITEA__database__PASSWD: ${{ postgres.password }}
  GITEA__cache__ADAPTER: {when: {redis: yes}, then: redis, else: memory}
  GITEA__cache__HOST: ${{ redis.url }}/0
ports: [3000]
volumes: [/data]
service:
  routes:
  - host: ${{ host }}
