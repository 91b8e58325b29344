export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function age(time: string): string {
  const seconds = Math.max(0, Math.round((Date.now() - Date.parse(time)) / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)}h`;
  return `${Math.floor(seconds / 86_400)}d`;
}

function short(number: number): string {
  return String(Number(number < 0.1 ? number.toFixed(3) : number.toPrecision(number >= 1000 ? 6 : 3)));
}

export function cpus(millis: number): string {
  return short(millis / 1000);
}

export function gibibytes(bytes: number): string {
  return short(bytes / 2 ** 30);
}

export function mebibytes(bytes: number): string {
  return short(bytes / 2 ** 20);
}

/** In the reader's own zone, with the day unless that is today. */
export function clockTime(time: number): string {
  const date = new Date(time);
  const day = date.toDateString() === new Date().toDateString() ? {} : ({ month: "short", day: "numeric" } as const);
  return date.toLocaleString(undefined, { ...day, hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
}

/** By the golden angle, so that neighbours in a legend differ. */
export function colourOf(index: number): string {
  return `oklch(${[0.66, 0.78, 0.54][index % 3]} 0.14 ${(175 + index * 137.5) % 360})`;
}

/** With the month in letters, so that no reader takes it for the day. */
export function dateAndTime(time: string): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** Such as 0-3,7. */
export function asRanges(numbers: number[]): string {
  const ranges: [number, number][] = [];
  for (const number of numbers.toSorted((one, other) => one - other)) {
    const last = ranges.at(-1);
    if (last && number <= last[1] + 1) last[1] = number;
    else ranges.push([number, number]);
  }
  return ranges.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join();
}
