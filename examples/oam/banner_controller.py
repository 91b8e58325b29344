"""The controller of BannerTrait, on the stock Kubernetes client. It reads $KUBECONFIG."""

from typing import Any

from kubernetes import client, config, watch
from kubernetes.client.rest import ApiException

GROUP, VERSION, PLURAL = "example.com", "v1", "bannertraits"


def reconcile(trait: dict[str, Any]) -> None:
    metadata = trait["metadata"]
    name, namespace = metadata["name"], metadata["namespace"]
    if trait.get("status", {}).get("observedGeneration") == metadata["generation"]:
        return
    # With an owner, it goes when the trait does.
    owner = {"apiVersion": trait["apiVersion"], "kind": trait["kind"], "name": name, "uid": metadata["uid"]}
    banner = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": name, "ownerReferences": [owner]},
        "data": {"banner": f"{trait['spec']['workloadRef']['name']}: {trait['spec']['text']}"},
    }
    try:
        client.CoreV1Api().create_namespaced_config_map(namespace, banner)
    except ApiException as error:
        if error.status != 409:
            raise
        client.CoreV1Api().patch_namespaced_config_map(name, namespace, banner)
    status = {"observedGeneration": metadata["generation"], "conditions": [{"type": "Ready", "status": "True"}]}
    client.CustomObjectsApi().patch_namespaced_custom_object_status(
        GROUP, VERSION, namespace, PLURAL, name, {"status": status}
    )


def main() -> None:
    config.load_kube_config()
    while True:
        try:
            for event in watch.Watch().stream(
                client.CustomObjectsApi().list_cluster_custom_object, GROUP, VERSION, PLURAL
            ):
                if event["type"] != "DELETED":
                    reconcile(event["object"])
        except ApiException as error:
            # The watch has expired, or a trait went while it was being served. A new watch starts with all of them.
            if error.status not in (404, 410, 422):
                raise


if __name__ == "__main__":
    main()
