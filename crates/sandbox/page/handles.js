// What a handle tells: `dana` is a user, and `dana/scout` is an agent of hers.

/** @param {string} handle */
export function isAgentHandle(handle) {
  return handle.includes("/");
}

/**
 * The user that a handle names, or whose agent it names.
 * @param {string} handle
 */
export function userOf(handle) {
  return handle.replace(/\/.*/, "");
}

/** @param {string} handle */
export function lastPartOf(handle) {
  return handle.replace(/.*\//, "");
}
