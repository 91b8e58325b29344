export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

export function span(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${seconds % 60}s`;
  if (seconds < 172_800) return `${Math.floor(seconds / 3600)}h ${Math.floor((seconds % 3600) / 60)}m`;
  return `${Math.floor(seconds / 86_400)}d`;
}

export function age(time: string): string {
  return span(Date.now() - Date.parse(time)).split(" ")[0] ?? "";
}

function short(number: number): string {
  return String(Number(number.toPrecision(number >= 1000 ? 6 : 3)));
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
