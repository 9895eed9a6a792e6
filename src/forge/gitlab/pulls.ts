import { z } from "zod";
import { anything, type PullAdapter, saidIn } from "../adapter.ts";
import type { Feedback, MergeOutcome, Pull } from "../forge.ts";
import { type Api, statusOf, unless } from "../http/api.ts";
import { isSaidOpenly, mergeRequest, type Note, note, toComment, toPull } from "./shapes.ts";

const discussion = z.object({ id: z.string(), individual_note: z.boolean(), notes: z.array(note) });

const THINKING = ["unchecked", "checking", "preparing", "approvals_syncing"];
/** A review's verdict has a time and an id only as GitLab's own note of it. */
const VERDICTS: Record<string, Feedback["verdict"]> = {
  "approved this merge request": "approved",
  "requested changes": "changes-requested",
};

function toFeedback(given: Note, page: string, thread?: string): Feedback[] {
  const said = { ...toComment(given, page), resolved: given.resolved ?? false };
  const verdict = given.system && VERDICTS[given.body];
  if (verdict) return [{ ...said, body: "", kind: "review", verdict }];
  if (!isSaidOpenly(given)) return [];
  const { new_path, new_line, old_line } = given.position ?? {};
  if (!new_path) return [{ ...said, kind: "comment", thread }];
  return [{ ...said, kind: "line", thread, path: new_path, line: new_line ?? old_line ?? undefined }];
}

export function gitlabPulls(api: Api, projectId: number, hasTrains: boolean): PullAdapter {
  const read = (number: number) => api.get(`/merge_requests/${number}`, mergeRequest);

  async function joinTrain({ number }: Pull, sha: string): Promise<MergeOutcome> {
    const path = `/merge_trains/merge_requests/${number}`;
    const car = await unless([404], api.get(path, z.object({ status: z.string() })));
    if (!car) await api.write("POST", path, { sha }, anything);
    return { kind: "queued" };
  }

  return {
    async pulls(source_branch) {
      const all = await api.list("/merge_requests", mergeRequest, { source_branch, state: "all" });
      return all.filter(({ source_project_id }) => source_project_id === projectId).map(toPull);
    },
    pull: async (number) => toPull(await read(number)),
    async addPull({ title, body, branch, target }) {
      const fields = { title, description: body, source_branch: branch, target_branch: target };
      return toPull(await api.write("POST", "/merge_requests", fields, mergeRequest));
    },
    editPull: (number, { title, body, target }) =>
      api.write("PUT", `/merge_requests/${number}`, { title, description: body, target_branch: target }, anything),
    async reviews({ number, url }) {
      const all = await api.list(`/merge_requests/${number}/discussions`, discussion);
      return all.flatMap(({ id, individual_note, notes }) =>
        notes.flatMap((each) => toFeedback(each, url, individual_note ? undefined : id)),
      );
    },
    replyInThread: ({ number }, thread, body) =>
      api.write("POST", `/merge_requests/${number}/discussions/${thread}/notes`, { body }, anything),
    async merge(pull, sha) {
      const { state, detailed_merge_status: status = "mergeable" } = await read(pull.number);
      if (state === "locked" || THINKING.includes(status)) return { kind: "not-yet" };
      if (status === "need_rebase") return { kind: "behind" };
      // Its refusal would say no more than "Method Not Allowed".
      if (status !== "mergeable") return { kind: "refused", reason: status.replaceAll("_", " ") };
      try {
        if (hasTrains) return await joinTrain(pull, sha);
        const after = await api.write(
          "PUT",
          `/merge_requests/${pull.number}/merge`,
          { sha },
          z.object({ state: z.string() }),
        );
        return { kind: after.state === "merged" ? "merged" : "not-yet" };
      } catch (error) {
        if (statusOf(error) === 409 && /sha/i.test(saidIn(error))) return { kind: "head-moved" };
        if (statusOf(error) === 401)
          return { kind: "refused", reason: `this account may not merge into ${pull.target}` };
        throw error;
      }
    },
  };
}
