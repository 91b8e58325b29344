# Three web servers on the nodes labelled tier=front, with a route, and a Redis from the starter catalog.
apiVersion: core.oam.dev/v1alpha2
kind: SchedulingScope
metadata: {name: front}
spec:
  selector: {matchLabels: {tier: front}}
---
apiVersion: core.oam.dev/v1alpha2
kind: ApplicationConfiguration
metadata: {name: shop}
spec:
  components:
  - component:
      apiVersion: core.oam.dev/v1alpha2
      kind: ContainerizedWorkload
      spec:
        containers:
        - name: web
          image: nginx:1.27
          ports: [{name: http, containerPort: 80}]
          env: [{name: REDIS_URL, fromSecret: {name: shop-redis, key: url}}]
    scopes:
    - scopeRef: {apiVersion: core.oam.dev/v1alpha2, kind: SchedulingScope, name: front}
    traits:
    - {apiVersion: core.oam.dev/v1alpha2, kind: ManualScalerTrait, spec: {replicaCount: 3}}
    - {apiVersion: core.oam.dev/v1alpha2, kind: RouteTrait, spec: {host: shop.example.com}}
  - component:
      apiVersion: cache.crossplane.io/v1alpha1
      kind: RedisCluster
      spec:
        writeConnectionSecretToRef: {name: shop-redis}
