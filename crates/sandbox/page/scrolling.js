// Where the reader is in the transcript: following its end, or at a place that must hold still.

import { find } from "./dom.js";

/** How near an edge, in pixels, counts as having reached it. */
const NEAR_EDGE = 400;
/** A zoomed page may stop a few pixels short of its end. */
const AT_END = 4;

const scroller = find("div", "transcript");
const list = find("div", "messages");
const latest = find("button", "latest");

export class Scrolling {
  isFollowing = true;
  #lastTop = 0;
  #hasNewer;

  /**
   * @param {object} transcript
   * @param {() => boolean} transcript.hasNewer Whether the room goes on below the last row.
   * @param {() => void} transcript.onScroll
   * @param {() => void} transcript.onJump The reader has asked for the latest messages.
   */
  constructor({ hasNewer, onScroll, onJump }) {
    this.#hasNewer = hasNewer;
    scroller.addEventListener("scroll", () => {
      this.catchUp();
      onScroll();
    });
    latest.addEventListener("click", () => {
      scroller.focus();
      onJump();
    });
    // What the reader unfolds must not be pulled out of sight.
    list.addEventListener("click", () => requestAnimationFrame(() => this.#noteDistance()));
    const resizes = new ResizeObserver(() => {
      if (this.isFollowing) this.#scrollTo(scroller.scrollHeight);
    });
    resizes.observe(scroller);
  }

  get isNearStart() {
    return scroller.scrollTop < NEAR_EDGE;
  }

  get isNearEnd() {
    return distanceToEnd() < NEAR_EDGE;
  }

  /** Takes account of the reader's scrolling, whose event may be yet to come. */
  catchUp() {
    if (scroller.scrollTop === this.#lastTop) return;
    this.#lastTop = scroller.scrollTop;
    this.#noteDistance();
  }

  firstRowInView() {
    const { top } = scroller.getBoundingClientRect();
    return [...list.children].find((row) => row.getBoundingClientRect().bottom > top);
  }

  /**
   * Changes the rows, while the reader keeps their place and the focus stays in the transcript.
   * @param {() => void} change
   */
  keepPlace(change) {
    const anchor = this.isFollowing ? undefined : this.firstRowInView();
    // Its top moves if it gains or loses its heading.
    const before = anchor?.getBoundingClientRect().bottom ?? 0;
    const hadFocus = scroller.contains(document.activeElement);

    change();
    latest.hidden = this.isFollowing;

    const focused = document.activeElement;
    if (hadFocus && !(scroller.contains(focused) && focused?.checkVisibility())) scroller.focus();
    if (this.isFollowing) {
      this.#scrollTo(scroller.scrollHeight);
    } else if (anchor?.isConnected) {
      const shift = anchor.getBoundingClientRect().bottom - before;
      if (shift !== 0) this.#scrollTo(scroller.scrollTop + shift);
    }
  }

  /** @param {number} top */
  #scrollTo(top) {
    scroller.scrollTop = top;
    this.#lastTop = scroller.scrollTop;
  }

  #noteDistance() {
    this.isFollowing = !this.#hasNewer() && distanceToEnd() < AT_END;
    latest.hidden = this.isFollowing;
  }
}

function distanceToEnd() {
  return scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight;
}
