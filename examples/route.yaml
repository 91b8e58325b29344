# The web servers of web.yaml, from outside the cluster: by name through the proxy, and on a port of every node.
apiVersion: drover.dev/v1
kind: Service
metadata: {name: shop}
spec:
  selector: {app: web}
  ports: [{port: 80, targetPort: 8080, publish: 8080}]
  routes: [{host: shop.example}]
