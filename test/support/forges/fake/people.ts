// The people of a fake forge, and what a test reads of it. See ../world.ts.

export function actionsOf(project, me) {
  const { issue, pull } = project;
  return {
    /** An issue form labels for any author, and a triager may label without the right to write. So anyone can here. */
    async open({ labels = [], ...text }) {
      const opened = await project.openIssue(me, text);
      for (const label of labels) project.setLabel(opened, me, label, true);
      return opened.number;
    },
    edit: (number, changes) => project.edit(issue(number), me, changes),
    label: async (number, label) => project.setLabel(issue(number), me, label, true),
    unlabel: async (number, label) => project.setLabel(issue(number), me, label, false),
    close: async (number) => project.setState(issue(number), "closed"),
    reopen: async (number) => project.setState(issue(number), "open"),
    block: async (number, by) => issue(number).blockers.push(issue(by)),
    comment: (number, text) => project.comment(issue(number), me, text),
    commentOnPull: (number, text) => project.comment(pull(number), me, text),
    openPull: async (fields) => (await project.openPull(me, fields)).number,
    closePull: async (number) => project.setState(pull(number), "closed"),
    review: (number, review) => project.review(pull(number), me, review),
    async resolveThreads(number) {
      for (const comment of pull(number).comments) comment.resolved = true;
    },
    async merge(number) {
      const obstacle = project.obstacle(pull(number));
      if (obstacle) throw new Error(`Pull request ${number} cannot be merged: ${obstacle}`);
      await project.merge(pull(number), me);
    },
  };
}

const commentsOn = ({ comments }) =>
  comments
    .filter(({ kind, body }) => kind !== "system" && body)
    .map(({ id, author, body, path }) => ({ id, author: author.login, body, ...(path && { path }) }));

export const readersOf = (project) => ({
  async issue(number) {
    const issue = project.issue(number);
    const { title, body, state, labels } = issue;
    return { number, title, body, state, labels, comments: commentsOn(issue) };
  },
  pulls: async () =>
    project.pulls.map((pull) => {
      const { number, title, body, state, author, branch, base, head } = pull;
      const draft = project.dialect.isDraft(pull);
      return {
        number,
        title,
        body,
        state,
        draft,
        author: author.login,
        branch,
        base,
        head,
        comments: commentsOn(pull),
      };
    }),
});
