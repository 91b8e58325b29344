import { useEffect, useRef, useState } from "preact/hooks";

import { apiPath, call } from "../api";
import { Match } from "../kinds";
import { pageOf } from "../links";

const TYPING_PAUSE_MS = 100;

interface Found {
  /** What was searched for. */
  text: string;
  items: Match[];
  total: number;
  failure?: string;
}

function useMatches(text: string): Found {
  const [found, setFound] = useState<Found>({ text: "", items: [], total: 0 });
  useEffect(() => {
    const nothing = { text, items: [], total: 0 };
    if (!text) return setFound(nothing);
    const stop = new AbortController();
    const search = () =>
      call<Found>(apiPath("", ["search"], { q: text }), { signal: stop.signal }).then(
        (reply) => setFound({ ...reply, text }),
        (error: Error) => !stop.signal.aborted && setFound({ ...nothing, failure: error.message }),
      );
    const timer = setTimeout(search, TYPING_PAUSE_MS);
    return () => (stop.abort(), clearTimeout(timer));
  }, [text]);
  return found;
}

function summaryOf({ text, items, total, failure }: Found): string {
  if (failure) return failure;
  if (!text) return "Type a part of any name. The arrows choose, and Enter opens.";
  if (total > items.length) return `The best ${items.length} of ${total.toLocaleString("en")}. Type more of the name.`;
  return total === 0 ? "Nothing has such a name." : `${total} found.`;
}

/** Finds any object by its name. `/` and Ctrl-K open it. */
export function Finder() {
  const dialog = useRef<HTMLDialogElement>(null);
  const [typed, setTyped] = useState("");
  const [chosen, setChosen] = useState(0);
  const [wantsToOpen, setWantsToOpen] = useState(false);
  const found = useMatches(typed.trim());
  const show = () => (setTyped(""), setChosen(0), dialog.current?.showModal());
  const visit = (match?: Match) => {
    if (!match) return;
    dialog.current?.close();
    location.hash = pageOf(match);
  };
  useEffect(() => {
    const onKey = (event: KeyboardEvent) => {
      const isTyping = (event.target as Element).matches("input, select, textarea");
      if (event.key === "k" ? event.ctrlKey || event.metaKey : event.key === "/" && !isTyping) {
        event.preventDefault();
        show();
      }
    };
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  // Enter may come before the matches for what was typed.
  useEffect(() => {
    if (!wantsToOpen || found.text !== typed.trim()) return;
    setWantsToOpen(false);
    visit(found.items[chosen]);
  }, [wantsToOpen, found]);
  useEffect(() => document.getElementById(`match-${chosen}`)?.scrollIntoView({ block: "nearest" }), [chosen]);
  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step || event.key === "Enter") event.preventDefault();
    if (step) setChosen((chosen + step + found.items.length) % found.items.length || 0);
    if (event.key === "Enter") setWantsToOpen(true);
  };
  return (
    <>
      <button class="view opener" aria-keyshortcuts="/ Control+K" onClick={show}>
        Search <kbd aria-hidden>/</kbd>
      </button>
      <dialog ref={dialog} class="finder" aria-label="Search">
        <input
          role="combobox"
          aria-label="Find anything by name"
          aria-controls="matches"
          aria-expanded={found.items.length > 0}
          aria-activedescendant={found.items[chosen] && `match-${chosen}`}
          autocomplete="off"
          placeholder="Find anything by name"
          value={typed}
          onInput={(event) => (setTyped(event.currentTarget.value), setChosen(0))}
          onKeyDown={onKeyDown}
        />
        <ul id="matches" role="listbox" aria-label="Matches" hidden={found.items.length === 0}>
          {found.items.map((match, i) => (
            <li id={`match-${i}`} role="option" aria-selected={i === chosen} onClick={() => visit(match)}>
              <strong>{match.name}</strong>{" "}
              <span class="quiet">
                {match.kind}
                {match.namespace && ` in ${match.namespace}`}
                {match.node && `, on ${match.node}`}
              </span>
            </li>
          ))}
        </ul>
        <p class={found.failure ? "problem" : "quiet"} role="status">
          {summaryOf(found)}
        </p>
      </dialog>
    </>
  );
}
