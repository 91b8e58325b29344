"""OAM applications on real engines."""

from catalogs import import_redis
from helpers import IMAGE, WAIT, container, needs_conda, resource, shell, web_container
from kinds import application, containerized, oam, scaler, use
from lab.kubectl import Kubectl
from lab.waiting import wait_for

EUROPE = {"environment": "production", "region": "europe"}


def sketch(count):
    """In the spellings of the design sketch."""

    def from_claim(name, key):
        return {"name": name, "valueFrom": {"secretKeyRef": {"name": "app-redis", "key": key}}}

    main = {
        "name": "front",
        "image": {"name": "redis:lab"},
        "command": web_container()["command"],
        "resources": {"cpu": {"required": 0.1}, "memory": {"required": "10MB"}},
        "ports": [{"name": "http", "value": 8080}],
        "env": [from_claim("HOST", "endpoint"), from_claim("REDISCLI_AUTH", "password")],
        "config": [{"path": "/etc/motd", "value": "hello"}],
        "readinessProbe": {"httpGet": {"port": 8080, "path": "/"}},
    }
    old = {"apiVersion": "core.oam.dev/v1alpha1"}
    front = {**oam("ContainerizedWorkload", workloadType="core.oam.dev/v1alpha1.Server", containers=[main]), **old}
    claim = {"classSelector": {"matchLabels": EUROPE}, "writeConnectionSecretToRef": {"name": "app-redis"}}
    redis = {
        "apiVersion": "cache.crossplane.io/v1alpha1",
        "kind": "RedisCluster",
        "spec": {**claim, "engineVersion": "lab"},
    }
    scope = {**oam("SchedulingScope", "europe", selector={"matchLabels": EUROPE}), **old}
    app = application(use(front, {**scaler(count), **old}), use(redis), scopes=[scope])
    return {**scope, "apiVersion": "oam.crossplane.io/v1alpha1"}, app


@needs_conda
def test_an_application_of_the_sketchs_shape_runs_from_kubectl(fleet, trio):
    for node in ("n1", "n2", "n3"):
        import_redis(fleet.engines[node])
    kubectl = Kubectl(trio)
    kubectl("label", "nodes", "n2", "n3", *(f"{key}={value}" for key, value in EUROPE.items()))
    answers = {"image": "redis:${{ spec.engineVersion }}"}
    small = resource("ResourceClass", "small", claimKind="RedisCluster", entry="starter/redis", set=answers)
    small["metadata"]["labels"] = EUROPE
    kubectl.apply(small, *sketch(3))
    kubectl("wait", "appconfig/app", "--for=condition=Ready", "--timeout=100s")
    counts = fleet.counts("app-front")
    assert set(counts) == {"n2", "n3"} and sum(counts.values()) == 3 and "n1" not in fleet.counts("app-rediscluster")
    replicas = [one["metadata"]["name"] for one in kubectl.get("replicas", "-l", "app=app-front")]
    assert [shell(trio, name, "redis-cli -h $HOST incr n") for name in replicas] == ["1\n", "2\n", "3\n"]
    assert shell(trio, "app-front", "cat /etc/motd; wget -qO- app-front:8080") == "hellohello\n"

    running = fleet.ids()
    kubectl.apply(*sketch(4))
    kubectl("wait", "appconfig/app", "--for=condition=Ready", "--timeout=100s")
    assert running < fleet.ids() and len(fleet.ids()) == len(running) + 1
    kubectl("delete", "appconfig", "app")
    wait_for(lambda: fleet.ids() == set() and trio.get("workloads,services,stacks,configmaps") == [], "all to go")


def test_a_network_scope_keeps_others_out(trio):
    scope = oam("NetworkScope", "back")
    server = containerized("db", {"command": web_container()["command"], "ports": [{"containerPort": 8080}]})
    uses = use(server, scopes=[scope]), use(containerized("friend"), scopes=[scope]), use(containerized("stranger"))
    trio.apply(scope, application(*uses), flags=WAIT)
    assert (
        wait_for(lambda: trio.attempt("exec", "friend", "--", "wget", "-qO-", "db:8080").stdout, "an answer")
        == "hello\n"
    )
    address = trio.get("replicas", "-l", "app=db")[0]["status"]["address"]
    assert shell(trio, "stranger", f"nc -w1 {address} 8080 </dev/null || echo closed") == "closed\n"


def test_a_task_runs_to_its_end_and_a_bad_release_stays_rolled_back(drover):
    task = use(containerized("task", {"command": ["true"]}, workloadType="Task"))
    drover.apply(application(task, use(containerized("web"))), flags=WAIT)
    broken = application(task, use(containerized("web", {"command": ["false"]}), oam("RolloutTrait", deadline="8s")))
    assert "Its rollout has failed" in drover.apply(broken, flags=WAIT, code=1).stderr
    wait_for(
        lambda: drover.get("workload", "web")["status"]["rollout"].get("phase", "Complete") == "Complete",
        "the way back",
    )
    drover.stop()
    drover.start()
    drover.apply(broken)
    main = drover.get("workload", "web")["spec"]["template"]["containers"][0]
    assert (main["image"], main["command"]) == (IMAGE, container()["command"])


def test_the_logs_of_a_stack_include_the_workloads_of_its_application(drover):
    def saying(word):
        return use(containerized(word, {"command": ["sh", "-c", f"echo I am {word}; exec sleep 1000"]}))

    drover.apply(application(saying("inside"), name="ours"), flags=["--stack", "shop", *WAIT])
    drover.apply(application(saying("outside"), name="theirs"), flags=["--stack", "other", *WAIT])
    wait_for(lambda: "I am outside" in drover.attempt("logs", "stack/other").stdout, "the other Stack's line")
    lines = wait_for(lambda: drover.attempt("logs", "stack/shop").stdout, "the Stack's line")
    assert "I am inside" in lines and "I am outside" not in lines
