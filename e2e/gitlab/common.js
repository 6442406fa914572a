// Errors, ids, times and people.

export class Refusal extends Error {
  /** `isFault` marks what a correct client never causes. @param {number} status @param {string} message */
  constructor(status, message, isFault = false) {
    super(message);
    this.status = status;
    this.isFault = isFault;
  }
}

/** @template T @param {T | undefined} thing @returns {T} */
export function found(thing) {
  if (!thing) throw new Refusal(404, "404 Not found");
  return thing;
}

// Beyond 32 bits, as GitLab's are.
let lastId = 5_000_000_000;
export const nextId = () => ++lastId;

let lastTime = 0;
/** No two are the same. */
export const now = () => new Date((lastTime = Math.max(Date.now(), lastTime + 1))).toISOString();

/** As GitLab names the account of an access token. */
export const GATE = "group_7_bot_gate";
/** Each one's level in every project. A token is `glpat-NAME`. @type {Record<string, number>} */
export const LEVELS = { [GATE]: 40, maintainer: 40, author: 30, teammate: 30, reader: 20, "reader-turned-author": 30 };

/** @param {string} username */
export const user = (username) => ({ id: Object.keys(LEVELS).indexOf(username) + 1, username, state: "active" });
