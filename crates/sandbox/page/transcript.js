// Keeps the timeline of the open room: reads it a page at a time, and adds what is pushed.

/** @import { Api } from "./api.js" */
/** @import { Excerpt } from "./excerpts.js" */
/** @import { Message, Page } from "./types.js" */

import { find } from "./dom.js";
import { Refusal, report } from "./errors.js";
import { excerptsOf } from "./excerpts.js";
import { messageIn, showRows, undrawn } from "./rows.js";
import { Scrolling } from "./scrolling.js";
import { spoken } from "./text-row.js";
import { Timeline } from "./timeline.js";

/** @typedef {"latest" | "around" | "older" | "newer"} Part */

/** A reply is drawn in slices, since laying out 100 rich messages at once takes several frames. */
const SLICE = 20;
/** Pushes are drawn in batches, so that a flood leaves time for typing. */
const BATCH_MS = 50;

const older = find("button", "older");
const newer = find("button", "newer");
const empty = find("div", "no-messages");
const announcement = find("p", "announcement");
const roomError = find("div", "room-error");

/** @type {{ api: Api, room: string } | undefined} */
let source;
/** @type {((timeline: Timeline) => void) | undefined} */
let onDraw;
let timeline = new Timeline();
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
const scrolling = new Scrolling({
  hasNewer: () => timeline.hasNewer,
  onScroll: loadAtEdge,
  onJump: showLatest,
});

older.addEventListener("click", () => load("older"));
newer.addEventListener("click", () => load("newer"));

/** @param {(timeline: Timeline) => void} listener It may change the rows: the reader's place holds. */
export function followDraws(listener) {
  onDraw = listener;
}

export function clear() {
  source = undefined;
  loading = undefined;
  timeline = new Timeline();
  scrolling.isFollowing = true;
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
  load(scrolling.isFollowing ? "latest" : "around");
}

export function redraw() {
  scrolling.catchUp();
  draw();
}

export function showLatest() {
  if (timeline.hasNewer) {
    load("latest");
  } else {
    scrolling.isFollowing = true;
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
  scrolling.catchUp();
  timeline.merge(messages, scrolling.isFollowing ? "newest" : "oldest");
  draw(excerpts);
  // The reader may have reached an edge meanwhile, and more may have been pushed.
  if (!scrolling.isFollowing) loadAtEdge();
  drawPushedSoon();
}

function loadAtEdge() {
  if (loading || roomError.hasChildNodes()) return;
  if (timeline.hasOlder && scrolling.isNearStart) load("older");
  else if (timeline.hasNewer && scrolling.isNearEnd) load("newer");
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
      around: { around: messageIn(scrolling.firstRowInView())?.id ?? "" },
      older: { before: timeline.messages[0]?.id ?? "" },
      newer: { after: timeline.messages.at(-1)?.id ?? "" },
    };
    const { data, metadata } = await source.api.messages(source.room, anchors[part]);
    // Only a read around the reader's place does not come in order of distance from that place.
    const slices = part === "around" ? [data] : inSlices(data);
    for (const [index, slice] of slices.entries()) {
      const excerpts = await excerptsOf(undrawn(slice));
      if (loading !== request) return;
      scrolling.catchUp();
      if (!isExtension && index === 0) {
        timeline = new Timeline();
        timeline.isLoaded = true;
        if (part === "latest") scrolling.isFollowing = true;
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
  if (timeline.hasNewer) scrolling.isFollowing = false;
}

/** @param {Map<string, Excerpt>} excerpts For the messages that have no row yet, by their id. */
function draw(excerpts = new Map()) {
  scrolling.keepPlace(() => {
    showRows(timeline.messages, excerpts);
    older.hidden = !timeline.hasOlder;
    newer.hidden = !timeline.hasNewer;
    empty.hidden = timeline.messages.length > 0 || !timeline.isLoaded;
    onDraw?.(timeline);
  });
}
