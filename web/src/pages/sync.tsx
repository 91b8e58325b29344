import { apiPath, call } from "../api";
import { Sync } from "../kinds";
import { useAction, useLive } from "../live";
import { Age, Awaiting, Badge, Figures, Heading, Notice, Panel } from "../parts/basics";
import { Events } from "../parts/events";
import { linkTo, useMayChange } from "../place";

export function SyncPage({ namespace, name }: { namespace: string; name: string }) {
  const path = apiPath(namespace, ["syncs", name]);
  const live = useLive<Sync>(path, "Sync");
  const { isBusy, failure, run } = useAction();
  const mayChange = useMayChange();
  if (!live.value) return <Awaiting live={live} />;
  const { spec, status } = live.value;
  const short = (commit?: string) => (commit ? <code>{commit.slice(0, 7)}</code> : "–");
  const toggle = () => call(path, { method: "PATCH", body: { spec: { paused: !spec.paused } } });
  return (
    <>
      <Heading
        title={name}
        above={["Syncs", linkTo(["syncs"])]}
        badge={<Badge>{spec.paused ? "Paused" : status.phase}</Badge>}
        lead={[spec.url, spec.ref, ...(spec.paths ?? [])].filter(Boolean).join(" · ")}
      >
        {mayChange && !spec.paused && (
          <button
            class="primary"
            aria-disabled={isBusy}
            onClick={() => run(() => call(`${path}/now`, { method: "POST" }))}
          >
            Sync now
          </button>
        )}
        {mayChange && (
          <button aria-disabled={isBusy} onClick={() => run(toggle)}>
            {spec.paused ? "Resume" : "Pause"}
          </button>
        )}
      </Heading>
      <Notice tone="bad">{failure || status.message}</Notice>
      <Figures
        figures={{
          "Applied commit": short(status.commit),
          "Latest commit": short(status.head),
          Applied: status.appliedAt ? [<Age time={status.appliedAt} />, " ago"] : "Never",
          Stack: status.commit ? <a href={linkTo(["stacks", namespace, name])}>{name}</a> : "–",
        }}
      />
      {Object.entries({
        "What the commit says": status.subject,
        "What differs from the commit": status.drift?.join("\n"),
        Warnings: status.warnings?.join("\n"),
      }).map(
        ([title, text]) =>
          text && (
            <Panel key={title} title={title}>
              <p class="lines anywhere">{text}</p>
            </Panel>
          ),
      )}
      <Events subject={live.value} />
    </>
  );
}
