import { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Refusal, apiPath, call } from "../api";
import { Outcome, Question, Stack, Texts } from "../kinds";
import { useAction } from "../live";
import { goTo } from "../place";
import { Notice, Panel } from "./basics";
import { Changes } from "./changes";
import { Field } from "./field";

const TYPING_PAUSE_MS = 150;

interface Questions {
  questions: Question[];
  optional: string[];
}

interface Props {
  occasion: "Install" | "Reconfigure" | "Upgrade";
  namespace: string;
  name: string;
  entry?: string;
  stack?: Stack;
  /** Fields that go before the entry's own. */
  children?: ComponentChildren;
}

/** Asks an entry's questions, which the server works out anew after each answer, and shows the changes before making them. */
export function OrderForm({ occasion, namespace, name, entry, stack, children }: Props) {
  const had = stack?.spec.with ?? [];
  const [answers, setAnswers] = useState<Texts>({});
  const [chosen, setChosen] = useState(had);
  const [asked, setAsked] = useState<Questions & { failure?: string }>({ questions: [], optional: [] });
  const [wasTried, setWasTried] = useState(false);
  const [review, setReview] = useState<{ key: string; outcome: Outcome }>();
  const { isBusy, failure, run } = useAction();

  // What was typed into a field that has gone since is not sent.
  const orderFor = (shown: Question[]) => {
    const given = Object.entries(answers).filter(([key]) => shown.some((one) => one.name === key));
    return {
      entry,
      set: Object.fromEntries(given.filter(([, value]) => value !== "")),
      unset: given.filter(([key, value]) => value === "" && key in (stack?.spec.answers ?? {})).map(([key]) => key),
      with: chosen,
      without: had.filter((one) => !chosen.includes(one)),
    };
  };
  const send = <Reply,>(query: Texts, body: unknown, signal?: AbortSignal) =>
    call<Reply>(apiPath(namespace, ["stacks", name || "-", occasion.toLowerCase()], query), {
      method: "POST",
      body,
      signal,
    });
  const order = orderFor(asked.questions);
  const key = JSON.stringify([namespace, name, order]);

  useEffect(() => {
    const stop = new AbortController();
    const fail = (error: Error) => error instanceof Refusal && setAsked((old) => ({ ...old, failure: error.message }));
    const timer = setTimeout(
      () => send<Questions>({ questions: "true" }, order, stop.signal).then(setAsked, fail),
      TYPING_PAUSE_MS,
    );
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [key]);

  const outcome = review?.key === key ? review.outcome : undefined;
  const submit = async () => {
    if (outcome) {
      await send({}, { ...order, digest: outcome.digest });
      return goTo(["stacks", namespace, name]);
    }
    setWasTried(true);
    const latest = await send<Questions>({ questions: "true" }, order);
    setAsked(latest);
    const faulty = latest.questions.find((one) => one.problem);
    if (faulty) return document.getElementById(`option-${faulty.name}`)?.focus();
    const whole = orderFor(latest.questions);
    setReview({
      key: JSON.stringify([namespace, name, whole]),
      outcome: await send<Outcome>({ dryRun: "All" }, whole),
    });
  };
  useEffect(() => void (occasion === "Upgrade" && run(submit)), []);

  const shown = asked.questions.filter((one) => occasion !== "Upgrade" || one.problem || one.name in answers);
  return (
    <form class="columns" onSubmit={(event) => (event.preventDefault(), run(submit))}>
      {(occasion !== "Upgrade" || shown.length > 0) && (
        <Panel title="Options">
          {children}
          {occasion !== "Upgrade" &&
            asked.optional.map((one) => (
              <div class="field boolean" key={one}>
                <label for={`with-${one}`}>With {one}</label>
                <input
                  id={`with-${one}`}
                  type="checkbox"
                  checked={chosen.includes(one)}
                  onChange={() =>
                    setChosen(chosen.includes(one) ? chosen.filter((other) => other !== one) : [...chosen, one])
                  }
                />
                <p class="quiet">An optional dependency</p>
              </div>
            ))}
          {shown.map((question) => (
            <Field
              key={question.name}
              question={question}
              answer={answers[question.name]}
              isLocked={Boolean(
                stack &&
                  question.once &&
                  !question.problem &&
                  !(question.name in answers) &&
                  had.length >= chosen.length,
              )}
              showsProblem={Boolean(question.problem) && (wasTried || question.name in answers)}
              onAnswer={(answer) => setAnswers({ ...answers, [question.name]: answer })}
            />
          ))}
        </Panel>
      )}
      <Panel title="Changes">
        <Notice tone="bad">{asked.failure ?? failure}</Notice>
        {outcome ? (
          <Changes outcome={outcome} />
        ) : (
          <p class="quiet">Nothing is done before you have seen what would change.</p>
        )}
        <button class="primary" aria-disabled={isBusy}>
          {outcome ? occasion : "Review"}
        </button>
      </Panel>
    </form>
  );
}
