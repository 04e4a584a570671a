// One connection to Band's socket, which speaks Phoenix Channels.

/** The sandbox closes a socket after 45 seconds of silence. */
const HEARTBEAT_MS = 15_000;

/**
 * A joined topic. Its pushes wait until `listen` is called, so that a snapshot can be read by REST
 * first, and none is missed or overwritten by it.
 * @template Response, Payload
 * @typedef {object} Channel
 * @property {Response} response
 * @property {(listener: (event: string, payload: Payload) => void) => void} listen
 */

export class Socket {
  #socket;
  #references = 0;
  /**
   * By the reference of their join.
   * @type {Map<string, (event: string, payload: never) => void>}
   */
  #listeners = new Map();

  /**
   * @param {string} key
   * @param {AbortSignal} signal Closes it.
   */
  constructor(key, signal) {
    const query = new URLSearchParams({ vsn: "2.0.0", api_key: key });
    const url = `${location.origin.replace("http", "ws")}/api/v1/socket/websocket?${query}`;
    const socket = new WebSocket(url);
    this.#socket = socket;
    socket.addEventListener("message", ({ data }) => {
      const [join, , , event, payload] = JSON.parse(data);
      this.#listeners.get(join)?.(event, /** @type {never} */ (payload));
    });
    signal.addEventListener("abort", () => socket.close());

    const heartbeat = setInterval(() => this.#send(null, "phoenix", "heartbeat"), HEARTBEAT_MS);
    /** @type {Promise<unknown>} */
    this.closed = new Promise((resolve) => socket.addEventListener("close", resolve));
    this.closed.then(() => clearInterval(heartbeat));
    /** @type {Promise<unknown>} */
    this.opened = new Promise((resolve, reject) => {
      socket.addEventListener("open", resolve);
      socket.addEventListener("close", () => reject(new Error("The socket did not open.")));
    });
  }

  /**
   * @template Response, Payload
   * @param {string} topic
   * @param {AbortSignal} signal Leaves the topic.
   * @returns {Promise<Channel<Response, Payload>>}
   */
  join(topic, signal) {
    const join = String(++this.#references);
    /** @type {[string, Payload][]} */
    const waiting = [];
    /** @type {Channel<Response, Payload>["listen"]} */
    const listen = (listener) => {
      signal.throwIfAborted();
      this.#listeners.set(join, listener);
      for (const [event, payload] of waiting.splice(0)) listener(event, payload);
    };
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      /** @type {(event: string, reply: { status: string, response: Response }) => void} */
      const onReply = (_, { status, response }) => {
        this.#listeners.set(join, (event, payload) => waiting.push([event, payload]));
        if (status === "ok") resolve({ response, listen });
        else reject(new Error(`The sandbox refused the topic ${topic}.`));
      };
      this.#listeners.set(join, onReply);
      this.#send(join, topic, "phx_join");
      signal.addEventListener("abort", () => {
        this.#listeners.delete(join);
        this.#send(join, topic, "phx_leave");
        reject(signal.reason);
      });
    });
  }

  /**
   * @param {string | null} join
   * @param {string} topic
   * @param {string} event
   */
  #send(join, topic, event) {
    if (this.#socket.readyState !== WebSocket.OPEN) return;
    this.#socket.send(JSON.stringify([join, String(++this.#references), topic, event, {}]));
  }
}
