// Which words a host takes as the answer to its question. The rule is the host's own, which is in
// `crates/host/src/machine/approval.rs`.

const YES = "yes y yeah yep yup ok okay sure approve approved allow always 👍".split(" ");
const NO = "no n nope nah deny 👎".split(" ");
/** These add nothing to a yes or a no. */
const COURTESIES = ["please", "thanks", "thank", "you"];
const PHRASES_FOR_YES = /(?<= )(go ahead|do it)(?= )/g;
const PUNCTUATION = /[\s.,:;!*`"_—–]+/g;

/**
 * A no may go on with other words, but a yes may not.
 * @param {string} content
 * @param {string} agent The id of the agent that has asked.
 */
export function isAnswer(content, agent) {
  const text = content.replaceAll(`@[[${agent}]]`, " ").toLowerCase();
  const plain = ` ${text} `.replace(PUNCTUATION, " ").replace(PHRASES_FOR_YES, "yes");
  const words = plain.split(" ").filter((word) => word && !COURTESIES.includes(word));
  const [first] = words;
  if (!first) return false;
  return NO.includes(first) || words.every((word) => YES.includes(word));
}
