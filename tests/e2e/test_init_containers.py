"""Init containers run once in each life of a replica's sandbox."""

from helpers import IMAGE, WAIT, container, only, workload
from lab.waiting import wait_for


def test_they_run_again_before_the_others_whenever_the_sandbox_is_made_anew(fleet):
    server, engine = fleet.serve("n1"), fleet.engines["n1"]
    mounts = [{"name": "memory", "mountPath": "/memory"}, {"name": "disk", "mountPath": "/disk"}]
    volumes = [{"name": "memory", "emptyDir": {"medium": "Memory"}}, {"name": "disk", "emptyDir": {}}]
    inits = [
        {"name": name, "image": IMAGE, "command": ["sh", "-c", script], "volumeMounts": mounts}
        for name, script in (
            ("first", "echo first >>/disk/story; echo key >/memory/key"),
            ("second", "echo second >>/disk/story"),
        )
    ]
    main = container(script="echo main-with-$(cat /memory/key) >>/disk/story", volumeMounts=mounts)
    server.apply(workload(containers=[main], template={"initContainers": inits, "volumes": volumes}), flags=WAIT)
    story = engine.data / "volumes" / only([name for name in engine.volumes() if "disk" in name]) / "_data/story"
    told = []

    def goes_on_with(*lines):
        told.extend(lines)
        wait_for(lambda: story.read_text().count("main") == told.count("main-with-key"), "the main container to start")
        assert story.read_text().split() == told

    def id_of(part):
        return only(server.containers(f"drover.dev/container={part}"))["Id"]

    whole_start = ("first", "second", "main-with-key")
    goes_on_with(*whole_start)
    engine.stop()
    engine.start()
    goes_on_with(*whole_start)
    engine.remove(id_of("_network"))
    goes_on_with(*whole_start)

    # Neither a new agent nor the restart of one container makes a new sandbox, even once the others are pruned.
    server.stop()
    engine.call("POST", "/containers/prune")
    server.start()
    engine.kill(id_of("main"))
    goes_on_with("main-with-key")
