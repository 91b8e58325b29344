version: 1.0.0
title: MLflow
description: Tracks experiments and keeps their models, on one node
homepage: https://mlflow.org
tags: [experiments, machine-learning]
image: ${{ image }}
options:
  image: {default: "python:3.13-slim", description: Any with python and pip}
  release: {default: 3.10.1, pattern: "[0-9][0-9a-z.]*", description: "After raising it, run `mlflow db upgrade`"}
  volume: {type: volume, description: Where runs and artifacts are kept}
# What the image lacks is installed into the volume, once for each release.
command:
- sh
- -ec
- >-
  export PATH="$HOME/.local/bin:$PATH";
  python -m pip install --quiet --user --no-warn-script-location "mlflow==$RELEASE";
  exec "$@"
- sh
args:
- mlflow
- server
- --host=0.0.0.0
- --port=5000
- --workers=2
- --backend-store-uri=sqlite:////mlflow/mlflow.db
- --artifacts-destination=/mlflow/artifacts
# It refuses a request for any other name.
- --allowed-hosts=localhost:*,127.0.0.1:*,${{ self.host }}:5000,${{ self.host }}.${{ stack.namespace }}*
env:
  HOME: /mlflow
  RELEASE: ${{ release }}
  MLFLOW_DISABLE_TELEMETRY: "true"
ports: [5000]
volumes:
  /mlflow: ${{ volume }}
container:
  readinessProbe: {httpGet: {path: /health, port: 5000}, timeoutSeconds: 5}
provides:
  tracking_uri: http://${{ self.host }}:5000
notes: >-
  Give your Jobs MLFLOW_TRACKING_URI=http://${{ self.host }}:5000. It has no sign-in, and so no route. For its pages,
  run: drover port-forward ${{ self.name }} 5000
