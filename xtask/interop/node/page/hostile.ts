// Messages that try to get something active onto the page, the same ones for each seed.

import { createHash } from "node:crypto";

const ADDRESSES = [
  "javascript:alert(1)",
  " JaVaScRiPt:alert(1)",
  "java&#9;script:alert(1)",
  "&#106;avascript:alert(1)",
  "data:text/html,<script>alert(1)</script>",
  "//remote.test/a.png",
  "/page/users",
  "https://remote.test/a.png",
  'https://remote.test/"onmouseover="alert(1)',
  "mailto:a@remote.test",
];

const ATTEMPTS: ((address: string) => string)[] = [
  (address) => `[link](${address})`,
  (address) => `[link](<${address}> '" onclick="alert(1)')`,
  (address) => `![image](${address})`,
  (address) => `[![image](${address})](https://remote.test)`,
  (address) => `![image][ref]\n\n[ref]: ${address}\n`,
  (address) => `<${address}>`,
  (address) => `<img src="${address}" onerror="alert(1)">`,
  (address) => `<iframe src="${address}"></iframe>`,
  (address) => `<style>* { background: url(${address}) }</style>`,
  (address) => address,
  () => "<script>alert(1)</script>",
  () => "&lt;svg onload=alert(1)&gt;",
];

const SURROUNDINGS: ((inside: string) => string)[] = [
  (inside) => inside,
  (inside) => `**${inside}**`,
  (inside) => `\`${inside}\``,
  (inside) => `\n\n# ${inside}\n`,
  (inside) => `\n\n> - ${inside}\n`,
  (inside) => `\n\n| a |\n| - |\n| ${inside} |\n\n`,
  (inside) => `\n\n\`\`\`${inside}\n${inside}\n\`\`\`\n`,
  (inside) => `<div>\n${inside}\n</div>`,
  (inside) => `<!-- ${inside}`,
];

export function hostileMessages(seed: number, count: number): string[] {
  let draws = 0;
  const pick = <T>(choices: T[]): T => {
    const number = createHash("sha256").update(`${seed} ${draws++}`).digest().readUInt32BE();
    return choices[number % choices.length] as T;
  };
  const attempt = () => pick(SURROUNDINGS)(pick(ATTEMPTS)(pick(ADDRESSES)));
  const message = () => pick(SURROUNDINGS)(attempt() + pick(["", " ", "\n"]) + attempt());
  return Array.from({ length: count }, message);
}
