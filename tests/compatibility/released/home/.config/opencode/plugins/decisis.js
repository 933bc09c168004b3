// Written by `decisis connect opencode`, which replaces any edit. `decisis disconnect opencode` removes it.
import { spawn } from "node:child_process";

const COMMAND = ["/opt/decisis/bin/python", "/opt/decisis/decisis.py", "hook", "opencode", "--timeout", "7230", "--home", "/home/dev/decisis"];
const SECONDS = 7230;
const EVENTS = ["permission.asked", "permission.replied", "question.asked", "question.replied", "question.rejected"];

// Resolves to Decisis's reply, or to {} whatever goes wrong, which leaves OpenCode's own prompt standing.
function consult(message, running) {
  return new Promise((resolve) => {
    const child = spawn(COMMAND[0], COMMAND.slice(1), { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const timer = setTimeout(() => child.kill(), Math.min(SECONDS * 1000, 2 ** 31 - 1));
    timer.unref?.();
    let output = "";
    const finish = () => {
      clearTimeout(timer);
      running.delete(child);
      try {
        resolve(JSON.parse(output) ?? {});
      } catch {
        resolve({});
      }
    };
    if (message.type.endsWith(".asked")) running.add(child);
    child.on("error", finish).on("close", finish);
    child.stdout.setEncoding("utf8").on("data", (chunk) => (output += chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(message));
  });
}

async function obey(client, { type, properties: { id, sessionID } }, answer) {
  // The plugin's client has no method for a reason or for a question, so those go through its transport.
  const post = (url, body) => client._client.post({ url, body, headers: { "Content-Type": "application/json" } });
  if (type === "question.asked" && answer.answers) {
    await post(`/question/${id}/reply`, { answers: answer.answers });
  } else if (type === "question.asked" && answer.reply === "reject") {
    await post(`/question/${id}/reject`, {});
  } else if (type === "permission.asked" && answer.reply === "once") {
    await post(`/permission/${id}/reply`, { reply: "once" });
  } else if (type === "permission.asked" && answer.reply === "reject") {
    await post(`/permission/${id}/reply`, { reply: "reject", message: answer.message });
  } else {
    return;
  }
  if (answer.stop) await client.session.abort({ path: { id: sessionID } });
}

export const Decisis = async ({ client, directory }) => {
  // `opencode run` settles each prompt itself, at once. Asking would only flash a notification, or record an
  // approval that never took effect.
  if (process.argv.slice(2).find((word) => !word.startsWith("-")) === "run") return {};
  // Ending a waiting hook withdraws its notification.
  const running = new Set();
  process.once("exit", () => running.forEach((child) => child.kill()));
  return {
    event: async ({ event }) => {
      if (!EVENTS.includes(event.type)) return;
      // Not awaited: OpenCode must go on, and show its own prompt, while the person is asked.
      consult({ type: event.type, properties: event.properties, cwd: directory }, running)
        .then((answer) => obey(client, event, answer))
        .catch(() => {});
    },
  };
};
