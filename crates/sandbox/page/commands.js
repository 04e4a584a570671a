// The commands that a host understands at the start of a message.

/** @import { Standing } from "./standings.js" */
/** @import { Person } from "./types.js" */

/** @type {{ name: string, does: string, endsTurn?: boolean }[]} */
const COMMANDS = [
  { name: "/status", does: "Show what it is doing" },
  { name: "/stop", does: "End its turn in this room", endsTurn: true },
  { name: "/retry", does: "Run the last failed message again" },
  { name: "/new", does: "Start a new session" },
  { name: "/set", does: "Choose its model or mode" },
  { name: "/help", does: "List the commands" },
];

/**
 * The command that a message gives. As for a host, it is the first word after any mentions, in any
 * case, and may end with punctuation.
 * @param {string} content
 */
export function commandIn(content) {
  const word = content.split(/\s+/).find((word) => word && !word.startsWith("@"));
  const typed = word?.toLowerCase().match(/^(\/\w+)[.,:;!?]*$/)?.[1];
  return COMMANDS.find(({ name }) => name === typed);
}

/**
 * Where the command that `text` ends with starts, and what it could become. A command reaches only
 * an agent that it mentions, so a bare one is offered for each agent that could take it.
 * @param {string} text
 * @param {Person[]} people
 * @param {Map<string, Standing>} standings
 */
export function completeCommand(text, people, standings) {
  const [, mentions = "", typed] = text.toLowerCase().match(/^((?:@\S+ +)*)(\/\w*)$/) ?? [];
  const agents = addressees(people, standings);
  if (!typed || agents.length === 0) return { start: 0, matches: [] };

  const begun = COMMANDS.filter(({ name }) => name.startsWith(typed));
  if (mentions) {
    // Enter must send a command that is complete.
    const open = begun.filter(({ name }) => name !== typed);
    const matches = open.map(({ name, does }) => ({ name, does, text: `${name} ` }));
    return { start: text.length - typed.length, matches };
  }
  const matches = begun.flatMap(({ name, does }) =>
    agents.map((agent) => ({
      name,
      does: `${agent.name} · ${does}`,
      text: `@${agent.handle} ${name} `,
    })),
  );
  return { start: 0, matches };
}

/**
 * The agents that are there, with the busy ones first. If none is there, all are offered.
 * @param {Person[]} people
 * @param {Map<string, Standing>} standings
 */
function addressees(people, standings) {
  const agents = people.filter(({ type }) => type === "Agent");
  /** @param {(standing: Standing) => unknown} test */
  const those = (test) =>
    agents.filter(({ id }) => {
      const standing = standings.get(id);
      return standing && test(standing);
    });
  const present = new Set([
    ...those(({ question }) => question),
    ...those(({ isWorking }) => isWorking),
    ...those(({ isOnline }) => isOnline),
  ]);
  return present.size > 0 ? [...present] : agents;
}
