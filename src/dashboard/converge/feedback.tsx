// What people have said about an issue, and the forms in which they say more.
import type { ComponentChildren } from "preact";
import type { GivenFeedback } from "../../converge/report/feedback.ts";
import { lastWithheldOf } from "../../converge/report/withheld.ts";
import { counted } from "../../system/wording.ts";
import { post, Refusal } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { Form, useAction } from "../parts/actions.tsx";
import { ForgeLink } from "../parts/forge-link.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Problem, Text } from "../parts/text.tsx";
import { Clock } from "../parts/time.tsx";
import { plain, shortHash } from "../wording.ts";
import { type Comment, keyOf, nameOf, useComments } from "./comments.tsx";
import type { OfIssue } from "./issue-page.tsx";
import { goTo } from "./issue-view.ts";

export function Feedback({ runId, issue }: OfIssue) {
  const { feedback = [], actions, feedbackUrl } = issue;
  const takesMore = actions.includes("revise");
  if (feedback.length === 0 && !takesMore && !feedbackUrl) return null;
  return (
    <section class="stack" aria-label="Comments">
      <h2>Comments</h2>
      <div class="card comments">
        {feedback.map((each) => (
          <Given {...each} />
        ))}
        {takesMore && <Revision runId={runId} issue={issue} />}
        {feedbackUrl && (
          <p class="part">
            A watcher has this issue. To have it revised, <ForgeLink url={feedbackUrl}>comment on the forge</ForgeLink>.
          </p>
        )}
      </div>
    </section>
  );
}

function Given({ text, by = "You", at, round, question, comments = [], dropTests = [] }: GivenFeedback) {
  return (
    <div class="part stack">
      <p class="muted small">
        <strong>{plain(by)}</strong> {question === undefined ? "said" : "answered"}
        {at && (
          <>
            {" · "}
            <Clock at={at} />
          </>
        )}
        {round === undefined ? " · not taken up yet" : ` · taken up in round ${round}`}
      </p>
      {question && (
        <blockquote class="asked">
          <Markdown text={question} />
        </blockquote>
      )}
      {text && <Markdown text={text} />}
      {comments.map((comment) => (
        <OnLine {...comment} />
      ))}
      {dropTests.map((path) => (
        <p class="muted">Dropped the withheld test {plain(path)}.</p>
      ))}
    </div>
  );
}

function OnLine({ children, quote, text, ...place }: Omit<Comment, "commit"> & { children?: ComponentChildren }) {
  return (
    <div class="on-line">
      <p class="muted small">
        On {plain(nameOf(place))}
        {children}
      </p>
      {quote.trim() && <Text code>{quote.trim()}</Text>}
      <Text>{text}</Text>
    </div>
  );
}

/** Its line may be elsewhere by now, or gone, so it goes with the text and brings its code along. */
const asText = (comment: Comment) =>
  `On ${nameOf(comment)} in commit ${shortHash(comment.commit)}:\n> ${comment.quote.trim()}\n\n${comment.text}`;

function Revision({ runId, issue }: OfIssue) {
  const [whole, setWhole] = useDraft(`revision:${runId}:${issue.id}`);
  const { comments, write, clear } = useComments({ runId, issue });
  const { busy, error, act } = useAction();
  const send = (data: FormData) =>
    act(async () => {
      const written = comments.filter(({ text }) => text.trim());
      const current = written.filter(({ commit }) => commit === issue.commit);
      const text = [whole, ...written.filter((each) => !current.includes(each)).map(asText)].join("\n\n").trim();
      if (!text && current.length === 0)
        throw new Refusal("Say what should change, here or on a line of the diff.", 400);
      const onLines = current.length > 0 && {
        commit: current[0]?.commit,
        comments: current.map(({ path, line, side, text }) => ({ path, line, side, text })),
      };
      const said = { issue: issue.id, text: text || undefined, dropTests: droppedIn(data), ...onLines };
      const { message } = await post("/runs/:runId/revise", said, runId);
      setWhole("");
      clear();
      goTo("standing");
      return message;
    });
  return (
    <Form class="part stack" onSubmit={send}>
      {comments.map((comment) => (
        <OnLine key={keyOf(comment)} {...comment}>
          {comment.commit !== issue.commit && `, in commit ${shortHash(comment.commit)}`}
          {" · "}
          <button type="button" class="more" onClick={() => write(comment, "")}>
            Remove<span class="unseen"> the comment on {nameOf(comment)}</span>
          </button>
        </OnLine>
      ))}
      <textarea
        id="revision"
        class="tall"
        aria-label="Comment on the whole change"
        placeholder="What should change? You can also comment on a line of the diff."
        value={whole}
        readOnly={busy}
        onInput={(event) => setWhole(event.currentTarget.value)}
      />
      <WrongTests issue={issue} />
      <Problem>{error}</Problem>
      <div class="buttons">
        <button type="submit" class={whole || comments.length > 0 ? "button primary" : "button"} aria-disabled={busy}>
          Send to the worker
        </button>
        <span class="muted small">
          {comments.length > 0 && `With ${counted(comments.length, "line comment")}. `}The change is revised, and proven
          again.
        </span>
      </div>
    </Form>
  );
}

/** `children` are more buttons. */
export function Question({ runId, issue, children }: OfIssue & { children: ComponentChildren }) {
  const { id, question = "", rounds } = issue;
  // An answer that was typed to one question must not stand under the next.
  const [text, setText] = useDraft(`answer:${runId}:${id}:${rounds.at(-1)?.round}`);
  const { busy, error, act } = useAction();
  const send = (data: FormData) =>
    act(async () => {
      const { message } = await post("/runs/:runId/revise", { issue: id, text, dropTests: droppedIn(data) }, runId);
      setText("");
      goTo("standing");
      return message;
    });
  return (
    <Form class="stack worker-question" onSubmit={send}>
      <Markdown text={question} />
      <textarea
        class="tall"
        required
        aria-label="Your answer"
        placeholder="Your answer"
        value={text}
        readOnly={busy}
        onInput={(event) => setText(event.currentTarget.value)}
      />
      <WrongTests issue={issue} />
      <Problem>{error}</Problem>
      <div class="buttons">
        <button type="submit" class="button primary" aria-disabled={busy}>
          Answer
        </button>
        {children}
      </div>
    </Form>
  );
}

/** A withheld test that is wrong would fail every round, and only a person can rule it out. */
function WrongTests({ issue }: Pick<OfIssue, "issue">) {
  const failing = lastWithheldOf(issue)?.tests.filter(({ status }) => status === "failed") ?? [];
  return failing.map(({ path }) => (
    <label key={path}>
      <input type="checkbox" name="drop" value={path} /> The withheld test <code>{plain(path)}</code> is wrong: drop it
    </label>
  ));
}

const droppedIn = (data: FormData) => (data.has("drop") ? data.getAll("drop").map(String) : undefined);
