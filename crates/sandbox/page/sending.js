// Sends a draft once, and only once.
//
// Before the post, the draft notes what it is about to send. A clear reply removes that note. After
// an unclear one, and before every later try, the room is searched for the message.

/** @import { Api } from "./api.js" */
/** @import { Draft } from "./drafts.js" */
/** @import { DraftPart, Named } from "./types.js" */

import { examineDraft, upload } from "./additions.js";
import { saveDrafts } from "./drafts.js";
import { describe, leavesDoubt } from "./errors.js";
import { knownUsers } from "./identity.js";
import { address } from "./mentions.js";

/** The draft names people who would not get it. */
export class NotInRoom extends Error {
  /**
   * @param {Named[]} peers Those whom the sender can add.
   * @param {Named[]} strangers Those who would first have to become the sender's contacts.
   */
  constructor(peers, strangers) {
    const absence = `${namesAre([...peers, ...strangers])} not in this room, and would not get this.`;
    const obstacle = `${namesAre(strangers)} not among your contacts, and cannot be added yet.`;
    super(strangers.length > 0 ? `${absence} ${obstacle}` : absence);
    this.peers = peers;
    this.strangers = strangers;
  }
}

/** @param {Named[]} people */
function namesAre(people) {
  const names = new Intl.ListFormat("en").format(people.map(({ name }) => name));
  return `${names} ${people.length > 1 ? "are" : "is"}`;
}

/**
 * Takes from the draft what has been sent. More may be typed meanwhile.
 * @param {Api} api
 * @param {Draft} draft
 * @param {{ people: Named[] | undefined, allowsOutsiders: boolean }} room
 */
export async function sendDraft(api, draft, { people, allowsOutsiders }) {
  const { room, text } = draft;
  const files = [...draft.files];
  if (await settleDoubt(api, draft)) return;

  const { parts, now } = await examineDraft(text.trim());
  const members = people ?? (await api.participants(room));
  const others = members.filter(({ id }) => id !== api.user.id);
  const message = address(parts, others);
  if (!allowsOutsiders) await refuseOutsiders(api, room, parts, others);
  const attachment_ids = await Promise.all(files.map((file) => upload(api.user, room, file)));

  draft.doubt = { text, content: message.content, since: now };
  saveDrafts();
  try {
    await api.send(room, { ...message, attachment_ids });
  } catch (error) {
    return await recover(api, draft, error);
  }
  removeSent(draft, text, files);
}

/**
 * Looks for a message whose send got no clear reply, and returns whether it had arrived.
 * @param {Api} api
 * @param {Draft} draft
 */
export async function settleDoubt(api, draft) {
  const { doubt } = draft;
  if (!doubt) return false;
  const stored = await api.findOwn(draft.room, doubt.content, doubt.since);
  if (stored) removeSent(draft, doubt.text, draft.files.slice(0, stored.attachments.length));
  return stored !== undefined;
}

/**
 * Returns if the message has arrived in spite of `error`.
 * @param {Api} api
 * @param {Draft} draft
 * @param {unknown} error
 */
async function recover(api, draft, error) {
  if (!leavesDoubt(error)) {
    draft.doubt = undefined;
    saveDrafts();
    throw error;
  }
  const hasArrived = await settleDoubt(api, draft).catch(() => undefined);
  if (hasArrived) return;
  const finding =
    hasArrived === false
      ? "Your message is not in the room."
      : "Your message may have arrived, so the next try looks for it first.";
  throw new Error(`${finding} ${describe(error)}`);
}

/**
 * @param {Api} api
 * @param {string} room
 * @param {DraftPart[]} parts
 * @param {Named[]} members All but the sender.
 */
async function refuseOutsiders(api, room, parts, members) {
  const marked = parts.map((part) => ({ ...part, text: address([part], members).content }));
  const hasOtherNames = marked.some(({ text, is_code }) => !is_code && /@[^[\s]/.test(text));
  if (!hasOtherNames) return;

  const peers = await api.peers(room);
  const absent = new Map([...peers, ...knownUsers()].map((person) => [person.id, person]));
  for (const { id } of [api.user, ...members]) absent.delete(id);
  const { mentions } = address(marked, [...absent.values()]);
  const named = mentions.flatMap(({ id }) => absent.get(id) ?? []);
  if (named.length === 0) return;

  /** @param {Named} person */
  const isPeer = (person) => peers.some(({ id }) => id === person.id);
  const strangers = named.filter((person) => !isPeer(person));
  throw new NotInRoom(named.filter(isPeer), strangers);
}

/**
 * @param {Draft} draft
 * @param {string} text
 * @param {File[]} files
 */
function removeSent(draft, text, files) {
  if (draft.text.startsWith(text)) draft.text = draft.text.slice(text.length);
  draft.files = draft.files.filter((file) => !files.includes(file));
  draft.doubt = undefined;
  saveDrafts();
}
