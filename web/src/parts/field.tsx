import { Question } from "../kinds";

interface Props {
  question: Question;
  /** What has been typed, if anything. */
  answer?: string;
  isLocked: boolean;
  showsProblem: boolean;
  onAnswer: (answer: string) => void;
}

function Control({ question, answer, isLocked, showsProblem, onAnswer }: Props) {
  const id = `option-${question.name}`;
  const shared = { id, disabled: isLocked, "aria-describedby": `${id}-about`, "aria-invalid": showsProblem };
  const value = answer ?? (question.value === question.default ? "" : (question.value ?? ""));
  if (question.type === "boolean") {
    const isOn = /^(y|yes|true|on)$/i.test(answer ?? question.value ?? "");
    return (
      <input
        {...shared}
        type="checkbox"
        checked={isOn}
        onChange={(event) => onAnswer(event.currentTarget.checked ? "yes" : "no")}
      />
    );
  }
  const choices =
    question.choices ?? (["secret", "configMap"].includes(question.type) ? (question.existing ?? []) : null);
  if (choices)
    return (
      <select
        {...shared}
        value={value || (question.default ?? "")}
        onChange={(event) => onAnswer(event.currentTarget.value)}
      >
        {question.default === undefined && <option value="">None</option>}
        {choices.map((one) => (
          <option key={one}>{one}</option>
        ))}
      </select>
    );
  const isPassword = question.type === "password";
  return (
    <>
      <input
        {...shared}
        type={isPassword ? "password" : "text"}
        autocomplete={isPassword ? "new-password" : "off"}
        list={question.type === "volume" ? `${id}-list` : undefined}
        placeholder={isPassword ? (question.required ? "" : "Generated, and kept in a Secret") : question.default}
        value={value}
        onInput={(event) => onAnswer(event.currentTarget.value)}
      />
      {question.type === "volume" && (
        <datalist id={`${id}-list`}>{question.existing?.map((one) => <option value={one} />)}</datalist>
      )}
    </>
  );
}

export function Field(props: Props) {
  const { question, showsProblem } = props;
  const hints = [
    question.description,
    question.type === "volume" && "Pick a volume, or name a new one",
    question.once && "It cannot be changed later",
  ];
  return (
    <div class={`field ${question.type}`}>
      <label for={`option-${question.name}`}>
        {question.name}
        {question.required && <span class="quiet"> (required)</span>}
      </label>
      <Control {...props} />
      <p id={`option-${question.name}-about`} class={showsProblem ? "problem" : "quiet"}>
        {showsProblem ? question.problem : hints.filter(Boolean).join(". ")}
      </p>
    </div>
  );
}
