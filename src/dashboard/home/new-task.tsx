// The form that starts a convergence, in a repository where Smithers has worked before.
import type { Delivery, KnownRepository, RepositoryDefaults } from "../../operations/overview/types.ts";
import { repositoryName } from "../../operations/overview/wording.ts";
import { post } from "../data/api.ts";
import { useDraft } from "../data/drafts.ts";
import { useRead } from "../data/live.ts";
import { navigate, useTitle } from "../data/location.ts";
import { Form, useAction } from "../parts/actions.tsx";
import { Empty, Loaded, Problem } from "../parts/text.tsx";
import { plain } from "../wording.ts";

const EMPTY: { task: string; repository?: string; agent?: string; delivery?: Delivery } = { task: "" };

export function NewTaskPage() {
  useTitle("New task");
  return (
    <div class="new-task stack">
      <h1>New task</h1>
      <Loaded from={useRead("/repositories", {})}>
        {({ repositories: [first, ...rest] }) =>
          first ? (
            <TaskForm known={[first, ...rest]} />
          ) : (
            <Empty title="Smithers knows no repository yet">
              Run <code>smithers converge</code> in one, and later tasks can start from here.
            </Empty>
          )
        }
      </Loaded>
    </div>
  );
}

function TaskForm({ known }: { known: [KnownRepository, ...KnownRepository[]] }) {
  const [draft, setDraft] = useDraft("new-task", EMPTY);
  const { busy, error, act } = useAction();
  const { path: repository } = known.find(({ path }) => path === draft.repository) ?? known[0];
  const { data: defaults, error: unread } = useRead("/repositories/defaults", { repository });
  // With the repository in it, a draft cannot move to another that has been used since.
  const change = (part: Partial<typeof EMPTY>) => setDraft({ ...draft, repository, ...part });
  const { task, agent, delivery = "branch" } = draft;
  const agents = new Set([...(defaults?.usableAgents ?? []), ...(agent ? [agent] : [])]);
  const start = () =>
    act(async () => {
      const { notices } = await post("/repositories/converge", { repository, task, agent, delivery });
      setDraft(EMPTY);
      navigate("/");
      return plain([`Started in ${repositoryName(repository)}.`, ...notices].join(" "));
    });
  return (
    <Form class="card padded stack" onSubmit={start}>
      <label class="field">
        Repository
        <select value={repository} onChange={(event) => setDraft({ task, repository: event.currentTarget.value })}>
          {known.map(({ path }) => (
            <option value={path}>{plain(`${repositoryName(path)} (${path})`)}</option>
          ))}
        </select>
      </label>
      <label class="field">
        What should change?
        <textarea
          class="tall"
          required
          placeholder="A sentence, an issue in Markdown, #12, or a folder such as issues/"
          value={task}
          onInput={(event) => change({ task: event.currentTarget.value })}
        />
      </label>
      <p class="muted small">{defaults ? <Checks {...defaults} /> : "Reading the repository's settings…"}</p>
      <label class="field">
        Agent
        <select value={agent ?? ""} onChange={(event) => change({ agent: event.currentTarget.value || undefined })}>
          <option value="">
            {defaults?.agents.length ? `As usual: ${defaults.agents.join(", then ")}` : "As usual"}
          </option>
          {[...agents].map((label) => (
            <option value={label}>{label}</option>
          ))}
        </select>
      </label>
      <fieldset>
        <legend>Once it is proven</legend>
        {deliveriesIn(defaults).map(([value, label, isPossible]) => (
          <label>
            <input
              type="radio"
              name="delivery"
              checked={delivery === value}
              disabled={!isPossible}
              onChange={() => change({ delivery: value })}
            />
            {plain(label)}
          </label>
        ))}
      </fieldset>
      <Problem>{error ?? unread?.message ?? defaults?.problem}</Problem>
      <div class="buttons end">
        <a class="button" href="/">
          Back
        </a>
        <button type="submit" class="button primary" aria-disabled={busy}>
          {busy ? "Starting…" : "Start"}
        </button>
      </div>
    </Form>
  );
}

function deliveriesIn(defaults?: RepositoryDefaults): [Delivery, label: string, isPossible: boolean][] {
  const { branch, hasOrigin } = defaults ?? { branch: "the current branch", hasOrigin: true };
  return [
    ["branch", "Leave it on a branch for me to review", true],
    ["merge", branch ? `Merge it into ${branch}` : "Merge it (no branch is checked out)", branch !== undefined],
    ["pull", hasOrigin ? "Open a pull request" : "Open a pull request (there is no origin)", hasOrigin],
  ];
}

function Checks({ checks }: RepositoryDefaults) {
  if (checks.length === 0)
    return <>No test command was found, so name one in the task, or only a reviewer judges it.</>;
  return (
    <>
      It must pass <code>{plain(checks.join(" && "))}</code> and a review.
    </>
  );
}
