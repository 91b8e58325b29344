export interface Series {
  name: string;
  /** Each a time in milliseconds, and a value. */
  points: [number, number][];
}

const [WIDTH, HEIGHT] = [600, 100];
const SHORTEST_MS = 60_000;

/** Steps over time, from zero up. The first series is filled. */
export function Chart({
  title,
  series,
  format,
}: {
  title: string;
  series: Series[];
  format: (value: number) => string;
}) {
  const all = series.flatMap((one) => one.points);
  const start = Math.min(...all.map(([time]) => time));
  const length = Math.max(SHORTEST_MS, ...all.map(([time]) => time - start));
  const highest = Math.max(0, ...all.map(([, value]) => value));
  const y = (value: number) => HEIGHT - (value / (highest * 1.15 || 1)) * HEIGHT;
  const lineOf = ({ points }: Series) =>
    points
      .map(([time, value], i) =>
        i === 0 ? `M0 ${y(value)}h4` : `H${4 + ((time - start) / length) * (WIDTH - 4)}V${y(value)}`,
      )
      .join("");
  const latest = series.map((one) => `${format(one.points.at(-1)?.[1] ?? 0)} ${one.name}`);
  return (
    <figure class="chart">
      <figcaption>
        <strong>{title}</strong>
        {all.length > 0 && latest.map((words, i) => <span class={`key series${i}`}>{words}</span>)}
      </figcaption>
      {all.length === 0 ? (
        <p class="quiet">Not measured yet.</p>
      ) : (
        <svg
          viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
          preserveAspectRatio="none"
          role="img"
          aria-label={`${title}: ${latest.join(", ")}; at most ${format(highest)}`}
        >
          {series[0] && <path class="area" d={`${lineOf(series[0])}V${HEIGHT}H0Z`} />}
          {series.map((one, i) => (
            <path class={`series${i}`} d={lineOf(one)} />
          ))}
        </svg>
      )}
    </figure>
  );
}
