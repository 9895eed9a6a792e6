// The buttons that finish an issue. The gateway says which apply, and what came of each.
import type { ComponentChildren } from "preact";
import { useRef, useState } from "preact/hooks";
import { counted } from "../../system/wording.ts";
import { post } from "../data/api.ts";
import { closeDialog, Dialog, Form, useAction } from "../parts/actions.tsx";
import { plain, shortHash } from "../wording.ts";
import { useComments } from "./comments.tsx";
import type { OfIssue } from "./issue-page.tsx";
import { goTo } from "./issue-view.ts";
import type { Reading } from "./reading.ts";
import { PROOFS } from "./words.ts";

type Answer = { outcome: string; message: string };

/** Fixed when its dialog opens, so that what is confirmed is what was shown. */
interface Confirmation {
  title: string;
  confirm: string;
  body: ComponentChildren;
  work(data: FormData): Promise<Answer>;
}

type Act = [label: string, onClick: (() => void) | undefined];

const MOVED = "If the branch has moved on, the change is put on top of it and proven again first.";

/** `next` repeats the button that leads on, if one does. The outcome outlives a button, which is gone once its act begins. */
export function useActs({ runId, issue, reading }: OfIssue & { reading: Reading }) {
  const { id, actions, target, proof, pull } = issue;
  const { busy, error, act } = useAction();
  const [asked, ask] = useState<Confirmation>();
  const { comments } = useComments({ runId, issue });
  const stands = useRef(issue.standing);
  stands.current = issue.standing;
  const [unsettled, setUnsettled] = useState<{ message: string; kind: string }>();
  const actedOn = useRef(issue.standing.kind);
  const run = (work: () => Promise<Answer>) => {
    actedOn.current = issue.standing.kind;
    goTo("standing");
    setUnsettled(undefined);
    act(async () => {
      const { outcome, message } = await work();
      if (outcome === "pending") setUnsettled({ message, kind: stands.current.kind });
      return message;
    });
  };
  const commit = reading.onScreen === issue.commit ? reading.onScreen : undefined;

  function landing(route: "merge" | "pull", confirm: string, title: (hash: string) => string) {
    if (commit === undefined) return undefined;
    const body = (
      <>
        <p>
          <strong>{plain(issue.title)}</strong>
        </p>
        {proof && <p class="muted">{PROOFS[proof].meaning}</p>}
        {route === "merge" && <p class="muted">{pull?.sent ? `This merges #${pull.number} on the forge.` : MOVED}</p>}
        {comments.length > 0 && <p class="note waiting">You have not sent {counted(comments.length, "comment")}.</p>}
      </>
    );
    const work = () => post(`/runs/:runId/${route}`, { issue: id, commit }, runId);
    return () => ask({ title: title(shortHash(commit)), confirm, body, work });
  }
  const close = () =>
    ask({
      title: "Close this issue without merging it?",
      confirm: "Close the issue",
      body: (
        <label class="field">
          Why (optional)
          <input name="note" />
        </label>
      ),
      work: (data) => post("/runs/:runId/close", { issue: id, note: `${data.get("note")}`.trim() || undefined }, runId),
    });
  const retry = () => run(() => post("/runs/:runId/retry", { issue: id }, runId));
  const showNewest = () => {
    reading.showNewest();
    goTo("changes");
  };

  const isElsewhere = reading.newest !== undefined && reading.round?.commit !== reading.newest.commit;
  const lands = (action: "merge" | "pull") => actions.includes(action) && !isElsewhere;
  const into = target ? ` into ${target}` : "";
  const publish = pull?.url ? "Update the pull request" : "Open a pull request";
  const acts: (Act | false)[] = [
    comments.length > 0 &&
      actions.includes("revise") && [`Review ${counted(comments.length, "comment")}`, () => goTo("revision")],
    isElsewhere && [reading.isOutdated ? "Read the new commit" : "Back to the change", showNewest],
    lands("merge") && ["Merge", landing("merge", "Merge", (hash) => `Merge ${hash}${into}?`)],
    lands("pull") && [publish, landing("pull", publish, (hash) => `Push ${hash} to the forge?`)],
    actions.includes("retry") && [issue.state === "closed" ? "Reopen" : "Retry", retry],
    actions.includes("close") && ["Close", close],
  ];
  const offered = acts.filter((each) => each !== false);
  const isLedElsewhere = actions.includes("answer") || (!!issue.feedbackUrl && issue.standing.kind === "failed");
  const hasNext = !["Close", "Reopen"].includes(offered[0]?.[0] ?? "Close") && !isLedElsewhere;
  const buttonFor = ([label, onClick]: Act, at: number) => (
    <button
      key={label}
      type="button"
      class={at === 0 && hasNext ? "button primary" : "button"}
      aria-disabled={busy || !onClick}
      onClick={busy ? undefined : onClick}
    >
      {label}
    </button>
  );
  const dialog = asked && (
    <Dialog title={asked.title} onClose={() => ask(undefined)}>
      <Form
        class="stack"
        onSubmit={(data) => {
          closeDialog();
          run(() => asked.work(data));
        }}
      >
        {asked.body}
        <div class="buttons end">
          <button type="button" class="button" onClick={closeDialog}>
            Back
          </button>
          <button type="submit" class="button primary">
            {asked.confirm}
          </button>
        </div>
      </Form>
    </Dialog>
  );
  // What is still to happen is said until the issue stands otherwise.
  const pending = unsettled?.kind === issue.standing.kind ? unsettled.message : undefined;
  const next = hasNext && offered.slice(0, 1).map(buttonFor);
  // A refusal is old news once the issue has ended some other way.
  const { kind } = issue.standing;
  const hasEndedSince = kind !== actedOn.current && (kind === "merged" || kind === "closed");
  return { buttons: offered.map(buttonFor), next, dialog, error: hasEndedSince ? undefined : error, pending };
}
