import { ComponentChildren } from "preact";
import { useId, useRef } from "preact/hooks";

import { useAction } from "../live";
import { Notice } from "./basics";

interface Props {
  /** Of the button that opens it. */
  label: string;
  title: string;
  /** Of the button that does it. */
  action: string;
  isDangerous?: boolean;
  /** Its one field, if it has any. A refusal is shown beside that. */
  field?: { label: string; hint: string; isRequired?: boolean };
  onConfirm: (typed: string) => Promise<unknown>;
  children: ComponentChildren;
}

/** A button that says what it will do, and does it only once that is confirmed. */
export function Confirm({ label, title, action, isDangerous, field, onConfirm, children }: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const input = useRef<HTMLInputElement>(null);
  const id = useId();
  const { isBusy, failure, run } = useAction();
  const confirm = async () => {
    await onConfirm(input.current?.value.trim() ?? "");
    dialog.current?.close();
  };
  return (
    <>
      <button onClick={() => dialog.current?.showModal()}>{label}</button>
      <dialog ref={dialog} aria-labelledby={id}>
        <form onSubmit={(event) => (event.preventDefault(), run(confirm))}>
          <h2 id={id}>{title}</h2>
          {children}
          {field ? (
            <div class="field">
              <label for={`${id}-field`}>{field.label}</label>
              <input
                id={`${id}-field`}
                ref={input}
                autocomplete="off"
                required={field.isRequired}
                aria-invalid={failure !== ""}
                aria-describedby={`${id}-about`}
              />
              <p id={`${id}-about`} class={failure ? "problem" : "quiet"} aria-live="polite">
                {failure || field.hint}
              </p>
            </div>
          ) : (
            <Notice tone="bad">{failure}</Notice>
          )}
          <div class="actions">
            <button type="button" onClick={() => dialog.current?.close()}>
              Not now
            </button>
            <button class={isDangerous ? "danger" : "primary"} aria-disabled={isBusy}>
              {action}
            </button>
          </div>
        </form>
      </dialog>
    </>
  );
}
