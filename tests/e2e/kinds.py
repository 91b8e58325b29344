"""Documents of custom kinds and of OAM, for the tests."""

from helpers import IMAGE, container

CORE = "core.oam.dev/v1alpha2"
OPEN = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}


def definition(kind="Widget", schema=OPEN, scope="Namespaced", labels=None, **version):
    plural = kind.lower() + "s"
    versions = [{"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": schema}, **version}]
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.example.com", "labels": labels or {}},
        "spec": {
            "group": "example.com",
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": versions,
        },
    }


def custom(kind="Widget", name="w", metadata=None, **spec):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": name, **(metadata or {})}, "spec": spec}


def oam(kind, name=None, **spec):
    return {"apiVersion": CORE, "kind": kind, **({"metadata": {"name": name}} if name else {}), "spec": spec}


def containerized(name=None, main=None, **spec):
    main = {"name": "main", "image": IMAGE, "command": container()["command"], **(main or {})}
    return oam("ContainerizedWorkload", name, containers=[main], **spec)


def use(workload, *traits, scopes=()):
    return {"component": workload, "traits": list(traits), "scopes": [in_scope(scope) for scope in scopes]}


def in_scope(scope):
    return {"scopeRef": {"apiVersion": scope["apiVersion"], "kind": scope["kind"], "name": scope["metadata"]["name"]}}


def application(*components, name="app", scopes=()):
    return oam("ApplicationConfiguration", name, components=list(components), scopes=[in_scope(one) for one in scopes])


def scaler(count):
    return oam("ManualScalerTrait", replicaCount=count)


def readiness(found):
    return next((one for one in found["status"].get("conditions", []) if one["type"] == "Ready"), {})
