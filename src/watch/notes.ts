// What writers have said on an issue and on its pull request. Nobody else's words get further than this file.
import type { Comment, Feedback, Forge, Pull } from "../forge/forge.ts";
import { fingerprint } from "../system/secrets.ts";
import { isHeard, type Memo, type Said } from "./memo.ts";

export type Note = Said & ({ on: "issue"; said: Comment } | { on: "pull"; said: Feedback });

export interface Notes {
  /** What is new, oldest first. */
  unheard: Note[];
  /** What earlier runs have acted on. */
  heard(): Promise<Note[]>;
  /** The logins of those who have asked for work from this time on, and have not approved afterwards. */
  objectors(since: number): Promise<string[]>;
}

const keyOf = (on: string, { id, createdAt }: Comment): Said => ({
  key: fingerprint(`${on} ${id}`).slice(0, 10),
  createdAt,
});

/** An approval asks for nothing, and neither does a thread that has been resolved. */
const asksForWork = (note: Note) => note.on === "issue" || !(isApproval(note) || note.said.resolved);
const isApproval = (note: Note) => note.on === "pull" && note.said.verdict === "approved";

/** A request for changes counts even if it has no words of its own, and on GitLab it never has. */
const worded = (said: Feedback): Feedback =>
  said.verdict === "changes-requested" && !said.body.trim() ? { ...said, body: "Changes are requested." } : said;

export async function notesOf(forge: Forge, memo: Memo, comments: Comment[], feedback: Feedback[]): Promise<Notes> {
  const all: Note[] = [
    ...comments.map((said) => ({ ...keyOf("issue", said), on: "issue" as const, said })),
    ...feedback.map((said) => ({ ...keyOf("pull", said), on: "pull" as const, said: worded(said) })),
  ].sort((a, b) => a.createdAt - b.createdAt);
  // The owner may run us with their own token, so ours are told by their mark, unless the account is named for us.
  const isOurs = ({ mark, author }: Comment) => mark || (author.id === forge.me.id && /smithers/i.test(author.login));
  const isSpoken = ({ said }: Note) => !isOurs(said) && said.body.trim() !== "";
  const spoken = all.filter(isSpoken);
  const byWriters = async (notes: Note[]) => {
    const kept: Note[] = [];
    for (const note of notes) {
      const { author } = note.said;
      if ((await forge.canWrite(author)) && !(await forge.isBot(author))) kept.push(note);
    }
    return kept;
  };
  return {
    unheard: await byWriters(spoken.filter((note) => !isHeard(memo, note) && asksForWork(note))),
    heard: () => byWriters(spoken.filter((note) => isHeard(memo, note))),
    async objectors(since) {
      const lastOfEach = new Map<number, Note>();
      for (const note of all) {
        if (isApproval(note)) lastOfEach.delete(note.said.author.id);
        else if (note.createdAt >= since && isSpoken(note) && asksForWork(note))
          lastOfEach.set(note.said.author.id, note);
      }
      return (await byWriters([...lastOfEach.values()])).map(({ said }) => said.author.login);
    },
  };
}

/** One reply for each thread, and one for all else that was said in each place. */
export async function replyTo(forge: Forge, notes: Note[], text: string, issue: number, pull: Pull): Promise<void> {
  const lastOfEach = new Map(notes.map((note) => [note.on === "pull" && (note.said.thread ?? true), note]));
  for (const note of lastOfEach.values()) {
    const mark = { key: `reply-${note.key}` };
    if (note.on === "pull") await forge.reply(pull, note.said, text, mark);
    else await forge.putComment({ issue }, text, mark);
  }
}
