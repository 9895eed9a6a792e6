// GitLab runs a line that starts with a slash and a command, with its author's rights, and leaves it out of the text.
import { linesOf } from "../fake/text.ts";

const labelsIn = (rest) => [...rest.matchAll(/~"?([^\s"]+)/g)].map(([, label]) => label);

function actionsOn(project, subject, by) {
  const labelling = (added) => (rest) => {
    for (const label of labelsIn(rest)) project.setLabel(subject, by, label, added);
  };
  const onlyRecorded = () => {};
  return {
    close: () => project.setState(subject, "closed"),
    reopen: () => project.setState(subject, "open"),
    title: (title) => project.edit(subject, by, { title }),
    label: labelling(true),
    unlabel: labelling(false),
    approve: () => subject.branch && project.review(subject, by, { verdict: "approve" }),
    merge: () => subject.branch && !project.obstacle(subject) && project.merge(subject, by),
    ...Object.fromEntries(
      "assign confidential draft lock move ready rebase target_branch".split(" ").map((name) => [name, onlyRecorded]),
    ),
  };
}

export async function runQuickActions(project, subject, by, text) {
  const actions = actionsOn(project, subject, by);
  const kept = [];
  for (const { line, fenced } of linesOf(text.replaceAll("\r", ""))) {
    const [, name = "", rest = ""] = /^\/(\w+)(?: (.*))?$/.exec(line.trimEnd()) ?? [];
    const command = name.toLowerCase();
    if (fenced || !Object.hasOwn(actions, command)) {
      kept.push(line);
    } else if (by.canWrite) {
      project.effects.push({ by: by.login, command });
      await actions[command](rest);
    }
  }
  return kept.join("\n").trimEnd();
}
