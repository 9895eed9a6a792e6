// The forms for a task that waits for a person.
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { OnApproval } from "../../records/runs.ts";
import type { Receipt } from "../../runs/receipt.ts";
import { post, Refusal } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { announceFailure, Form, useAction, type Work } from "./actions.tsx";
import { answerFrom, formOf, type Typed } from "./answer-fields.ts";
import { AnswerFields } from "./answer-form.tsx";
import { Problem, Text } from "./text.tsx";

interface Question {
  runId: string;
  nodeId: string;
  requestId: string | undefined;
  /** With one it wants an answer, and otherwise a decision. */
  schema?: unknown;
  onApproval?: OnApproval;
}

export function Reply(question: Question) {
  return question.schema === undefined ? <Decision {...question} /> : <Answer {...question} />;
}

const SETTLE_MS = 700;
/** The last request that left the page, and when. */
let gone = { requestId: "", at: -Infinity };

/** A request that has just taken another's place takes no reply for a moment: that click was aimed at the other. */
function useReply({ requestId = "" }: Question, forgetDraft: () => void): ReturnType<typeof useAction> {
  const action = useAction();
  // A ref, because a click can come before the next render.
  const settling = useRef(false);
  const [, redraw] = useState(false);
  useLayoutEffect(() => {
    const settle = (on: boolean) => {
      settling.current = on;
      redraw(on);
    };
    settle(gone.requestId !== requestId && performance.now() - gone.at < 3 * SETTLE_MS);
    const timer = setTimeout(settle, SETTLE_MS, false);
    return () => {
      clearTimeout(timer);
      gone = { requestId, at: performance.now() };
    };
  }, [requestId]);
  async function act(work: Work) {
    if (settling.current) return undefined;
    const sentAt = performance.now();
    const refusal = await action.act(async () => {
      const outcome = await work();
      forgetDraft();
      return outcome;
    });
    // The form is gone, or soon will be, if the request has had another reply.
    if (refusal && (gone.at > sentAt || refusal.startsWith(`Request ${requestId}`))) announceFailure(refusal);
    return refusal;
  }
  return { ...action, busy: action.busy || settling.current, act };
}

type Verb = "approve" | "deny";

function decide(verb: Verb, { runId, nodeId, requestId }: Question, note?: string): Promise<Receipt> {
  return post(`/runs/:runId/${verb}`, { nodeId, requestId, note: note?.trim() || undefined }, runId);
}

const draftKey = ({ runId, nodeId, requestId }: Question) => `reply:${runId}:${requestId ?? nodeId}`;

/** Not a form, so that Enter in the note decides nothing. */
function Decision(question: Question) {
  const [note, setNote] = useDraft(draftKey(question));
  const { busy, error, act } = useReply(question, () => setNote(""));
  const click = (verb: Verb) => () => act(() => decide(verb, question, note));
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
  const { runId, nodeId, requestId, schema, onApproval } = question;
  const [typed, setTyped] = useDraft<Typed>(draftKey(question), null);
  const { busy, error, act } = useReply(question, () => setTyped(null));
  const form = formOf(schema);
  const click = (verb: Verb) => () => act(() => decide(verb, question));
  const submit = () =>
    act(async () => {
      const answer = answerFrom(form, typed);
      if ("problem" in answer) throw new Refusal(answer.problem, 400);
      return post("/runs/:runId/answer", { nodeId, requestId, value: answer.value }, runId);
    });
  return (
    <Form class="reply stack" onSubmit={submit}>
      {typeof onApproval === "object" && <Text code>{`Suggested: ${onApproval.suggestion}`}</Text>}
      <AnswerFields field={form} typed={typed} onChange={setTyped} />
      <Problem>{error}</Problem>
      <div class="buttons">
        <button type="submit" class="button primary" aria-disabled={busy}>
          Answer
        </button>
        {onApproval && (
          <button type="button" class="button" aria-disabled={busy} onClick={click("approve")}>
            {onApproval === "skip" ? "Skip" : "Take the suggestion"}
          </button>
        )}
        <button type="button" class="button" aria-disabled={busy} onClick={click("deny")}>
          Deny
        </button>
      </div>
    </Form>
  );
}
