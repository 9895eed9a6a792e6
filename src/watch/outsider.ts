// Whether an outsider's text is the one that a writer has labelled.
import { fenced } from "../converge/feedback.ts";
import type { Labelling } from "../forge/forge.ts";
import { type Tracked, textKeyOf } from "./tracked.ts";

const QUOTE_KEY = "text-";

/** False if in doubt. Where the forge cannot tell, the text is quoted on the issue, and the next label vouches for that. */
export async function isAsLabelled(tracked: Tracked, label: Pick<Labelling, "id" | "at">): Promise<boolean> {
  const { issue, comments, pass } = tracked;
  const { forge } = pass;
  // The label itself sets `updatedAt`, in whole seconds, so that cannot rule an edit out.
  if (!(await forge.canWrite(issue.author)) && (await forge.hidesEdits(issue))) {
    const last = comments.findLast(({ mark }) => mark?.key.startsWith(QUOTE_KEY));
    if (last && last.createdAt < label.at && last.mark?.data === textKeyOf(issue)) return true;
    await quote(tracked, label.id);
    return false;
  }
  const edit = await forge.lastEdit(issue);
  // Within the same second, the edit may have been the later.
  return !edit || edit.at < label.at || (!!edit.by && (await forge.canWrite(edit.by)));
}

async function quote({ issue, pass: { forge } }: Tracked, labelling: string): Promise<void> {
  const why = "This issue's author has no write access, and the forge does not say when it was edited.";
  const quoted = fenced(`${issue.title}\n\n${issue.body}`);
  // To make it inert adds to it, and no part that is vouched for may be cut off.
  const fits = quoted.length <= forge.longestText / 2;
  const text = fits
    ? `**Is this what you labelled?** ${why} To have this text worked on, remove the label and put it on again.\n\n${quoted}`
    : `${why} It is too long to be quoted for you to confirm, so shorten it, or open an issue of your own.`;
  const hash = textKeyOf(issue);
  // With the hash in its key, a quote is never edited after a writer has read it.
  const mark = { key: `${QUOTE_KEY}${labelling}-${hash}`, data: fits ? hash : undefined };
  await forge.putComment({ issue: issue.number }, text, mark);
}
