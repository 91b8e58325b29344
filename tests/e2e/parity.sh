#!/bin/sh
# shellcheck disable=SC2016 # the containers' shells expand those
# What a script might ask of Docker. Each step prints its output and its exit code, which test_docker_parity.py compares.
image=busybox:lab
stay='trap "exit 0" TERM; echo up; sleep 100000 & wait'

step() {
  echo "\$ docker $*"
  docker "$@" 2>&1
  echo "exit $?"
}

sorted() {
  echo "\$ docker $*"
  docker "$@" 2>&1 | sort
}

until_logged() {
  until docker logs "$1" | grep -q "$2"; do sleep 0.05; done
}

step run --rm $image echo hello
step run --rm $image sh -c 'echo oops >&2; exit 7'
step run --rm $image no-such-program
step run --rm $image /tmp
echo piped | step run --rm -i $image tr a-z A-Z
step run --rm -e A=1 -e B -w /tmp -u 5:6 -h box $image sh -c 'echo "$A ${B-unset}"; pwd; id; hostname'
step run --rm --read-only --tmpfs /scratch $image sh -c 'touch /scratch/a; touch /b'
step run --rm --entrypoint echo $image one two
step run --rm --pull never absent:1
step run --rm --name 'bad name' $image true
step run --rm --memory 1k $image true
step run --rm --network nowhere $image true

step create --name one -l tier=a -p 8080:80 $image sh -c "$stay"
step inspect -f '{{.State.Status}} {{.Name}} {{.Config.Image}} {{.Config.Labels.tier}}' one
step create --name one $image true
step exec one true
step kill one
step stop one
step start one
until_logged one up
step start one
step port one
step logs one
step exec -e X=y -w /tmp one sh -c 'echo "$X $PWD"; exit 3'
step exec one no-such-program
echo text | step exec -i one cat
step run -d --name two -l tier=b $image sh -c "$stay"
until_logged two up
step run --name three -l tier=a $image sh -c 'exit 4'
for filter in label=tier label=tier=a name=^t status=exited exited=4 ancestor=$image publish=8080 before=three since=one; do
  step ps -a --filter "$filter" --format '{{.Names}} {{.State}} {{.Ports}}'
done
step ps --format '{{.Names}}'
step ps -l --format '{{.Names}}'
step ps -n 2 --format '{{.Names}}'
# Engines differ in whether this complaint starts with a capital.
step ps --filter colour=red | tr I i
step ps --filter status=asleep
step wait three
step rename two deux
step rename deux one
step inspect -f '{{.Name}}' deux
step rm one
step restart deux
step inspect -f '{{.State.Status}} {{.RestartCount}}' deux
step kill -s USR1 deux
step kill deux
step wait deux
step stop one
step inspect -f '{{.State.Status}} {{.State.ExitCode}}' one
step restart one
step logs --tail 1 three

echo carried >note
step cp note one:/tmp/note
step exec one cat /tmp/note
step cp one:/tmp/note back
cat back
step cp one:/absent back
step stats --no-stream --format '{{.Name}}' one
step top one -o pid,comm | awk '{ print $NF }'
step top three

step volume create --label kept=yes data
step run --name writer -v data:/data $image sh -c 'echo saved >/data/file'
step run --rm --mount source=data,target=/d,readonly $image cat /d/file
step run --rm --volumes-from writer $image cat /data/file
step volume ls --filter label=kept --format '{{.Driver}} {{.Name}}'
step volume inspect -f '{{.Name}} {{.Labels}}' data
step volume rm data
step rm writer
step volume rm data
step volume rm data
step volume inspect data
step volume ls -q

step network create --label kept=yes inner
step network create inner
step run -d --name web --network inner --network-alias site $image sh -c "echo page >/tmp/index.html; httpd -h /tmp; $stay"
until_logged web up
step run --rm --network inner $image wget -qO- site
step run --rm --network container:web $image wget -qO- 127.0.0.1
sorted network ls --format '{{.Name}} {{.Driver}}'
step network inspect -f '{{.Name}} {{.Driver}} {{.Labels}} {{range .Containers}}{{.Name}}{{end}}' inner
step network connect inner one
step inspect -f '{{range $name, $_ := .NetworkSettings.Networks}}{{$name}} {{end}}' one
step network disconnect inner one
step network rm inner
step rm -f web
step network rm inner
step network rm inner

step tag $image parity:2
step images parity --format '{{.Repository}}:{{.Tag}}'
step image inspect -f '{{.Config.Env}}' parity:2
step run --rm parity:2 echo tagged
step save -o saved.tar parity
tar -xOf saved.tar manifest.json | grep -o '"RepoTags":[^]]*]'
step rmi parity:2
step load -q -i saved.tar
step rmi parity:2
step image inspect parity:2
step tag absent:1 parity:3

step run --name litter -l tier=c $image sh -c 'echo 12345 >/file'
step container prune -f --filter until=1h
step container prune -f --filter label=tier=c
step network create --label tier=c idle
step network prune -f --filter label=tier --filter label!=tier=c
step network prune -f --filter label=tier=c
step image prune -f --filter label=tier=c
step volume prune -f --filter label=tier=c

for verb in start stop kill restart rm wait logs port inspect top; do step $verb absent; done
step rm -f absent
step rm -f one deux three
step ps -aq
