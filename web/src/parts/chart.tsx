import { clockTime } from "../words";

export interface Series {
  name: string;
  /** Each a time in milliseconds, and the value from then on. */
  points: [number, number][];
}

export interface Period {
  start: number;
  end: number;
  /** Each a time, and what happened then. */
  marks: [number, string][];
}

const [WIDTH, HEIGHT] = [600, 100];

/** Steps over time, from zero up. The first series is filled. */
export function Chart(props: { title: string; series: Series[]; period: Period; format: (value: number) => string }) {
  const { title, series, format } = props;
  const { start, end, marks } = props.period;
  const values = series.flatMap((one) => one.points.map(([, value]) => value));
  const highest = Math.max(0, ...values);
  const x = (time: number) => Math.min(1, Math.max(0, (time - start) / (end - start))) * (WIDTH - 4);
  const y = (value: number) => HEIGHT - (value / (highest * 1.15 || 1)) * HEIGHT;
  const lineOf = ({ points }: Series) =>
    points.map(([time, value], i) => (i === 0 ? `M${x(time)} ${y(value)}` : `H${x(time)}V${y(value)}`)).join("") +
    `H${WIDTH}`;
  const latest = series.map((one) => `${format(one.points.at(-1)?.[1] ?? 0)} ${one.name}`);
  const [first] = series;
  return (
    <figure class="chart">
      <figcaption>
        <strong>{title}</strong>
        {values.length > 0 && latest.map((words, i) => <span class={`key series${i}`}>{words}</span>)}
      </figcaption>
      {!first?.points[0] ? (
        <p class="quiet">Not measured yet.</p>
      ) : (
        <>
          <svg
            viewBox={`0 0 ${WIDTH} ${HEIGHT}`}
            preserveAspectRatio="none"
            role="img"
            aria-label={`${title}: ${latest.join(", ")}; at most ${format(highest)} since ${clockTime(start)}`}
          >
            <path class="area" d={`${lineOf(first)}V${HEIGHT}H${x(first.points[0][0])}Z`} />
            {series.map((one, i) => (
              <path class={`series${i}`} d={lineOf(one)} />
            ))}
            {marks.map(([time, occasion]) => (
              <path class={`mark ${occasion}`} d={`M${x(time)} 0V${HEIGHT}`}>
                <title>
                  {occasion} at {clockTime(time)}
                </title>
              </path>
            ))}
          </svg>
          <p class="axis quiet" aria-hidden>
            <span>{clockTime(start)}</span>
            <span>at most {format(highest)}</span>
            <span>now</span>
          </p>
        </>
      )}
    </figure>
  );
}
