import { useEffect, useRef, useState } from "preact/hooks";

import { apiPath, isConnected, signOut } from "./api";
import { watchChanges } from "./changes";
import { List, Resource, Self } from "./kinds";
import { failedReads, useExtra, useLive } from "./live";
import { Awaiting, Notice } from "./parts/basics";
import { Finder } from "./parts/finder";
import { Caller, linkTo, place, useNamespace, useParameter } from "./place";
import { Page } from "./routing";

const SECTIONS = [
  "Fleet",
  "Workloads",
  "Jobs",
  "Services",
  "Volumes",
  "Nodes",
  "Stacks",
  "Syncs",
  "Catalog",
  "Applications",
  "Access",
];
const THEME = "drover-theme";

function NamespacePicker() {
  const [chosen, choose] = useParameter("ns");
  const all = useExtra<List<Resource<never, never>>>(apiPath("", ["namespaces"], {}, "v1"), "Namespace")?.items ?? [];
  return (
    <select aria-label="Namespace" value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
      <option value="">All namespaces</option>
      {all.map(({ metadata }) => (
        <option key={metadata.name}>{metadata.name}</option>
      ))}
    </select>
  );
}

function OwnNamespacePicker({ names }: { names: string[] }) {
  const [, choose] = useParameter("ns");
  return (
    <select aria-label="Namespace" value={useNamespace()} onChange={(event) => choose(event.currentTarget.value)}>
      {names.map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
}

function ThemePicker() {
  const [theme, setTheme] = useState(localStorage.getItem(THEME) ?? "light dark");
  useEffect(() => {
    document.documentElement.style.colorScheme = theme;
    localStorage.setItem(THEME, theme);
  }, [theme]);
  return (
    <select aria-label="Theme" value={theme} onChange={(event) => setTheme(event.currentTarget.value)}>
      <option value="light dark">System theme</option>
      <option value="light">Light</option>
      <option value="dark">Dark</option>
    </select>
  );
}

function SignOut() {
  return (
    <a href="#" onClick={(event) => (event.preventDefault(), signOut())}>
      Sign out
    </a>
  );
}

function Sidebar({ self, section }: { self: Self; section: string }) {
  return (
    <aside>
      <a class="brand" href={linkTo([])}>
        <img src="icon.svg" alt="" /> Drover
      </a>
      <Finder />
      <nav aria-label="Sections">
        {SECTIONS.filter((name) => name !== "Nodes" || !self.namespace).map((name) => (
          <a href={linkTo([name.toLowerCase()])} aria-current={name.toLowerCase() === section ? "page" : undefined}>
            {name}
          </a>
        ))}
      </nav>
      <div class="settings">
        {!self.namespace && <NamespacePicker />}
        {self.namespaces.length > 1 && <OwnNamespacePicker names={self.namespaces} />}
        <ThemePicker />
        <p class="quiet">
          {self.user ?? self.role}
          {!self.user && self.namespace && ` of ${self.namespace}`} · <SignOut />
        </p>
      </div>
    </aside>
  );
}

export function Shell() {
  const live = useLive<Self>(apiPath("", ["self"]), "User Token Clock");
  useEffect(watchChanges, []);
  const failures = [...new Set(Object.values(failedReads.use()))];
  const { segments } = place.use();
  const path = segments.join("/");
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path]);
  const lost = !isConnected.use() && (
    <div class="lost" role="alert">
      The connection to the server is lost, so this may be out of date. Trying again… {!live.value && <SignOut />}
    </div>
  );
  if (!live.value)
    return (
      lost || (
        <main>
          <Awaiting live={live} />
        </main>
      )
    );
  return (
    <Caller.Provider value={live.value}>
      <Sidebar self={live.value} section={segments[0] ?? "fleet"} />
      <main ref={main} tabIndex={-1}>
        {lost}
        <Notice tone="bad">
          {failures.length > 0 && `A part of this page could not be read: ${failures.join("; ")}`}
        </Notice>
        <Page key={path} segments={segments} />
      </main>
    </Caller.Provider>
  );
}
