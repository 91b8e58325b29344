import { useEffect, useRef, useState } from "preact/hooks";

import { apiPath, isConnected, signOut } from "./api";
import { List, Resource, Self } from "./kinds";
import { useLive } from "./live";
import { ApplicationsPage } from "./pages/applications";
import { CatalogPage, EntryPage } from "./pages/catalog";
import { FleetPage } from "./pages/fleet";
import { StacksPage, WorkloadsPage } from "./pages/lists";
import { ScalePage } from "./pages/scale";
import { StackPage } from "./pages/stack";
import { WorkloadPage } from "./pages/workload";
import { Awaiting, Empty } from "./parts/basics";
import { Caller, linkTo, place, useNamespace, useParameter } from "./place";

const SECTIONS = ["Fleet", "Workloads", "Stacks", "Catalog", "Applications"];
const THEME = "drover-theme";

function Page({ segments: [section = "fleet", first, name, action] }: { segments: string[] }) {
  if (section === "fleet") return <FleetPage />;
  if (section === "applications") return <ApplicationsPage />;
  if (section === "catalog") return first && name ? <EntryPage catalog={first} name={name} /> : <CatalogPage />;
  if (section === "stacks")
    return first && name ? <StackPage namespace={first} name={name} action={action} /> : <StacksPage />;
  if (section !== "workloads") return <Empty title="There is no such page">Choose one from the menu.</Empty>;
  if (!first || !name) return <WorkloadsPage />;
  return action === "scale" ? (
    <ScalePage namespace={first} name={name} />
  ) : (
    <WorkloadPage namespace={first} name={name} />
  );
}

function NamespacePicker() {
  const [chosen, choose] = useParameter("ns");
  const all = useLive<List<Resource<never, never>>>(apiPath("", ["namespaces"], {}, "v1"), 10_000).value?.items ?? [];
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
      <nav aria-label="Sections">
        {SECTIONS.map((name) => (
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
  const live = useLive<Self>(apiPath("", ["self"]), 2000);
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
        <Page key={path} segments={segments} />
      </main>
    </Caller.Provider>
  );
}
