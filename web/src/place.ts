import { createContext } from "preact";
import { useContext } from "preact/hooks";

import { Query, pathOf } from "./api";
import { Self } from "./kinds";
import { Store } from "./store";

/** Where the console is. All of it is in the address, so any view can be bookmarked. */
export interface Place {
  segments: string[];
  query: URLSearchParams;
}

function unescaped(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    return segment;
  }
}

function readAddress(): Place {
  const [path = "", query] = location.hash.slice(1).split("?");
  return { segments: path.split("/").filter(Boolean).map(unescaped), query: new URLSearchParams(query) };
}

export const place = new Store(readAddress());
addEventListener("hashchange", () => place.set(readAddress()));

/** It keeps the chosen namespace. */
export function linkTo(segments: string[], query: Query = {}): string {
  return pathOf("#", segments, { ns: place.value.query.get("ns") ?? "", ...query });
}

/** To the present page, with some of its parameters changed. */
export function linkWith(changes: Query): string {
  return linkTo(place.value.segments, { ...Object.fromEntries(place.value.query), ...changes });
}

export function goTo(segments: string[]): void {
  location.hash = linkTo(segments);
}

/** Without a further step in the browser's history. */
export function replaceAddress(hash: string): void {
  history.replaceState(null, "", hash);
  place.set(readAddress());
}

export function useParameter(name: string): [string, (value: string) => void] {
  return [place.use().query.get(name) ?? "", (value) => replaceAddress(linkWith({ [name]: value }))];
}

export const Caller = createContext<Self>({ role: "viewer", namespace: "", namespaces: [] });

export function useCaller(): Self {
  return useContext(Caller);
}

export function useMayChange(): boolean {
  return useCaller().role !== "viewer";
}

/** Empty for all of them. */
export function useNamespace(): string {
  const [chosen] = useParameter("ns");
  const { namespace, namespaces } = useContext(Caller);
  return !namespace || namespaces.includes(chosen) ? chosen : namespace;
}
