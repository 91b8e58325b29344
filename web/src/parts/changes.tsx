import { Outcome } from "../kinds";
import { Notice } from "./basics";

/** What an install, a reconfigure or an upgrade would do. */
export function Changes({ outcome }: { outcome: Outcome }) {
  const title = (one: { kind: string; name: string }) => `${one.kind.toLowerCase()}/${one.name}`;
  const made = outcome.results.filter((one) => one.outcome === "created");
  return (
    <>
      <Notice tone="passing">{outcome.warnings.join("\n")}</Notice>
      <div class="difference">
        {made.map((one) => (
          <ins>+ {title(one)}</ins>
        ))}
        {outcome.pruned.map((one) => (
          <del>− {title(one)}</del>
        ))}
        {outcome.changes.map((change) => (
          <>
            <span>
              {change.object} <span class="quiet">{change.field}</span>
            </span>
            {change.from !== null && <del>− {JSON.stringify(change.from)}</del>}
            {change.to !== null && <ins>+ {JSON.stringify(change.to)}</ins>}
          </>
        ))}
        {made.length + outcome.pruned.length + outcome.changes.length === 0 && (
          <span>Nothing that runs would change.</span>
        )}
      </div>
    </>
  );
}
