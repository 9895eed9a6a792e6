import { expect, it } from "vitest";
import { notesOf } from "../../src/watch/notes.ts";

const [ANN, BOB, OUTSIDER] = ["ann", "bob", "outsider"].map((login, id) => ({ id, login }));
const forge = { me: { id: 9 }, canWrite: async (user) => user !== OUTSIDER, isBot: async () => false };
const REQUEST = { verdict: "changes-requested", body: "" };
const APPROVAL = { verdict: "approved", body: "" };

/** Each is said by Ann, one after the other. */
function notes(...said) {
  const feedback = said.map((each, at) => ({
    id: `${at}`,
    author: ANN,
    body: "Rename it",
    createdAt: at + 1,
    ...each,
  }));
  return notesOf(forge, { heard: { ids: [], until: 0 } }, [], feedback);
}

it("a request for changes gets a round, even with no words", async () => {
  expect((await notes(REQUEST, { ...APPROVAL, author: BOB })).unheard).toMatchObject([{ said: { author: ANN } }]);
});

it.each([
  ["a request for changes", [REQUEST], ["ann"]],
  ["a comment", [{}], ["ann"]],
  ["a request that another has approved over", [REQUEST, { ...APPROVAL, author: BOB }], ["ann"]],
  ["a request after an approval", [APPROVAL, REQUEST], ["ann"]],
  ["a request and then an approval", [REQUEST, {}, APPROVAL], []],
  ["what is dismissed or resolved", [{ resolved: true }], []],
  ["what was said of an earlier head", [{ ...REQUEST, createdAt: 0 }], []],
  ["an outsider's request, and our reply", [{ ...REQUEST, author: OUTSIDER }, { mark: { key: "reply" } }], []],
])("who objects after %s", async (_, said, objectors) => {
  expect(await (await notes(...said)).objectors(1)).toEqual(objectors);
});
