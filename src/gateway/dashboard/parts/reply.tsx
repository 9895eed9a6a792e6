// The forms for a task that waits for a person.
import { useId, useState } from "preact/hooks";
import type { OnApproval } from "../../../store/records.ts";
import { post, Refusal } from "../data/api.ts";
import { Form, useAction } from "./actions.tsx";
import { answerFrom, type Field, fieldsOf } from "./answer-fields.ts";
import { Fold, Json, Problem, Text } from "./text.tsx";

interface Question {
  runId: string;
  nodeId: string;
  /** With one it wants an answer, and otherwise a decision. */
  schema?: unknown;
  onApproval?: OnApproval;
}

export function Reply(question: Question) {
  return question.schema === undefined ? <Decision {...question} /> : <Answer {...question} />;
}

async function decide(verb: "approve" | "deny", { runId, nodeId }: Question, note?: string): Promise<string> {
  await post(`/runs/:runId/${verb}`, { nodeId, note: note?.trim() || undefined }, runId);
  return `${verb === "approve" ? "Approved" : "Denied"} ${nodeId}.`;
}

/** Not a form, so that Enter in the note decides nothing. */
function Decision(question: Question) {
  const { busy, error, act } = useAction();
  const [note, setNote] = useState("");
  const click = (verb: "approve" | "deny") => () => act(() => decide(verb, question, note));
  return (
    <div class="reply stack">
      <div class="buttons">
        <input
          aria-label={`Note on ${question.nodeId}`}
          placeholder="Add a note (optional)"
          value={note}
          onInput={(event) => setNote(event.currentTarget.value)}
        />
        <button type="button" class="button primary" aria-disabled={busy} onClick={click("approve")}>
          Approve
        </button>
        <button type="button" class="button" aria-disabled={busy} onClick={click("deny")}>
          Deny
        </button>
      </div>
      <Problem>{error}</Problem>
    </div>
  );
}

function Answer(question: Question) {
  const { runId, nodeId, schema, onApproval } = question;
  const { busy, error, act } = useAction();
  const fields = fieldsOf(schema);
  const submit = (data: FormData) =>
    act(async () => {
      // A form gives line breaks as CRLF.
      const typed = fields.map((_, at) => String(data.get(`field-${at}`) ?? "").replaceAll("\r\n", "\n"));
      const answer = answerFrom(fields, typed);
      if ("problem" in answer) throw new Refusal(answer.problem, 400);
      await post("/runs/:runId/answer", { nodeId, value: answer.value }, runId);
      return `Answered ${nodeId}.`;
    });
  return (
    <Form class="reply stack" onSubmit={submit}>
      {typeof onApproval === "object" && <Text code>{`Suggested: ${onApproval.suggestion}`}</Text>}
      <div class="fields">
        {fields.map((field, at) => (
          <Input field={field} name={`field-${at}`} />
        ))}
      </div>
      <Problem>{error}</Problem>
      <div class="buttons">
        <button type="submit" class="button primary" aria-disabled={busy}>
          Answer
        </button>
        {onApproval && (
          <button
            type="button"
            class="button"
            aria-disabled={busy}
            onClick={() => act(() => decide("approve", question))}
          >
            {onApproval === "skip" ? "Skip" : "Take the suggestion"}
          </button>
        )}
        <button type="button" class="button" aria-disabled={busy} onClick={() => act(() => decide("deny", question))}>
          Deny
        </button>
      </div>
    </Form>
  );
}

function Input({ field, name }: { field: Field; name: string }) {
  const { kind, required, choices, schema } = field;
  const common = { id: useId(), name, required: required && kind !== "text" };
  const hint = [schema.description, kind === "json" && "JSON", !required && "optional"].filter(Boolean).join(", ");
  return (
    <div class="field">
      <label for={common.id}>
        {field.name ?? "Answer"} <span class="muted small">{hint}</span>
      </label>
      {kind === "choice" ? (
        <select {...common}>
          <option value="">Choose…</option>
          {choices.map((choice, at) => (
            <option value={at}>{typeof choice === "boolean" ? (choice ? "Yes" : "No") : String(choice)}</option>
          ))}
        </select>
      ) : kind === "number" ? (
        <input {...common} type="number" step={schema.type === "integer" ? 1 : "any"} />
      ) : (
        <textarea {...common} rows={1} class={kind === "json" ? "mono" : undefined} />
      )}
      {kind === "json" && (
        <Fold summary="Its schema">
          <Json value={schema} />
        </Fold>
      )}
    </div>
  );
}
