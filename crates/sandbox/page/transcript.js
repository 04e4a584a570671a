// Shows a timeline: follows its end or holds the reader's place, and loads more at either edge.

/** @import { Api } from "./api.js" */
/** @import { Excerpt } from "./excerpts.js" */
/** @import { Standing } from "./standings.js" */
/** @import { Scene } from "./text-row.js" */
/** @import { Message, Page, Roster } from "./types.js" */

import { arrange, find } from "./dom.js";
import { Refusal, report } from "./errors.js";
import { eventRow } from "./event-row.js";
import { excerptsOf } from "./excerpts.js";
import { noticeOf } from "./notices.js";
import { standingsOf } from "./standings.js";
import { spoken, textRow } from "./text-row.js";
import { Timeline } from "./timeline.js";

/** @typedef {"latest" | "around" | "older" | "newer"} Part */

/** A reply is drawn in slices, since laying out 100 rich messages at once takes several frames. */
const SLICE = 20;
/** Pushes are drawn in batches, so that a flood leaves time for typing. */
const BATCH_MS = 50;
/** How near an edge, in pixels, more is loaded. */
const NEAR_EDGE = 400;
/** A sender's messages this close together share one heading. */
const RUN_MS = 5 * 60_000;

const scroller = find("div", "transcript");
const list = find("div", "messages");
const older = find("button", "older");
const newer = find("button", "newer");
const latest = find("button", "latest");
const empty = find("div", "no-messages");
const announcement = find("p", "announcement");
const roomError = find("div", "room-error");

/** @type {{ api: Api, room: string } | undefined} */
let source;
/** @type {{ roster: Roster, report: (standings: Map<string, Standing>) => void } | undefined} */
let agents;
let timeline = new Timeline();
/** @type {Map<string, { element: HTMLElement, update?: (message: Message, scene: Scene) => void }>} */
let rows = new Map();
/**
 * The last push for each message since the last batch.
 * @type {Map<string, Message>}
 */
const pushed = new Map();
let isBatchDue = false;
/**
 * The request in flight. Pushes wait for it, since they may be newer than its reply.
 * @type {object | undefined}
 */
let loading;
let isFollowing = true;
let lastScrollTop = 0;

older.addEventListener("click", () => load("older"));
newer.addEventListener("click", () => load("newer"));
latest.addEventListener("click", () => {
  scroller.focus();
  showLatest();
});
scroller.addEventListener("scroll", () => {
  noteScroll();
  loadAtEdge();
});
new ResizeObserver(() => isFollowing && scrollTo(scroller.scrollHeight)).observe(scroller);
// What the reader unfolds must not be pulled out of sight.
list.addEventListener("click", () => requestAnimationFrame(noteDistance));

export function clear() {
  source = undefined;
  agents = undefined;
  loading = undefined;
  timeline = new Timeline();
  isFollowing = true;
  announcement.textContent = "";
  draw();
}

/**
 * Reads the room afresh. If it is the one on show, the reader's place is kept.
 * @param {Api} api
 * @param {string} room
 */
export function open(api, room) {
  source = { api, room };
  load(isFollowing ? "latest" : "around");
}

/**
 * Brings the delivery states up to date with the room's agents.
 * @param {Roster} roster
 * @param {(standings: Map<string, Standing>) => void} report Called now, and after each change.
 */
export function showAgents(roster, report) {
  agents = { roster, report };
  noteScroll();
  draw();
}

export function showLatest() {
  if (timeline.hasNewer) {
    load("latest");
  } else {
    isFollowing = true;
    draw();
  }
}

/** @param {Message} message New or changed. */
export function receive(message) {
  pushed.set(message.id, message);
  drawPushedSoon();
}

function drawPushedSoon() {
  if (!isBatchDue) setTimeout(drawPushed, BATCH_MS);
  isBatchDue = true;
}

async function drawPushed() {
  isBatchDue = false;
  if (loading || pushed.size === 0) return;
  const messages = [...pushed.values()].filter(
    (message) => message.chat_room_id === source?.room && timeline.adjoins(message),
  );
  pushed.clear();
  const request = {};
  loading = request;
  const excerpts = await excerptsOf(undrawn(messages));
  if (loading !== request) return;
  loading = undefined;

  const news = undrawn(messages).findLast(({ sender_id }) => sender_id !== source?.api.user.id);
  if (news) announcement.textContent = spoken(news);
  noteScroll();
  timeline.merge(messages, isFollowing ? "newest" : "oldest");
  draw(excerpts);
  // The reader may have reached an edge meanwhile, and more may have been pushed.
  if (!isFollowing) loadAtEdge();
  drawPushedSoon();
}

/** @param {Message[]} messages */
function undrawn(messages) {
  const texts = messages.filter((message) => message.message_type === "text");
  return texts.filter(({ id }) => !rows.has(id));
}

function loadAtEdge() {
  if (loading || roomError.hasChildNodes()) return;
  if (timeline.hasOlder && scroller.scrollTop < NEAR_EDGE) load("older");
  else if (timeline.hasNewer && distanceToEnd() < NEAR_EDGE) load("newer");
}

/** @param {Part} part */
async function load(part) {
  const isExtension = part === "older" || part === "newer";
  if (!source || (loading && isExtension)) return;
  const request = {};
  loading = request;
  // The reply will hold all that was pushed so far.
  if (!isExtension) pushed.clear();
  try {
    const anchors = {
      latest: {},
      around: { around: firstInView()?.id ?? "" },
      older: { before: timeline.messages[0]?.id ?? "" },
      newer: { after: timeline.messages.at(-1)?.id ?? "" },
    };
    const { data, metadata } = await source.api.messages(source.room, anchors[part]);
    // Only a read around the reader's place does not come in order of distance from that place.
    const slices = part === "around" ? [data] : inSlices(data);
    for (const [index, slice] of slices.entries()) {
      const excerpts = await excerptsOf(undrawn(slice));
      if (loading !== request) return;
      noteScroll();
      if (!isExtension && index === 0) {
        timeline = new Timeline();
        timeline.isLoaded = true;
        if (part === "latest") isFollowing = true;
      }
      extend(part, slice, metadata, slice !== slices.at(-1));
      draw(excerpts);
    }
  } catch (error) {
    if (loading !== request) return;
    // A restarted sandbox no longer has the message that was being read.
    const isGone = error instanceof Refusal && error.status === 404;
    if (part === "around" && isGone) load("latest");
    else report(roomError, error, () => load(part));
    // Pushes must not be joined to messages from before a gap.
    if (!isExtension) timeline.hasNewer = timeline.messages.length > 0;
  } finally {
    if (loading === request) {
      loading = undefined;
      drawPushed();
    }
  }
}

/**
 * At least one slice, even of nothing.
 * @param {Message[]} messages
 */
function inSlices(messages) {
  const length = Math.max(1, Math.ceil(messages.length / SLICE));
  return Array.from({ length }, (_, index) => messages.slice(index * SLICE, (index + 1) * SLICE));
}

/**
 * @param {Part} part
 * @param {Message[]} slice
 * @param {Page<Message>["metadata"]} beyond What the room holds beyond the whole reply.
 * @param {boolean} hasMoreSlices
 */
function extend(part, slice, beyond, hasMoreSlices) {
  const hasOlder = Boolean(beyond.has_older ?? beyond.has_more);
  const hasNewer = Boolean(beyond.has_newer);
  if (part === "newer") timeline.hasNewer = hasNewer || hasMoreSlices;
  else timeline.hasOlder = hasOlder || hasMoreSlices;
  if (part === "around") timeline.hasNewer = hasNewer;
  timeline.merge(slice, part === "older" ? "oldest" : "newest");
  if (timeline.hasNewer) isFollowing = false;
}

/** @param {Map<string, Excerpt>} excerpts For the messages that have no row yet, by their id. */
function draw(excerpts = new Map()) {
  const anchor = isFollowing ? undefined : firstInView()?.element;
  // Its top moves if it gains or loses its heading.
  const before = anchor?.getBoundingClientRect().bottom ?? 0;

  const scene = sceneNow();
  const earlier = rows;
  rows = new Map();
  const elements = timeline.messages.map((message, index) => {
    const row =
      earlier.get(message.id) ??
      (message.message_type === "text"
        ? textRow(message, excerpts.get(message.id))
        : { element: eventRow(message) });
    if (scene && "update" in row) row.update?.(message, scene);
    row.element.classList.toggle("continued", continues(timeline.messages[index - 1], message));
    rows.set(message.id, row);
    return row.element;
  });
  const hadFocus = scroller.contains(document.activeElement);
  arrange(list, elements);
  older.hidden = !timeline.hasOlder;
  newer.hidden = !timeline.hasNewer;
  empty.hidden = elements.length > 0 || !timeline.isLoaded;
  latest.hidden = isFollowing;
  const focused = document.activeElement;
  if (hadFocus && !(scroller.contains(focused) && focused?.checkVisibility())) scroller.focus();

  if (isFollowing) scrollTo(scroller.scrollHeight);
  else if (anchor?.isConnected) {
    const shift = anchor.getBoundingClientRect().bottom - before;
    if (shift !== 0) scrollTo(scroller.scrollTop + shift);
  }
  if (scene) agents?.report(scene.standings);
}

/** @returns {Scene | undefined} */
function sceneNow() {
  if (!source || !agents) return undefined;
  const { roster } = agents;
  return { api: source.api, roster, standings: standingsOf(timeline, roster) };
}

/**
 * @param {Message | undefined} previous
 * @param {Message} message
 */
function continues(previous, message) {
  return (
    previous?.message_type === "text" &&
    previous.sender_id === message.sender_id &&
    noticeOf(previous) === undefined &&
    noticeOf(message) === undefined &&
    Date.parse(message.inserted_at) - Date.parse(previous.inserted_at) < RUN_MS
  );
}

function firstInView() {
  const { top } = scroller.getBoundingClientRect();
  for (const [id, { element }] of rows) {
    if (element.getBoundingClientRect().bottom > top) return { id, element };
  }
  return undefined;
}

/** @param {number} top */
function scrollTo(top) {
  scroller.scrollTop = top;
  lastScrollTop = scroller.scrollTop;
}

/** Takes account of the reader's scrolling, whose event may be yet to come. */
function noteScroll() {
  if (scroller.scrollTop === lastScrollTop) return;
  lastScrollTop = scroller.scrollTop;
  noteDistance();
}

function noteDistance() {
  isFollowing = !timeline.hasNewer && distanceToEnd() < 4;
  latest.hidden = isFollowing;
}

function distanceToEnd() {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
}
